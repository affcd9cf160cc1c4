//! A module's instructions, indexed so that any id can be looked up.

mod decorations;
mod extensions;
mod functions;
mod grammar;
mod instruction;
mod reader;
mod specialization;
mod types;
mod words;

use std::collections::HashMap;
use std::ops::Range;

use rspirv::spirv::{Decoration, LinkageType, Op, SourceLanguage};

pub(crate) use self::decorations::Decorations;
pub(crate) use self::functions::{Block, Function};
pub(crate) use self::grammar::is_for_shaders;
pub(crate) use self::instruction::{Id, Instruction};
pub(crate) use self::types::{Layout, Member, Numeric, Scalar, Type};
pub use self::words::is_spirv;
use crate::error::quoted;

/// A valid module of OpenCL kernels.
#[derive(Debug, Default)]
pub struct Module {
    words: Vec<u32>,
    entries: Vec<Entry>,
    /// The id operands of every instruction, one instruction after another.
    ids: Vec<Id>,
    /// For each id below the bound, one more than the index of the instruction that defines it.
    definitions: Vec<u32>,
    /// The index of the instruction that names an id.
    names: HashMap<Id, usize>,
    decorations: HashMap<Id, Decorations>,
    types: HashMap<Id, types::Declared>,
    address_bits: u32,
    /// In the module's order.
    pub(crate) functions: Vec<Function>,
    /// The function and the name of each kernel.
    pub(crate) entry_points: Vec<(Id, String)>,
    /// The id of the instruction set OpenCL.std, or 0.
    pub(crate) opencl_std: Id,
    /// Whether it declares an extension whose additions we do not know. What the grammar lacks is
    /// then the driver's to judge.
    pub(crate) has_foreign_extension: bool,
}

/// An [`Instruction`] as it is stored.
#[derive(Debug)]
struct Entry {
    op: Op,
    position: u32,
    result_type: Id,
    result: Id,
    operands: Range<u32>,
    ids: Range<u32>,
}

impl Module {
    /// The module, in the host's byte order.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The module for a driver. If it names a source language that is not OpenCL's, it now names
    /// none, which means the same and does not crash Intel's driver.
    pub fn words_for_driver(&self) -> Vec<u32> {
        use SourceLanguage::{CPP_for_OpenCL, OpenCL_C, OpenCL_CPP, Unknown};

        let mut words = self.words.clone();
        for source in self.instructions().filter(|found| found.op == Op::Source) {
            let language = SourceLanguage::from_u32(source.operand(0));
            if !matches!(language, Some(OpenCL_C | OpenCL_CPP | CPP_for_OpenCL)) {
                words[source.position + 1] = Unknown as u32;
            }
        }
        words
    }

    /// The major and minor version of SPIR-V that it uses.
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    /// The width of the pointers that it was compiled for.
    pub fn address_bits(&self) -> u32 {
        self.address_bits
    }

    pub(crate) fn instruction(&self, index: usize) -> Instruction<'_> {
        let entry = &self.entries[index];
        let widen = |range: &Range<u32>| range.start as usize..range.end as usize;
        Instruction {
            op: entry.op,
            opcode: self.words[entry.position as usize] as u16,
            result_type: entry.result_type,
            result: entry.result,
            operands: &self.words[widen(&entry.operands)],
            ids: &self.ids[widen(&entry.ids)],
            index,
            position: entry.position as usize,
        }
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.instructions_in(&(0..self.entries.len()))
    }

    pub(crate) fn instructions_in<'a>(
        &'a self,
        range: &Range<usize>,
    ) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        range.clone().map(|index| self.instruction(index))
    }

    /// The instruction whose result is `id`.
    pub(crate) fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        let index = self.definitions.get(id as usize)?.checked_sub(1)?;
        Some(self.instruction(index as usize))
    }

    /// Whether `id` is the result of an `op`.
    pub(crate) fn is(&self, id: Id, op: Op) -> bool {
        self.definition(id).is_some_and(|found| found.op == op)
    }

    /// The function that the instruction at `index` is a part of.
    pub(crate) fn function_around(&self, index: usize) -> Option<&Function> {
        let after = self.functions.partition_point(|f| f.range.end <= index);
        (self.functions.get(after)).filter(|function| function.range.contains(&index))
    }

    pub(crate) fn function(&self, id: Id) -> Option<&Function> {
        let function = self.function_around(self.definition(id)?.index)?;
        (function.id == id).then_some(function)
    }

    /// The start of the name that the module gives to `id`, up to `max_bytes` or a little more.
    pub(crate) fn name(&self, id: Id, max_bytes: usize) -> Option<String> {
        let (index, start) = match self.names.get(&id) {
            Some(&index) => (index, 1),
            None => (self.decorations(id).linkage?, 2),
        };
        let text = self.instruction(index).operands_from(start);
        Some(words::string(
            &text[..text.len().min(max_bytes.div_ceil(4))],
        ))
    }

    /// The name of `id` for a message.
    pub(crate) fn quoted_name(&self, id: Id) -> String {
        const MAX_BYTES: usize = 512;

        (self.name(id, MAX_BYTES)).map_or_else(|| format!("%{id}"), |name| quoted(&name))
    }

    /// Whether the function or variable `id` is defined by another module.
    pub(crate) fn is_imported(&self, id: Id) -> bool {
        let linkage = self.decorations(id).linkage;
        let kind = linkage.and_then(|index| self.instruction(index).operands.last());
        kind == Some(&(LinkageType::Import as u32))
    }

    /// The decoration that the instruction at `index` gives, for a message.
    pub(crate) fn describe_decoration(&self, index: usize) -> String {
        let instruction = self.instruction(index);
        let number = instruction.operand(decorations::place_of_kind(&instruction));
        match Decoration::from_u32(number) {
            Some(name) => format!("the decoration {name:?} of {instruction}"),
            None => format!("the decoration {number} of {instruction}"),
        }
    }

    pub(crate) fn decorations(&self, id: Id) -> Decorations {
        self.decorations.get(&id).copied().unwrap_or_default()
    }

    /// The bits of `id`, if it is a scalar constant.
    pub(crate) fn constant(&self, id: Id) -> Option<u64> {
        let Numeric { scalar, lanes: 1 } = self.numeric_of(id)? else {
            return None;
        };
        let definition = self.definition(id)?;
        let bits = match definition.op {
            Op::Constant | Op::SpecConstant if definition.operands.len() <= 2 => {
                words::number(definition.operands)
            }
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => 0,
            _ => return None,
        };
        Some(bits & u64::MAX >> u64::BITS.saturating_sub(scalar.bits().max(1)))
    }

    /// The value of `id` as an unsigned number, if it is an integer constant.
    pub(crate) fn integer(&self, id: Id) -> Option<u64> {
        self.numeric_of(id).filter(|numeric| numeric.is_int())?;
        self.constant(id)
    }

    /// The value of `id` as a signed number, if it is an integer constant.
    pub(crate) fn signed_integer(&self, id: Id) -> Option<i64> {
        let unused = u64::BITS.checked_sub(self.numeric_of(id)?.scalar.bits())?;
        Some((self.integer(id)?.checked_shl(unused)? as i64) >> unused)
    }
}
