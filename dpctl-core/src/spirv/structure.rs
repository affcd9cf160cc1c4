//! Checks that a module holds together. Some drivers end the process when one does not.

use std::collections::HashSet;

use ::spirv::Op;

use super::words::{Instruction, damaged};
use crate::error::Result;

/// Follows the instructions of a module, in order.
///
/// A module can be cut inside an instruction, inside a function or between two functions. The
/// last shows only as ids that are mentioned and never defined.
pub(super) struct Structure {
    /// For each id below the bound, whether some instruction may define it.
    defined: Vec<bool>,
    /// The ids that names and decorations refer to.
    mentioned: Vec<u32>,
    functions: HashSet<u32>,
    /// The functions that calls and entry points refer to.
    called: Vec<u32>,
    in_function: bool,
}

impl Structure {
    /// `bound` is the header's bound on ids.
    pub(super) fn new(bound: u32) -> Self {
        Self {
            defined: vec![false; bound as usize],
            mentioned: Vec::new(),
            functions: HashSet::new(),
            called: Vec::new(),
            in_function: false,
        }
    }

    pub(super) fn visit(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let inside = self.in_function;
        match instruction.op {
            Some(Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString) => {
                self.mentioned.push(instruction.operand(0)?);
                return Ok(());
            }
            Some(Op::GroupDecorate) => {
                self.mentioned.extend(instruction.operands);
                return Ok(());
            }
            Some(Op::EntryPoint) => self.called.push(instruction.operand(1)?),
            Some(Op::Function) if inside => {
                return Err(instruction.fault("starts a function inside another"));
            }
            Some(Op::FunctionParameter | Op::Label | Op::FunctionCall | Op::FunctionEnd)
                if !inside =>
            {
                return Err(instruction.fault("belongs in a function and is outside any"));
            }
            Some(Op::Function) => {
                self.in_function = true;
                self.functions.insert(instruction.operand(1)?);
            }
            Some(Op::FunctionEnd) => self.in_function = false,
            Some(Op::FunctionCall) => self.called.push(instruction.operand(2)?),
            _ => {}
        }
        // A result id is the first or second operand of any instruction, known to us or not.
        for &id in instruction.operands.iter().take(2) {
            if let Some(defined) = self.defined.get_mut(id as usize) {
                *defined = true;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<()> {
        if self.in_function {
            return Err(damaged("its last function has no end"));
        }
        let is_defined = |id: &u32| self.defined.get(*id as usize) == Some(&true);
        let missing_function = (self.called.iter()).find(|id| !self.functions.contains(id));
        let mut used = self.mentioned.iter().chain(&self.functions);
        match missing_function.or_else(|| used.find(|id| !is_defined(id))) {
            Some(id) => Err(damaged(format_args!("%{id} is used and never defined"))),
            None => Ok(()),
        }
    }
}
