#!/usr/bin/env bash
# compile.sh NAME.cl...: writes NAME.O0.spv and NAME.O2.spv. llvm-spirv refuses some optimised code,
# such as reductions of vectors, and then there is only the first.
set -euo pipefail

extensions=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,+SPV_INTEL_subgroups
extensions+=,+SPV_KHR_no_integer_wrap_decoration,+SPV_KHR_bit_instructions

# compile SOURCE LEVEL
compile() {
    # As in DPC++, the optimiser is told which widths of integer there are. llvm-spirv knows no
    # `freeze`, which changes nothing in a program without undefined behaviour.
    clang-15 -S -emit-llvm -target spir64 -cl-std=CL2.0 "-$2" -Xclang -disable-llvm-passes -w -DAS_SPIRV \
        -I "$(dirname "$0")/cases" "$1" -o - |
        sed -E 's/^(target datalayout = ".*)"/\1-n8:16:32:64"/' | opt-15 -S "-$2" |
        sed -E 's/= freeze (.+) (%[^ ,]+)/= select i1 true, \1 \2, \1 \2/' | llvm-as-15 |
        llvm-spirv-15 "--spirv-ext=$extensions" -o "${1%.cl}.$2.spv"
}

for source; do
    compile "$source" O0
    compile "$source" O2 2>/dev/null || rm -f "${source%.cl}.O2.spv"
done
