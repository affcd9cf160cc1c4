//! Kernels that take each pointer as a buffer and an offset.
//!
//! On the buffer tier, a pointer into the middle of an allocation becomes a sub-buffer, and drivers
//! make those only at well aligned offsets. For any other offset the program is built once more, with
//! a *shifted* kernel beside each of its own. That one adds the offsets and calls the original.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::Source;
use super::unit::first_line;
use crate::signature::{Parameter, ParameterKind, Signature};

/// What it takes to build a program again, or else why that would not give the same program.
pub(crate) type Rebuild = Result<Source<'static>, &'static str>;

/// What a shifted kernel must have in common with its original.
pub(crate) struct Original<'a> {
    pub(crate) signature: &'a Signature,
    pub(crate) group_size: Option<[usize; 3]>,
    /// Zero if it requires none.
    pub(crate) sub_group_size: u32,
}

/// The name of the shifted kernel for the kernel `original`. It takes the original's parameters,
/// and then one `ulong` for each pointer among them, which counts bytes.
pub(crate) fn name(original: &str) -> String {
    format!("dpctl_shifted_{original}")
}

/// `source`, with a shifted kernel for each of `kernels` whose parameters can be spelled.
pub(crate) fn append<'a>(
    source: &Source<'_>,
    kernels: impl Iterator<Item = Original<'a>>,
) -> crate::error::Result<Source<'static>> {
    let definitions: String = kernels.filter_map(|kernel| definition(&kernel)).collect();
    source.with_appendix(&format!("\n{}{definitions}", first_line("<shifted>")))
}

fn definition(kernel: &Original) -> Option<String> {
    let Signature {
        name: original,
        parameters,
    } = kernel.signature;
    let mut words = BTreeSet::from([original.as_str(), "char", "void", "ulong"]);
    let (mut declarations, mut offsets, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
    for (index, parameter) in parameters.iter().enumerate() {
        let name = format!("dpctl_{index}");
        let (declared, argument) = match parameter.kind() {
            ParameterKind::Pointer => {
                let space = match parameter.is_in_constant_space() {
                    true => "__constant",
                    false => "__global",
                };
                offsets.push(format!("ulong {name}_offset"));
                let sum = format!("({space} void *)({name} + {name}_offset)");
                (format!("{space} char *"), sum)
            }
            ParameterKind::Local => ("__local void *".to_owned(), name.clone()),
            _ => {
                let type_name = spelling(parameter)?;
                words.extend(type_name.split(' '));
                (type_name.to_owned(), name.clone())
            }
        };
        declarations.push(format!("{declared} {name}"));
        arguments.push(argument);
    }
    if offsets.is_empty() {
        return None;
    }
    // Writing to a string cannot fail. A driver's names are those after preprocessing.
    let mut text: String = words
        .iter()
        .map(|word| format!("#undef {word}\n"))
        .collect();
    if let Some([x, y, z]) = kernel.group_size {
        _ = writeln!(text, "__attribute__((reqd_work_group_size({x}, {y}, {z})))");
    }
    if let size @ 2.. = kernel.sub_group_size {
        _ = writeln!(text, "__attribute__((intel_reqd_sub_group_size({size})))");
    }
    declarations.append(&mut offsets);
    let (declarations, arguments) = (declarations.join(", "), arguments.join(", "));
    let shifted = name(original);
    _ = writeln!(
        text,
        "__kernel void {shifted}({declarations}) {{ {original}({arguments}); }}"
    );
    Some(text)
}

/// The type of a parameter that is passed by value. Drivers also report what is not valid source,
/// such as `struct (unnamed at ...)`, and leave an image's access qualifier out.
fn spelling(parameter: &Parameter) -> Option<&str> {
    let is_plain = |name: &&str| {
        name.chars()
            .all(|c| c.is_alphanumeric() || "_ ".contains(c))
    };
    match parameter.kind() {
        ParameterKind::Image | ParameterKind::Unknown => None,
        _ => parameter.type_name().filter(is_plain),
    }
}
