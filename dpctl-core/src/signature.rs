//! What is known about a kernel's parameters, and which arguments fit them.

use std::fmt;

use crate::arg::{Arg, ScalarType};

/// The real type of a value, whatever a `typedef` calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    /// A scalar, which has one lane, or a vector.
    Numbers {
        /// The type of each lane.
        scalar: ScalarType,
        /// 1, 2, 3, 4, 8 or 16.
        lanes: u8,
    },
    /// A struct, a union or an array.
    Aggregate {
        /// The size in bytes.
        size: usize,
    },
}

impl DataType {
    /// The numbers of lanes that OpenCL C has types for.
    pub(crate) const LANES: [u8; 6] = [1, 2, 3, 4, 8, 16];

    /// The scalar or vector type that OpenCL C calls `type_name`.
    pub(crate) fn built_in(type_name: &str) -> Option<Self> {
        let type_name = type_name.replace("unsigned ", "u").replace("signed ", "");
        let element = type_name.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = ScalarType::ALL.into_iter().find(|s| s.name() == element)?;
        let lanes = match &type_name[element.len()..] {
            "" => 1,
            digits => *Self::LANES[1..].iter().find(|n| n.to_string() == digits)?,
        };
        Some(Self::Numbers { scalar, lanes })
    }

    /// The size in bytes.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Numbers { scalar, lanes } => scalar.vector_size(lanes.into()),
            Self::Aggregate { size } => size,
        }
    }
}

/// What sort of argument a kernel's parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A pointer to `global` or `constant` memory.
    Pointer,
    /// A pointer to `local` memory.
    Local,
    /// A number. SPIR-V keeps no signs, so its integers are all reported as signed.
    Scalar(ScalarType),
    /// A vector, a struct, or a type of which only the name is known.
    Value {
        /// The size in bytes, if it is known.
        size: Option<usize>,
    },
    /// An image or a pipe.
    Image,
    /// A sampler or a device-side queue.
    Handle,
    /// The driver does not say, so any argument passes.
    Unknown,
}

impl ParameterKind {
    /// False only if passing `arg` is certainly a mistake.
    #[inline]
    pub(crate) fn accepts(self, arg: &Arg<'_>) -> bool {
        match (self, *arg) {
            (_, Arg::Scalar(given, bytes)) if bytes.len() != given.size() => false,
            (_, Arg::Raw([])) => false,
            (Self::Scalar(wanted), Arg::Scalar(given, _)) => {
                wanted.size() == given.size() && wanted.is_float() == given.is_float()
            }
            (Self::Scalar(wanted), Arg::Raw(bytes)) => wanted.size() == bytes.len(),
            (Self::Value { size }, Arg::Scalar(_, bytes) | Arg::Raw(bytes)) => {
                size.is_none_or(|size| size == bytes.len())
            }
            (Self::Handle, Arg::Raw(bytes)) => bytes.len() == size_of::<usize>(),
            (Self::Pointer, Arg::Pointer(_) | Arg::Buffer(_))
            | (Self::Local, Arg::Local(_))
            | (Self::Image, Arg::Buffer(_))
            | (Self::Unknown, _) => true,
            _ => false,
        }
    }
}

/// What the parameter takes, as in "a pointer".
impl fmt::Display for ParameterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pointer => f.write_str("a pointer"),
            Self::Local => f.write_str("local memory"),
            Self::Scalar(scalar) => write!(f, "a scalar of type `{}`", scalar.name()),
            Self::Value { size: Some(size) } => write!(f, "a value of {size} bytes"),
            Self::Value { size: None } => f.write_str("a value"),
            Self::Image => f.write_str("an OpenCL image or pipe"),
            Self::Handle => f.write_str("the bytes of an OpenCL handle"),
            Self::Unknown => f.write_str("an argument"),
        }
    }
}

/// One parameter of a kernel. It prints as its declaration, like `float* out`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    kind: ParameterKind,
    name: Option<String>,
    type_name: Option<String>,
    data_type: Option<DataType>,
    is_const: Option<bool>,
    is_in_constant_space: bool,
}

impl Parameter {
    pub(crate) fn new(
        kind: ParameterKind,
        name: Option<String>,
        type_name: Option<String>,
    ) -> Self {
        Self {
            kind,
            name: name.filter(|name| !name.is_empty()),
            type_name: type_name.filter(|name| !name.is_empty()),
            data_type: None,
            is_const: None,
            is_in_constant_space: false,
        }
    }

    /// Records the type of the value, or of what the pointer points to.
    pub(crate) fn set_data_type(&mut self, data_type: Option<DataType>) {
        self.data_type = data_type;
        if let (ParameterKind::Value { .. }, Some(known)) = (self.kind, data_type) {
            self.kind = match known {
                DataType::Numbers { scalar, lanes: 1 } => ParameterKind::Scalar(scalar),
                _ => ParameterKind::Value {
                    size: Some(known.size()),
                },
            };
        }
    }

    pub(crate) fn set_kind(&mut self, kind: ParameterKind) {
        self.kind = kind;
    }

    pub(crate) fn set_const(&mut self, is_const: Option<bool>) {
        self.is_const = is_const;
    }

    pub(crate) fn set_constant_space(&mut self, is_in_constant_space: bool) {
        self.is_in_constant_space = is_in_constant_space;
    }

    /// Whether the driver says that it points to `constant` memory.
    pub(crate) fn is_in_constant_space(&self) -> bool {
        self.is_in_constant_space
    }

    /// Whether it is declared as a pointer to pointers in `global` or `constant` memory.
    pub(crate) fn points_to_pointers(&self) -> bool {
        let has_two_stars = |name: &str| name.bytes().filter(|&c| c == b'*').count() > 1;
        self.kind == ParameterKind::Pointer && self.type_name().is_some_and(has_two_stars)
    }

    /// The type of the value, or of what the pointer points to. `None` for `void` too.
    #[inline]
    pub(crate) fn data_type(&self) -> Option<DataType> {
        self.data_type
    }

    /// Whether it points to `const` or to `constant` memory, so that the kernel only reads through
    /// it. `None` if it is not a pointer, or if that is not known.
    #[inline]
    pub fn is_const(&self) -> Option<bool> {
        self.is_const
    }

    /// What sort of argument it takes.
    #[inline]
    pub fn kind(&self) -> ParameterKind {
        self.kind
    }

    /// Its name, if the driver or the SPIR-V module gives one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its type as OpenCL C spells it, without qualifiers, if that is known.
    pub fn type_name(&self) -> Option<&str> {
        self.type_name.as_deref()
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == ParameterKind::Local {
            f.write_str("local ")?;
        }
        f.write_str(self.type_name().unwrap_or(match self.kind {
            ParameterKind::Pointer | ParameterKind::Local => "void*",
            ParameterKind::Value { .. } => "struct",
            _ => "?",
        }))?;
        self.name().map_or(Ok(()), |name| write!(f, " {name}"))
    }
}

/// A kernel's name and parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    pub(crate) name: String,
    pub(crate) parameters: Vec<Parameter>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn type_names_give_types() {
        let numbers = |scalar, lanes| Some(DataType::Numbers { scalar, lanes });
        for (name, data_type) in [
            ("float", numbers(ScalarType::F32, 1)),
            ("ulong", numbers(ScalarType::U64, 1)),
            ("unsigned int", numbers(ScalarType::U32, 1)),
            ("signed char", numbers(ScalarType::I8, 1)),
            ("float3", numbers(ScalarType::F32, 3)),
            ("uchar16", numbers(ScalarType::U8, 16)),
            ("int32", None),
            ("float1", None),
            ("float04", None),
            ("struct pair", None),
            ("", None),
        ] {
            assert_eq!(DataType::built_in(name), data_type, "{name}");
        }
    }
}
