//! Divides a module into functions and blocks, and checks that each instruction is in its place.

use std::ops::Range;

use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::Op;

use super::{Id, Instruction, Module, words};
use crate::error::{Error, Result};

/// Opcodes from here on belong to extensions, which have rules of their own.
const FIRST_VENDOR_OPCODE: u16 = 4096;

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) id: Id,
    pub(crate) return_type: Id,
    pub(crate) parameters: Vec<Id>,
    /// Empty if the function is imported.
    pub(crate) blocks: Vec<Block>,
    /// The indices of all its instructions.
    pub(crate) range: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) label: Id,
    /// The indices of its instructions, from the label to the terminator.
    pub(crate) range: Range<usize>,
}

/// How far a reader has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Module,
    Parameters,
    Phis,
    Body,
    BetweenBlocks,
}

impl Module {
    pub(super) fn find_functions(&self) -> Result<Vec<Function>> {
        let (mut functions, mut place) = (Vec::<Function>::new(), Place::Module);
        for instruction in self.instructions() {
            let Some(next) = self.place_after(&instruction, place, functions.is_empty()) else {
                return Err(instruction.fault("is out of place"));
            };
            let here = instruction.index..instruction.index + 1;
            if instruction.op == Op::Function {
                functions.push(Function {
                    id: instruction.result,
                    return_type: instruction.result_type,
                    parameters: Vec::new(),
                    blocks: Vec::new(),
                    range: here,
                });
            } else if let Some(function) = functions.last_mut().filter(|_| place != Place::Module) {
                function.range.end = here.end;
                match (instruction.op, place, function.blocks.last_mut()) {
                    (Op::FunctionParameter, ..) => function.parameters.push(instruction.result),
                    (Op::Label, ..) => function.blocks.push(Block {
                        label: instruction.result,
                        range: here,
                    }),
                    (_, Place::Phis | Place::Body, Some(block)) => block.range.end = here.end,
                    _ => {}
                }
            }
            place = next;
        }
        match place {
            Place::Module => Ok(functions),
            _ => Err(Error::damaged("its last function has no end")),
        }
    }

    /// Where a reader is after `instruction`, or `None` if that cannot come at `place`.
    fn place_after(
        &self,
        instruction: &Instruction<'_>,
        place: Place,
        is_before_functions: bool,
    ) -> Option<Place> {
        let is_in_block = matches!(place, Place::Phis | Place::Body);
        let is_between_blocks = matches!(place, Place::Parameters | Place::BetweenBlocks);
        let is_among_declarations = place == Place::Module && is_before_functions;
        let op = instruction.op;
        if instruction.opcode == Op::SpecConstantOp as u16 {
            return (is_among_declarations && is_constant_operation(op)).then_some(place);
        }
        match op {
            Op::Line | Op::NoLine | Op::Nop => Some(place),
            Op::ExtInst if instruction.operand(0) != self.opencl_std => Some(place),
            Op::Function => (place == Place::Module).then_some(Place::Parameters),
            Op::FunctionParameter => (place == Place::Parameters).then_some(place),
            Op::Label => is_between_blocks.then_some(Place::Phis),
            Op::Phi => (place == Place::Phis).then_some(place),
            Op::FunctionEnd => is_between_blocks.then_some(Place::Module),
            _ if is_block_terminator(op) => is_in_block.then_some(Place::BetweenBlocks),
            _ if is_declaration(op) => is_among_declarations.then_some(place),
            _ if is_in_block => Some(Place::Body),
            Op::Variable | Op::Undef => is_among_declarations.then_some(place),
            _ => (place == Place::Module && instruction.opcode >= FIRST_VENDOR_OPCODE)
                .then_some(place),
        }
    }

    /// The value and the label of each case of an `OpSwitch`, or `None` if they do not fit the
    /// width of its selector.
    pub(crate) fn cases<'a>(
        &self,
        switch: &Instruction<'a>,
    ) -> Option<impl Iterator<Item = (u64, Id)> + use<'a>> {
        let selector = self.numeric_of(switch.operand(0))?;
        let width = selector.scalar.bits().div_ceil(u32::BITS) as usize;
        let cases = switch.operands_from(2).chunks_exact(width + 1);
        let mask = u64::MAX >> u64::BITS.saturating_sub(selector.scalar.bits().max(1));
        (cases.remainder().is_empty())
            .then(|| cases.map(move |case| (words::number(&case[..width]) & mask, case[width])))
    }

    /// The labels that `instruction` may branch to.
    pub(crate) fn successors(&self, instruction: &Instruction<'_>) -> Vec<Id> {
        match instruction.op {
            Op::Branch => vec![instruction.operand(0)],
            Op::BranchConditional => vec![instruction.operand(1), instruction.operand(2)],
            Op::Switch => {
                let cases = self.cases(instruction).into_iter().flatten();
                let labels = cases.map(|(_, label)| label);
                labels.chain([instruction.operand(1)]).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn is_declaration(op: Op) -> bool {
    use Op::*;

    op.is_type()
        || op.is_constant()
        || op.is_annotation()
        || op.is_debug()
        || matches!(op, Capability | Extension | ExtInstImport | MemoryModel)
        || matches!(op, EntryPoint | ExecutionMode | ExecutionModeId)
}

/// Whether `OpSpecConstantOp` may hold `op`.
fn is_constant_operation(op: Op) -> bool {
    use Op::*;

    let is_within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    // The second range runs through conversions, arithmetic, comparisons and bit operations.
    is_within(AccessChain, PtrAccessChain)
        || is_within(ConvertFToU, Not)
        || matches!(op, InBoundsPtrAccessChain | VectorShuffle)
        || matches!(op, CompositeExtract | CompositeInsert)
}
