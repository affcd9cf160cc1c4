//! The rules for atomics, barriers and group operations.

use std::ops::Range;

use rspirv::spirv::{Op, Scope};

use super::values::{Operands, Verdict, require};
use crate::module::{Numeric, Scalar, Type};

impl Operands<'_> {
    /// Holds for any instruction that this file has no rule for.
    pub(super) fn cooperation(&self) -> Verdict {
        use Op::*;

        let count = self.instruction.operands.len();
        let gives = |kind: fn(Numeric) -> bool| require(kind(self.result()?));
        let ballot = Scalar::Int(32).times(4);
        match self.instruction.op {
            ControlBarrier => self.scope(0).and(self.ordering(1..3)),
            MemoryBarrier => self.ordering(0..2),
            AtomicLoad | AtomicExchange => self.atomic(3).and(self.atomic_result()),
            AtomicStore => self.atomic(3),
            AtomicCompareExchange | AtomicCompareExchangeWeak => {
                self.atomic(4).and(self.atomic_result())
            }
            AtomicIIncrement | AtomicIDecrement | AtomicIAdd | AtomicISub | AtomicSMin
            | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd | AtomicOr | AtomicXor => self
                .atomic(3)
                .and(self.atomic_result())
                .and(gives(Numeric::is_int)),
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => self
                .atomic(3)
                .and(self.atomic_result())
                .and(gives(Numeric::is_float)),
            AtomicFlagTestAndSet => self.atomic(3).and(self.gives_bool()),
            AtomicFlagClear => self.atomic(3),
            GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny => self
                .scope(0)
                .and(self.scalar_bool(1))
                .and(self.gives_bool()),
            GroupNonUniformElect => self.scope(0).and(self.gives_bool()),
            GroupBroadcast
            | GroupNonUniformBroadcast
            | GroupNonUniformBroadcastFirst
            | GroupNonUniformShuffle
            | GroupNonUniformShuffleXor
            | GroupNonUniformShuffleUp
            | GroupNonUniformShuffleDown => {
                require(count == 2 || self.numeric(2)?.is_int())?;
                self.scope(0).and(self.like_result([1]))
            }
            GroupNonUniformBallot => {
                require(self.result()? == ballot)?;
                self.scope(0).and(self.scalar_bool(1))
            }
            GroupNonUniformBallotBitCount => {
                require(self.numeric(2)? == ballot)?;
                self.scope(0).and(gives(Numeric::is_int))
            }
            SubgroupShuffleINTEL
            | SubgroupShuffleXorINTEL
            | SubgroupShuffleUpINTEL
            | SubgroupShuffleDownINTEL => self
                .like_result(0..count - 1)
                .and(self.scalar_int(count - 1)),
            SubgroupBlockReadINTEL => self.pointee(0).and(gives(Numeric::is_int)),
            SubgroupBlockWriteINTEL => self.pointee(0).and(require(self.numeric(1)?.is_int())),
            GroupIAdd
            | GroupUMin
            | GroupSMin
            | GroupUMax
            | GroupSMax
            | GroupIMulKHR
            | GroupBitwiseAndKHR
            | GroupBitwiseOrKHR
            | GroupBitwiseXorKHR
            | GroupNonUniformIAdd
            | GroupNonUniformIMul
            | GroupNonUniformSMin
            | GroupNonUniformUMin
            | GroupNonUniformSMax
            | GroupNonUniformUMax
            | GroupNonUniformBitwiseAnd
            | GroupNonUniformBitwiseOr
            | GroupNonUniformBitwiseXor => self
                .scope(0)
                .and(self.like_result([2]))
                .and(gives(Numeric::is_int)),
            GroupFAdd | GroupFMin | GroupFMax | GroupFMulKHR | GroupNonUniformFAdd
            | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => self
                .scope(0)
                .and(self.like_result([2]))
                .and(gives(Numeric::is_float)),
            GroupLogicalAndKHR
            | GroupLogicalOrKHR
            | GroupLogicalXorKHR
            | GroupNonUniformLogicalAnd
            | GroupNonUniformLogicalOr
            | GroupNonUniformLogicalXor => self
                .scope(0)
                .and(self.like_result([2]))
                .and(gives(|n| !n.is_float())),
            GroupAsyncCopy => {
                self.scope(0)
                    .and(self.same(self.pointee(1)?, self.pointee(2)?))?;
                self.scalar_int(3)
                    .and(self.scalar_int(4))
                    .and(self.like_result([5]))
            }
            GroupWaitEvents => self.pointee(2).and(self.scope(0)).and(self.scalar_int(1)),
            AliasScopeDeclINTEL => require(self.module.is(self.word(0), AliasDomainDeclINTEL)),
            AliasScopeListDeclINTEL => {
                let mut scopes = self.instruction.ids.iter();
                require(scopes.all(|&id| self.module.is(id, AliasScopeDeclINTEL)))
            }
            _ => Some(()),
        }
    }

    fn scope(&self, index: usize) -> Verdict {
        self.scalar_int(index)?;
        let scope = self.module.integer(self.word(index));
        require(scope.is_none_or(|scope| scope <= Scope::Invocation as u64))
    }

    /// Checks a scope and the memory semantics after it.
    fn ordering(&self, mut operands: Range<usize>) -> Verdict {
        self.scope(operands.next()?)?;
        operands.try_for_each(|index| self.scalar_int(index))
    }

    /// Checks a pointer, its ordering, and the values from operand `first_value` on.
    fn atomic(&self, first_value: usize) -> Verdict {
        let pointee = self.pointee(0)?;
        require(match self.module.ty(pointee) {
            Type::Numeric(numeric) => numeric.lanes == 1 && !numeric.is_bool(),
            other => matches!(other, Type::Pointer(..)),
        })?;
        self.ordering(1..first_value)?;
        self.have_type(first_value..self.instruction.operands.len(), pointee)
    }

    fn atomic_result(&self) -> Verdict {
        self.same(self.pointee(0)?, self.instruction.result_type)
    }
}
