//! Lists a module's specialization constants, and gives them other values.

use std::collections::{BTreeMap, HashMap};

use rspirv::spirv::Op;

use super::{Instruction, Module};

impl Module {
    /// The size in bytes of each specialization constant, if that is known, by its `SpecId`.
    pub fn specialization_constants(&self) -> BTreeMap<u32, Option<usize>> {
        let size =
            |constant: Instruction<'_>| Some(self.layout(constant.result_type)?.size as usize);
        (self.specializable())
            .map(|(id, constant)| (id, size(constant)))
            .collect()
    }

    /// The bytes of the module, with `values` in place of its constants' defaults.
    pub(crate) fn with_defaults(&self, values: &[(u32, &[u8])]) -> Vec<u8> {
        let values: HashMap<_, _> = values.iter().copied().collect();
        let mut bytes: Vec<u8> = self.words.iter().flat_map(|w| w.to_le_bytes()).collect();
        for (id, constant) in self.specializable() {
            let Some(value) = values.get(&id) else {
                continue;
            };
            let words = &mut bytes[4 * constant.position..];
            if constant.op == Op::SpecConstant {
                // The literal follows the opcode, the type and the result.
                let literal = words[12..].iter_mut().take(4 * constant.operands.len());
                for (index, byte) in literal.enumerate() {
                    *byte = value.get(index).copied().unwrap_or(0);
                }
            } else {
                let op = match value.iter().any(|&byte| byte != 0) {
                    true => Op::SpecConstantTrue,
                    false => Op::SpecConstantFalse,
                };
                words[..2].copy_from_slice(&(op as u16).to_le_bytes());
            }
        }
        bytes
    }

    fn specializable(&self) -> impl Iterator<Item = (u32, Instruction<'_>)> {
        use Op::{SpecConstant, SpecConstantFalse, SpecConstantTrue};

        (self.instructions())
            .filter(|found| {
                matches!(
                    found.op,
                    SpecConstant | SpecConstantTrue | SpecConstantFalse
                )
            })
            .filter_map(|found| Some((self.decorations(found.result).specialization_id?, found)))
    }
}
