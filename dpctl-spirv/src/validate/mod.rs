//! Checks that a module holds together, since some drivers end the process when one does not.
//!
//! Reading has matched each instruction with the grammar, and found it in its place. What is left
//! is that ids are defined where they are used, and that operands have the right types. The rules
//! are the specification's, less those that compilers break and drivers forgive.

mod declarations;
mod dominators;
mod extended;
mod flow;
mod groups;
mod operands;
mod values;

use std::collections::HashSet;

use rspirv::spirv::Op;

use self::values::Operands;
use crate::error::{Error, Result, quoted, refuse};
use crate::module::{Id, Instruction, Module, Type, is_for_shaders};

/// Entry points may share a function, so a small module could have huge signatures.
const MAX_PARAMETERS: usize = 1 << 20;

pub(crate) fn check(module: &Module) -> Result<()> {
    // An instruction that the grammar lacks may define either of its first two operands.
    let unknown = module.instructions().filter(Instruction::is_unknown);
    let foreign: HashSet<Id> = (unknown.flat_map(|found| found.operands.iter().take(2).copied()))
        .filter(|&id| module.definition(id).is_none())
        .collect();
    let mut forward_pointers = HashSet::new();
    for instruction in module.instructions() {
        if instruction.op == Op::TypeForwardPointer {
            forward_pointers.insert(instruction.operand(0));
        }
        for id in used_ids(&instruction).filter(|id| !foreign.contains(id)) {
            let Some(definition) = module.definition(id) else {
                return Err(instruction.fault(format_args!("uses %{id}, which is never defined")));
            };
            if definition.index >= instruction.index
                && !forward_pointers.contains(&id)
                && !may_look_ahead(module, &instruction, &definition)
            {
                return Err(instruction.fault(format_args!("uses %{id} before it is defined")));
            }
        }
    }
    for instruction in module.instructions() {
        if is_for_shaders(instruction.op) && !is_foreign(module, &instruction) {
            return Err(instruction.fault("is for shaders, not kernels"));
        }
        if !Operands::new(module, instruction).are_valid() && !is_foreign(module, &instruction) {
            return Err(instruction.fault("has operands of the wrong type or value"));
        }
    }
    for function in &module.functions {
        flow::check(module, function)?;
    }
    check_entry_points(module)
}

fn used_ids<'a>(instruction: &Instruction<'a>) -> impl Iterator<Item = Id> + use<'a> {
    let result_type = Some(instruction.result_type).filter(|&id| id != 0);
    instruction.ids.iter().copied().chain(result_type)
}

/// Whether `user` may come before `definition`. Within a function, dominance decides.
fn may_look_ahead(module: &Module, user: &Instruction<'_>, definition: &Instruction<'_>) -> bool {
    use Op::{EntryPoint, ExecutionMode, ExecutionModeId, Function, MemberName, Name};

    user.op.is_annotation()
        || matches!(
            user.op,
            EntryPoint | ExecutionMode | ExecutionModeId | Name | MemberName
        )
        || definition.op == Function && user.op != Function
        || module.function_around(user.index).is_some() && definition.index != user.index
        || user.op == Op::Phi
}

/// Whether `instruction` works on a type that an extension adds, whose rules we do not know.
fn is_foreign(module: &Module, instruction: &Instruction<'_>) -> bool {
    let is_foreign_type = |id: Id| match module.ty(id) {
        Type::Opaque => true,
        Type::Missing => id != 0 && module.definition(id).is_none(),
        _ => false,
    };
    module.has_foreign_extension
        && used_ids(instruction).any(|id| {
            is_foreign_type(id)
                || is_foreign_type(module.type_id_of(id))
                || (module.pointer_of(id)).is_some_and(|(_, pointee)| is_foreign_type(pointee))
        })
}

fn check_entry_points(module: &Module) -> Result<()> {
    let (mut names, mut parameters) = (HashSet::new(), 0);
    for (id, name) in &module.entry_points {
        let function = module.function(*id).filter(|function| {
            !function.blocks.is_empty() && *module.ty(function.return_type) == Type::Void
        });
        let fault = match function {
            _ if name.is_empty() => "has no name",
            _ if !names.insert(name) => "is declared twice",
            None => "is not a function that has a body and returns nothing",
            Some(function) => {
                parameters += function.parameters.len();
                continue;
            }
        };
        return Err(Error::damaged(format_args!(
            "kernel {} {fault}",
            quoted(name)
        )));
    }
    if parameters > MAX_PARAMETERS {
        refuse!("the SPIR-V module's kernels have more than {MAX_PARAMETERS} parameters");
    }
    Ok(())
}
