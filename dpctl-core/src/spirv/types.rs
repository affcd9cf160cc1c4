//! The types that a module declares, as far as kernel parameters and constants need them.

use std::collections::{HashMap, HashSet};

use ::spirv::{Dim, Op, StorageClass};

use super::words::Instruction;
use crate::arg::ScalarType;
use crate::error::Result;
use crate::signature::{DataType, Parameter, ParameterKind};

#[derive(Clone, Copy)]
enum Type {
    Bool,
    /// Integers have no sign in a kernel module, and are all taken as signed.
    Scalar(ScalarType),
    Vector(ScalarType, u32),
    /// A struct or an array.
    Aggregate(Option<Layout>),
    Pointer(Option<StorageClass>, u32),
    /// An image or a pipe, with its type's name in OpenCL C if it has one.
    Image(Option<&'static str>),
    /// A sampler or a device-side queue, with its type's name.
    Handle(&'static str),
}

#[derive(Clone, Copy)]
struct Layout {
    size: usize,
    align: usize,
}

/// The types seen so far, by id. A type is only ever built from earlier ones, so nothing recurses.
#[derive(Default)]
pub(super) struct Types {
    types: HashMap<u32, Type>,
    integers: HashMap<u32, usize>,
    /// The structs decorated as having no padding.
    pub(super) packed: HashSet<u32>,
}

impl Types {
    /// Records `instruction` if it declares a type or an array length.
    pub(super) fn declare(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use ScalarType::{F16, F32, F64, I8, I16, I32, I64};

        let declared = match (instruction.op, instruction.operands) {
            (Some(Op::TypeBool), _) => Type::Bool,
            (Some(Op::TypeInt), [_, 8, _]) => Type::Scalar(I8),
            (Some(Op::TypeInt), [_, 16, _]) => Type::Scalar(I16),
            (Some(Op::TypeInt), [_, 32, _]) => Type::Scalar(I32),
            (Some(Op::TypeInt), [_, 64, _]) => Type::Scalar(I64),
            (Some(Op::TypeFloat), [_, 16]) => Type::Scalar(F16),
            (Some(Op::TypeFloat), [_, 32]) => Type::Scalar(F32),
            (Some(Op::TypeFloat), [_, 64]) => Type::Scalar(F64),
            (Some(Op::TypeVector), &[_, element, lanes @ 2..=16]) => match self.get(element) {
                Some(Type::Scalar(element)) => Type::Vector(element, lanes),
                _ => return Ok(()),
            },
            (Some(Op::TypeArray), &[_, element, length]) => {
                Type::Aggregate(self.array_layout(element, length))
            }
            (Some(Op::TypeStruct), [id, members @ ..]) => {
                Type::Aggregate(self.struct_layout(members, self.packed.contains(id)))
            }
            (Some(Op::TypePointer), &[_, class, pointee]) => {
                Type::Pointer(StorageClass::from_u32(class), pointee)
            }
            (Some(Op::TypeImage), &[_, _, dimensions, _, is_array, ..]) => {
                Type::Image(image_name(Dim::from_u32(dimensions), is_array != 0))
            }
            (Some(Op::TypePipe), _) => Type::Image(Some("pipe void")),
            (Some(Op::TypeSampler), _) => Type::Handle("sampler_t"),
            (Some(Op::TypeQueue), _) => Type::Handle("queue_t"),
            (Some(Op::Constant), &[_, id, value] | &[_, id, value, 0]) => {
                self.integers.insert(id, value as usize);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.types.insert(instruction.operand(0)?, declared);
        Ok(())
    }

    /// The bytes that a specialization constant of type `id` takes.
    pub(super) fn constant_size(&self, id: u32) -> Option<usize> {
        match self.get(id)? {
            Type::Bool => Some(1),
            Type::Scalar(scalar) => Some(scalar.size()),
            _ => None,
        }
    }

    /// Describes a kernel parameter of type `id`. `is_read_only` is what its decorations say.
    pub(super) fn parameter(&self, id: u32, name: Option<String>, is_read_only: bool) -> Parameter {
        use StorageClass::{CrossWorkgroup, Function, UniformConstant, Workgroup};

        let pointer_to = |pointee| self.name(pointee).map(|name| name + "*");
        let by_value = |id| ParameterKind::Value {
            size: self.layout(id).map(|layout| layout.size),
        };
        let (kind, type_name) = match self.get(id) {
            Some(Type::Scalar(scalar)) => (ParameterKind::Scalar(scalar), self.name(id)),
            Some(Type::Vector(..) | Type::Aggregate(_)) => (by_value(id), self.name(id)),
            // A struct travels as a pointer to the callee's own copy.
            Some(Type::Pointer(Some(Function), pointee)) => (by_value(pointee), self.name(pointee)),
            Some(Type::Pointer(Some(Workgroup), pointee)) => {
                (ParameterKind::Local, pointer_to(pointee))
            }
            Some(Type::Pointer(Some(CrossWorkgroup | UniformConstant), pointee)) => {
                (ParameterKind::Pointer, pointer_to(pointee))
            }
            Some(Type::Image(name)) => (ParameterKind::Image, name.map(str::to_owned)),
            Some(Type::Handle(name)) => (ParameterKind::Handle, Some(name.to_owned())),
            _ => (ParameterKind::Unknown, None),
        };
        let mut parameter = Parameter::new(kind, name, type_name);
        match (kind, self.get(id)) {
            (
                ParameterKind::Pointer | ParameterKind::Local,
                Some(Type::Pointer(class, pointee)),
            ) => {
                // A `void *` is compiled to a pointer to bytes, so that type says nothing.
                parameter.set_data_type(self.data_type(pointee).filter(|known| known.size() > 1));
                // Only optimisers add the decoration, so its absence says nothing either.
                parameter
                    .set_const((is_read_only || class == Some(UniformConstant)).then_some(true));
            }
            (_, Some(Type::Pointer(Some(Function), value))) => {
                parameter.set_data_type(self.data_type(value));
            }
            _ => parameter.set_data_type(self.data_type(id)),
        }
        parameter
    }

    fn data_type(&self, id: u32) -> Option<DataType> {
        let (scalar, lanes) = match self.get(id)? {
            Type::Scalar(scalar) => (scalar, 1),
            Type::Vector(scalar, lanes) => (scalar, u8::try_from(lanes).ok()?),
            Type::Aggregate(layout) => return Some(DataType::Aggregate { size: layout?.size }),
            _ => return None,
        };
        Some(DataType::Numbers { scalar, lanes })
    }

    fn get(&self, id: u32) -> Option<Type> {
        self.types.get(&id).copied()
    }

    fn name(&self, id: u32) -> Option<String> {
        match self.get(id)? {
            Type::Scalar(scalar) => Some(scalar.name().to_owned()),
            Type::Vector(element, lanes) => Some(format!("{}{lanes}", element.name())),
            _ => None,
        }
    }

    fn layout(&self, id: u32) -> Option<Layout> {
        let size = match self.get(id)? {
            Type::Scalar(scalar) => scalar.size(),
            Type::Vector(element, lanes) => element.vector_size(lanes as usize),
            Type::Pointer(..) => size_of::<usize>(),
            Type::Aggregate(layout) => return layout,
            Type::Bool | Type::Image(_) | Type::Handle(_) => return None,
        };
        Some(Layout { size, align: size })
    }

    fn array_layout(&self, element: u32, length: u32) -> Option<Layout> {
        let Layout { size, align } = self.layout(element)?;
        let size = size.checked_mul(*self.integers.get(&length)?)?;
        Some(Layout { size, align })
    }

    fn struct_layout(&self, members: &[u32], packed: bool) -> Option<Layout> {
        let (mut size, mut align) = (0usize, 1);
        for &member in members {
            let member = self.layout(member)?;
            let member_align = if packed { 1 } else { member.align };
            size = size.checked_next_multiple_of(member_align)?;
            size = size.checked_add(member.size)?;
            align = align.max(member_align);
        }
        let size = size.checked_next_multiple_of(align)?;
        Some(Layout { size, align })
    }
}

fn image_name(dimensions: Option<Dim>, is_array: bool) -> Option<&'static str> {
    Some(match (dimensions?, is_array) {
        (Dim::Dim1D, false) => "image1d_t",
        (Dim::Dim1D, true) => "image1d_array_t",
        (Dim::DimBuffer, false) => "image1d_buffer_t",
        (Dim::Dim2D, false) => "image2d_t",
        (Dim::Dim2D, true) => "image2d_array_t",
        (Dim::Dim3D, false) => "image3d_t",
        _ => return None,
    })
}
