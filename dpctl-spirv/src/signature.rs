//! The parameters of a module's kernels, which drivers do not report.

use rspirv::spirv::{Dim, Op, StorageClass};

use crate::module::{Id, Module, Scalar, Type};

/// A longer name of a parameter is cut, since many kernels may share it.
const MAX_NAME_BYTES: usize = 256;

/// One entry point of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The name that it is launched by.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name, if the module has one.
    pub name: Option<String>,
    /// What sort of argument it takes.
    pub passing: Passing,
    /// The type of the value, or of what the pointer points to, if that is known.
    pub data: Option<Data>,
    /// Whether it is known to be a pointer that the kernel only reads through.
    pub is_read_only: bool,
}

/// What sort of argument a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// A scalar, a vector or a struct.
    Value,
    /// A pointer to global or constant memory.
    Pointer,
    /// A pointer to local memory.
    Local,
    /// An image or a pipe, with its type's name in OpenCL C if it has one.
    Image(Option<&'static str>),
    /// A sampler or a device-side queue, with its type's name.
    Handle(&'static str),
    /// Anything else.
    Unknown,
}

/// The type of some data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// A scalar, which has one lane, or a vector. Integers have no sign in a module of kernels.
    Numbers {
        /// Whether the lanes hold floating-point numbers.
        is_float: bool,
        /// The size of a lane in bytes.
        lane_size: u8,
        /// The number of lanes.
        lanes: u8,
    },
    /// A struct or an array.
    Aggregate {
        /// The size in bytes.
        size: u64,
    },
}

impl Module {
    /// The kernels, in the module's order.
    pub fn kernels(&self) -> Vec<Kernel> {
        let kernel = |(function, name): &(Id, String)| {
            let parameters = self.function(*function).into_iter();
            let parameters = parameters.flat_map(|function| &function.parameters);
            Kernel {
                name: name.clone(),
                parameters: parameters.map(|&id| self.parameter(id)).collect(),
            }
        };
        self.entry_points.iter().map(kernel).collect()
    }

    /// Whether it has variables that keep their value from one launch to the next.
    pub fn has_global_variables(&self) -> bool {
        let mut variables = self.instructions().filter(|found| found.op == Op::Variable);
        variables.any(|variable| {
            let decorations = self.decorations(variable.result);
            matches!(
                self.pointer_of(variable.result),
                Some((StorageClass::CrossWorkgroup, _))
            ) && decorations.built_in.is_none()
                && !decorations.is_constant
        })
    }

    fn parameter(&self, id: Id) -> Parameter {
        use StorageClass::{CrossWorkgroup, Function, UniformConstant, Workgroup};

        let type_id = self.type_id_of(id);
        let (passing, data) = match *self.ty(type_id) {
            Type::Numeric(_) if self.data(type_id).is_none() => (Passing::Unknown, type_id),
            Type::Numeric(_) | Type::Array(..) | Type::Struct(_) => (Passing::Value, type_id),
            // A struct travels as a pointer to the callee's own copy.
            Type::Pointer(Function, pointee) => (Passing::Value, pointee),
            Type::Pointer(Workgroup, pointee) => (Passing::Local, pointee),
            Type::Pointer(CrossWorkgroup | UniformConstant, pointee) => (Passing::Pointer, pointee),
            _ => (self.opaque(type_id).unwrap_or(Passing::Unknown), type_id),
        };
        Parameter {
            name: self.name(id, MAX_NAME_BYTES),
            passing,
            data: self.data(data),
            is_read_only: self.decorations(id).is_read_only
                || matches!(self.ty(type_id), Type::Pointer(UniformConstant, _)),
        }
    }

    fn data(&self, type_id: Id) -> Option<Data> {
        let size = self.layout(type_id)?.size;
        match self.ty(type_id) {
            Type::Numeric(numeric) if numeric.scalar != Scalar::Bool => Some(Data::Numbers {
                is_float: numeric.is_float(),
                lane_size: numeric.scalar.size() as u8,
                lanes: numeric.lanes as u8,
            }),
            Type::Array(..) | Type::Struct(_) => Some(Data::Aggregate { size }),
            _ => None,
        }
    }

    fn opaque(&self, type_id: Id) -> Option<Passing> {
        let declaration = self.definition(type_id)?;
        Some(match (declaration.op, declaration.operands) {
            (Op::TypeImage, &[_, dimensions, _, is_array, ..]) => {
                Passing::Image(image_name(Dim::from_u32(dimensions), is_array != 0))
            }
            (Op::TypePipe, _) => Passing::Image(Some("pipe void")),
            (Op::TypeSampler, _) => Passing::Handle("sampler_t"),
            (Op::TypeQueue, _) => Passing::Handle("queue_t"),
            _ => return None,
        })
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
