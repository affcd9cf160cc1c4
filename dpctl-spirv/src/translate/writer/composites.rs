//! Building, taking apart and choosing between vectors, arrays and structs.

use rspirv::spirv::Op;

use super::Writer;
use super::memory::Place;
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction, Member};
use crate::translate::names;
use crate::translate::spaces::Spaces;
use crate::translate::types::{alignment_at, vector};

impl Writer<'_, '_> {
    pub(super) fn composite(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use Op::*;

        let (module, result) = (self.module, instruction.result);
        let [first, second, third] = [0, 1, 2].map(|index| instruction.operand(index));
        let is_numeric = |id| module.numeric_of(id).is_some();
        match instruction.op {
            CopyObject | ExpectKHR => {
                let value = self.value_for(first, result)?;
                self.define(instruction, value)
            }
            Select if self.numeric(first)?.lanes == 1 => {
                let (yes, no) = (
                    self.value_for(second, result)?,
                    self.value_for(third, result)?,
                );
                let condition = self.value(first)?;
                self.define(instruction, format!("{condition} ? {yes} : {no}"))
            }
            Select => self.define_lanes(instruction, |w, lane| {
                let (yes, no) = (w.lane(second, lane)?, w.lane(third, lane)?);
                Ok(format!("{} ? {yes} : {no}", w.lane(first, lane)?))
            }),
            VectorShuffle => {
                let lanes = [self.lanes(first)?, self.lanes(second)?].concat();
                self.define_lanes(instruction, |_, lane| {
                    let chosen = lanes.get(instruction.operand(2 + lane as usize) as usize);
                    Ok(chosen.cloned().unwrap_or_else(|| "0".to_owned()))
                })
            }
            VectorExtractDynamic => {
                let (lanes, index) = (self.lanes(first)?, self.value(second)?);
                let choices = lanes
                    .iter()
                    .enumerate()
                    .map(|(at, lane)| format!("{index} == {at} ? {lane} : "));
                self.define(instruction, Vec::from_iter(choices).concat() + "0")
            }
            VectorInsertDynamic => self.define_lanes(instruction, |w, lane| {
                let (new, old) = (w.value(second)?, w.lane(first, lane)?);
                Ok(format!("{} == {lane} ? {new} : {old}", w.value(third)?))
            }),
            CompositeExtract if is_numeric(first) => {
                let lane = self.lane(first, second)?;
                self.define(instruction, lane)
            }
            CompositeExtract => {
                let type_id = module.type_id_of(first);
                let whole = match module.definition(first).map(|d| d.op) {
                    Some(ConstantNull | Undef) => {
                        let (type_name, zero) = (self.unit.type_name(first)?, self.value(first)?);
                        self.temporary(instruction, "whole", &type_name, zero)
                    }
                    _ => self.value(first)?,
                };
                let (place, _) = self.part(&whole, type_id, instruction.operands_from(1))?;
                self.load(instruction, &place)
            }
            CompositeInsert => {
                let (whole, name) = (self.value(second)?, names::value(module, result));
                self.define(instruction, whole)?;
                let value = self.stored_form(first)?;
                if is_numeric(result) {
                    self.line(format!("{name}.s{third:x} = {value};"));
                    return Ok(());
                }
                self.set_part(instruction, instruction.operands_from(2), &value)
            }
            _ if is_numeric(result) => {
                let lanes = instruction.ids.iter().map(|&id| self.lanes(id));
                let lanes = lanes.collect::<Result<Vec<_>>>()?.concat();
                let numeric = self.numeric(result)?;
                if lanes.len() != numeric.lanes as usize {
                    refuse!("it does not have a value for each lane");
                }
                self.define(instruction, vector(numeric.scalar, lanes))
            }
            _ => {
                let parts = instruction.ids.iter().map(|&id| self.stored_form(id));
                let parts = parts.collect::<Result<_>>()?;
                self.construct(instruction, parts)
            }
        }
    }

    /// Defines an array or a struct from its parts, which are in their form in memory.
    pub(super) fn construct(
        &mut self,
        instruction: &Instruction<'_>,
        parts: Vec<String>,
    ) -> Result<()> {
        self.define(instruction, "{{0}}")?;
        (parts.iter().zip(0..))
            .try_for_each(|(part, index)| self.set_part(instruction, &[index], part))
    }

    fn set_part(&mut self, instruction: &Instruction<'_>, path: &[u32], value: &str) -> Result<()> {
        let name = names::value(self.module, instruction.result);
        let (place, type_id) = self.part(&name, instruction.result_type, path)?;
        let stored = self.unit.stored(type_id)?;
        self.write_to(&place, stored, value)
    }

    /// The place and the type of what `path` leads to, in the variable `whole` of the type `type_id`.
    fn part(&mut self, whole: &str, type_id: Id, path: &[u32]) -> Result<(Place, Id)> {
        let align = self.unit.object_layout(type_id)?.align;
        let mut found = Member { type_id, offset: 0 };
        for &index in path {
            let Some(part) = self.module.part(found.type_id, index.into()) else {
                refuse!("it names no part of its operand");
            };
            found = Member {
                offset: found.offset.wrapping_add(part.offset),
                ..part
            };
        }
        let place = Place {
            pointer: format!("({whole}.bytes + {})", found.offset),
            spaces: Spaces::PRIVATE,
            align: Some(alignment_at(align, found.offset)),
            is_volatile: false,
        };
        Ok((place, found.type_id))
    }
}
