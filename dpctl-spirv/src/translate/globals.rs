//! Variables that are declared outside of functions, and their initial bytes.

use std::fmt::Write;

use rspirv::spirv::{Op, StorageClass};

use super::spaces::Spaces;
use super::types::MAX_ALIGNMENT;
use super::{Unit, names};
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction, Layout, Module};

/// How many casts and offsets may lie between a constant pointer and its variable.
const MAX_ADDRESS_STEPS: usize = 64;

/// A variable in constant or global memory.
pub(super) struct Definition {
    pub(super) text: String,
    /// The variables that it points to.
    pub(super) targets: Vec<Id>,
}

/// The initial value of a variable.
#[derive(Default)]
pub(super) struct Image {
    /// The bytes after these are zero.
    pub(super) bytes: Vec<u8>,
    /// The place of each pointer, and the variable and offset that it points to.
    pointers: Vec<(u64, Id, u64)>,
}

/// The space that the variable `id` is put in.
pub(super) fn space(module: &Module, id: Id) -> Spaces {
    let decorations = module.decorations(id);
    match module.pointer_of(id).map(|(class, _)| class) {
        // Each function that reads a built-in variable has a copy.
        _ if decorations.built_in.is_some() => Spaces::PRIVATE,
        Some(StorageClass::CrossWorkgroup) if decorations.is_constant => Spaces::CONSTANT,
        class => class.and_then(Spaces::home).unwrap_or_default(),
    }
}

/// Whether `instruction` declares a variable that is defined at the top of the text.
pub(super) fn is_global(module: &Module, instruction: &Instruction<'_>) -> bool {
    instruction.op == Op::Variable
        && space(module, instruction.result).intersects(Spaces::CONSTANT | Spaces::GLOBAL)
}

pub(super) fn is_writable(module: &Module, variable: Id) -> bool {
    space(module, variable) == Spaces::GLOBAL
}

impl Unit<'_> {
    /// The room that the variable `id` takes. It is never empty.
    pub(super) fn variable_layout(&self, id: Id) -> Result<Layout> {
        let pointee = self.module.pointer_of(id).map_or(0, |(_, pointee)| pointee);
        let layout = self.object_layout(pointee)?;
        let align = (layout.align).max(self.module.decorations(id).alignment.unwrap_or(1).into());
        if align > MAX_ALIGNMENT || !align.is_power_of_two() {
            refuse!(
                "a variable cannot be aligned to {align} bytes, but to at most {MAX_ALIGNMENT}"
            );
        }
        let size = layout.size.max(1).next_multiple_of(align);
        Ok(Layout { size, align })
    }

    /// `uchar name[size]`, aligned, for the variable `id`.
    pub(super) fn byte_array(&self, id: Id, name: &str) -> Result<String> {
        let Layout { size, align } = self.variable_layout(id)?;
        Ok(format!(
            "uchar {name}[{size}] __attribute__((aligned({align})))"
        ))
    }

    /// The variables that it points to must have been tried.
    pub(super) fn define_global(&mut self, variable: &Instruction<'_>) -> Result<Definition> {
        let (module, id) = (self.module, variable.result);
        let name = names::data(module, id);
        self.check_decorations(id)?;
        if module.is_imported(id) {
            refuse!(
                "it uses the variable {}, which the module does not define",
                module.quoted_name(id)
            );
        }
        if is_writable(module, id) && !self.target.has_global_variables {
            refuse!(
                "it uses the variable {} in global memory, and the device can have none",
                module.quoted_name(id)
            );
        }
        let image = self.image(variable)?;
        let keyword = space(module, id).keyword();
        let text = if image.pointers.is_empty() {
            format!(
                "\n{keyword} {} = {};\n",
                self.byte_array(id, &name)?,
                image.byte_list()
            )
        } else {
            let Layout { size, align } = self.variable_layout(id)?;
            self.budget.spend(size)?;
            let (words, align) = (self.word_list(&image, size)?, align.max(8));
            format!("\n{keyword} ulong {name}[] __attribute__((aligned({align}))) = {words};\n")
        };
        let targets = image
            .pointers
            .iter()
            .map(|&(_, target, _)| target)
            .collect();
        Ok(Definition { text, targets })
    }

    /// Refuses an id that has a decoration whose effect is not known.
    pub(super) fn check_decorations(&self, id: Id) -> Result<()> {
        match self.module.decorations(id).unsupported {
            Some(index) => refuse!(
                "{} is not supported",
                self.module.describe_decoration(index)
            ),
            None => Ok(()),
        }
    }

    /// The initial value of `variable`.
    pub(super) fn image(&mut self, variable: &Instruction<'_>) -> Result<Image> {
        let (module, mut image) = (self.module, Image::default());
        self.variable_layout(variable.result)?;
        let mut pending = Vec::from_iter(variable.ids.first().map(|&id| (id, 0)));
        while let Some((id, offset)) = pending.pop() {
            let Some(constant) = module.definition(id) else {
                refuse!("a variable's initial value comes from an unknown extension");
            };
            self.budget.spend(1 + constant.ids.len() as u64)?;
            let layout = self.layout(constant.result_type)?;
            if let Some(bits) = module.constant(id) {
                let (start, size) = (offset as usize, layout.size as usize);
                if let Some(growth) = (start + size).checked_sub(image.bytes.len()) {
                    self.budget.spend(growth as u64)?;
                    image.bytes.resize(start + size, 0);
                }
                image.bytes[start..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                continue;
            }
            match (constant.op, self.constant_address(id)) {
                (Op::ConstantNull | Op::Undef, _) => {}
                (Op::ConstantComposite | Op::SpecConstantComposite, _) => {
                    for (&id, index) in constant.ids.iter().zip(0..) {
                        let part = module.part(constant.result_type, index);
                        pending.extend(part.map(|part| (id, offset + part.offset)));
                    }
                }
                (_, Some((target, distance))) => {
                    let home = module
                        .pointer_of(id)
                        .and_then(|(class, _)| Spaces::home(class));
                    if home != Some(space(module, target)) {
                        refuse!("a variable's initial value holds a pointer into another space");
                    }
                    image.pointers.push((offset, target, distance));
                }
                _ => refuse!("a variable's initial value is computed by {constant}"),
            }
        }
        Ok(image)
    }

    /// The variable that `id` points into and how far, if the module fixes both.
    pub(super) fn constant_address(&self, mut id: Id) -> Option<(Id, u64)> {
        use Op::*;

        let mut offset = 0u64;
        for _ in 0..MAX_ADDRESS_STEPS {
            let step = self.module.definition(id)?;
            match step.op {
                Variable => return Some((id, offset)),
                Bitcast | CopyObject | PtrCastToGeneric | GenericCastToPtr => {}
                AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                    let (constant, terms) = self.offset(&step).ok()?;
                    offset = terms.is_empty().then_some(offset.wrapping_add(constant))?;
                }
                _ => return None,
            }
            id = step.operand(0);
        }
        None
    }

    /// How far an access chain moves its pointer: a constant, and indices with their strides.
    pub(super) fn offset(&self, chain: &Instruction<'_>) -> Result<(u64, Vec<(Id, u64)>)> {
        let module = self.module;
        let (mut constant, mut terms) = (0u64, Vec::new());
        let mut outer = module
            .pointer_of(chain.operand(0))
            .map_or(0, |(_, pointee)| pointee);
        let steps_over = matches!(chain.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        for (place, &index) in chain.operands_from(1).iter().enumerate() {
            self.layout(outer)?;
            let element = match place {
                0 if steps_over => Some(outer),
                _ => module.element(outer),
            };
            if let Some(element) = element {
                let stride = self.layout(element)?.size;
                match module.signed_integer(index).map(|index| index as u64) {
                    Some(index) => constant = constant.wrapping_add(index.wrapping_mul(stride)),
                    None => terms.push((index, stride)),
                }
                outer = element;
            } else {
                let Some(member) = module.integer(index).and_then(|at| module.part(outer, at))
                else {
                    refuse!("it names no member of a struct");
                };
                (constant, outer) = (constant.wrapping_add(member.offset), member.type_id);
            }
        }
        Ok((constant, terms))
    }

    /// An initializer of `ulong`s, since only those can hold an address.
    fn word_list(&self, image: &Image, size: u64) -> Result<String> {
        let mut bytes = image.bytes.clone();
        bytes.resize(size.next_multiple_of(8) as usize, 0);
        let words = bytes.chunks_exact(8).filter_map(<[u8]>::first_chunk);
        let mut words =
            Vec::from_iter(words.map(|&word| format!("{:#x}", u64::from_le_bytes(word))));
        for &(place, target, distance) in &image.pointers {
            match self.globals.get(&target) {
                Some(Err(error)) => return Err(error.clone()),
                Some(Ok(_)) if self.module.address_bits() == 64 && place % 8 == 0 => {}
                _ => {
                    refuse!("a variable's initial value holds a pointer that C cannot write there")
                }
            }
            let (space, name) = (space(self.module, target), names::data(self.module, target));
            if let Some(word) = words.get_mut(place as usize / 8) {
                let distance = distance as i64;
                *word = format!("(ulong)(({}){name} + {distance})", space.pointer_type());
            }
        }
        Ok(format!("{{{}}}", words.join(", ")))
    }
}

impl Image {
    /// An initializer for an array of bytes.
    fn byte_list(&self) -> String {
        const BYTES_PER_LINE: usize = 24;

        let Some(last) = self.bytes.iter().rposition(|&byte| byte != 0) else {
            return "{0}".to_owned();
        };
        let mut text = "{".to_owned();
        for line in self.bytes[..=last].chunks(BYTES_PER_LINE) {
            text += "\n   ";
            for byte in line {
                let _ = write!(text, " {byte},");
            }
        }
        text + "\n}"
    }
}
