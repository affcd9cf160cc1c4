//! Writes one function. The files beside this one each know a family of instructions.

mod arithmetic;
mod atomics;
mod built_ins;
mod collectives;
mod composites;
mod conversions;
mod extended;
mod flow;
mod groups;
mod memory;
mod pointers;
mod printf;
mod values;

use std::collections::{BTreeSet, HashMap};
use std::fmt::{Display, Write};

use rspirv::spirv::Op;

use super::spaces::Spaces;
use super::types::{Stored, declaration};
use super::{Unit, calls, globals, names};
use crate::error::{Error, Result, refuse};
use crate::module::{Function, Id, Instruction, Module};

/// How deeply calls may nest. Compilers recurse as they inline.
const MAX_CALL_DEPTH: u32 = 255;

/// A function as C.
#[derive(Default)]
pub(super) struct Body {
    pub(super) text: String,
    /// The functions that it calls, and the variables outside it that it names.
    pub(super) uses: BTreeSet<Id>,
    /// Whether its first parameter is the kernel's `spv_group`.
    pub(super) takes_group: bool,
    /// Whether it needs local memory for work-group functions.
    pub(super) uses_scratch: bool,
    call_depth: u32,
}

pub(super) struct Writer<'a, 'm> {
    unit: &'a mut Unit<'m>,
    module: &'m Module,
    function: &'m Function,
    body: Body,
    /// For each block, the phis that it gives a value to, and that value.
    moves: HashMap<Id, Vec<(Id, Id)>>,
    /// The label of the block that is being written, and of the one that follows it in the text.
    block: (Id, Option<Id>),
}

impl<'a, 'm> Writer<'a, 'm> {
    /// The functions that `function` calls must have been tried.
    pub(super) fn new(unit: &'a mut Unit<'m>, function: &'m Function) -> Self {
        Self {
            module: unit.module,
            unit,
            function,
            body: Body::default(),
            moves: HashMap::new(),
            block: (0, None),
        }
    }

    pub(super) fn write(mut self) -> Result<Body> {
        let (module, function) = (self.module, self.function);
        let blocks = calls::dominators_first(module, function);
        let instructions = || {
            blocks
                .iter()
                .flat_map(|block| module.instructions_in(&block.range))
        };

        self.unit.check_decorations(function.id)?;
        let mut parameters = Vec::new();
        for parameter in function
            .parameters
            .iter()
            .filter_map(|&id| module.definition(id))
        {
            parameters.push(
                self.parameter(parameter.result)
                    .map_err(|e| blame(&parameter, e))?,
            );
        }
        for declared in self.declarations_used_by(instructions())? {
            self.instruction(&declared)?;
        }
        for phi in instructions().filter(|instruction| instruction.op == Op::Phi) {
            self.declare_phi(&phi).map_err(|error| blame(&phi, error))?;
        }
        for (place, block) in blocks.iter().enumerate() {
            self.block = (block.label, blocks.get(place + 1).map(|next| next.label));
            if place > 0 {
                let _ = writeln!(self.body.text, "{}:;", names::label(module, block.label));
            }
            for instruction in module.instructions_in(&block.range) {
                self.instruction(&instruction)?;
            }
        }

        if self.body.takes_group {
            parameters.insert(0, "private spv_group *group".to_owned());
        }
        let parameters = if parameters.is_empty() {
            "void".to_owned()
        } else {
            parameters.join(", ")
        };
        let head = declaration(
            &self.unit.type_name(function.id)?,
            &names::function(module, function.id),
        );
        self.body.text = format!("\nstatic {head}({parameters}) {{\n{}}}\n", self.body.text);
        Ok(self.body)
    }

    /// The declaration of the parameter `id`.
    fn parameter(&mut self, id: Id) -> Result<String> {
        self.unit.check_decorations(id)?;
        let (name, type_name) = (names::value(self.module, id), self.unit.type_name(id)?);
        if let (Some((_, pointee)), true) = (
            self.module.pointer_of(id),
            self.module.decorations(id).is_by_value,
        ) {
            if self.unit.spaces.of(id) != Spaces::PRIVATE {
                refuse!("a parameter that is passed by value is not in private memory");
            }
            let stored = Stored::Bytes(self.unit.object_layout(pointee)?);
            let align = self.unit.variable_layout(id)?.align;
            let place = self.place(id)?;
            let (copy, original) = (self.unit.stored_name(stored), self.read(&place, stored)?);
            self.line(format!(
                "{copy} {name}_copy __attribute__((aligned({align}))) = {original};"
            ));
            self.line(format!("{name} = {name}_copy.bytes;"));
        }
        Ok(declaration(&type_name, &name))
    }

    /// The variables and the computed constants outside of functions that `instructions` need, in
    /// the module's order. Each function works those out for itself.
    fn declarations_used_by(
        &mut self,
        instructions: impl Iterator<Item = Instruction<'m>>,
    ) -> Result<Vec<Instruction<'m>>> {
        let module = self.module;
        let mut pending = Vec::new();
        for instruction in instructions {
            let literals = self.printed_literals(&instruction);
            pending.extend(instruction.ids.iter().filter(|id| !literals.contains(id)));
        }
        let mut found = BTreeSet::new();
        while let Some(id) = pending.pop() {
            let Some(declared) = module.definition(id) else {
                continue;
            };
            let needs_statement = declared.result_type != 0
                && module.function_around(declared.index).is_none()
                && module.constant(id).is_none()
                && !matches!(declared.op, Op::ConstantNull | Op::Undef | Op::ExtInst);
            if needs_statement && found.insert(declared.index) {
                self.unit.budget.spend(16 * declared.ids.len() as u64)?;
                if !globals::is_global(module, &declared) {
                    pending.extend(declared.ids);
                }
            }
        }
        Ok(found
            .into_iter()
            .map(|index| module.instruction(index))
            .collect())
    }

    fn instruction(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        // A refusal from within a callee already names its instruction.
        if instruction.op == Op::FunctionCall && !self.module.is_imported(instruction.operand(0)) {
            self.unit.body(instruction.operand(0))?;
        }
        (self.unit.check_decorations(instruction.result))
            .and_then(|()| self.dispatch(instruction))
            .map_err(|error| blame(instruction, error))
    }

    fn dispatch(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use Op::*;

        let is_within =
            |first: Op, last: Op| (first as u32..=last as u32).contains(&(instruction.op as u32));
        match instruction.op {
            _ if instruction.is_unknown() => unsupported(),
            // These are hints and debug information.
            Nop
            | Label
            | Line
            | NoLine
            | LoopMerge
            | SelectionMerge
            | LoopControlINTEL
            | LifetimeStart
            | LifetimeStop
            | AssumeTrueKHR
            | AliasDomainDeclINTEL
            | AliasScopeDeclINTEL
            | AliasScopeListDeclINTEL => Ok(()),
            Undef => Ok(()),
            Phi | Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable => {
                self.flow(instruction)
            }
            FunctionCall => self.call(instruction),
            ExtInst => self.extended(instruction),
            Variable => self.variable(instruction),
            Load | Store | CopyMemory | CopyMemorySized => self.memory(instruction),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                self.access_chain(instruction)
            }
            ConvertPtrToU
            | ConvertUToPtr
            | PtrCastToGeneric
            | GenericCastToPtr
            | GenericCastToPtrExplicit
            | GenericPtrMemSemantics
            | PtrEqual
            | PtrNotEqual
            | PtrDiff => self.pointer_operation(instruction),
            Bitcast => self.bitcast(instruction),
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert
            | FConvert | SatConvertSToU | SatConvertUToS => self.conversion(instruction),
            ConstantComposite
            | SpecConstantComposite
            | CompositeConstruct
            | CompositeExtract
            | CompositeInsert
            | VectorShuffle
            | VectorExtractDynamic
            | VectorInsertDynamic
            | CopyObject
            | ExpectKHR
            | Select => self.composite(instruction),
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT | AtomicFlagTestAndSet
            | AtomicFlagClear => self.atomic(instruction),
            _ if is_within(AtomicLoad, AtomicXor) => self.atomic(instruction),
            _ if is_within(SNegate, BitCount) => self.arithmetic(instruction),
            _ => self.cooperation(instruction),
        }
    }

    fn call(&mut self, call: &Instruction<'_>) -> Result<()> {
        let (module, callee) = (self.module, call.operand(0));
        if module.is_imported(callee) {
            return self.intrinsic(call);
        }
        let &Body {
            takes_group,
            call_depth,
            ..
        } = self.unit.body(callee)?;
        if call_depth >= MAX_CALL_DEPTH {
            refuse!("calls nest more than {MAX_CALL_DEPTH} deep");
        }
        self.body.call_depth = self.body.call_depth.max(call_depth + 1);
        self.body.uses.insert(callee);
        let mut arguments = Vec::from_iter(takes_group.then(|| self.group().to_owned()));
        let parameters = module.function(callee).map_or(&[][..], |f| &f.parameters);
        for (&argument, &parameter) in call.operands_from(1).iter().zip(parameters) {
            arguments.push(self.value_for(argument, parameter)?);
        }
        let text = format!(
            "{}({})",
            names::function(module, callee),
            arguments.join(", ")
        );
        if self.unit.type_name(call.result)? == "void" {
            self.line(format!("{text};"));
            return Ok(());
        }
        self.define(call, text)
    }

    /// The pointer to the kernel's `spv_group`, which the function now needs.
    fn group(&mut self) -> &'static str {
        self.body.takes_group = true;
        "group"
    }

    fn line(&mut self, text: impl Display) {
        let _ = writeln!(self.body.text, "    {text}");
    }

    /// Declares the result of `instruction`, with the value `expression`.
    fn define(&mut self, instruction: &Instruction<'_>, expression: impl Display) -> Result<()> {
        let id = instruction.result;
        let declared = declaration(&self.unit.type_name(id)?, &names::value(self.module, id));
        self.line(format_args!("{declared} = {expression};"));
        Ok(())
    }

    /// Declares a variable for a step of `instruction`, and gives its name.
    fn temporary(
        &mut self,
        instruction: &Instruction<'_>,
        role: impl Display,
        type_name: &str,
        expression: impl Display,
    ) -> String {
        let name = format!("spv_{role}_{}", instruction.position);
        self.line(format_args!(
            "{} = {expression};",
            declaration(type_name, &name)
        ));
        name
    }
}

fn blame(instruction: &Instruction<'_>, error: Error) -> Error {
    Error(format!("{instruction}: {error}"))
}

fn unsupported<T>() -> Result<T> {
    refuse!("this instruction is not supported")
}
