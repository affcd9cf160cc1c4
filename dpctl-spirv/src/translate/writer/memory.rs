//! Variables, loads, stores and copies.

use rspirv::spirv::{MemoryAccess, Op};

use super::Writer;
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction, Layout, Numeric, Scalar};
use crate::translate::spaces::Spaces;
use crate::translate::types::{Stored, alignment_at, numeric_name, vector};
use crate::translate::{globals, names};

/// A larger copy is a loop, since a compiler may unroll the copy of a struct.
const MAX_BLOCK_COPY_BYTES: u64 = 1024;

/// An address to access.
#[derive(Clone)]
pub(super) struct Place {
    /// An expression that needs no parentheses around it.
    pub(super) pointer: String,
    pub(super) spaces: Spaces,
    /// `None` for the alignment of whatever is accessed.
    pub(super) align: Option<u64>,
    pub(super) is_volatile: bool,
}

impl Place {
    /// The place `bytes` further on, which is a multiple of `multiple`.
    pub(super) fn offset(&self, bytes: impl std::fmt::Display, multiple: u64) -> Self {
        Self {
            pointer: format!("({} + {bytes})", self.pointer),
            align: self.align.map(|align| alignment_at(align, multiple)),
            ..*self
        }
    }
}

impl Writer<'_, '_> {
    /// Where the pointer `id` points.
    pub(super) fn place(&mut self, id: Id) -> Result<Place> {
        Ok(Place {
            pointer: self.value(id)?,
            spaces: self.unit.spaces.of(id),
            align: None,
            is_volatile: self.module.decorations(id).is_volatile,
        })
    }

    /// An expression for the `stored` at `place`.
    pub(super) fn read(&mut self, place: &Place, stored: Stored) -> Result<String> {
        if let Some((scalar, places)) = three_lanes(place, stored) {
            let lanes = places
                .iter()
                .map(|place| self.read(place, Stored::Numbers(scalar.times(1))));
            return Ok(vector(scalar, lanes.collect::<Result<_>>()?));
        }
        if stored.layout().size == 0 {
            return Ok(format!("({}){{{{0}}}}", self.unit.stored_name(stored)));
        }
        self.by_space(
            &place.pointer,
            place.spaces,
            Spaces::all(),
            |writer, space, pointer| Ok(writer.access(place, stored, space, pointer)),
        )
    }

    /// `value` may be evaluated more than once.
    pub(super) fn write_to(&mut self, place: &Place, stored: Stored, value: &str) -> Result<()> {
        if let Some((scalar, places)) = three_lanes(place, stored) {
            return places.iter().zip(0..).try_for_each(|(place, lane)| {
                self.write_to(
                    place,
                    Stored::Numbers(scalar.times(1)),
                    &format!("({value}).s{lane}"),
                )
            });
        }
        if stored.layout().size > 0 {
            let text = self.by_space(
                &place.pointer,
                place.spaces,
                !Spaces::CONSTANT,
                |writer, space, pointer| {
                    Ok(format!(
                        "{} = {value}",
                        writer.access(place, stored, space, pointer)
                    ))
                },
            )?;
            self.line(format_args!("{text};"));
        }
        Ok(())
    }

    fn access(&mut self, place: &Place, stored: Stored, space: Spaces, pointer: &str) -> String {
        let type_name = self
            .unit
            .access_name(stored, place.align.unwrap_or(u64::MAX));
        let volatile = if place.is_volatile { "volatile " } else { "" };
        format!("*({volatile}{} {type_name} *){pointer}", space.keyword())
    }

    /// Defines the result of `instruction` as what lies at `place`.
    pub(super) fn load(&mut self, instruction: &Instruction<'_>, place: &Place) -> Result<()> {
        let stored = self.unit.stored(instruction.result_type)?;
        let value = self.read(place, stored)?;
        self.define_from_stored(instruction, &value)
    }

    fn store(&mut self, place: &Place, id: Id) -> Result<()> {
        let (stored, value) = (
            self.unit.stored(self.module.type_id_of(id))?,
            self.stored_form(id)?,
        );
        self.write_to(place, stored, &value)
    }

    pub(super) fn variable(&mut self, variable: &Instruction<'_>) -> Result<()> {
        let (module, id) = (self.module, variable.result);
        let (name, space) = (names::value(module, id), globals::space(module, id));
        let decorations = module.decorations(id);
        if space != Spaces::PRIVATE {
            self.body.uses.insert(id);
            return match self.unit.globals.get(&id) {
                Some(Ok(_)) => self.define(
                    variable,
                    format!("({}){}", space.pointer_type(), names::data(module, id)),
                ),
                Some(Err(error)) => Err(error.clone()),
                None if space == Spaces::LOCAL
                    && variable.ids.iter().all(|&id| module.is(id, Op::Undef)) =>
                {
                    let group = self.group();
                    self.define(variable, format!("{group}->{name}"))
                }
                None => refuse!("a variable of this kind is not supported"),
            };
        }
        let is_shared = module.function_around(variable.index).is_none();
        if is_shared && decorations.built_in.is_none() && !decorations.is_constant {
            refuse!("a private variable that functions share is not supported");
        }
        let array = self.unit.byte_array(id, &name)?;
        self.line(format_args!("{array};"));
        let place = self.place(id)?;
        if let Some(built_in) = decorations.built_in {
            return self.fill_built_in(variable, built_in, &place);
        }
        variable
            .ids
            .iter()
            .try_for_each(|&initial| self.store(&place, initial))
    }

    pub(super) fn memory(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (first, second) = (instruction.operand(0), instruction.operand(1));
        let start = match instruction.op {
            Op::Load => 1,
            Op::CopyMemorySized => 3,
            _ => 2,
        };
        let (mut place, operands) = (self.place(first)?, instruction.operands_from(start));
        let rest = apply_memory_operands(&mut place, operands)?;
        match instruction.op {
            Op::Load => return self.load(instruction, &place),
            Op::Store => return self.store(&place, second),
            _ => {}
        }
        let mut source = self.place(second)?;
        apply_memory_operands(&mut source, if rest.is_empty() { operands } else { rest })?;
        let (size, natural) = if instruction.op == Op::CopyMemory {
            let layout = self.unit.layout(
                self.module
                    .pointer_of(first)
                    .map_or(0, |(_, pointee)| pointee),
            )?;
            (Ok(layout.size), layout.align)
        } else {
            let size = instruction.operand(2);
            (self.module.integer(size).ok_or(self.value(size)?), 1)
        };
        let align = *place
            .align
            .get_or_insert(natural)
            .min(source.align.get_or_insert(natural));
        match size {
            Ok(size) if size <= MAX_BLOCK_COPY_BYTES => {
                let stored = Stored::Bytes(Layout {
                    size,
                    align: alignment_at(align, size),
                });
                let value = self.read(&source, stored)?;
                self.write_to(&place, stored, &value)
            }
            Ok(size) => self.copy_in_loop(
                &place,
                &source,
                &format!("{size}ul"),
                alignment_at(align, size).min(8),
            ),
            Err(size) => self.copy_in_loop(&place, &source, &size, 1),
        }
    }

    fn copy_in_loop(&mut self, to: &Place, from: &Place, size: &str, step: u64) -> Result<()> {
        let numeric = Scalar::Int(8 * step as u32).times(1);
        let value = self.read(&from.offset("at", step), Stored::Numbers(numeric))?;
        self.line(format!("for (size_t at = 0; at < {size}; at += {step}) {{"));
        self.line(format!("{} piece = {value};", numeric_name(numeric)));
        self.write_to(&to.offset("at", step), Stored::Numbers(numeric), "piece")?;
        self.line("}");
        Ok(())
    }
}

/// The places of the lanes of a vector of three. C would access a fourth, which may be another's.
fn three_lanes(place: &Place, stored: Stored) -> Option<(Scalar, [Place; 3])> {
    let Stored::Numbers(Numeric { scalar, lanes: 3 }) = stored else {
        return None;
    };
    let offsets = [0, 1, 2].map(|lane| lane * scalar.size());
    Some((scalar, offsets.map(|offset| place.offset(offset, offset))))
}

/// Applies one mask and its parameters to `place`, and gives the words after them.
fn apply_memory_operands<'a>(place: &mut Place, words: &'a [u32]) -> Result<&'a [u32]> {
    let Some((&mask, rest)) = words.split_first() else {
        return Ok(words);
    };
    let with_parameter = MemoryAccess::ALIGNED
        | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
        | MemoryAccess::NO_ALIAS_INTEL_MASK;
    let flags = MemoryAccess::from_bits_retain(mask);
    if !(with_parameter | MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL).contains(flags) {
        refuse!("the memory operands {mask:#x} are not supported");
    }
    place.is_volatile |= flags.contains(MemoryAccess::VOLATILE);
    if flags.contains(MemoryAccess::ALIGNED) {
        place.align = rest.first().map(|&align| alignment_at(align.into(), 0));
    }
    Ok(rest
        .get((flags & with_parameter).bits().count_ones() as usize..)
        .unwrap_or_default())
}
