//! The rules for the functions of OpenCL.std.

use rspirv::spirv::Op;

use super::values::{Operands, Verdict, require};
use crate::module::{Numeric, Scalar, Type};
use crate::opencl_std::{Builtin, Family, Transfer, family};

/// The arguments follow the instruction set and the function's number.
const FIRST: usize = 2;

impl Operands<'_> {
    /// Holds for any instruction but `OpExtInst`.
    pub(super) fn extended(&self) -> Verdict {
        if self.instruction.op != Op::ExtInst {
            return Some(());
        }
        require(self.module.is(self.word(0), Op::ExtInstImport))?;
        let Some(builtin) = self.module.builtin(&self.instruction) else {
            return Some(());
        };
        let end = self.instruction.operands.len();
        match family(builtin) {
            Family::Store(transfer) => self.transfer(transfer, self.numeric(FIRST)?, FIRST + 1),
            Family::Prefetch => self.pointee(FIRST).and(self.scalar_int(FIRST + 1)),
            Family::Printf => {
                require(self.result()? == Scalar::Int(32).times(1))?;
                require((FIRST..end).all(|index| self.is_value_type(self.type_id(index))))?;
                self.pointee(FIRST).map(drop)
            }
            _ => self.function_of_numbers(builtin, self.result().filter(|n| !n.is_bool())?),
        }
    }

    fn function_of_numbers(&self, builtin: Builtin, result: Numeric) -> Verdict {
        let (first, end) = (self.numeric(FIRST)?, self.instruction.operands.len());
        // llvm-spirv leaves a scalar where OpenCL C allows one beside vectors.
        let are_like_result = |mut indices: std::ops::Range<usize>| {
            let fits = |found| [result, result.scalar.times(1)].contains(&found);
            indices.try_for_each(|index| require(fits(self.numeric(index)?)))
        };
        let is_as_long = first.lanes == result.lanes;
        match family(builtin) {
            Family::Float => require(result.is_float()).and(are_like_result(FIRST..end)),
            Family::Integer => require(result.is_int()).and(are_like_result(FIRST..end)),
            Family::FloatAndInt => {
                let second = self.numeric(FIRST + 1)?;
                require(
                    second.scalar == Scalar::Int(32) && [1, result.lanes].contains(&second.lanes),
                )?;
                require(result.is_float() && first == result)
            }
            Family::TwoResults { is_int } => {
                let scalar = if is_int {
                    Scalar::Int(32)
                } else {
                    result.scalar
                };
                let second = Type::Numeric(scalar.times(result.lanes));
                require(result.is_float() && *self.module.ty(self.pointee(end - 1)?) == second)?;
                self.like_result(FIRST..end - 1)
            }
            Family::Exponent => {
                require(first.is_float() && result.scalar == Scalar::Int(32) && is_as_long)
            }
            Family::Nan => require(first.is_int() && result.is_float() && is_as_long),
            Family::Geometric { gives_scalar } => {
                let lanes = if gives_scalar { 1 } else { first.lanes };
                let fewest = if builtin == Builtin::cross { 3 } else { 1 };
                require(first.is_float() && result == first.scalar.times(lanes))?;
                require((fewest..=4).contains(&first.lanes))?;
                self.have_type(FIRST..end, self.type_id(FIRST))
            }
            Family::Upsample => {
                require(first.is_int() && result.is_int() && is_as_long)?;
                require(first.scalar.bits().checked_mul(2)? == result.scalar.bits())?;
                self.have_type(FIRST..end, self.type_id(FIRST))
            }
            Family::BitSelect => self.like_result(FIRST..end),
            Family::Select => self
                .like_result(FIRST..end - 1)
                .and(self.mask(end - 1, result)),
            Family::Shuffle => {
                require(first.scalar == result.scalar && first.lanes > 1 && result.lanes > 1)?;
                self.have_type(FIRST..end - 1, self.type_id(FIRST))?;
                self.mask(end - 1, result)
            }
            Family::Load(transfer) => {
                let lanes = self.instruction.operands.get(FIRST + 2).copied();
                require(result.lanes == lanes.unwrap_or(1))?;
                self.transfer(transfer, result, FIRST)
            }
            Family::Store(_) | Family::Printf | Family::Prefetch => None,
        }
    }

    /// Requires integers of the same shape as `data`.
    fn mask(&self, index: usize, data: Numeric) -> Verdict {
        require(self.numeric(index)? == Scalar::Int(data.scalar.bits()).times(data.lanes))
    }

    /// Checks the offset at `index` and the pointer after it.
    fn transfer(&self, transfer: Transfer, data: Numeric, index: usize) -> Verdict {
        require(!data.is_bool() && (data.is_float() || !transfer.converts_halves))?;
        self.pointee(index + 1).and(self.scalar_int(index))
    }
}
