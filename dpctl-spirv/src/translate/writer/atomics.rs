//! Atomic operations, from the relaxed ones of OpenCL C 1.2 and fences.

use rspirv::spirv::{MemorySemantics, Op, Scope};

use super::{Writer, unsupported};
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction, Scalar};
use crate::translate::library::Part;
use crate::translate::spaces::Spaces;
use crate::translate::types::{Stored, scalar_name, signed_name};

/// An operation that reads a word, and writes a new one.
struct Update {
    /// What follows `atomic_` in the name of the built-in function, or names our own.
    name: &'static str,
    /// Whether there is such a built-in function.
    is_built_in: bool,
    /// The new bits, from the old ones `a`, the operand `b` and the expected bits `c`.
    expression: String,
}

impl Writer<'_, '_> {
    pub(super) fn atomic(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use Op::*;

        let (op, pointer) = (instruction.op, instruction.operand(0));
        let pointee = self
            .module
            .pointer_of(pointer)
            .map_or(0, |(_, pointee)| pointee);
        let scalar = match self.unit.stored(pointee)? {
            Stored::Numbers(numeric) if numeric.scalar.bits() >= 32 => numeric.scalar,
            _ => refuse!("only atomics of 32 and 64 bits are supported"),
        };
        if scalar.bits() == 64 {
            if !self.unit.target.has_long_atomics {
                refuse!("the device has no 64-bit atomics");
            }
            self.unit.library.include(Part::LongAtomics);
        }
        let is_exchange = matches!(op, AtomicCompareExchange | AtomicCompareExchangeWeak);
        let (scope, semantics) = (
            instruction.operand(1),
            &instruction.ids[2..3 + usize::from(is_exchange)],
        );
        let is_ordered = semantics.iter().any(|&id| self.is_ordered(id));

        if is_ordered {
            self.fence(scope);
        }
        let old = self.atomic_access(instruction, scalar)?;
        match op {
            AtomicStore | AtomicFlagClear => self.line(format_args!("{old};")),
            AtomicFlagTestAndSet => self.define(instruction, format!("{old} != 0"))?,
            _ => {
                self.define_from_stored(instruction, &format!("as_{}({old})", scalar_name(scalar)))?
            }
        }
        if is_ordered {
            self.fence(scope);
        }
        Ok(())
    }

    /// Whether the memory semantics `id` may ask for more than a relaxed order.
    pub(super) fn is_ordered(&self, id: Id) -> bool {
        let orders = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        (self.module.integer(id)).is_none_or(|bits| bits & u64::from(orders.bits()) != 0)
    }

    /// Whether the memory scope `id` may reach beyond the work-group.
    pub(super) fn is_beyond_group(&self, id: Id) -> bool {
        (self.module.integer(id)).is_none_or(|scope| scope < Scope::Workgroup as u64)
    }

    /// Orders this work-item's accesses, as all in `scope` see them.
    pub(super) fn fence(&mut self, scope: Id) {
        self.unit.library.include(Part::Fences {
            is_ptx: self.unit.target.is_ptx,
        });
        let reach = if self.is_beyond_group(scope) {
            "device"
        } else {
            "group"
        };
        self.line(format_args!("spv_{reach}_fence();"));
    }

    /// An expression that does the operation, and gives the bits that were in memory.
    fn atomic_access(&mut self, instruction: &Instruction<'_>, scalar: Scalar) -> Result<String> {
        use Op::*;

        let word = Scalar::Int(scalar.bits());
        let (bits, stored) = (scalar_name(word), Stored::Numbers(word.times(1)));
        let mut place = self.place(instruction.operand(0))?;
        let mut operand = |index| {
            Ok(format!(
                "as_{bits}({})",
                self.stored_form(instruction.operand(index))?
            ))
        };
        let operands = match instruction.op {
            AtomicLoad => {
                place.is_volatile = true;
                return self.read(&place, stored);
            }
            AtomicCompareExchange | AtomicCompareExchangeWeak => {
                format!("{}, {}", operand(5)?, operand(4)?)
            }
            AtomicIIncrement | AtomicIDecrement | AtomicFlagTestAndSet => format!("({bits})1"),
            AtomicFlagClear => format!("({bits})0"),
            _ => operand(3)?,
        };
        let Some(update) = update(instruction.op, scalar) else {
            return unsupported();
        };
        let prefix = if word.bits() == 64 { "atom" } else { "atomic" };
        self.by_space(
            &place.pointer,
            place.spaces,
            !Spaces::CONSTANT,
            |writer, space, pointer| {
                let keyword = space.keyword();
                let mut function = format!("spv_atomic_{}_{keyword}_{bits}", update.name);
                let mut pointee = bits.to_owned();
                if space == Spaces::PRIVATE {
                    pointee = writer.unit.access_name(stored, word.size());
                    let expected = if update.name == "cmpxchg" {
                        format!("{bits} c, ")
                    } else {
                        "".to_owned()
                    };
                    let parameters = format!("{expected}{bits} b");
                    let words = [
                        ("$BITS", bits),
                        ("$ACCESS", &pointee),
                        ("$PARAMETERS", &parameters),
                        ("$UPDATE", &update.expression),
                    ];
                    (writer.unit.library).instantiate(
                        &function,
                        include_str!("../library/atomic_private.cl"),
                        &words,
                    );
                } else if update.is_built_in {
                    function = format!("{prefix}_{}", update.name);
                    // Of the built-in functions, only these two care about the sign.
                    if matches!(instruction.op, AtomicSMin | AtomicSMax) {
                        let function = function.replace("_s", "_");
                        return Ok(format!(
                            "(uint){function}(({keyword} int *){pointer}, (int){operands})"
                        ));
                    }
                } else {
                    let exchange = format!("{prefix}_cmpxchg");
                    let words = [
                        ("$BITS", bits),
                        ("$SPACE", keyword),
                        ("$CMPXCHG", &exchange),
                        ("$UPDATE", &update.expression),
                    ];
                    (writer.unit.library).instantiate(
                        &function,
                        include_str!("../library/atomic_loop.cl"),
                        &words,
                    );
                }
                Ok(format!(
                    "{function}(({keyword} {pointee} *){pointer}, {operands})"
                ))
            },
        )
    }
}

fn update(op: Op, scalar: Scalar) -> Option<Update> {
    use Op::*;

    let (bits, signed, float) = (
        scalar_name(Scalar::Int(scalar.bits())),
        signed_name(scalar),
        scalar_name(scalar),
    );
    // For 64 bits, the rest would need a second extension.
    let is_narrow = scalar.bits() == 32;
    let of_signed = |function: &str| format!("({bits}){function}(({signed})a, ({signed})b)");
    let of_floats = |function: &str, comma: &str| {
        format!("as_{bits}({function}(as_{float}(a){comma} as_{float}(b)))")
    };
    let (name, is_built_in, expression) = match op {
        AtomicStore | AtomicExchange | AtomicFlagTestAndSet | AtomicFlagClear => {
            ("xchg", true, "b".to_owned())
        }
        AtomicCompareExchange | AtomicCompareExchangeWeak => {
            ("cmpxchg", true, "a == c ? b : a".to_owned())
        }
        AtomicIAdd | AtomicIIncrement => ("add", true, "a + b".to_owned()),
        AtomicISub | AtomicIDecrement => ("sub", true, "a - b".to_owned()),
        AtomicAnd => ("and", is_narrow, "a & b".to_owned()),
        AtomicOr => ("or", is_narrow, "a | b".to_owned()),
        AtomicXor => ("xor", is_narrow, "a ^ b".to_owned()),
        AtomicUMin => ("min", is_narrow, "min(a, b)".to_owned()),
        AtomicUMax => ("max", is_narrow, "max(a, b)".to_owned()),
        AtomicSMin => ("smin", is_narrow, of_signed("min")),
        AtomicSMax => ("smax", is_narrow, of_signed("max")),
        AtomicFAddEXT => ("fadd", false, of_floats("", " +")),
        AtomicFMinEXT => ("fmin", false, of_floats("fmin", ",")),
        AtomicFMaxEXT => ("fmax", false, of_floats("fmax", ",")),
        _ => return None,
    };
    Some(Update {
        name,
        is_built_in,
        expression,
    })
}
