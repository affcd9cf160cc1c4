//! The types that a module declares, and how OpenCL lays them out in memory.

use rspirv::spirv::{Op, StorageClass};

use super::{Id, Instruction, Module};
use crate::error::{Result, refuse};

/// How deeply arrays and structs may nest, which is the specification's limit for structs.
const MAX_NESTING: u32 = 255;
/// A larger type has no layout, so that offsets are far from overflowing.
const MAX_SIZE: u64 = 1 << 48;

/// The type of one lane. Numbers have a width in bits, and integers have no sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Int(u32),
    Float(u32),
}

impl Scalar {
    pub(crate) const HALF: Self = Self::Float(16);
    pub(crate) const FLOAT: Self = Self::Float(32);
    pub(crate) const DOUBLE: Self = Self::Float(64);

    /// The bits that it takes in memory.
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Bool => 8,
            Self::Int(bits) | Self::Float(bits) => bits,
        }
    }

    pub(crate) fn size(self) -> u64 {
        (self.bits() / 8).into()
    }

    pub(crate) fn times(self, lanes: u32) -> Numeric {
        Numeric {
            scalar: self,
            lanes,
        }
    }
}

/// A scalar, which has one lane, or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Numeric {
    pub(crate) scalar: Scalar,
    pub(crate) lanes: u32,
}

impl Numeric {
    pub(crate) fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float(_))
    }

    pub(crate) fn is_bool(self) -> bool {
        self.scalar == Scalar::Bool
    }

    /// `None` for a width or a length that OpenCL C lacks.
    pub(crate) fn layout(self) -> Option<Layout> {
        let exists = matches!(self.scalar.bits(), 8 | 16 | 32 | 64)
            && self.scalar != Scalar::Float(8)
            && matches!(self.lanes, 1 | 2 | 3 | 4 | 8 | 16);
        exists.then(|| {
            let size = self.scalar.size() * u64::from(self.lanes.next_power_of_two());
            Layout { size, align: size }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) size: u64,
    pub(crate) align: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub(crate) type_id: Id,
    /// Means nothing unless the struct has a layout.
    pub(crate) offset: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Void,
    Numeric(Numeric),
    /// The storage class, and the type that is pointed to.
    Pointer(StorageClass, Id),
    /// The element's type, and the length unless the module computes it.
    Array(Id, Option<u64>),
    Struct(Vec<Member>),
    Function,
    /// An image, a pipe, or another type that is only known by the instruction that declares it.
    Opaque,
    /// What an id has that is not a type, or not a value.
    Missing,
}

/// A type and what follows from it.
#[derive(Debug)]
pub(super) struct Declared {
    pub(super) kind: Type,
    pub(super) layout: Option<Layout>,
    nesting: u32,
}

impl Module {
    /// Works out what an `OpType...` declares. Its parts come earlier, so nothing recurses.
    pub(super) fn declare(&self, instruction: &Instruction<'_>) -> Result<Declared> {
        let numeric = |scalar: Scalar| Type::Numeric(scalar.times(1));
        let kind = match (instruction.op, instruction.operands) {
            (Op::TypeVoid, _) => Type::Void,
            (Op::TypeBool, _) => numeric(Scalar::Bool),
            (Op::TypeInt, &[bits, _]) => numeric(Scalar::Int(bits)),
            (Op::TypeFloat, &[bits]) => numeric(Scalar::Float(bits)),
            // Translated copies between global and local memory end at once, so any number will do.
            (Op::TypeEvent, _) => numeric(Scalar::Int(self.address_bits)),
            (Op::TypeVector, &[element, lanes]) => match self.ty(element) {
                Type::Numeric(element) => Type::Numeric(element.scalar.times(lanes)),
                _ => Type::Opaque,
            },
            (Op::TypeArray, &[element, length]) => Type::Array(element, self.integer(length)),
            (Op::TypeStruct, members) => {
                let member = |&type_id| Member { type_id, offset: 0 };
                Type::Struct(members.iter().map(member).collect())
            }
            (Op::TypePointer, &[class, pointee]) => pointer(class, pointee),
            (Op::TypeForwardPointer, &[_, class]) => pointer(class, 0),
            (Op::TypeFunction, _) => Type::Function,
            _ => Type::Opaque,
        };
        let nesting = match kind {
            Type::Array(..) | Type::Struct(_) => {
                let parts = instruction.ids.iter().filter_map(|id| self.types.get(id));
                1 + parts.map(|part| part.nesting).max().unwrap_or(0)
            }
            _ => 0,
        };
        if nesting > MAX_NESTING {
            refuse!("the SPIR-V module nests arrays and structs more than {MAX_NESTING} deep");
        }
        let mut declared = Declared {
            kind,
            layout: None,
            nesting,
        };
        let decorations = self.decorations(instruction.result);
        let layout = self.lay_out(&mut declared.kind, decorations.is_packed);
        // An unknown decoration may move members, as `Offset` and `ArrayStride` do.
        declared.layout =
            layout.filter(|l| l.size <= MAX_SIZE && decorations.unsupported.is_none());
        Ok(declared)
    }

    fn lay_out(&self, kind: &mut Type, is_packed: bool) -> Option<Layout> {
        match kind {
            Type::Numeric(numeric) => numeric.layout(),
            Type::Pointer(..) => Scalar::Int(self.address_bits).times(1).layout(),
            Type::Array(element, length) => {
                let Layout { size, align } = self.layout(*element)?;
                let size = size.checked_mul((*length)?)?;
                Some(Layout { size, align })
            }
            Type::Struct(members) => {
                let (mut size, mut align) = (0u64, 1);
                for member in members {
                    let layout = self.layout(member.type_id)?;
                    let member_align = if is_packed { 1 } else { layout.align };
                    member.offset = size.checked_next_multiple_of(member_align)?;
                    size = member.offset.checked_add(layout.size)?;
                    align = align.max(member_align);
                }
                let size = size.checked_next_multiple_of(align)?;
                Some(Layout { size, align })
            }
            _ => None,
        }
    }

    /// The type that `id` names.
    pub(crate) fn ty(&self, id: Id) -> &Type {
        (self.types.get(&id)).map_or(&Type::Missing, |declared| &declared.kind)
    }

    /// `None` if the type `id` has no known place in memory.
    pub(crate) fn layout(&self, id: Id) -> Option<Layout> {
        self.types.get(&id)?.layout
    }

    /// The id of the type of `value`, or 0 if it is not a value.
    pub(crate) fn type_id_of(&self, value: Id) -> Id {
        let definition = self.definition(value).filter(|d| d.op != Op::Function);
        definition.map_or(0, |definition| definition.result_type)
    }

    pub(crate) fn type_of(&self, value: Id) -> &Type {
        self.ty(self.type_id_of(value))
    }

    /// The type of `value`, if it is a scalar or a vector.
    pub(crate) fn numeric_of(&self, value: Id) -> Option<Numeric> {
        match self.type_of(value) {
            Type::Numeric(numeric) => Some(*numeric),
            _ => None,
        }
    }

    /// The storage class and the pointee's type, if `value` is a pointer.
    pub(crate) fn pointer_of(&self, value: Id) -> Option<(StorageClass, Id)> {
        match self.type_of(value) {
            Type::Pointer(class, pointee) => Some((*class, *pointee)),
            _ => None,
        }
    }

    /// The type and the offset of part `index` of the vector, array or struct type `id`.
    pub(crate) fn part(&self, id: Id, index: u64) -> Option<Member> {
        if let Type::Struct(members) = self.ty(id) {
            return members.get(usize::try_from(index).ok()?).copied();
        }
        let type_id = self.element(id)?;
        let stride = self.layout(type_id).map_or(0, |layout| layout.size);
        let offset = stride.wrapping_mul(index);
        Some(Member { type_id, offset })
    }

    /// How many parts the vector, array or struct type `id` has, if that is known.
    pub(crate) fn part_count(&self, id: Id) -> Option<u64> {
        match self.ty(id) {
            Type::Numeric(Numeric { lanes, .. }) if *lanes > 1 => Some((*lanes).into()),
            Type::Array(_, length) => *length,
            Type::Struct(members) => Some(members.len() as u64),
            _ => None,
        }
    }

    /// The type of the elements of the vector or array type `id`.
    pub(crate) fn element(&self, id: Id) -> Option<Id> {
        let declaration = self.definition(id)?;
        matches!(declaration.op, Op::TypeVector | Op::TypeArray).then(|| declaration.operand(0))
    }
}

fn pointer(class: u32, pointee: Id) -> Type {
    match StorageClass::from_u32(class) {
        // Intel's classes for USM are parts of global memory.
        Some(StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA) => {
            Type::Pointer(StorageClass::CrossWorkgroup, pointee)
        }
        Some(class) => Type::Pointer(class, pointee),
        None => Type::Opaque,
    }
}
