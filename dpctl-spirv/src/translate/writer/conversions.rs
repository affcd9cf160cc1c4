//! Conversions between numbers, and casts of their bits.

use rspirv::spirv::{FPRoundingMode, Op};

use super::Writer;
use crate::error::Result;
use crate::module::{Instruction, Scalar};
use crate::translate::library::Part;
use crate::translate::types::{numeric_name, scalar_name, signed_name};

impl Writer<'_, '_> {
    pub(super) fn conversion(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use Op::*;

        let (op, source) = (instruction.op, instruction.operand(0));
        let (from, to) = (
            self.numeric(source)?.scalar,
            self.numeric(instruction.result)?.scalar,
        );
        let decorations = self.module.decorations(instruction.result);
        let gives_int = matches!(to, Scalar::Int(_));
        let saturates =
            gives_int && decorations.saturates || matches!(op, SatConvertSToU | SatConvertUToS);
        let is_between_ints = gives_int && matches!(from, Scalar::Int(_));
        let rounding = decorations.rounding.filter(|_| !is_between_ints);
        let type_name = match op {
            ConvertFToS | SConvert | SatConvertUToS => signed_name(to),
            _ => scalar_name(super::values::computed_as(to)),
        };
        self.define_lanes(instruction, |writer, lane| {
            let mut number = writer.number(source, lane)?;
            if matches!(op, ConvertSToF | SConvert | SatConvertSToU) {
                number = format!("({}){number}", signed_name(from));
            }
            if to == Scalar::HALF {
                // An integer that a float cannot hold is far beyond the largest half.
                return Ok(writer.round_to_half(&number, from, rounding));
            }
            // A cast of a float that is out of range would be undefined behaviour.
            if !saturates && rounding.is_none() && !matches!(op, ConvertFToU | ConvertFToS) {
                return Ok(format!("({type_name}){number}"));
            }
            let saturation = if saturates { "_sat" } else { "" };
            let rounding = rounding
                .map(|mode| format!("_{mode:?}").to_lowercase())
                .unwrap_or_default();
            Ok(format!(
                "convert_{type_name}{saturation}{rounding}({number})"
            ))
        })
    }

    /// The bits of the half for `number`, which has the type `from`.
    pub(super) fn round_to_half(
        &mut self,
        number: &str,
        from: Scalar,
        rounding: Option<FPRoundingMode>,
    ) -> String {
        let (part, function) = match from {
            Scalar::DOUBLE => (Part::HalvesFromDoubles, "spv_double_to_half"),
            _ => (Part::Halves, "spv_to_half"),
        };
        self.unit.library.include(part);
        format!(
            "{function}({number}, SPV_{:?})",
            rounding.unwrap_or(FPRoundingMode::RTE)
        )
    }

    pub(super) fn bitcast(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (source, result) = (instruction.operand(0), instruction.result);
        if self.module.pointer_of(source).is_some() && self.module.pointer_of(result).is_some() {
            let pointer = self.value_for(source, result)?;
            return self.define(instruction, pointer);
        }
        let numeric = match self.module.pointer_of(result) {
            Some(_) => self.unit.address_type(),
            None => self.numeric(result)?,
        };
        let bits = self.stored_form(source)?;
        self.define_from_stored(
            instruction,
            &format!("as_{}({bits})", numeric_name(numeric)),
        )
    }
}
