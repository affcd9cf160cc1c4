//! Pointer arithmetic, casts and comparisons. The `spaces` module says what forms a pointer has.

use rspirv::spirv::{MemorySemantics, Op, StorageClass};

use super::arithmetic::{fill, pattern};
use super::{Writer, unsupported};
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction};
use crate::translate::spaces::Spaces;
use crate::translate::types::{numeric_name, signed_name};

impl Writer<'_, '_> {
    /// The pointer `id`, in the form for `spaces`.
    pub(super) fn pointer_in(&mut self, id: Id, spaces: Spaces) -> Result<String> {
        let pointer = self.value(id)?;
        if self.module.is(id, Op::ConstantNull) || self.module.is(id, Op::Undef) {
            return Ok(format!("(({})0)", spaces.pointer_type()));
        }
        self.unit
            .cast_pointer(&pointer, self.unit.spaces.of(id), spaces)
    }

    /// `id`, in its form in memory.
    pub(super) fn stored_form(&mut self, id: Id) -> Result<String> {
        let Some((class, _)) = self.module.pointer_of(id) else {
            return self.value(id);
        };
        if class == StorageClass::CrossWorkgroup
            && self.unit.spaces.of(id).contains(Spaces::PRIVATE)
        {
            refuse!("it keeps the address of a built-in variable");
        }
        let pointer = self.pointer_in(id, self.stored_spaces(id))?;
        Ok(format!(
            "(({}){pointer})",
            numeric_name(self.unit.address_type())
        ))
    }

    /// Defines the result of `instruction` from its form in memory.
    pub(super) fn define_from_stored(
        &mut self,
        instruction: &Instruction<'_>,
        stored: &str,
    ) -> Result<()> {
        let id = instruction.result;
        if self.module.pointer_of(id).is_none() {
            return self.define(instruction, stored);
        }
        let from = self.stored_spaces(id);
        let pointer = format!("({})({stored})", from.pointer_type());
        let pointer = self
            .unit
            .cast_pointer(&pointer, from, self.unit.spaces.of(id))?;
        self.define(instruction, pointer)
    }

    /// The spaces whose form the pointer `id` has in memory.
    fn stored_spaces(&self, id: Id) -> Spaces {
        let home = self
            .module
            .pointer_of(id)
            .and_then(|(class, _)| Spaces::home(class));
        self.unit.spaces.of(id) | home.unwrap_or_default()
    }

    /// An expression that evaluates `in_space` for the space that `pointer` turns out to be in, with
    /// a plain pointer into that space. `possible` are the spaces to try.
    pub(super) fn by_space(
        &mut self,
        pointer: &str,
        spaces: Spaces,
        possible: Spaces,
        mut in_space: impl FnMut(&mut Self, Spaces, &str) -> Result<String>,
    ) -> Result<String> {
        let spaces = if spaces.is_empty() {
            Spaces::GLOBAL
        } else {
            spaces
        };
        // Global memory has no tag to test, and comes last.
        let choices = Vec::from_iter(spaces & possible);
        let Some((&last, earlier)) = choices.split_last() else {
            refuse!("it writes to constant memory");
        };
        let mut text = String::new();
        for &space in earlier {
            let plain = self.unit.cast_pointer(pointer, spaces, space)?;
            text += &format!(
                "spv_is_{}({pointer}) ? ({}) : ",
                space.keyword(),
                in_space(self, space, &plain)?
            );
        }
        let plain = self.unit.cast_pointer(pointer, spaces, last)?;
        let last = in_space(self, last, &plain)?;
        Ok(if earlier.is_empty() {
            last
        } else {
            format!("({text}({last}))")
        })
    }

    pub(super) fn access_chain(&mut self, chain: &Instruction<'_>) -> Result<()> {
        let spaces = self.unit.spaces.of(chain.result);
        let base = self.pointer_in(chain.operand(0), spaces)?;
        let (constant, indices) = self.unit.offset(chain)?;
        if constant == 0 && indices.is_empty() {
            return self.define(chain, base);
        }
        // C's pointer arithmetic must stay within an object. Without that promise, use integers.
        let is_in_bounds = matches!(
            chain.op,
            Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain
        ) && !spaces.are_several()
            && !spaces.is_empty();
        let (cast, suffix) = if is_in_bounds {
            ("long", "l")
        } else {
            ("ulong", "ul")
        };
        let mut terms = Vec::new();
        for (index, stride) in indices {
            terms.push(format!(
                "({cast}){} * {stride}{suffix}",
                self.signed(index)?
            ));
        }
        match constant as i64 {
            0 => {}
            distance @ -0xffff_ffff..=0xffff_ffff => terms.push(distance.to_string()),
            _ => terms.push(format!("({cast}){constant}ul")),
        }
        let offset = terms.join(" + ");
        if is_in_bounds {
            return self.define(chain, format!("{base} + ({offset})"));
        }
        self.define(
            chain,
            format!("({})((size_t){base} + {offset})", spaces.pointer_type()),
        )
    }

    pub(super) fn pointer_operation(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (first, result) = (instruction.operand(0), instruction.result);
        let (from, to) = (self.unit.spaces.of(first), self.unit.spaces.of(result));
        let text = match instruction.op {
            Op::ConvertPtrToU => self.stored_form(first)?,
            Op::ConvertUToPtr => {
                let address = format!(
                    "({}){}",
                    numeric_name(self.unit.address_type()),
                    self.value(first)?
                );
                return self.define_from_stored(instruction, &address);
            }
            Op::GenericCastToPtrExplicit => {
                let pointer = self.value(first)?;
                self.by_space(&pointer, from, Spaces::all(), |writer, space, plain| {
                    if to.contains(space) {
                        return writer.unit.cast_pointer(plain, space, to);
                    }
                    Ok(format!("({})0", to.pointer_type()))
                })?
            }
            Op::GenericPtrMemSemantics => {
                let pointer = self.value(first)?;
                self.by_space(&pointer, from, Spaces::all(), |_, space, _| {
                    let semantics = match space {
                        Spaces::PRIVATE => MemorySemantics::empty(),
                        Spaces::LOCAL => MemorySemantics::WORKGROUP_MEMORY,
                        _ => MemorySemantics::CROSS_WORKGROUP_MEMORY,
                    };
                    Ok(semantics.bits().to_string())
                })?
            }
            Op::PtrDiff => {
                let pointee = self
                    .module
                    .pointer_of(first)
                    .map_or(0, |(_, pointee)| pointee);
                let size = self.unit.layout(pointee)?.size.max(1);
                let ([a, b], signed) = (
                    self.addresses(instruction)?,
                    signed_name(self.unit.address_type().scalar),
                );
                format!("({signed})({a} - {b}) / {size}l")
            }
            Op::PtrEqual | Op::PtrNotEqual => return self.compare_pointers(instruction),
            _ => self.pointer_in(first, to)?,
        };
        self.define(instruction, text)
    }

    pub(super) fn compare_pointers(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let Some(pattern) = pattern(instruction.op, self.unit.address_type().scalar, false) else {
            return unsupported();
        };
        let addresses = self.addresses(instruction)?;
        self.define(instruction, fill(&pattern, &addresses))
    }

    /// The first two operands, as integers that can be compared.
    fn addresses(&mut self, instruction: &Instruction<'_>) -> Result<[String; 2]> {
        let (a, b) = (instruction.operand(0), instruction.operand(1));
        let mut spaces = self.unit.spaces.of(a) | self.unit.spaces.of(b);
        if self.unit.target.is_ptx {
            // There an object may lie at address 0, and only its tag tells it from a null pointer.
            spaces |= self.stored_spaces(a);
        }
        let pointers = [self.pointer_in(a, spaces)?, self.pointer_in(b, spaces)?];
        Ok(pointers.map(|pointer| format!("(size_t){pointer}")))
    }
}
