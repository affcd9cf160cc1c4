//! The C types that hold a module's values.

use super::Unit;
use super::library::Part;
use crate::error::{Result, refuse};
use crate::module::{Id, Layout, Numeric, Scalar, Type};

/// The most bytes in one value or variable.
const MAX_OBJECT_BYTES: u64 = 1 << 30;
/// The largest alignment that OpenCL C's own types have, and that drivers honour everywhere.
pub(super) const MAX_ALIGNMENT: u64 = 128;

/// How a value lies in memory. A boolean is a `uchar` there, and a pointer is an integer.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stored {
    Numbers(Numeric),
    Bytes(Layout),
}

impl Stored {
    pub(super) fn layout(self) -> Layout {
        match self {
            Self::Numbers(numeric) => numeric.layout().unwrap_or(Layout { size: 0, align: 1 }),
            Self::Bytes(layout) => layout,
        }
    }
}

/// The name of a scalar type that [`Unit::numeric`] has accepted.
pub(super) fn scalar_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::FLOAT => "float",
        Scalar::DOUBLE => "double",
        _ => match scalar.bits() {
            8 => "uchar",
            16 => "ushort",
            32 => "uint",
            _ => "ulong",
        },
    }
}

/// The signed integer type that is as wide as `scalar`.
pub(super) fn signed_name(scalar: Scalar) -> &'static str {
    &scalar_name(Scalar::Int(scalar.bits()))[1..]
}

/// The name of a type that [`Unit::numeric`] has accepted.
pub(super) fn numeric_name(Numeric { scalar, lanes }: Numeric) -> String {
    match lanes {
        1 => scalar_name(scalar).to_owned(),
        _ => format!("{}{lanes}", scalar_name(scalar)),
    }
}

/// The scalar or vector with these lanes.
pub(super) fn vector(scalar: Scalar, mut lanes: Vec<String>) -> String {
    if lanes.len() == 1 {
        return lanes.swap_remove(0);
    }
    let name = scalar_name(scalar);
    let lanes = Vec::from_iter(lanes.iter().map(|lane| format!("({name})({lane})")));
    format!("({name}{})({})", lanes.len(), lanes.join(", "))
}

/// A literal with exactly these bits.
pub(super) fn literal(scalar: Scalar, bits: u64) -> String {
    let (float, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::FLOAT if float.is_normal() || bits == 0 => format!("({float:?}f)"),
        Scalar::DOUBLE if double.is_normal() || bits == 0 => format!("({double:?})"),
        Scalar::FLOAT => format!("as_float({bits:#x}u)"),
        Scalar::DOUBLE => format!("as_double({bits:#x}ul)"),
        Scalar::Int(32) => format!("{bits}u"),
        Scalar::Int(64) => format!("{bits}ul"),
        _ => format!("(({}){bits})", scalar_name(scalar)),
    }
}

/// `type_name name`, with no space after a `*`.
pub(super) fn declaration(type_name: &str, name: &str) -> String {
    let space = if type_name.ends_with('*') { "" } else { " " };
    format!("{type_name}{space}{name}")
}

/// The alignment of an address that is `offset` bytes past a multiple of `align`.
pub(super) fn alignment_at(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros().min(MAX_ALIGNMENT.ilog2())
}

impl Unit<'_> {
    /// Checks that the target has the type `numeric`.
    pub(super) fn numeric(&mut self, numeric: Numeric) -> Result<Numeric> {
        let Numeric { scalar, lanes } = numeric;
        if numeric.layout().is_none() {
            refuse!(
                "OpenCL C has no type with {lanes} lanes of {} bits",
                scalar.bits()
            );
        }
        if scalar == Scalar::DOUBLE {
            if !self.target.has_doubles {
                refuse!("the device has no doubles");
            }
            self.library.include(Part::Doubles);
        }
        Ok(numeric)
    }

    /// The integer that is as wide as a pointer.
    pub(super) fn address_type(&self) -> Numeric {
        Scalar::Int(self.module.address_bits()).times(1)
    }

    pub(super) fn stored(&mut self, type_id: Id) -> Result<Stored> {
        Ok(match self.module.ty(type_id) {
            Type::Numeric(numeric) => Stored::Numbers(self.numeric(*numeric)?),
            Type::Pointer(..) => Stored::Numbers(self.address_type()),
            _ => Stored::Bytes(self.object_layout(type_id)?),
        })
    }

    /// The layout of a type that a variable or a value can have.
    pub(super) fn object_layout(&self, type_id: Id) -> Result<Layout> {
        match self.layout(type_id)? {
            layout if layout.size <= MAX_OBJECT_BYTES => Ok(layout),
            layout => refuse!("a value of {} bytes is too large", layout.size),
        }
    }

    pub(super) fn layout(&self, type_id: Id) -> Result<Layout> {
        match (self.module.layout(type_id), self.module.definition(type_id)) {
            (Some(layout), _) => Ok(layout),
            (None, Some(declaration)) => refuse!("the type of {declaration} is not supported"),
            (None, None) => refuse!("it uses a type that an unknown extension adds"),
        }
    }

    pub(super) fn stored_name(&mut self, stored: Stored) -> String {
        match stored {
            Stored::Numbers(numeric) => numeric_name(numeric),
            Stored::Bytes(Layout { size, align }) => {
                let (name, size) = (format!("spv_bytes{size}_{align}"), size.max(1));
                self.library.define(&name, || {
                    format!(
                        "typedef struct __attribute__((aligned({align}))) \
                         {{ uchar bytes[{size}]; }} {name};\n"
                    )
                });
                name
            }
        }
    }

    /// The type through which to access a `stored` at an address with the alignment `align`.
    pub(super) fn access_name(&mut self, stored: Stored, align: u64) -> String {
        let (plain, align) = (self.stored_name(stored), align.min(stored.layout().align));
        let name = format!("spv_{}_at{align}", plain.trim_start_matches("spv_"));
        self.library.define(&name, || {
            format!("typedef {plain} __attribute__((may_alias, aligned({align}))) {name};\n")
        });
        name
    }

    /// The type of the C variable for the value `id`, or of what the function `id` returns.
    pub(super) fn type_name(&mut self, id: Id) -> Result<String> {
        let type_id = self.module.definition(id).map_or(0, |d| d.result_type);
        Ok(match self.module.ty(type_id) {
            Type::Void => "void".to_owned(),
            Type::Numeric(numeric) if *numeric == Scalar::Bool.times(1) => "bool".to_owned(),
            Type::Pointer(class, _) if super::spaces::Spaces::home(*class).is_none() => {
                refuse!("the storage class {class:?} is not supported")
            }
            Type::Pointer(..) => self.spaces.of(id).pointer_type(),
            _ => {
                let stored = self.stored(type_id)?;
                self.stored_name(stored)
            }
        })
    }
}
