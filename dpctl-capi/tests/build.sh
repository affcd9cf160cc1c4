#!/usr/bin/env bash
# Compiles the C tests against the library in FOLDER, as the program OUTPUT/suite.
#
#   usage: build.sh FOLDER OUTPUT
#
#   CC, CFLAGS   the compiler, and more flags; FOLDER/include is searched for CL/cl.h

set -euo pipefail

folder=$(realpath "${1:?usage: $0 FOLDER OUTPUT}")
output=$(realpath "${2:?usage: $0 FOLDER OUTPUT}")
tests=$(dirname "$(realpath "$0")")

read -ra extra <<<"${CFLAGS:-}"
compile=("${CC:-cc}" -std=c11 -D_GNU_SOURCE -DCL_USE_DEPRECATED_OPENCL_1_2_APIS -g -Wall -Wextra -Werror
    -pthread -I "$tests/../../headers" -isystem "$folder/include" "${extra[@]}")
library=libDPCTLSyclInterface.so suffix='' system=(-ldl "-Wl,-rpath,$folder")
if [[ $("${compile[0]}" -dumpmachine) == *mingw* ]]; then
    # Windows looks for a DLL beside the program.
    library=DPCTLSyclInterface.dll suffix=.exe system=("-Wl,-Bstatic" -lpthread)
    cp "$folder/$library" "$output"
fi
"${compile[@]}" "$tests/programs/unload.c" "${system[@]}" -o "$output/unload$suffix"
"${compile[@]}" "$tests"/suite/*.c -L "$folder" -lDPCTLSyclInterface "${system[@]}" -o "$output/suite$suffix" \
    -DSPIRV_FOLDER="\"$tests/../../dpctl-core/tests/spirv\"" -DUNLOAD_PROGRAM="\"$output/unload$suffix\"" \
    -DLIBRARY_FILE="\"$folder/$library\""
