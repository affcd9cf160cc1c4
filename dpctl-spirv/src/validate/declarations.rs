//! The rules for types, constants, variables, functions and decorations.

use rspirv::spirv::{
    BuiltIn, Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, Op,
    StorageClass,
};

use super::values::{Operands, Verdict, require};
use crate::module::{Id, Scalar, Type};
use crate::opencl_std::is_ignorable_set;

impl Operands<'_> {
    /// Holds for any instruction that is not a declaration.
    pub(super) fn declaration(&self) -> Verdict {
        use Op::*;

        let (module, instruction) = (self.module, &self.instruction);
        let (first, second) = (self.word(0), self.word(1));
        let are_value_types = |ids: &[Id]| ids.iter().all(|&id| self.is_value_type(id));
        let is_extended = module.has_foreign_extension;
        match instruction.op {
            ExtInstImport => {
                let name = instruction.string(0);
                require(name == "OpenCL.std" || is_ignorable_set(&name))
            }
            EntryPoint => {
                require(first == ExecutionModel::Kernel as u32 && module.is(second, Function))?;
                require(
                    instruction.ids[1..]
                        .iter()
                        .all(|&id| module.is(id, Variable)),
                )
            }
            Op::ExecutionMode | ExecutionModeId => {
                let has_sizes = second == self::ExecutionMode::LocalSize as u32;
                let has_zero = has_sizes && instruction.operands_from(2).contains(&0);
                require(module.is(first, Function) && !has_zero)
            }
            Line => require(module.is(first, String)),
            Decorate => self.decoration(first),
            GroupDecorate | GroupMemberDecorate => require(module.is(first, DecorationGroup)),
            MemberName | MemberDecorate => {
                require(module.is(first, TypeStruct) && module.part(first, second.into()).is_some())
            }
            TypeInt => require(
                second <= 1 && (matches!(first, 8 | 16 | 32 | 64) || is_extended && first > 0),
            ),
            TypeFloat => require(matches!(first, 16 | 32 | 64) || is_extended && first > 0),
            TypeVector => {
                require(matches!(second, 2 | 3 | 4 | 8 | 16) || is_extended && second > 0)?;
                match module.ty(first) {
                    Type::Numeric(_) => require(!module.is(first, TypeVector)),
                    other => require(is_extended && matches!(other, Type::Pointer(..))),
                }
            }
            TypeArray => require(self.is_value_type(first)).and(self.scalar_int(1)),
            TypeStruct => require(are_value_types(instruction.ids)),
            TypePointer => {
                require(*module.ty(second) != Type::Missing)?;
                require(is_extended || is_for_kernels(first))
            }
            TypeForwardPointer => require(
                module.is(first, TypePointer) && module.definition(first)?.operand(0) == second,
            ),
            TypeFunction => require(
                (self.is_value_type(first) || *module.ty(first) == Type::Void)
                    && are_value_types(&instruction.ids[1..]),
            ),
            ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse => {
                require(self.result()? == Scalar::Bool.times(1))
            }
            Constant | SpecConstant => {
                let numeric = self.result().filter(|n| n.lanes == 1 && !n.is_bool())?;
                require(instruction.operands.len() == numeric.scalar.bits().div_ceil(32) as usize)
            }
            ConstantNull | Undef => require(self.is_value_type(instruction.result_type)),
            ConstantComposite | SpecConstantComposite => self.parts(is_extended),
            Variable => self.variable(),
            Function => self.function(),
            _ => Some(()),
        }
    }

    /// Requires that the operands are the parts of the result. With `may_continue`, an extension's
    /// instruction may hold the rest of them.
    pub(super) fn parts(&self, may_continue: bool) -> Verdict {
        let (composite, count) = (self.instruction.result_type, self.instruction.ids.len());
        require(
            self.module.element(composite).is_some() || self.module.is(composite, Op::TypeStruct),
        )?;
        if let Some(wanted) = self.module.part_count(composite) {
            require(wanted == count as u64 || may_continue && wanted > count as u64)?;
        }
        (0..count).try_for_each(|index| {
            self.have_type([index], self.module.part(composite, index as u64)?.type_id)
        })
    }

    fn variable(&self) -> Verdict {
        let (module, instruction) = (self.module, &self.instruction);
        let (class, pointee) = module.pointer_of(instruction.result)?;
        require(module.definition(instruction.result_type)?.operand(0) == self.word(0))?;
        require(self.is_value_type(pointee) && class != StorageClass::Generic)?;
        // llvm-spirv leaves private arrays that have an initializer outside of any function.
        let is_in_function = module.function_around(instruction.index).is_some();
        require(!is_in_function || class == StorageClass::Function)?;
        self.have_type(1..instruction.operands.len(), pointee)
    }

    fn function(&self) -> Verdict {
        let module = self.module;
        let function = module.function(self.instruction.result)?;
        let declared = module.definition(self.word(1))?;
        require(declared.op == Op::TypeFunction && declared.operand(0) == function.return_type)?;
        let types = function.parameters.iter().map(|&id| module.type_id_of(id));
        require(declared.ids.len() == 1 + types.len())?;
        (types.zip(declared.operands_from(1))).try_for_each(|(a, &b)| self.same(a, b))?;
        require(function.blocks.is_empty() == module.is_imported(function.id))
    }

    fn decoration(&self, target: Id) -> Verdict {
        use FunctionParameterAttribute::{Sext, Zext};

        let (module, value) = (self.module, self.word(2));
        let definition = module.definition(target)?;
        let op = definition.op;
        if op == Op::DecorationGroup {
            return Some(());
        }
        require(match Decoration::from_u32(self.word(1)) {
            Some(Decoration::Alignment) => value.is_power_of_two(),
            Some(Decoration::CPacked) => op == Op::TypeStruct,
            Some(Decoration::SpecId) => module.constant(target).is_some() || op == Op::SpecConstant,
            Some(Decoration::LinkageAttributes) => matches!(op, Op::Function | Op::Variable),
            Some(Decoration::BuiltIn) => {
                op == Op::Variable && self.built_in(target, value).is_some()
            }
            Some(Decoration::FuncParamAttr) => {
                let is_for_integers = [Zext as u32, Sext as u32].contains(&value);
                matches!(op, Op::Function | Op::FunctionParameter)
                    && match module.ty(definition.result_type) {
                        Type::Numeric(numeric) => is_for_integers && !numeric.is_float(),
                        Type::Pointer(..) => !is_for_integers,
                        _ => true,
                    }
            }
            _ => true,
        })
    }

    fn built_in(&self, variable: Id, built_in: u32) -> Verdict {
        use BuiltIn::*;

        let lanes = match BuiltIn::from_u32(built_in) {
            Some(
                NumWorkgroups
                | WorkgroupSize
                | WorkgroupId
                | LocalInvocationId
                | GlobalInvocationId
                | GlobalSize
                | EnqueuedWorkgroupSize
                | GlobalOffset,
            ) => 3,
            Some(
                SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask,
            ) => 4,
            Some(
                LocalInvocationIndex
                | WorkDim
                | GlobalLinearId
                | SubgroupSize
                | SubgroupMaxSize
                | NumSubgroups
                | NumEnqueuedSubgroups
                | SubgroupId
                | SubgroupLocalInvocationId,
            ) => 1,
            _ => return require(self.module.has_foreign_extension),
        };
        let pointee = self.module.ty(self.module.pointer_of(variable)?.1);
        require(matches!(pointee, Type::Numeric(found) if found.is_int() && found.lanes == lanes))
    }
}

fn is_for_kernels(class: u32) -> bool {
    use StorageClass::*;

    matches!(
        StorageClass::from_u32(class),
        Some(UniformConstant | Input | Workgroup | CrossWorkgroup | Function | Generic | Image)
    )
}
