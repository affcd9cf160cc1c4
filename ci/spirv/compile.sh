#!/usr/bin/env bash
# compile.sh NAME.cl...: writes NAME.O0.spv and NAME.O2.spv. llvm-spirv refuses or spoils some
# optimised code, and then there is only the first.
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

# llvm-spirv may give the rounding or saturation of a value that is used ahead of its definition to
# an id that it then drops.
has_its_decorations() {
    spirv-dis --raw-id "$1" |
        awk '$1 == "OpDecorate" { lost[$2] } $2 == "=" { delete lost[$1] } END { for (id in lost) exit 1 }'
}

for source; do
    optimised=${source%.cl}.O2.spv
    compile "$source" O0
    { compile "$source" O2 2>/dev/null && has_its_decorations "$optimised"; } || rm -f "$optimised"
done
