//! Names a module's values in C, whole or lane by lane.

use rspirv::spirv::Op;

use super::Writer;
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction, Numeric, Scalar, Type};
use crate::translate::library::Part;
use crate::translate::names;
use crate::translate::types::{literal, signed_name, vector};

impl Writer<'_, '_> {
    /// An expression for `id` that needs no parentheses around it.
    pub(super) fn value(&mut self, id: Id) -> Result<String> {
        let Some(definition) = self.module.definition(id).filter(|d| d.result_type != 0) else {
            refuse!("it uses a value that an unknown extension adds");
        };
        let type_name = self.unit.type_name(id)?;
        if let (Some(bits), Some(numeric)) = (self.module.constant(id), self.module.numeric_of(id))
        {
            return Ok(literal(numeric.scalar, bits));
        }
        Ok(match (definition.op, self.module.type_of(id)) {
            (Op::Function, _) => refuse!("it uses a function as a value"),
            (Op::ConstantNull | Op::Undef, Type::Array(..) | Type::Struct(_)) => {
                format!("(({type_name}){{{{0}}}})")
            }
            (Op::ConstantNull | Op::Undef, _) => format!("(({type_name})0)"),
            _ => names::value(self.module, id),
        })
    }

    /// `id`, in the form that the variable for `receiver` takes. The two have the same type.
    pub(super) fn value_for(&mut self, id: Id, receiver: Id) -> Result<String> {
        match self.module.type_of(id) {
            Type::Pointer(..) => self.pointer_in(id, self.unit.spaces.of(receiver)),
            _ => self.value(id),
        }
    }

    /// The type of `id`, which must be a scalar or a vector that the target has.
    pub(super) fn numeric(&mut self, id: Id) -> Result<Numeric> {
        match self.module.numeric_of(id) {
            Some(numeric) => self.unit.numeric(numeric),
            None => refuse!("it is only supported for scalars and vectors"),
        }
    }

    /// Lane `index` of `id`, as it is kept. A scalar stands for every lane.
    pub(super) fn lane(&mut self, id: Id, index: u32) -> Result<String> {
        let value = self.value(id)?;
        Ok(match self.numeric(id)?.lanes {
            1 => value,
            _ => format!("{value}.s{index:x}"),
        })
    }

    pub(super) fn lanes(&mut self, id: Id) -> Result<Vec<String>> {
        (0..self.numeric(id)?.lanes)
            .map(|index| self.lane(id, index))
            .collect()
    }

    /// Lane `index` of `id`, to compute with. A half becomes a float.
    pub(super) fn number(&mut self, id: Id, index: u32) -> Result<String> {
        let lane = self.lane(id, index)?;
        Ok(match self.numeric(id)?.scalar {
            Scalar::HALF => self.widen_half(&lane),
            _ => lane,
        })
    }

    /// The scalar integer `id`, as a signed number.
    pub(super) fn signed(&mut self, id: Id) -> Result<String> {
        Ok(format!(
            "({}){}",
            signed_name(self.numeric(id)?.scalar),
            self.value(id)?
        ))
    }

    pub(super) fn widen_half(&mut self, bits: &str) -> String {
        self.unit.library.include(Part::Halves);
        format!("spv_from_half({bits})")
    }

    /// A lane of the type `scalar` from what was computed for it.
    pub(super) fn narrow(&mut self, scalar: Scalar, number: String) -> String {
        if scalar != Scalar::HALF {
            return number;
        }
        self.unit.library.include(Part::Halves);
        format!("spv_to_half({number}, SPV_RTE)")
    }

    /// Defines the result from its lanes, as they are kept.
    pub(super) fn define_lanes(
        &mut self,
        instruction: &Instruction<'_>,
        mut lane: impl FnMut(&mut Self, u32) -> Result<String>,
    ) -> Result<()> {
        let Numeric { scalar, lanes } = self.numeric(instruction.result)?;
        let lanes = (0..lanes)
            .map(|index| lane(self, index))
            .collect::<Result<_>>()?;
        self.define(instruction, vector(scalar, lanes))
    }

    /// Defines each lane of the result as `compute` of the numbers in that lane of `operands`.
    pub(super) fn map(
        &mut self,
        instruction: &Instruction<'_>,
        operands: &[Id],
        compute: impl Fn(&[String]) -> String,
    ) -> Result<()> {
        let scalar = self.numeric(instruction.result)?.scalar;
        self.define_lanes(instruction, |writer, index| {
            let numbers = operands.iter().map(|&id| writer.number(id, index));
            let number = compute(&numbers.collect::<Result<Vec<_>>>()?);
            Ok(writer.narrow(scalar, number))
        })
    }

    /// The values `ids`, as the arguments of a call.
    pub(super) fn arguments(&mut self, ids: &[Id]) -> Result<String> {
        let values = ids.iter().map(|&id| self.value(id));
        Ok(values.collect::<Result<Vec<_>>>()?.join(", "))
    }
}

/// The type that numbers of the type `scalar` are computed in.
pub(super) fn computed_as(scalar: Scalar) -> Scalar {
    if scalar == Scalar::HALF {
        Scalar::FLOAT
    } else {
        scalar
    }
}
