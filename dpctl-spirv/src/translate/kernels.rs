//! Writes the `kernel` function around each entry point.

use std::collections::{BTreeSet, HashMap, HashSet};

use rspirv::spirv::{ExecutionMode, Op, StorageClass};

use super::library::Part;
use super::spaces::Spaces;
use super::types::{MAX_ALIGNMENT, Stored, declaration};
use super::{SubGroups, TranslatedKernel, Unit, globals, names};
use crate::error::{Error, Result, refuse};
use crate::module::{Id, Instruction, Module, Type};

/// What a kernel's execution modes require.
#[derive(Default)]
pub(super) struct Modes {
    group_size: Option<[u64; 3]>,
    sub_group_size: Option<u32>,
    refusal: Option<Error>,
}

/// What a kernel uses, directly or through calls.
#[derive(Default)]
pub(super) struct Reach {
    pub(super) functions: HashSet<Id>,
    /// The indices of the declarations of variables in local, constant and global memory.
    pub(super) variables: BTreeSet<usize>,
    uses_scratch: bool,
}

impl Modes {
    /// The modes of each function that has some.
    pub(super) fn of_each_kernel(module: &Module) -> HashMap<Id, Self> {
        let mut all = HashMap::<Id, Self>::new();
        for mode in module.instructions() {
            if matches!(mode.op, Op::ExecutionMode | Op::ExecutionModeId) {
                let modes = all.entry(mode.operand(0)).or_default();
                if modes.add(module, &mode).is_none() {
                    let name = ExecutionMode::from_u32(mode.operand(1));
                    let name = name.map_or(mode.operand(1).to_string(), |name| format!("{name:?}"));
                    modes.refusal =
                        Some(Error(format!("{mode}: the mode {name} is not supported")));
                }
            }
        }
        all
    }

    /// `None` if the mode is not supported.
    fn add(&mut self, module: &Module, mode: &Instruction<'_>) -> Option<()> {
        use ExecutionMode::*;

        let values = [2, 3, 4].map(|index| mode.operand(index));
        match ExecutionMode::from_u32(mode.operand(1))? {
            LocalSize => self.group_size = Some(values.map(u64::from)),
            LocalSizeId => {
                let [x, y, z] = values.map(|id| module.integer(id).filter(|&size| size > 0));
                self.group_size = Some([x?, y?, z?]);
            }
            SubgroupSize => self.sub_group_size = Some(values[0]),
            // Contraction is settled for the whole text, and the rest are hints.
            ContractionOff
            | LocalSizeHint
            | LocalSizeHintId
            | VecTypeHint
            | MaxWorkgroupSizeINTEL
            | MaxWorkDimINTEL
            | NoGlobalOffsetINTEL
            | NumSIMDWorkitemsINTEL => {}
            _ => return None,
        }
        Some(())
    }
}

impl Unit<'_> {
    /// Writes the kernel `symbol`, which calls the function `id`.
    pub(super) fn kernel(
        &mut self,
        id: Id,
        symbol: String,
        modes: Option<&Modes>,
    ) -> Result<(TranslatedKernel, String, Reach)> {
        let (module, no_modes) = (self.module, Modes::default());
        let modes = modes.unwrap_or(&no_modes);
        let takes_group = self.body(id)?.takes_group;
        if let Some(refusal) = &modes.refusal {
            return Err(refusal.clone());
        }
        let sub_group_size = self.sub_group_size(modes)?;
        let reach = self.reach(id)?;

        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        let mut body = String::new();
        if takes_group {
            body = self.group(&reach, modes, sub_group_size.unwrap_or(1))?;
            arguments.push("&group".to_owned());
        }
        for &parameter in module.function(id).map_or(&[][..], |f| &f.parameters) {
            self.budget.spend(16)?;
            let (declared, argument) = self.kernel_parameter(parameter)?;
            parameters.push(declared);
            arguments.push(argument);
        }
        let mut text = "\n".to_owned();
        if let Some([x, y, z]) = modes.group_size {
            text += &format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n");
        }
        if let (Some(size), None) = (modes.sub_group_size, sub_group_size) {
            text += &format!("__attribute__((intel_reqd_sub_group_size({size})))\n");
        }
        let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
        let function = names::function(module, id);
        text += &format!(
            "kernel void {symbol}({parameters}) {{\n{body}    {function}({arguments});\n}}\n"
        );
        let kernel = TranslatedKernel {
            symbol,
            sub_group_size,
            requires_sub_group_size: modes.sub_group_size.is_some(),
        };
        Ok((kernel, text, reach))
    }

    /// The text of the function `id`, or why there is none.
    pub(super) fn body(&self, id: Id) -> Result<&super::Body> {
        match self.bodies.get(&id) {
            Some(body) => body.as_ref().map_err(Error::clone),
            None => refuse!(
                "the function {} calls itself, which OpenCL forbids",
                self.module.quoted_name(id)
            ),
        }
    }

    fn sub_group_size(&self, modes: &Modes) -> Result<Option<u32>> {
        let (sub_groups, required) = (&self.target.sub_groups, modes.sub_group_size);
        let sizes = sub_groups.sizes();
        if let Some(size) = required.filter(|size| !sizes.contains(size)) {
            refuse!(
                "its OpExecutionMode requires sub-groups of {size}, and the device has {sizes:?}"
            );
        }
        Ok(match sub_groups {
            SubGroups::Intel(_) => None,
            _ => required.or(sizes.last().copied()),
        })
    }

    fn reach(&mut self, kernel: Id) -> Result<Reach> {
        let (mut reach, mut pending) = (Reach::default(), vec![kernel]);
        while let Some(definition) = pending.pop().and_then(|id| self.module.definition(id)) {
            self.budget.spend(1)?;
            let id = definition.result;
            if definition.op == Op::Variable {
                if let (true, Some(Ok(global))) = (
                    reach.variables.insert(definition.index),
                    self.globals.get(&id),
                ) {
                    pending.extend(&global.targets);
                }
            } else if reach.functions.insert(id) {
                let body = self.body(id)?;
                reach.uses_scratch |= body.uses_scratch;
                pending.extend(&body.uses);
            }
        }
        Ok(reach)
    }

    /// Declares the kernel's local memory, and the `spv_group` through which functions reach it.
    fn group(&mut self, reach: &Reach, modes: &Modes, sub_group_size: u32) -> Result<String> {
        let module = self.module;
        let mut arrays = String::new();
        let mut members =
            format!("    spv_group group;\n    group.sub_group_size = {sub_group_size};\n");
        if reach.uses_scratch {
            let most = self.target.max_group_size as u64;
            let required = modes
                .group_size
                .map(|sizes| sizes.into_iter().fold(1, u64::saturating_mul));
            let slots = required
                .unwrap_or(most)
                .min(most)
                .div_ceil(sub_group_size.into());
            arrays += &format!("    local ulong spv_scratch[{slots}];\n");
            members += "    group.scratch = spv_scratch;\n";
        }
        for id in reach
            .variables
            .iter()
            .map(|&at| module.instruction(at).result)
        {
            if globals::space(module, id) == Spaces::LOCAL {
                self.budget.spend(16)?;
                let name = names::value(module, id);
                arrays += &format!("    local {};\n", self.byte_array(id, &name)?);
                members += &format!("    group.{name} = {name};\n");
            }
        }
        Ok(arrays + &members)
    }

    /// How the kernel declares the parameter `id`, and how it passes that on.
    fn kernel_parameter(&mut self, id: Id) -> Result<(String, String)> {
        let (module, name) = (self.module, names::value(self.module, id));
        let decorations = module.decorations(id);
        let (class, pointee) = match *module.type_of(id) {
            Type::Pointer(class, pointee) => (class, pointee),
            Type::Numeric(numeric) if numeric.is_bool() => refuse!("it has a boolean parameter"),
            _ => return Ok((declaration(&self.type_name(id)?, &name), name)),
        };
        if class == StorageClass::Function {
            let stored = Stored::Bytes(self.object_layout(pointee)?);
            let declared = declaration(&self.stored_name(stored), &name);
            return Ok((declared, format!("{name}.bytes")));
        }
        let Some(space) = Spaces::home(class).filter(|&space| space != Spaces::PRIVATE) else {
            refuse!("it has a parameter of the storage class {class:?}");
        };
        let element = if space == Spaces::LOCAL {
            // A driver aligns a local argument for the type that it is declared with.
            let natural = module.layout(pointee).map_or(1, |layout| layout.align);
            let align = natural.max(decorations.alignment.unwrap_or(1).into());
            format!("ulong{}", align.clamp(16, MAX_ALIGNMENT) / 8)
        } else {
            "uchar".to_owned()
        };
        let constness = if decorations.is_read_only {
            "const "
        } else {
            ""
        };
        let restrict = if decorations.is_restricted {
            "restrict "
        } else {
            ""
        };
        let declared = format!("{} {constness}{element} *{restrict}{name}", space.keyword());
        let argument = format!("({}){name}", space.pointer_type());
        Ok((
            declared,
            self.cast_pointer(&argument, space, self.spaces.of(id))?,
        ))
    }

    /// `pointer`, which has the form for the spaces `from`, in the form for the spaces `to`.
    pub(super) fn cast_pointer(
        &mut self,
        pointer: &str,
        from: Spaces,
        to: Spaces,
    ) -> Result<String> {
        if from.are_several() || to.are_several() {
            if self.module.address_bits() != 64 {
                refuse!(
                    "a pointer may point into several address spaces, which needs 64-bit addresses"
                );
            }
            self.library.include(Part::Tags {
                is_ptx: self.target.is_ptx,
            });
        }
        Ok(match (from.are_several(), to.are_several()) {
            (true, true) => pointer.to_owned(),
            (false, true) => format!("spv_from_{}({pointer})", from.keyword()),
            (true, false) => format!("spv_to_{}({pointer})", to.keyword()),
            _ if from.keyword() == to.keyword() => pointer.to_owned(),
            _ => format!("(({})(size_t){pointer})", to.pointer_type()),
        })
    }
}
