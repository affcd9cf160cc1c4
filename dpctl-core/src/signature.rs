//! What is known about a kernel's parameters, and which arguments fit them.

use std::fmt;

use crate::arg::{Arg, ScalarType};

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
    /// A vector, a struct, or a type known only by its `typedef` name.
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

    /// The kind of a by-value parameter whose type has this name in OpenCL C.
    pub(crate) fn of_value_type(type_name: &str) -> Self {
        let type_name = type_name.replace("unsigned ", "u");
        let element = type_name.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = ScalarType::ALL.into_iter().find(|s| s.name() == element);
        let size = match (scalar, type_name[element.len()..].parse()) {
            (Some(scalar), _) if element == type_name => return Self::Scalar(scalar),
            (Some(scalar), Ok(lanes @ (2 | 3 | 4 | 8 | 16))) => Some(scalar.vector_size(lanes)),
            _ => None,
        };
        Self::Value { size }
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
        }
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
    fn type_names_give_kinds() {
        let value = |size| ParameterKind::Value { size };
        for (name, kind) in [
            ("float", ParameterKind::Scalar(ScalarType::F32)),
            ("ulong", ParameterKind::Scalar(ScalarType::U64)),
            ("unsigned int", ParameterKind::Scalar(ScalarType::U32)),
            ("float3", value(Some(16))),
            ("uchar16", value(Some(16))),
            ("int32", value(None)),
            ("float64", value(None)),
            ("struct pair", value(None)),
            ("", value(None)),
        ] {
            assert_eq!(ParameterKind::of_value_type(name), kind, "{name}");
        }
    }
}
