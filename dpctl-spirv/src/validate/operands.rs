//! The rules for the instructions that compute, access memory and branch.

use std::collections::HashSet;

use rspirv::spirv::{MemoryAccess, Op, StorageClass};

use super::values::{Operands, Verdict, require};
use crate::module::{Id, Numeric, Scalar, Type};

impl Operands<'_> {
    /// Holds for any instruction that this file has no rule for.
    pub(super) fn operation(&self) -> Verdict {
        use Op::*;

        let (module, instruction) = (self.module, &self.instruction);
        let (result_type, all) = (instruction.result_type, 0..instruction.operands.len());
        let (int, float, bool) = (Numeric::is_int, Numeric::is_float, Numeric::is_bool);
        match instruction.op {
            SNegate | IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | Not | BitwiseOr
            | BitwiseXor | BitwiseAnd | BitReverse => {
                self.maps(int, int).and(self.like_result(all))
            }
            FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod => {
                self.maps(float, float).and(self.like_result(all))
            }
            LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => {
                self.maps(bool, bool).and(self.like_result(all))
            }
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                let (result, count) = (self.result()?, self.numeric(1)?);
                require(result.is_int() && count.is_int() && count.lanes == result.lanes)?;
                self.like_result([0])
            }
            IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual
            | SGreaterThanEqual | ULessThan | SLessThan | ULessThanEqual | SLessThanEqual => {
                // llvm-spirv compares pointers with these too.
                let are_pointers = self.pointee(0).and(self.gives_bool());
                (self.maps(int, bool).or(are_pointers)).and(self.have_type(all, self.type_id(0)))
            }
            FOrdEqual
            | FUnordEqual
            | FOrdNotEqual
            | FUnordNotEqual
            | FOrdLessThan
            | FUnordLessThan
            | FOrdGreaterThan
            | FUnordGreaterThan
            | FOrdLessThanEqual
            | FUnordLessThanEqual
            | FOrdGreaterThanEqual
            | FUnordGreaterThanEqual
            | IsNan
            | IsInf
            | IsFinite
            | IsNormal
            | SignBitSet
            | LessOrGreater
            | Ordered
            | Unordered => self
                .maps(float, bool)
                .and(self.have_type(all, self.type_id(0))),
            Any | All => require(self.numeric(0)?.is_bool()).and(self.gives_bool()),
            ConvertFToU | ConvertFToS => self.maps(float, int),
            ConvertSToF | ConvertUToF => self.maps(int, float),
            UConvert | SConvert | SatConvertSToU | SatConvertUToS | BitCount => self.maps(int, int),
            FConvert => self.maps(float, float),
            Dot => {
                require(self.numeric(0)?.is_float())?;
                require(self.result()? == self.numeric(0)?.scalar.times(1))?;
                self.have_type([1], self.type_id(0))
            }
            VectorTimesScalar => {
                require(self.numeric(1)? == self.result()?.scalar.times(1))?;
                self.maps(float, float).and(self.like_result([0]))
            }
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
                require(self.numeric(0)?.is_int() && module.is(result_type, TypeStruct))?;
                require(module.part_count(result_type) == Some(2))?;
                self.have_type(all.clone(), module.part(result_type, 0)?.type_id)?;
                self.have_type(all, module.part(result_type, 1)?.type_id)
            }
            Select => {
                let (condition, lanes) = (self.numeric(0)?, self.result().map_or(1, |n| n.lanes));
                require(condition.is_bool() && [1, lanes].contains(&condition.lanes))?;
                self.like_result([1, 2])
            }
            CopyObject | ExpectKHR => self.like_result(all),
            AssumeTrueKHR | BranchConditional => self.scalar_bool(0),
            Phi => require(self.is_value_type(result_type)).and(self.like_result(all.step_by(2))),
            Switch => {
                let mut seen = HashSet::new();
                self.scalar_int(0)?;
                require(
                    module
                        .cases(instruction)?
                        .all(|(value, _)| seen.insert(value)),
                )
            }
            LoopMerge | SelectionMerge => {
                require(instruction.ids.iter().all(|&id| module.is(id, Label)))
            }
            Return | ReturnValue => {
                let wanted = module.function_around(instruction.index)?.return_type;
                require(instruction.op == ReturnValue || *module.ty(wanted) == Type::Void)?;
                self.have_type(all, wanted)
            }
            FunctionCall => {
                let callee = module.function(self.word(0))?;
                require(callee.parameters.len() + 1 == all.len())?;
                if callee.return_type != result_type {
                    self.same(callee.return_type, result_type)?;
                }
                let mut parameters = callee.parameters.iter().zip(1..);
                parameters.try_for_each(|(&id, at)| self.have_type([at], module.type_id_of(id)))
            }
            _ => self.composite().and_then(|()| self.memory()),
        }
    }

    fn composite(&self) -> Verdict {
        use Op::*;

        let (module, instruction) = (self.module, &self.instruction);
        let result_type = instruction.result_type;
        let vector = |index| self.numeric(index).filter(|numeric| numeric.lanes > 1);
        match instruction.op {
            VectorExtractDynamic => {
                require(self.result()? == vector(0)?.scalar.times(1)).and(self.scalar_int(1))
            }
            VectorInsertDynamic => {
                require(self.numeric(1)? == vector(0)?.scalar.times(1))?;
                self.like_result([0]).and(self.scalar_int(2))
            }
            VectorShuffle => {
                let (result, a, b) = (self.result()?, vector(0)?, vector(1)?);
                let lanes = instruction.operands_from(2);
                require(a.scalar == result.scalar && b.scalar == result.scalar)?;
                require(lanes.len() == result.lanes as usize)?;
                let count = a.lanes.saturating_add(b.lanes);
                require(lanes.iter().all(|&lane| lane < count || lane == u32::MAX))
            }
            CompositeConstruct => match self.result() {
                Some(result) => {
                    let mut lanes = 0;
                    for index in 0..instruction.ids.len() {
                        let part = self.numeric(index).filter(|n| n.scalar == result.scalar)?;
                        lanes += u64::from(part.lanes);
                    }
                    require(lanes == result.lanes.into())
                }
                None => self.parts(false),
            },
            CompositeExtract => self.same(self.follow_literals(self.type_id(0), 1)?, result_type),
            CompositeInsert => {
                self.have_type([0], self.follow_literals(result_type, 2)?)?;
                self.like_result([1])
            }
            Bitcast => {
                let bits = |id| match module.ty(id) {
                    Type::Numeric(n) if !n.is_bool() => n.scalar.bits().checked_mul(n.lanes),
                    Type::Pointer(..) => Some(module.address_bits()),
                    _ => None,
                };
                match (module.ty(result_type), module.type_of(self.word(0))) {
                    (Type::Pointer(a, _), Type::Pointer(b, _)) => require(a == b),
                    _ => require(bits(result_type)? == bits(self.type_id(0))?),
                }
            }
            _ => Some(()),
        }
    }

    fn memory(&self) -> Verdict {
        use Op::*;
        use StorageClass::Generic;

        let (module, instruction) = (self.module, &self.instruction);
        let class = |id| Some(module.pointer_of(id)?.0);
        let (from, to) = (class(self.word(0)), class(instruction.result));
        match instruction.op {
            Load => self
                .same(self.pointee(0)?, instruction.result_type)
                .and(self.access(1)),
            Store => self.have_type([1], self.pointee(0)?).and(self.access(2)),
            CopyMemory => self
                .same(self.pointee(0)?, self.pointee(1)?)
                .and(self.access(2)),
            CopyMemorySized => {
                self.pointee(0).and(self.pointee(1))?;
                self.scalar_int(2).and(self.access(3))
            }
            AccessChain | InBoundsAccessChain => require(from? == to?).and(self.follow_ids(1)),
            PtrAccessChain | InBoundsPtrAccessChain => {
                require(from? == to? && self.is_value_type(self.pointee(0)?))?;
                self.scalar_int(1).and(self.follow_ids(2))
            }
            ConvertPtrToU => {
                require(from.is_some() && self.result()?.is_int() && self.result()?.lanes == 1)
            }
            ConvertUToPtr => to.and(self.scalar_int(0)),
            PtrCastToGeneric => require(from? != Generic && to? == Generic),
            GenericCastToPtr | GenericCastToPtrExplicit => {
                require(from? == Generic && to? != Generic)
            }
            GenericPtrMemSemantics => {
                require(from? == Generic && self.result()? == Scalar::Int(32).times(1))
            }
            PtrEqual | PtrNotEqual => require(from? == class(self.word(1))?).and(self.gives_bool()),
            PtrDiff => {
                require(from? == class(self.word(1))?)?;
                require(self.result()?.is_int() && self.result()?.lanes == 1)
            }
            LifetimeStart | LifetimeStop => from.map(drop),
            _ => Some(()),
        }
    }

    /// Requires that each lane of the first operand gives one lane of the result.
    pub(super) fn maps(&self, from: fn(Numeric) -> bool, to: fn(Numeric) -> bool) -> Verdict {
        let (operand, result) = (self.numeric(0)?, self.result()?);
        require(from(operand) && to(result) && operand.lanes == result.lanes)
    }

    pub(super) fn gives_bool(&self) -> Verdict {
        require(self.result()? == Scalar::Bool.times(1))
    }

    /// Checks the memory operands that start at `index`, if there are any.
    fn access(&self, index: usize) -> Verdict {
        use Op::{AliasScopeListDeclINTEL, Load, Store};

        let flags = MemoryAccess::from_bits_truncate(self.word(index));
        require(!flags.contains(MemoryAccess::ALIGNED) || self.word(index + 1).is_power_of_two())?;
        let aliasing = MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK;
        let mut lists = self.instruction.ids.iter().skip(index);
        require(
            !matches!(self.instruction.op, Load | Store)
                || !flags.intersects(aliasing)
                || lists.all(|&id| self.module.is(id, AliasScopeListDeclINTEL)),
        )
    }

    /// The type that the literal indices from operand `start` on lead to, within `composite`.
    fn follow_literals(&self, composite: Id, start: usize) -> Option<Id> {
        let mut indices = self.instruction.operands_from(start).iter();
        require(indices.len() > 0)?;
        indices.try_fold(composite, |outer, &index| {
            let count = self.module.part_count(outer).unwrap_or(u64::MAX);
            require(u64::from(index) < count)?;
            Some(self.module.part(outer, index.into())?.type_id)
        })
    }

    /// Checks the indices of an access chain, from operand `start` on.
    fn follow_ids(&self, start: usize) -> Verdict {
        let mut outer = self.pointee(0)?;
        for place in start..self.instruction.operands.len() {
            self.scalar_int(place)?;
            outer = match self.module.element(outer) {
                Some(element) => element,
                None => {
                    // LLVM, and so any driver, knows only this width for the index of a member.
                    require(self.numeric(place)?.scalar == Scalar::Int(32))?;
                    (self
                        .module
                        .part(outer, self.module.integer(self.word(place))?)?)
                    .type_id
                }
            };
        }
        Some(())
    }
}
