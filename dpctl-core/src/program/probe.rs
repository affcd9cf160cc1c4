//! Asks the compiler what the names of types stand for.
//!
//! A driver reports a parameter's type by its name, which says nothing for a `typedef` or a struct.
//! So the source is built once more, with one empty kernel added for each such name. The compiler
//! works out two numbers for the type, and spells them in that kernel's parameters: a `local`
//! pointer for each 1 bit and a `global` one for each 0. Nothing runs, so a busy device does not
//! hold up the build, and no limit of the device bears on the answer.

use std::collections::BTreeSet;
use std::fmt::Write;

use opencl_sys::{CL_BUILD_PROGRAM_FAILURE, CL_KERNEL_ARG_ADDRESS_LOCAL};

use super::unit::first_line;
use crate::arg::ScalarType;
use crate::cl;
use crate::error::{Result, bail};
use crate::signature::{DataType, Parameter, ParameterKind, Signature};

/// A probe needs no good code.
pub(super) const OPTIONS: &str = "-cl-opt-disable";

const CLASS_BITS: u32 = 7;
const SIZE_BITS: u32 = 31;
/// The classes of type. The scalars and vectors follow, in the order of [`numbers`].
const UNKNOWN: usize = 0;
const AGGREGATE: usize = 1;
const SAMPLER: usize = 2;
const FIRST_NUMBER: usize = 3;

/// A type to ask about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Question {
    type_name: String,
    /// Whether a parameter points to it. Otherwise one takes it by value.
    is_pointee: bool,
}

/// Fills in the types that `kernels` know only by name. `build` builds their source with some text
/// appended, and is not called if there are none.
///
/// What the compiler will not answer stays unknown. An error means that the driver failed in some
/// other way, so that a later try may succeed.
pub(super) fn resolve_types(
    kernels: &mut [Signature],
    build: impl Fn(&str) -> Result<cl::Program>,
) -> Result<()> {
    let parameters = kernels.iter().flat_map(|kernel| &kernel.parameters);
    let questions: BTreeSet<_> = parameters.filter_map(Question::about).collect();
    let mut questions = Vec::from_iter(questions);
    let program = loop {
        if questions.is_empty() {
            return Ok(());
        }
        match build(&source(&questions)) {
            Ok(program) => break program,
            Err(error) if error.opencl_code() == Some(CL_BUILD_PROGRAM_FAILURE) => {
                log::info!("cannot learn the types of some parameters: {error}");
                questions = blameless(questions, error.build_log().unwrap_or_default());
            }
            Err(error) => return Err(error),
        }
    };
    let answers = (0..questions.len()).map(|index| read_answer(&program, index));
    let answers = answers.collect::<Result<Vec<_>>>()?;
    for parameter in kernels.iter_mut().flat_map(|kernel| &mut kernel.parameters) {
        let asked = Question::about(parameter).and_then(|one| questions.binary_search(&one).ok());
        match asked.map(|index| answers[index]) {
            None | Some((UNKNOWN, _)) => {}
            Some((AGGREGATE, size)) => parameter.set_data_type(Some(DataType::Aggregate { size })),
            Some((SAMPLER, _)) => parameter.set_kind(ParameterKind::Handle),
            Some((class, _)) => {
                let found = numbers().nth(class - FIRST_NUMBER);
                parameter.set_data_type(
                    found.map(|(scalar, lanes)| DataType::Numbers { scalar, lanes }),
                );
            }
        }
    }
    Ok(())
}

/// The questions that are worth asking again after a failure with `log`. A struct that is declared
/// but never defined has no size, for example, and must not cost the other answers.
fn blameless(questions: Vec<Question>, log: &str) -> Vec<Question> {
    let count = questions.len();
    // A compiler that ignores `#line` still quotes the line that asks for the size.
    let is_blamed = |kernel: &str| {
        [":", "_size"]
            .iter()
            .any(|end| log.contains(&format!("{kernel}{end}")))
    };
    let rest: Vec<_> = (questions.into_iter().enumerate())
        .filter(|&(index, _)| !is_blamed(&kernel_name(index)))
        .map(|(_, question)| question)
        .collect();
    if rest.len() < count { rest } else { Vec::new() }
}

impl Question {
    fn about(parameter: &Parameter) -> Option<Self> {
        let declared = (parameter.type_name()).filter(|_| parameter.data_type().is_none())?;
        let (type_name, is_pointee) = match parameter.kind() {
            ParameterKind::Pointer | ParameterKind::Local => (declared.strip_suffix('*')?, true),
            ParameterKind::Value { .. } => (declared, false),
            _ => return None,
        };
        let question = Self {
            type_name: type_name.trim_end().to_owned(),
            is_pointee,
        };
        // Drivers also report what is not valid source, such as `struct (unnamed at ...)`.
        let name = question.identifier();
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        (is_name && !matches!(name, "void" | "bool")).then_some(question)
    }

    fn identifier(&self) -> &str {
        match self.type_name.split_once(' ') {
            Some(("struct" | "union" | "enum", tag)) => tag,
            _ => &self.type_name,
        }
    }

    /// A constant expression for the type's class.
    fn class(&self) -> String {
        let name = &self.type_name;
        let case = |other: &str, class: usize| {
            format!("__builtin_types_compatible_p({name}, {other}) ? {class} :\n")
        };
        let mut text = String::new();
        for ((scalar, lanes), class) in numbers().zip(FIRST_NUMBER..) {
            let built_in = match lanes {
                1 => case(scalar.name(), class),
                _ => case(&format!("{}{lanes}", scalar.name()), class),
            };
            text += &match (scalar, lanes) {
                (ScalarType::I8, 1) => built_in + &case("signed char", class),
                (ScalarType::F16, 2..) => format!("#ifdef cl_khr_fp16\n{built_in}#endif\n"),
                (ScalarType::F64, _) => format!("#ifdef cl_khr_fp64\n{built_in}#endif\n"),
                _ => built_in,
            };
        }
        if self.is_pointee {
            // Atomics, arrays and pointers are left unknown. 12 and 13 mean a struct and a union.
            let class = format!("__builtin_classify_type(*({name} *)0)");
            text + &format!("{class} == 12 || {class} == 13 ? {AGGREGATE} : {UNKNOWN}")
        } else {
            text + &case("sampler_t", SAMPLER) + &AGGREGATE.to_string()
        }
    }
}

/// Every scalar and vector type.
fn numbers() -> impl Iterator<Item = (ScalarType, u8)> {
    (ScalarType::ALL.into_iter()).flat_map(|scalar| DataType::LANES.map(|lanes| (scalar, lanes)))
}

fn kernel_name(index: usize) -> String {
    format!("dpctl_probe_{index}")
}

fn source(questions: &[Question]) -> String {
    // Writing to a string cannot fail.
    let mut text = String::from("\n");
    for extension in ["cl_khr_fp16", "cl_khr_fp64"] {
        let pragma = format!("#pragma OPENCL EXTENSION {extension} : enable");
        let _ = writeln!(text, "#ifdef {extension}\n{pragma}\n#endif");
    }
    // Programs do say `#define float double`, and a driver's names are those after preprocessing.
    for (scalar, lanes) in numbers() {
        let lanes = if lanes > 1 {
            lanes.to_string()
        } else {
            String::new()
        };
        let _ = writeln!(text, "#undef {}{lanes}", scalar.name());
    }
    for (index, question) in questions.iter().enumerate() {
        let kernel = kernel_name(index);
        let bits = |number, count| (0..count).map(move |bit| (number, bit));
        let parameters: Vec<_> = (bits("class", CLASS_BITS).chain(bits("size", SIZE_BITS)))
            .map(|(number, bit)| {
                format!(
                    "__typeof__(__builtin_choose_expr({kernel}_{number} >> {bit} & 1, \
                     (__local char *)0, (__global char *)0)) {kernel}_{number}_{bit}"
                )
            })
            .collect();
        let _ = writeln!(
            text,
            "{}#undef {}\nenum {{ {kernel}_size = sizeof({}), {kernel}_class =\n{} }};\n\
             __kernel void {kernel}({}) {{}}",
            first_line(&kernel),
            question.identifier(),
            question.type_name,
            question.class(),
            parameters.join(",\n"),
        );
    }
    text
}

/// The class and the size that the kernel for question `index` spells.
fn read_answer(program: &cl::Program, index: usize) -> Result<(usize, usize)> {
    let kernel = cl::Kernel::new(program, &kernel_name(index))?;
    let number = |first: u32, bits: u32| {
        (0..bits).try_fold(0, |number, bit| {
            let Some(space) = kernel.address_space(first + bit)? else {
                bail!(
                    Driver,
                    "the driver does not describe the probe's parameters"
                );
            };
            Ok(number | usize::from(space == CL_KERNEL_ARG_ADDRESS_LOCAL) << bit)
        })
    };
    Ok((number(0, CLASS_BITS)?, number(CLASS_BITS, SIZE_BITS)?))
}
