//! Arithmetic, comparisons, and logical and bitwise operations.

use rspirv::spirv::Op;

use super::{Writer, unsupported};
use crate::error::Result;
use crate::module::{Instruction, Scalar};
use crate::translate::types::{numeric_name, scalar_name, signed_name, vector};

impl Writer<'_, '_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use Op::*;

        let (op, ids) = (instruction.op, instruction.ids);
        let first = instruction.operand(0);
        if self.module.pointer_of(first).is_some() {
            return self.compare_pointers(instruction);
        }
        let numeric = self.numeric(first)?;
        let (scalar, is_half) = (numeric.scalar, numeric.scalar == Scalar::HALF);
        match op {
            Any | All => {
                let text = self
                    .lanes(first)?
                    .join(if op == Any { " || " } else { " && " });
                return self.define(instruction, text);
            }
            Dot => return self.dot(instruction),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
                return self.two_part_result(instruction);
            }
            FNegate if is_half => {
                return self.define_lanes(instruction, |w, lane| {
                    Ok(format!("{} ^ 0x8000", w.lane(first, lane)?))
                });
            }
            IsNormal if is_half => {
                return self.map(instruction, ids, |x| {
                    format!("isfinite({0}) && fabs({0}) >= 0x1p-14f", x[0])
                });
            }
            _ => {}
        }
        // Vectors are not promoted, so these operators are exact for them as they stand.
        if let (Some(operator), true) = (vector_operator(op), numeric.lanes > 1 && !is_half) {
            let (a, b) = (self.value(first)?, self.value(instruction.operand(1))?);
            return self.define(instruction, format!("{a} {operator} {b}"));
        }
        let cannot_wrap = self
            .module
            .decorations(instruction.result)
            .has_no_signed_wrap;
        let Some(pattern) = pattern(op, scalar, cannot_wrap) else {
            return unsupported();
        };
        self.map(instruction, ids, |operands| fill(&pattern, operands))
    }

    fn dot(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (a, b) = (instruction.operand(0), instruction.operand(1));
        let numeric = self.numeric(a)?;
        if numeric.scalar != Scalar::HALF && numeric.lanes <= 4 {
            let arguments = self.arguments(&[a, b])?;
            return self.define(instruction, format!("dot({arguments})"));
        }
        let mut products = Vec::new();
        for lane in 0..numeric.lanes {
            products.push(format!(
                "{} * {}",
                self.number(a, lane)?,
                self.number(b, lane)?
            ));
        }
        let sum = self.narrow(numeric.scalar, products.join(" + "));
        self.define(instruction, sum)
    }

    /// The instructions that give a struct of a low part and a carry or a high part.
    fn two_part_result(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (a, b) = (instruction.operand(0), instruction.operand(1));
        let numeric = self.numeric(a)?;
        let (unsigned, signed) = (scalar_name(numeric.scalar), signed_name(numeric.scalar));
        let (low, high) = match instruction.op {
            Op::IAddCarry => (Op::IAdd, format!("({unsigned})($a + $b) < $a")),
            Op::ISubBorrow => (Op::ISub, "$a < $b".to_owned()),
            Op::UMulExtended => (Op::IMul, "mul_hi($a, $b)".to_owned()),
            _ => (Op::IMul, format!("mul_hi(({signed})$a, ({signed})$b)")),
        };
        let mut parts = Vec::new();
        for pattern in [
            pattern(low, numeric.scalar, false).unwrap_or_default(),
            high,
        ] {
            let pairs = self.lanes(a)?.into_iter().zip(self.lanes(b)?);
            let lanes = pairs.map(|(a, b)| fill(&pattern, &[a, b])).collect();
            parts.push(format!(
                "({})({})",
                numeric_name(numeric),
                vector(numeric.scalar, lanes)
            ));
        }
        self.construct(instruction, parts)
    }
}

/// `pattern`, with `operands` in place of `$a` and `$b`.
pub(super) fn fill(pattern: &str, operands: &[String]) -> String {
    let places = ["$a", "$b"].into_iter().zip(operands);
    places.fold(pattern.to_owned(), |text, (place, operand)| {
        text.replace(place, operand)
    })
}

fn vector_operator(op: Op) -> Option<&'static str> {
    use Op::*;

    Some(match op {
        IAdd | FAdd => "+",
        ISub | FSub => "-",
        IMul | FMul | VectorTimesScalar => "*",
        UDiv | FDiv => "/",
        UMod => "%",
        BitwiseAnd | LogicalAnd => "&",
        BitwiseOr | LogicalOr => "|",
        BitwiseXor | LogicalNotEqual => "^",
        _ => return None,
    })
}

/// The expression for one lane, over `$a` and `$b`. Assigning it cuts it to the result's width.
pub(super) fn pattern(op: Op, scalar: Scalar, cannot_wrap: bool) -> Option<String> {
    use Op::*;

    let (bits, signed) = (scalar.bits(), signed_name(scalar));
    let (a, b) = (format!("({signed})$a"), format!("({signed})$b"));
    // C would compute with a narrow unsigned number as an `int`, which can overflow.
    let wide = if bits < 32 { "(uint)$a" } else { "$a" };
    let of_signed = |operator: &str| format!("{a} {operator} {b}");
    let plain = |operator: &str| format!("$a {operator} $b");
    Some(match op {
        // The promise lets a compiler widen and vectorize loops, as it does for the source.
        IAdd | ISub | IMul if cannot_wrap && bits >= 32 => of_signed(vector_operator(op)?),
        IMul => format!("{wide} * $b"),
        SNegate | FNegate => "-$a".to_owned(),
        SDiv => of_signed("/"),
        SRem => of_signed("%"),
        SMod => format!("{a} % {b} + ({a} % {b} != 0 && ({a} ^ {b}) < 0 ? {b} : 0)"),
        FRem => "fmod($a, $b)".to_owned(),
        FMod => "copysign(fmod($a, $b) + (fmod($a, $b) != 0 && ($a < 0) != ($b < 0) ? $b : 0), $b)"
            .to_owned(),
        ShiftLeftLogical => format!("{wide} << $b"),
        ShiftRightLogical => plain(">>"),
        ShiftRightArithmetic => format!("{a} >> $b"),
        Not => "~$a".to_owned(),
        BitCount => "popcount($a)".to_owned(),
        BitReverse => {
            let moved = (0..bits).map(|bit| format!("({wide} >> {bit} & 1) << {}", bits - 1 - bit));
            Vec::from_iter(moved).join(" | ")
        }
        LogicalNot => "!$a".to_owned(),
        IEqual | LogicalEqual | FOrdEqual | PtrEqual => plain("=="),
        INotEqual | FUnordNotEqual | PtrNotEqual => plain("!="),
        UGreaterThan | FOrdGreaterThan => plain(">"),
        UGreaterThanEqual | FOrdGreaterThanEqual => plain(">="),
        ULessThan | FOrdLessThan => plain("<"),
        ULessThanEqual | FOrdLessThanEqual => plain("<="),
        SGreaterThan => of_signed(">"),
        SGreaterThanEqual => of_signed(">="),
        SLessThan => of_signed("<"),
        SLessThanEqual => of_signed("<="),
        FOrdNotEqual | LessOrGreater => "$a < $b || $a > $b".to_owned(),
        FUnordEqual => "!($a < $b || $a > $b)".to_owned(),
        FUnordLessThan => "!($a >= $b)".to_owned(),
        FUnordLessThanEqual => "!($a > $b)".to_owned(),
        FUnordGreaterThan => "!($a <= $b)".to_owned(),
        FUnordGreaterThanEqual => "!($a < $b)".to_owned(),
        Ordered => "$a == $a && $b == $b".to_owned(),
        Unordered => "$a != $a || $b != $b".to_owned(),
        IsNan => "isnan($a) != 0".to_owned(),
        IsInf => "isinf($a) != 0".to_owned(),
        IsFinite => "isfinite($a) != 0".to_owned(),
        IsNormal => "isnormal($a) != 0".to_owned(),
        SignBitSet => "signbit($a) != 0".to_owned(),
        _ => plain(vector_operator(op)?),
    })
}
