//! Reads SPIR-V modules: enough to refuse a damaged one before a driver sees it, and to learn its
//! kernels' parameters and its specialization constants, which drivers do not report.
//!
//! This is not a validator. Whether the instructions make sense is the driver's to say.

mod structure;
#[cfg(test)]
mod tests;
mod types;
mod words;

use std::collections::{BTreeMap, HashMap, HashSet};

use ::spirv::{
    AddressingModel, Decoration, ExecutionModel, FunctionParameterAttribute, MemoryModel, Op,
    StorageClass,
};

use self::structure::Structure;
use self::types::Types;
pub use self::words::is_spirv;
use self::words::{Instruction, damaged};
use crate::error::{Result, bail};
use crate::signature::Signature;

/// A whole module of OpenCL kernels.
#[derive(Debug)]
pub(crate) struct Module {
    words: Vec<u32>,
    /// The width of the pointers that it was compiled for.
    pub(crate) address_bits: u32,
    pub(crate) kernels: Vec<Signature>,
    /// The size of each specialization constant, if known, by its id.
    pub(crate) constants: BTreeMap<u32, Option<usize>>,
    /// Whether it has variables that keep their value from one launch to the next.
    pub(crate) has_global_variables: bool,
}

impl Module {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let words = words::from_bytes(bytes)?;
        let mut structure = Structure::new(words[3]);
        let mut reader = Reader::default();
        for instruction in words::instructions(&words) {
            let instruction = instruction?;
            structure.visit(&instruction)?;
            reader.visit(&instruction)?;
        }
        structure.finish()?;
        let Some(address_bits) = reader.address_bits else {
            return Err(damaged("it declares no memory model"));
        };
        if reader.entry_points.is_empty() {
            bail!(Build, "the SPIR-V module is cut short or has no kernel");
        }
        Ok(Self {
            words,
            address_bits,
            kernels: reader.kernels()?,
            constants: reader.constants,
            has_global_variables: reader.has_global_variables,
        })
    }

    /// The module, in the host's byte order.
    pub(crate) fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// The major and minor version of SPIR-V that it uses.
    pub(crate) fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }
}

/// What the instructions so far have said. Ids are the module's own.
#[derive(Default)]
struct Reader {
    address_bits: Option<u32>,
    entry_points: Vec<(u32, String)>,
    names: HashMap<u32, String>,
    specialization_ids: HashMap<u32, u32>,
    /// The pointer parameters that their function does not write through.
    read_only: HashSet<u32>,
    types: Types,
    function: u32,
    /// Each function's parameters, as their type and their id.
    parameters: HashMap<u32, Vec<(u32, u32)>>,
    constants: BTreeMap<u32, Option<usize>>,
    has_global_variables: bool,
}

impl Reader {
    fn visit(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let operand = |index| instruction.operand(index);
        match instruction.op {
            Some(Op::MemoryModel) => {
                let addressing = AddressingModel::from_u32(operand(0)?);
                self.address_bits = match (addressing, MemoryModel::from_u32(operand(1)?)) {
                    (Some(AddressingModel::Physical32), Some(MemoryModel::OpenCL)) => Some(32),
                    (Some(AddressingModel::Physical64), Some(MemoryModel::OpenCL)) => Some(64),
                    _ => bail!(
                        Build,
                        "the SPIR-V module is not for OpenCL: it has the memory model of a \
                         Vulkan or OpenGL shader"
                    ),
                };
            }
            Some(Op::EntryPoint) if operand(0)? == ExecutionModel::Kernel as u32 => {
                let entry_point = (operand(1)?, instruction.string(2)?);
                self.entry_points.push(entry_point);
            }
            Some(Op::Name) => {
                self.names.insert(operand(0)?, instruction.string(1)?);
            }
            Some(Op::Decorate) if operand(1)? == Decoration::SpecId as u32 => {
                self.specialization_ids.insert(operand(0)?, operand(2)?);
            }
            Some(Op::Decorate) if operand(1)? == Decoration::CPacked as u32 => {
                self.types.packed.insert(operand(0)?);
            }
            Some(Op::Decorate)
                if operand(1)? == Decoration::FuncParamAttr as u32
                    && operand(2)? == FunctionParameterAttribute::NoWrite as u32 =>
            {
                self.read_only.insert(operand(0)?);
            }
            Some(Op::GroupDecorate) => {
                for decorated in [&mut self.types.packed, &mut self.read_only] {
                    if decorated.contains(&operand(0)?) {
                        decorated.extend(instruction.operands);
                    }
                }
            }
            Some(Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse) => {
                if let Some(&id) = self.specialization_ids.get(&operand(1)?) {
                    let size = self.types.constant_size(operand(0)?);
                    self.constants.insert(id, size);
                }
            }
            Some(Op::Variable) if operand(2)? == StorageClass::CrossWorkgroup as u32 => {
                self.has_global_variables = true;
            }
            Some(Op::Function) => self.function = operand(1)?,
            Some(Op::FunctionParameter) => {
                let parameters = self.parameters.entry(self.function).or_default();
                parameters.push((operand(0)?, operand(1)?));
            }
            _ => self.types.declare(instruction)?,
        }
        Ok(())
    }

    fn kernels(&mut self) -> Result<Vec<Signature>> {
        // Entry points may share a function, so a small module could ask for a huge answer.
        const MAX_PARAMETERS: usize = 1 << 22;

        let mut total = 0;
        let mut kernels = Vec::new();
        for (function, name) in self.entry_points.drain(..) {
            let parameters = self
                .parameters
                .get(&function)
                .map_or(&[][..], Vec::as_slice);
            total += parameters.len();
            if total > MAX_PARAMETERS {
                bail!(
                    Build,
                    "the SPIR-V module's kernels have more than {MAX_PARAMETERS} parameters"
                );
            }
            let parameters = (parameters.iter())
                .map(|(type_id, id)| {
                    let is_read_only = self.read_only.contains(id);
                    self.types
                        .parameter(*type_id, self.names.remove(id), is_read_only)
                })
                .collect();
            kernels.push(Signature { name, parameters });
        }
        Ok(kernels)
    }
}
