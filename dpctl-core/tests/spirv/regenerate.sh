#!/bin/sh
# Rebuilds every committed SPIR-V module from the .cl file beside it.
# Needs Debian's clang-15, llvm-spirv-15 and spirv-tools.
set -eu
cd "$(git rev-parse --show-toplevel)"
bitcode=$(mktemp)
trap 'rm -f "$bitcode"' EXIT
git ls-files --cached --others --exclude-standard '*.spv' | while read -r module; do
    # Only OpenCL C 2.0 has variables in global memory.
    if grep -q '^global' "${module%.spv}.cl"; then version=CL2.0; else version=CL1.2; fi
    clang-15 -c -target spir64 "-cl-std=$version" -cl-kernel-arg-info -O2 -emit-llvm \
        "${module%.spv}.cl" -o "$bitcode"
    llvm-spirv-15 --spirv-max-version=1.2 "$bitcode" -o "$module"
    spirv-val "$module"
done
