#!/usr/bin/env bash
# Builds the tests of dpctl.hpp against the library in FOLDER, as the program OUTPUT. It runs them on
# the default device, or those whose names contain its argument. This needs a C++ compiler, but no cargo.
#
#   usage: cpp.sh FOLDER OUTPUT
#
#   CXX, CXXFLAGS   the compiler, and more flags

set -euo pipefail

folder=$(realpath "${1:?usage: $0 FOLDER OUTPUT}")
output=${2:?usage: $0 FOLDER OUTPUT}
tests=$(dirname "$(realpath "$0")")

# As one translation unit, they compile several times faster.
read -ra extra <<<"${CXXFLAGS:-}"
printf '#include "%s"\n' "$tests"/cpp/*.cpp |
    "${CXX:-c++}" -std=c++17 -Wall -Wextra -pedantic -Werror -pthread -I "$tests/../../headers" "${extra[@]}" \
        -DSPIRV_FOLDER="\"$tests/../../dpctl-core/tests/spirv\"" -x c++ - \
        -L "$folder" -Wl,-rpath,"$folder" -lDPCTLSyclInterface -o "$output"
