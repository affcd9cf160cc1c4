//! Reads a module's instructions in order, and fills in its indices.

use rspirv::spirv::{AddressingModel, ExecutionModel, MemoryModel, Op};

use super::extensions::FAMILIAR;
use super::grammar::{Decoder, Mismatch};
use super::words::{self, HEADER_WORDS};
use super::{Entry, Module};
use crate::error::{Error, Result, refuse};

impl Module {
    /// Reads a module that matches the grammar. It has still to be validated.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let words = words::from_bytes(bytes)?;
        let mut module = Self {
            definitions: vec![0; words[3] as usize],
            words,
            ..Self::default()
        };
        let mut position = HEADER_WORDS;
        // Capabilities come before the extensions that add them, so the verdict has to wait.
        let mut first_unknown = None;
        while position < module.words.len() {
            let index = module.entries.len();
            if let Some(fault) = module.decode(&mut position)? {
                first_unknown.get_or_insert_with(|| module.instruction(index).fault(fault));
            }
            module.note(index)?;
        }
        if let Some(error) = first_unknown.filter(|_| !module.has_foreign_extension) {
            return Err(error);
        }
        module.functions = module.find_functions()?;
        if module.address_bits == 0 {
            return Err(Error::damaged("it declares no memory model"));
        }
        if module.entry_points.is_empty() {
            refuse!("the SPIR-V module is cut short or has no kernel");
        }
        Ok(module)
    }

    /// Adds the instruction at `position`, and moves past it. Says what the grammar lacks, if
    /// anything.
    fn decode(&mut self, position: &mut usize) -> Result<Option<String>> {
        let (start, first) = (*position, self.words[*position]);
        *position += (first >> 16) as usize;
        let Some(words) = self.words.get(start + 1..*position) else {
            return Err(Error::damaged(format_args!(
                "the instruction at word {start} does not fit in the module"
            )));
        };
        let first_id = self.ids.len() as u32;
        let mut decoder = Decoder::new(words, &mut self.ids);
        let mismatch = decoder.decode(first as u16, self.opencl_std).err();
        let (result_type, result) = (decoder.result_type, decoder.result);
        self.entries.push(Entry {
            op: decoder.op,
            position: start as u32,
            result_type: result_type.unwrap_or(0),
            result: result.unwrap_or(0),
            operands: (*position - decoder.operands.len()) as u32..*position as u32,
            ids: first_id..self.ids.len() as u32,
        });
        let count = self.entries.len();
        let fault = match (
            mismatch,
            result.map(|id| self.definitions.get_mut(id as usize)),
        ) {
            (Some(Mismatch::Malformed(fault)), _) => fault,
            _ if result == Some(0) || result_type == Some(0) => "has the id 0",
            (_, Some(None)) => "defines an id beyond the header's bound",
            (_, Some(Some(1..))) => "defines an id for the second time",
            (mismatch, definition) => {
                if let Some(Some(definition)) = definition {
                    *definition = count as u32;
                }
                return Ok(match mismatch {
                    Some(Mismatch::Unknown(fault)) => Some(fault),
                    _ => None,
                });
            }
        };
        Err(self.instruction(count - 1).fault(fault))
    }

    /// Records what the instruction at `index` says about the module or about other ids.
    fn note(&mut self, index: usize) -> Result<()> {
        let instruction = self.instruction(index);
        let first = instruction.operand(0);
        match instruction.op {
            Op::Extension => {
                let is_familiar = FAMILIAR.contains(&&*instruction.string(0));
                self.has_foreign_extension |= !is_familiar;
            }
            Op::ExtInstImport if instruction.string(0) == "OpenCL.std" => {
                if self.opencl_std != 0 {
                    return Err(instruction.fault("imports OpenCL.std for the second time"));
                }
                self.opencl_std = instruction.result;
            }
            Op::MemoryModel if self.address_bits != 0 => {
                return Err(instruction.fault("is the second of its kind"));
            }
            Op::MemoryModel => self.address_bits = address_bits(first, instruction.operand(1))?,
            Op::EntryPoint if first == ExecutionModel::Kernel as u32 => {
                let entry_point = (instruction.operand(1), instruction.string(2));
                self.entry_points.push(entry_point);
            }
            Op::Name => drop(self.names.insert(first, index)),
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group = self.decorations(first);
                let targets = instruction.ids[1..].to_vec();
                for target in targets {
                    self.decorations.entry(target).or_default().join(group);
                }
            }
            op if op.is_annotation() && op != Op::DecorationGroup => {
                let mut decorations = self.decorations(first);
                decorations.add(&instruction);
                self.decorations.insert(first, decorations);
            }
            op if op.is_type() => {
                let is_forward = op == Op::TypeForwardPointer;
                let id = if is_forward {
                    first
                } else {
                    instruction.result
                };
                if is_forward && self.definition(id).is_some() {
                    return Ok(());
                }
                let declared = self.declare(&instruction)?;
                if id != 0 {
                    self.types.insert(id, declared);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn address_bits(addressing: u32, memory: u32) -> Result<u32> {
    match (
        AddressingModel::from_u32(addressing),
        MemoryModel::from_u32(memory),
    ) {
        (Some(AddressingModel::Physical32), Some(MemoryModel::OpenCL)) => Ok(32),
        (Some(AddressingModel::Physical64), Some(MemoryModel::OpenCL)) => Ok(64),
        _ => refuse!(
            "the SPIR-V module is not for OpenCL: it has the memory model of a Vulkan or OpenGL \
             shader"
        ),
    }
}
