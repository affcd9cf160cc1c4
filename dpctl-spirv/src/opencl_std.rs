//! Sorts the instructions of OpenCL.std by the types that they take and give.

pub(crate) use rspirv::spirv::OpenclStd100Op as Builtin;

use crate::module::{Instruction, Module};

/// What the functions of one family have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    /// The operands and the result are floats of one type.
    Float,
    /// The same, but the second operand is an integer.
    FloatAndInt,
    /// The same, but the last operand points to a second result.
    TwoResults {
        /// Whether that is an integer.
        is_int: bool,
    },
    /// An integer from a float.
    Exponent,
    /// A float from an integer.
    Nan,
    /// A function of whole vectors, which gives a vector or a scalar.
    Geometric {
        gives_scalar: bool,
    },
    /// The operands and the result are integers of one type.
    Integer,
    /// An integer from two of half its width.
    Upsample,
    BitSelect,
    Select,
    Shuffle,
    /// The operands are an offset and a pointer.
    Load(Transfer),
    /// The operands are the data, an offset and a pointer.
    Store(Transfer),
    Printf,
    Prefetch,
}

/// How a `vload` or a `vstore` finds its numbers in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Transfer {
    /// Whether memory holds halves, which are converted.
    pub(crate) converts_halves: bool,
    /// Whether three lanes take the room of four.
    pub(crate) is_aligned: bool,
}

impl Module {
    /// The function that `instruction` calls, if it is one of OpenCL.std.
    pub(crate) fn builtin(&self, instruction: &Instruction<'_>) -> Option<Builtin> {
        let is_ours = instruction.op == rspirv::spirv::Op::ExtInst
            && instruction.operand(0) == self.opencl_std;
        Builtin::from_u32(instruction.operand(1)).filter(|_| is_ours)
    }
}

pub(crate) fn family(builtin: Builtin) -> Family {
    use Builtin::*;

    let transfer = |converts_halves, is_aligned| Transfer {
        converts_halves,
        is_aligned,
    };
    match builtin {
        ldexp | pown | rootn => Family::FloatAndInt,
        fract | modf | sincos => Family::TwoResults { is_int: false },
        frexp | lgamma_r | remquo => Family::TwoResults { is_int: true },
        ilogb => Family::Exponent,
        nan => Family::Nan,
        cross | normalize | fast_normalize => Family::Geometric {
            gives_scalar: false,
        },
        distance | length | fast_distance | fast_length => Family::Geometric { gives_scalar: true },
        s_upsample | u_upsample => Family::Upsample,
        bitselect => Family::BitSelect,
        select => Family::Select,
        shuffle | shuffle2 => Family::Shuffle,
        vloadn => Family::Load(transfer(false, false)),
        vload_half | vload_halfn => Family::Load(transfer(true, false)),
        vloada_halfn => Family::Load(transfer(true, true)),
        vstoren => Family::Store(transfer(false, false)),
        vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r => {
            Family::Store(transfer(true, false))
        }
        vstorea_halfn | vstorea_halfn_r => Family::Store(transfer(true, true)),
        printf => Family::Printf,
        prefetch => Family::Prefetch,
        // The set is numbered so that all the other integer functions follow all the float ones.
        _ if builtin as u32 >= s_abs as u32 => Family::Integer,
        _ => Family::Float,
    }
}

/// Whether `name` is that of one of the other instruction sets, which only describe a module.
pub(crate) fn is_ignorable_set(name: &str) -> bool {
    name.starts_with("NonSemantic.")
        || matches!(name, "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug")
}
