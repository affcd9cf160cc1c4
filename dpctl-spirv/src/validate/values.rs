//! The questions that the rules ask about an instruction's operands.

use crate::module::{Id, Instruction, Module, Numeric, Scalar, Type};

/// `Some` if a rule holds, so that `?` can join rules and the lookups that they need.
pub(super) type Verdict = Option<()>;

pub(super) fn require(condition: bool) -> Verdict {
    condition.then_some(())
}

/// An instruction, and the module in which to look up its operands.
pub(super) struct Operands<'a> {
    pub(super) module: &'a Module,
    pub(super) instruction: Instruction<'a>,
}

impl<'a> Operands<'a> {
    pub(super) fn new(module: &'a Module, instruction: Instruction<'a>) -> Self {
        Self {
            module,
            instruction,
        }
    }

    pub(super) fn are_valid(&self) -> bool {
        let result_type = self.instruction.result_type;
        (result_type == 0 || *self.module.ty(result_type) != Type::Missing)
            && (self.declaration())
                .and_then(|()| self.operation())
                .and_then(|()| self.cooperation())
                .and_then(|()| self.extended())
                .is_some()
    }

    pub(super) fn word(&self, index: usize) -> u32 {
        self.instruction.operand(index)
    }

    pub(super) fn type_id(&self, index: usize) -> Id {
        self.module.type_id_of(self.word(index))
    }

    pub(super) fn numeric(&self, index: usize) -> Option<Numeric> {
        self.module.numeric_of(self.word(index))
    }

    pub(super) fn result(&self) -> Option<Numeric> {
        self.module.numeric_of(self.instruction.result)
    }

    pub(super) fn pointee(&self, index: usize) -> Option<Id> {
        Some(self.module.pointer_of(self.word(index))?.1)
    }

    pub(super) fn scalar_int(&self, index: usize) -> Verdict {
        let numeric = self.numeric(index)?;
        require(numeric.is_int() && numeric.lanes == 1)
    }

    pub(super) fn scalar_bool(&self, index: usize) -> Verdict {
        require(self.numeric(index)? == Scalar::Bool.times(1))
    }

    /// Requires that the operands at `indices` have the type `type_id`.
    pub(super) fn have_type(
        &self,
        indices: impl IntoIterator<Item = usize>,
        type_id: Id,
    ) -> Verdict {
        (indices.into_iter()).try_for_each(|index| self.same(self.type_id(index), type_id))
    }

    /// Requires that the operands at `indices` have the result's type.
    pub(super) fn like_result(&self, indices: impl IntoIterator<Item = usize>) -> Verdict {
        self.have_type(indices, self.instruction.result_type)
    }

    /// Whether there can be values of the type `id`.
    pub(super) fn is_value_type(&self, id: Id) -> bool {
        !matches!(
            self.module.ty(id),
            Type::Void | Type::Function | Type::Missing
        )
    }

    /// Requires that a value of the type `a` can stand for one of the type `b`. LLVM no longer
    /// knows what pointers point to, so its modules are careless about that.
    pub(super) fn same(&self, a: Id, b: Id) -> Verdict {
        let module = self.module;
        require(match (module.ty(a), module.ty(b)) {
            _ if a == b => self.is_value_type(a),
            (Type::Numeric(a), Type::Numeric(b)) => a == b,
            (Type::Pointer(a, _), Type::Pointer(b, _)) => a == b,
            (Type::Array(..), Type::Array(..)) | (Type::Struct(_), Type::Struct(_)) => {
                module.layout(a) == module.layout(b) && module.part_count(a) == module.part_count(b)
            }
            (Type::Opaque, Type::Opaque) => true,
            _ => false,
        })
    }
}
