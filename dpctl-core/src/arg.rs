//! The arguments of a launch, and the kinds of memory that they point to.

use std::ffi::c_void;
use std::fmt;

use opencl_sys::cl_mem;

/// The type of a scalar argument or parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ScalarType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl ScalarType {
    /// Every type, in the order of declaration. Cache files store places in this list.
    pub(crate) const ALL: [Self; 11] = {
        use ScalarType::{F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        [I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64]
    };

    /// The size of a vector of this type. Three lanes take the room of four.
    pub(crate) fn vector_size(self, lanes: usize) -> usize {
        self.size() * lanes.next_power_of_two()
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The type's name in OpenCL C.
    pub fn name(self) -> &'static str {
        match self {
            Self::I8 => "char",
            Self::U8 => "uchar",
            Self::I16 => "short",
            Self::U16 => "ushort",
            Self::I32 => "int",
            Self::U32 => "uint",
            Self::I64 => "long",
            Self::U64 => "ulong",
            Self::F16 => "half",
            Self::F32 => "float",
            Self::F64 => "double",
        }
    }
}

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// A number.
    Scalar(ScalarType),
    /// Numbers side by side, as in a vector.
    Array {
        /// The type of each.
        scalar: ScalarType,
        /// The size of all of them, in bytes.
        size: usize,
    },
    /// Anything else, such as a struct or a complex number.
    Other {
        /// The size in bytes.
        size: usize,
    },
}

/// One argument of a launch. Its bytes are captured during the call.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    /// A scalar of the given type, as its bytes.
    Scalar(ScalarType, &'a [u8]),
    /// An address inside a USM allocation, or null.
    Pointer(*const c_void),
    /// That many bytes of work-group local memory.
    Local(usize),
    /// A struct or vector passed by value, as its bytes.
    Raw(&'a [u8]),
    /// An OpenCL buffer of the queue's context, made by other code.
    Buffer(cl_mem),
}

impl Arg<'_> {
    /// Whether it is a pointer that is not null.
    #[inline]
    pub(crate) fn is_address(&self) -> bool {
        matches!(self, Self::Pointer(pointer) if !pointer.is_null())
    }
}

/// Who may touch an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UsmKind {
    /// Only the device.
    Device,
    /// Host and device; the memory moves to whichever uses it.
    Shared,
    /// Host and device; the memory stays on the host where the driver allows.
    Host,
}

/// Prints `device`, `shared` or `host`.
impl fmt::Display for UsmKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Device => "device",
            Self::Shared => "shared",
            Self::Host => "host",
        })
    }
}
