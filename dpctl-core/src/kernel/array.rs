//! Compares a typed array with the pointer parameter that it is given to.
//!
//! A launch sees only addresses, so whoever knows an array's type asks here first.

use std::collections::HashSet;

use super::Kernel;
use crate::arg::{Element, ScalarType};
use crate::error::{Error, Result, error};
use crate::signature::{DataType, ParameterKind};
use crate::sync::{AtomicBool, Mutex, Ordering};

/// How well an array suits a parameter.
#[derive(Clone, Debug)]
pub enum Fit {
    /// Nothing is known against it.
    Right,
    /// It is probably a mistake, but may be deliberate, as integers for a `float *` are.
    Doubtful(Error),
    /// The kernel would compute nonsense, as with doubles for a `float *`.
    Wrong(Error),
}

/// What can be amiss with an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flaw {
    /// Its elements are floating-point numbers of another precision.
    Precision,
    /// Its elements are of another type, whose bits the kernel may be meant to use.
    Type,
    /// It must not be written, and the kernel may write it.
    ReadOnly,
}

/// The doubts that a kernel has warned of.
pub(super) struct Warnings {
    given: Mutex<HashSet<(usize, String)>>,
    /// For each parameter, the flaws that [`Kernel::admit_array`] need not put into words again.
    seen: Box<[Seen]>,
}

#[derive(Default)]
struct Seen {
    other_type: AtomicBool,
    read_only: AtomicBool,
}

impl Warnings {
    pub(super) fn new(parameters: usize) -> Self {
        Self {
            given: Mutex::default(),
            seen: (0..parameters).map(|_| Seen::default()).collect(),
        }
    }
}

impl Kernel {
    /// Says whether an array suits the `global`, `constant` or `local` pointer at `index`, or
    /// whether an [`Element::Array`] suits the vector there. Any other parameter is left to the launch to refuse. A right array costs no allocation.
    #[inline]
    pub fn check_array(&self, index: usize, element: Element, is_writable: bool) -> Fit {
        match self.flaws(index, element, is_writable) {
            [None, None] => Fit::Right,
            [Some(Flaw::Precision), _] => Fit::Wrong(self.explain(index, element, Flaw::Precision)),
            [Some(flaw), _] | [_, Some(flaw)] => Fit::Doubtful(self.explain(index, element, flaw)),
        }
    }

    /// Like [`Self::check_array`], for a launch that refuses only a wrong array. It logs each kind
    /// of doubt once for each parameter, and after that a doubtful array costs no more than a
    /// right one.
    #[inline]
    pub fn admit_array(&self, index: usize, element: Element, is_writable: bool) -> Result<()> {
        for flaw in self
            .flaws(index, element, is_writable)
            .into_iter()
            .flatten()
        {
            let seen = match flaw {
                Flaw::Precision => return Err(self.explain(index, element, flaw)),
                Flaw::Type => &self.0.warnings.seen[index].other_type,
                Flaw::ReadOnly => &self.0.warnings.seen[index].read_only,
            };
            if !seen.load(Ordering::Relaxed) {
                seen.store(true, Ordering::Relaxed);
                self.warn_once(index, &self.explain(index, element, flaw));
            }
        }
        Ok(())
    }

    /// Logs `doubt` about the parameter at `index` as a warning, unless this kernel has done so
    /// before. Returns whether it did.
    pub fn warn_once(&self, index: usize, doubt: &Error) -> bool {
        let is_new = (self.0.warnings.given.lock()).insert((index, doubt.to_string()));
        if is_new {
            log::warn!("{doubt}");
        }
        is_new
    }

    /// What is amiss with the array's type, and with its being read-only.
    #[inline]
    fn flaws(&self, index: usize, element: Element, is_writable: bool) -> [Option<Flaw>; 2] {
        let Some(parameter) = self.parameters().get(index) else {
            return [None, None];
        };
        let may_write = match parameter.kind() {
            ParameterKind::Pointer => parameter.is_const() == Some(false),
            ParameterKind::Local => false,
            ParameterKind::Value { .. } if matches!(element, Element::Array { .. }) => false,
            _ => return [None, None],
        };
        [
            (parameter.data_type()).and_then(|wanted| compare(wanted, element)),
            (may_write && !is_writable).then_some(Flaw::ReadOnly),
        ]
    }

    #[cold]
    fn explain(&self, index: usize, element: Element, flaw: Flaw) -> Error {
        let parameter = self.describe_parameter(index);
        let Some(wanted) = self.data_type(index).filter(|_| flaw != Flaw::ReadOnly) else {
            return error!(
                KernelArgument,
                "{parameter} is not `const`, so the kernel may write to it, but was given a \
                 read-only array: declare the parameter `const`, or pass the array as writable"
            );
        };
        let wanted = match wanted {
            DataType::Numbers { scalar, lanes: 1 } => numbers(scalar),
            DataType::Numbers { scalar, lanes } => format!(
                "elements of type `{}{lanes}` ({} bytes)",
                scalar.name(),
                wanted.size()
            ),
            DataType::Aggregate { size } => format!("structs of {size} bytes"),
        };
        let given = match element {
            Element::Scalar(scalar) => numbers(scalar),
            Element::Array { scalar, size } => {
                format!(
                    "elements of {} `{}`s ({size} bytes)",
                    size / scalar.size(),
                    scalar.name()
                )
            }
            Element::Other { size } => format!("elements of {size} bytes"),
        };
        let remedy = match flaw {
            Flaw::Precision => "convert the array, or change the parameter's type",
            _ => {
                "convert the array or, if its bits are what the kernel wants, cast it to that type"
            }
        };
        let verb = match self.parameters()[index].kind() {
            ParameterKind::Value { .. } => "takes",
            _ => "points to",
        };
        error!(
            KernelArgument,
            "{parameter} {verb} {wanted}, but was given an array with {given}: {remedy}"
        )
    }
}

fn numbers(scalar: ScalarType) -> String {
    let (name, bits) = (scalar.name(), scalar.size() * 8);
    format!("elements of type `{name}` ({bits} bits)")
}

#[inline]
fn compare(wanted: DataType, given: Element) -> Option<Flaw> {
    match (wanted, given) {
        (DataType::Numbers { lanes, .. }, Element::Array { scalar, size }) => {
            let is_misshapen = lanes > 1 && size != wanted.size();
            compare(wanted, Element::Scalar(scalar)).or(is_misshapen.then_some(Flaw::Type))
        }
        (_, Element::Array { size, .. } | Element::Other { size }) => {
            (size != wanted.size()).then_some(Flaw::Type)
        }
        // A struct's members are not known, so numbers may or may not be what it is made of.
        (DataType::Aggregate { .. }, Element::Scalar(_)) => Some(Flaw::Type),
        (DataType::Numbers { scalar, lanes }, Element::Scalar(given)) => {
            if scalar.size() == given.size() && scalar.is_float() == given.is_float() {
                return None;
            }
            // Kernels load halves as vectors of floats, since many devices have no `half` vectors.
            let may_be_packed = given == ScalarType::F16 && lanes > 1;
            let is_wrong = scalar.is_float() && given.is_float() && !may_be_packed;
            Some(if is_wrong {
                Flaw::Precision
            } else {
                Flaw::Type
            })
        }
    }
}
