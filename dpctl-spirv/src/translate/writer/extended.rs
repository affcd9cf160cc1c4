//! The functions of OpenCL.std, and the intrinsics of LLVM's that compilers leave as imports.

use rspirv::spirv::FPRoundingMode;

use super::Writer;
use super::values::computed_as;
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction, Numeric, Scalar};
use crate::opencl_std::{Builtin, Family, Transfer, family};
use crate::translate::types::{Stored, literal, numeric_name, scalar_name, signed_name, vector};

impl Writer<'_, '_> {
    pub(super) fn extended(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let Some(builtin) = self.module.builtin(instruction) else {
            // Validation has found that any other instruction set can be ignored.
            return Ok(());
        };
        let (ids, name) = (&instruction.ids[1..], function_name(builtin));
        match family(builtin) {
            Family::Prefetch => Ok(()),
            Family::Printf => self.printf(instruction),
            Family::Load(transfer) => self.vector_load(instruction, transfer),
            Family::Store(transfer) => self.vector_store(instruction, transfer),
            Family::Float => self.float_function(instruction, builtin),
            Family::Integer => self.integer_function(instruction, ids, &format!("{builtin:?}")),
            Family::TwoResults { is_int } => self.two_results(instruction, builtin, is_int),
            Family::Geometric { .. } => self.geometric(instruction, &name),
            Family::FloatAndInt => self.map(instruction, ids, |x| {
                format!("{name}({}, (int){})", x[0], x[1])
            }),
            Family::Exponent => self.map(instruction, ids, |x| format!("ilogb({})", x[0])),
            Family::Nan => {
                let scalar = computed_as(self.numeric(instruction.result)?.scalar);
                let code = scalar_name(Scalar::Int(scalar.bits()));
                self.map(instruction, ids, |x| format!("nan(({code}){})", x[0]))
            }
            Family::Upsample => {
                let wide = self.numeric(instruction.result)?.scalar;
                let (wide, shift) = (scalar_name(wide), wide.bits() / 2);
                self.map(instruction, ids, |x| {
                    format!("({wide}){} << {shift} | {}", x[0], x[1])
                })
            }
            // These only move bits, so they work on halves as they are kept.
            Family::BitSelect | Family::Select | Family::Shuffle => {
                let arguments = self.arguments(ids)?;
                self.define(instruction, format!("{name}({arguments})"))
            }
        }
    }

    /// A call of a function that the module imports.
    pub(super) fn intrinsic(&mut self, call: &Instruction<'_>) -> Result<()> {
        let (module, callee, ids) = (self.module, call.operand(0), call.operands_from(1));
        let name = module.name(callee, 32).unwrap_or_default();
        let function = match name.rsplit_once('.').map(|(stem, _type)| stem) {
            Some("llvm.uadd.sat") => "u_add_sat",
            Some("llvm.sadd.sat") => "s_add_sat",
            Some("llvm.usub.sat") => "u_sub_sat",
            Some("llvm.ssub.sat") => "s_sub_sat",
            _ => "",
        };
        let result = module
            .numeric_of(call.result)
            .filter(|numeric| numeric.is_int());
        let fits = result.is_some()
            && ids.len() == 2
            && ids.iter().all(|&id| module.numeric_of(id) == result);
        if function.is_empty() || !fits {
            refuse!(
                "it calls {}, which the module does not define",
                module.quoted_name(callee)
            );
        }
        self.integer_function(call, ids, function)
    }

    fn float_function(&mut self, instruction: &Instruction<'_>, builtin: Builtin) -> Result<()> {
        let (ids, result) = (&instruction.ids[1..], self.numeric(instruction.result)?);
        let mut name = function_name(builtin);
        if result.scalar == Scalar::HALF {
            if matches!(builtin, Builtin::fma | Builtin::nextafter) {
                name = format!("spv_half_{name}");
            }
        } else if ids
            .iter()
            .all(|&id| self.module.numeric_of(id) == Some(result))
        {
            let arguments = self.arguments(ids)?;
            return self.define(instruction, format!("{name}({arguments})"));
        }
        self.map(instruction, ids, |numbers| {
            format!("{name}({})", numbers.join(", "))
        })
    }

    /// `name` is OpenCL.std's, which starts with `s_` if the operands are signed.
    fn integer_function(
        &mut self,
        instruction: &Instruction<'_>,
        ids: &[Id],
        name: &str,
    ) -> Result<()> {
        let scalar = self.numeric(instruction.result)?.scalar;
        let (function, cast) = match name.strip_prefix("s_") {
            Some(function) => (function, signed_name(scalar)),
            None => (name.trim_start_matches("u_"), scalar_name(scalar)),
        };
        self.map(instruction, ids, |numbers| match function {
            // OpenCL C 1.2 lacks it.
            "ctz" => format!("popcount(({cast})(~{0} & ({0} - 1)))", numbers[0]),
            // Drivers take the absolute value of the least integer to be undefined.
            "abs" => format!("({cast}){0} < 0 ? 0 - {0} : {0}", numbers[0]),
            _ => {
                let arguments = Vec::from_iter(numbers.iter().map(|x| format!("({cast}){x}")));
                format!("{function}({})", arguments.join(", "))
            }
        })
    }

    fn two_results(
        &mut self,
        instruction: &Instruction<'_>,
        builtin: Builtin,
        is_int: bool,
    ) -> Result<()> {
        let Some((&pointer, ids)) = instruction.ids[1..].split_last() else {
            return super::unsupported();
        };
        let Numeric { scalar, lanes } = self.numeric(instruction.result)?;
        let (second, type_name) = if is_int {
            (Scalar::Int(32), "int")
        } else {
            (scalar, scalar_name(computed_as(scalar)))
        };
        let name = match (builtin, scalar) {
            (Builtin::fract, Scalar::HALF) => "spv_half_fract".to_owned(),
            _ => function_name(builtin),
        };
        let mut seconds = Vec::new();
        self.define_lanes(instruction, |writer, lane| {
            let output = writer.temporary(instruction, format_args!("second{lane}"), type_name, 0);
            let numbers = ids.iter().map(|&id| writer.number(id, lane));
            let numbers = numbers.collect::<Result<Vec<_>>>()?.join(", ");
            seconds.push(writer.narrow(second, output.clone()));
            Ok(writer.narrow(scalar, format!("{name}({numbers}, &{output})")))
        })?;
        let place = self.place(pointer)?;
        self.write_to(
            &place,
            Stored::Numbers(second.times(lanes)),
            &vector(second, seconds),
        )
    }

    fn geometric(&mut self, instruction: &Instruction<'_>, name: &str) -> Result<()> {
        let (ids, result) = (&instruction.ids[1..], self.numeric(instruction.result)?);
        if result.scalar != Scalar::HALF {
            let arguments = self.arguments(ids)?;
            return self.define(instruction, format!("{name}({arguments})"));
        }
        let mut arguments = Vec::new();
        for &id in ids {
            let lanes = (0..self.numeric(id)?.lanes).map(|lane| self.number(id, lane));
            arguments.push(vector(Scalar::FLOAT, lanes.collect::<Result<_>>()?));
        }
        let call = format!("{name}({})", arguments.join(", "));
        let wide = self.temporary(
            instruction,
            "wide",
            &numeric_name(Scalar::FLOAT.times(result.lanes)),
            call,
        );
        self.define_lanes(instruction, |writer, lane| {
            let number = if result.lanes == 1 {
                wide.clone()
            } else {
                format!("{wide}.s{lane}")
            };
            Ok(writer.narrow(Scalar::HALF, number))
        })
    }

    fn vector_load(&mut self, instruction: &Instruction<'_>, transfer: Transfer) -> Result<()> {
        let data = self.numeric(instruction.result)?;
        let (place, stored) = self.transfer_place(instruction, 2, data, transfer)?;
        let value = self.read(&place, Stored::Numbers(stored))?;
        if stored == data {
            return self.define(instruction, value);
        }
        let halves = self.temporary(instruction, "halves", &numeric_name(stored), value);
        self.define_lanes(instruction, |writer, lane| {
            let bits = if data.lanes == 1 {
                halves.clone()
            } else {
                format!("{halves}.s{lane:x}")
            };
            Ok(writer.widen_half(&bits))
        })
    }

    fn vector_store(&mut self, instruction: &Instruction<'_>, transfer: Transfer) -> Result<()> {
        let id = instruction.operand(2);
        let data = self.numeric(id)?;
        let (place, stored) = self.transfer_place(instruction, 3, data, transfer)?;
        let mut value = self.value(id)?;
        if stored != data {
            let rounding = instruction
                .operands
                .get(5)
                .and_then(|&mode| FPRoundingMode::from_u32(mode));
            let lanes = self.lanes(id)?.into_iter();
            let lanes = lanes.map(|lane| self.round_to_half(&lane, data.scalar, rounding));
            let halves = vector(Scalar::HALF, lanes.collect());
            value = self.temporary(instruction, "halves", &numeric_name(stored), halves);
        }
        self.write_to(&place, Stored::Numbers(stored), &value)
    }

    /// Where the offset at operand `index` and the pointer after it lead, and what lies there.
    fn transfer_place(
        &mut self,
        instruction: &Instruction<'_>,
        index: usize,
        data: Numeric,
        transfer: Transfer,
    ) -> Result<(super::memory::Place, Numeric)> {
        let scalar = if transfer.converts_halves {
            Scalar::HALF
        } else {
            data.scalar
        };
        let room = if transfer.is_aligned {
            data.lanes.next_power_of_two()
        } else {
            data.lanes
        };
        let stride = u64::from(room) * scalar.size();
        let (offset, mut place) = (
            self.value(instruction.operand(index))?,
            self.place(instruction.operand(index + 1))?,
        );
        place.align = Some(if transfer.is_aligned {
            stride
        } else {
            scalar.size()
        });
        let bytes = format!("{offset} * {}", literal(Scalar::Int(64), stride));
        Ok((place.offset(bytes, stride), scalar.times(data.lanes)))
    }
}

/// What OpenCL C calls a function of floats.
fn function_name(builtin: Builtin) -> String {
    match builtin {
        Builtin::fclamp => "clamp".to_owned(),
        Builtin::fmax_common => "max".to_owned(),
        Builtin::fmin_common => "min".to_owned(),
        _ => format!("{builtin:?}"),
    }
}
