//! Makes identifiers from a module's names, which may hold anything.
//!
//! An identifier starts with a letter and its id, as `v12_sum` does, so no two are the same and
//! none is a word of OpenCL C. What the translation adds starts with `spv_`.

use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;

use crate::module::{Id, Module};

/// How much of a name is kept.
const MAX_HINT_BYTES: usize = 32;
/// PoCL names files after kernels, and a file's name has a limit.
const MAX_KERNEL_BYTES: usize = 128;

/// Words that a kernel cannot be called, besides the functions of OpenCL.std. Digits at the end of
/// a name are ignored.
const RESERVED_WORDS: &str = "abs abs_diff add_sat all any asm auto barrier bool break case char \
    clamp complex const constant continue default defined do dot double else enum event extern \
    false float for generic global goto group hadd half if imaginary inline int isequal isfinite \
    isgreater isgreaterequal isinf isless islessequal islessgreater isnan isnormal isnotequal \
    isordered isunordered kernel kernel_exec linux local long mad mad_hi mad_sat main max \
    mem_fence memcpy memmove memset min mul mul_hi ndrange pipe private quad register restrict \
    return rhadd short signbit signed sizeof static struct sub_sat switch true typedef typeof \
    uchar uint ulong uniform union unix unsigned upsample ushort vec_step void volatile while";
/// How the names of whole families of built-in functions, types and macros start.
const RESERVED_PREFIXES: &str = "amd_ arm_ as_ async_ atom_ atomic_ bit_ bitfield_ capture_ cl_ \
    cles_ clk_ clock_ commit_ convert_ create_user_ dot_ enqueue_ get_ intel_ is_valid_ memory_ \
    ndrange_ pocl_ read_ release_ reserve_ retain_ set_user_ spv_ sub_group_ to_ vload vstore \
    wait_group_ work_group_ write_";

pub(super) fn value(module: &Module, id: Id) -> String {
    numbered("v", module, id)
}

/// The array behind the variable `id`, which is in constant or global memory.
pub(super) fn data(module: &Module, id: Id) -> String {
    value(module, id) + "_data"
}

pub(super) fn function(module: &Module, id: Id) -> String {
    numbered("f", module, id)
}

pub(super) fn label(module: &Module, id: Id) -> String {
    numbered("b", module, id)
}

/// The symbol for the kernel at `index`. Profilers and other OpenCL code see it, so it is `name`
/// if that is possible.
pub(super) fn kernel(name: &str, index: usize) -> String {
    if is_free(name) {
        return name.to_owned();
    }
    format!("spv_kernel{index}_{}", hint(name))
}

fn numbered(letter: &str, module: &Module, id: Id) -> String {
    match module.name(id, MAX_HINT_BYTES).map(|name| hint(&name)) {
        Some(hint) if !hint.is_empty() => format!("{letter}{id}_{hint}"),
        _ => format!("{letter}{id}"),
    }
}

fn hint(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let hint: String = name.chars().take(MAX_HINT_BYTES).map(safe).collect();
    hint.trim_matches('_').to_owned()
}

fn is_free(name: &str) -> bool {
    // DPC++ starts its kernels' names in these ways, and compilers do not.
    let is_from_sycl = name.starts_with("_ZTS") || name.starts_with("__sycl_kernel_");
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_like_ours = matches!(name.as_bytes(), [b'v' | b'f' | b'b', b'0'..=b'9', ..]);
    name.len() <= MAX_KERNEL_BYTES
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && (is_from_sycl || name.starts_with(|c: char| c.is_ascii_alphabetic()))
        // Macros are in capitals.
        && name.contains(|c: char| c.is_ascii_lowercase())
        && !name.starts_with("CLK_")
        && !name.ends_with("_t")
        && !is_like_ours
        && !RESERVED_WORDS.split(' ').any(|word| word == stem)
        && !(RESERVED_PREFIXES.split(' ')).any(|prefix| name.starts_with(prefix))
        && !(OPENCL_STD_100_INSTRUCTION_TABLE.iter()).any(|function| function.opname == name)
}

#[cfg(test)]
mod tests {
    use super::kernel;

    #[test]
    fn a_kernel_keeps_its_name_unless_opencl_c_cannot_have_it() {
        for name in ["axpy", "k", "add2", "_ZTS4Fill", "__sycl_kernel_f"] {
            assert_eq!(kernel(name, 3), name);
        }
        for name in ["dot", "exp2", "float4", "get_x", "M_PI", "v7", "size_t"] {
            assert_eq!(kernel(name, 3), format!("spv_kernel3_{name}"));
        }
        assert_eq!(kernel("a(){}\n#é", 0), "spv_kernel0_a");
        assert!(kernel(&"long".repeat(100), 0).len() < 50);
    }
}
