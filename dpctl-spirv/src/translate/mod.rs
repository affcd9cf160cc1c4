//! Writes a module as OpenCL C 1.2.
//!
//! The C leaves a compiler no room to differ from the module:
//!
//! - Integers are unsigned, and are cast where an instruction treats them as signed.
//! - Pointers point to bytes, structs and arrays are blocks of bytes, and every access goes through
//!   a `may_alias` type with the alignment that the module promises.
//! - Blocks are labels, and branches are `goto`s.
//! - A `half` is a `ushort`, and is computed with as a `float`.
//!
//! Each function becomes a static function, and each kernel a wrapper that owns the local memory.

mod budget;
mod calls;
mod globals;
mod kernels;
mod library;
mod names;
mod spaces;
mod target;
mod types;
mod writer;

use std::collections::{BTreeSet, HashMap};

use rspirv::spirv::{Decoration, ExecutionMode, Op};

use self::budget::Budget;
use self::kernels::Modes;
use self::library::Library;
use self::spaces::Inference;
pub use self::target::{SubGroups, Target};
use self::writer::{Body, Writer};
use crate::error::{Error, Result, quoted, refuse};
use crate::module::{Id, Instruction, Module};

/// A module as OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Translation {
    /// The text, with every kernel that could be translated.
    pub source: String,
    /// Whether the text has variables in global memory, which OpenCL C 1.2 lacks.
    pub has_global_variables: bool,
    /// What became of each kernel, in the order of [`Module::kernels`].
    pub kernels: Vec<Result<TranslatedKernel, Error>>,
}

/// A kernel in a [`Translation`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TranslatedKernel {
    /// Its name in the text. That is the module's name for it, unless OpenCL C cannot have that.
    pub symbol: String,
    /// The size of its sub-groups, unless they are the driver's own.
    pub sub_group_size: Option<u32>,
    /// Whether the module requires that size.
    pub requires_sub_group_size: bool,
}

/// The state of one translation.
struct Unit<'a> {
    module: &'a Module,
    target: &'a Target,
    spaces: Inference<'a>,
    library: Library,
    budget: Budget,
    /// The functions that have been tried.
    bodies: HashMap<Id, Result<Body>>,
    /// The definitions of the variables in constant and global memory that have been tried.
    globals: HashMap<Id, Result<globals::Definition>>,
}

impl Module {
    /// Writes the module as OpenCL C for `target`. A kernel that cannot be translated exactly is
    /// left out. It is an error if that leaves none.
    pub fn translate(&self, target: &Target) -> Result<Translation, Error> {
        const NEWEST_VERSION: (u8, u8) = (1, 6);

        let (major, minor) = self.version();
        if (major, minor) > NEWEST_VERSION {
            let (newest_major, newest_minor) = NEWEST_VERSION;
            refuse!(
                "the module is SPIR-V {major}.{minor}, and at most {newest_major}.{newest_minor} \
                 can be translated"
            );
        }
        if let Some(rest) = self.instructions().find(continues_a_declaration) {
            refuse!("the SPIR-V module cannot be translated to OpenCL C, since it has {rest}");
        }
        let unit = Unit {
            module: self,
            target,
            spaces: Inference::new(self, target),
            library: Library::default(),
            budget: Budget::new(self),
            bodies: HashMap::new(),
            globals: HashMap::new(),
        };
        unit.translate()
    }
}

impl Unit<'_> {
    fn translate(mut self) -> Result<Translation> {
        let module = self.module;
        for variable in module
            .instructions()
            .filter(|i| globals::is_global(module, i))
        {
            let definition = self.define_global(&variable);
            self.globals.insert(variable.result, definition);
        }
        let order = calls::callees_first(module);
        for function in &order {
            let body = Writer::new(&mut self, function).write();
            self.bodies.insert(function.id, body);
        }

        let modes = Modes::of_each_kernel(module);
        let (mut kernels, mut wrappers) = (Vec::new(), String::new());
        let mut used = kernels::Reach::default();
        for (index, (function, name)) in module.entry_points.iter().enumerate() {
            let symbol = names::kernel(name, index);
            kernels.push(match self.kernel(*function, symbol, modes.get(function)) {
                Ok((kernel, text, reach)) => {
                    wrappers += &text;
                    used.functions.extend(reach.functions);
                    used.variables.extend(reach.variables);
                    Ok(kernel)
                }
                Err(reason) => Err(Error(format!(
                    "kernel {} cannot be translated to OpenCL C: {reason}",
                    quoted(name)
                ))),
            });
        }
        if let (Some(Err(first)), true) = (kernels.first(), wrappers.is_empty()) {
            return Err(first.clone());
        }

        let mut source = self.head(&used.variables);
        for function in order.iter().filter(|f| used.functions.contains(&f.id)) {
            if let Some(Ok(body)) = self.bodies.get(&function.id) {
                source += &body.text;
            }
        }
        source += &wrappers;
        let mut variables = used
            .variables
            .iter()
            .map(|&at| module.instruction(at).result);
        Ok(Translation {
            source,
            has_global_variables: variables.any(|id| globals::is_writable(module, id)),
            kernels,
        })
    }

    /// All that comes before the functions. `variables` are the indices of those that they use.
    fn head(&self, variables: &BTreeSet<usize>) -> String {
        let module = self.module;
        let mut text = "// Translated from SPIR-V by dpctl-rs.\n".to_owned();
        if module.instructions().any(|i| forbids_contraction(&i)) {
            text += "#pragma OPENCL FP_CONTRACT OFF\n";
        }
        text += self.library.text();
        let (mut members, mut definitions) = (String::new(), String::new());
        for id in variables.iter().map(|&at| module.instruction(at).result) {
            match self.globals.get(&id) {
                Some(Ok(definition)) => definitions += &definition.text,
                _ => members += &format!("    local uchar *{};\n", names::value(module, id)),
            }
        }
        if self.bodies.values().flatten().any(|body| body.takes_group) {
            text += &format!(
                "\n// What a kernel shares with the functions that it calls.\ntypedef struct {{\n    \
                 uint sub_group_size;\n    local ulong *scratch;\n{members}}} spv_group;\n"
            );
        }
        text + &definitions
    }
}

/// Whether `instruction` holds the rest of an earlier one, which would be misread without it.
fn continues_a_declaration(instruction: &Instruction<'_>) -> bool {
    matches!(
        instruction.op,
        Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL
    )
}

fn forbids_contraction(instruction: &Instruction<'_>) -> bool {
    match instruction.op {
        Op::ExecutionMode => instruction.operand(1) == ExecutionMode::ContractionOff as u32,
        Op::Decorate => instruction.operand(1) == Decoration::NoContraction as u32,
        _ => false,
    }
}
