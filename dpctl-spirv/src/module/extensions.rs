//! How much is known about the extensions that a module declares.

use std::collections::HashSet;
use std::sync::LazyLock;

use rspirv::dr::Operand;
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{Capability, Decoration, Op};

use super::Module;

/// The extensions of which the grammar has every opcode and enumerant that compilers emit.
pub(super) const FAMILIAR: [&str; 12] = [
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_subgroups",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_uniform_group_instructions",
];

/// The extensions that Khronos's grammar names.
static PUBLISHED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let numbers = 0..=u32::from(u16::MAX);
    let capabilities = numbers
        .clone()
        .filter_map(Capability::from_u32)
        .map(Operand::from);
    let decorations = numbers.filter_map(Decoration::from_u32).map(Operand::from);
    let of_operands = capabilities
        .chain(decorations)
        .flat_map(|operand| operand.required_extensions());
    let of_instructions = INSTRUCTION_TABLE.iter().flat_map(|entry| entry.extensions);
    of_operands.chain(of_instructions.copied()).collect()
});

impl Module {
    /// Whether it declares an extension that Khronos has not published. That may be a vendor's
    /// draft, or a damaged name.
    pub fn has_unpublished_extension(&self) -> bool {
        let extensions = self
            .instructions()
            .filter(|found| found.op == Op::Extension);
        let mut names = extensions.map(|extension| extension.string(0));
        names.any(|name| !FAMILIAR.contains(&&*name) && !PUBLISHED.contains(&*name))
    }
}
