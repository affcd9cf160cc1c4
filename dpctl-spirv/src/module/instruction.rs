//! One instruction of a module.

use std::fmt;

use rspirv::spirv::Op;

use super::words;
use crate::error::Error;

/// The number by which instructions refer to the result of another. Nothing has the id 0.
pub(crate) type Id = u32;

/// One instruction. An `OpSpecConstantOp` appears as the operation that it holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'a> {
    /// `Nop` for an opcode that the grammar lacks.
    pub(crate) op: Op,
    pub(crate) opcode: u16,
    /// 0 if it has none.
    pub(crate) result_type: Id,
    /// 0 if it has none.
    pub(crate) result: Id,
    /// The words after the result.
    pub(crate) operands: &'a [u32],
    /// The operands that are ids, except for the cases of an `OpSwitch`.
    pub(crate) ids: &'a [Id],
    /// Its place among the module's instructions.
    pub(crate) index: usize,
    /// The place of its first word in the module.
    pub(crate) position: usize,
}

impl<'a> Instruction<'a> {
    /// The operand at `index`, or 0 if there is none.
    pub(crate) fn operand(&self, index: usize) -> u32 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    pub(crate) fn operands_from(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The literal string that starts at operand `index`.
    pub(crate) fn string(&self, index: usize) -> String {
        words::string(self.operands_from(index))
    }

    /// Whether the grammar lacks its opcode.
    pub(crate) fn is_unknown(&self) -> bool {
        self.op == Op::Nop && self.opcode != Op::Nop as u16
    }

    /// The error for a module in which this instruction is at fault.
    pub(crate) fn fault(&self, fault: impl fmt::Display) -> Error {
        Error::damaged(format_args!("{self} {fault}"))
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_unknown() {
            write!(f, "opcode {} at word {}", self.opcode, self.position)
        } else {
            write!(f, "Op{:?} at word {}", self.op, self.position)
        }
    }
}
