#!/usr/bin/env bash
# Builds the C tests against the library in FOLDER, and runs those whose names contain FILTER on the
# default device. It needs a C compiler and OpenCL's headers, but no cargo.
#
#   usage: run.sh FOLDER [FILTER]
#
#   CC, CFLAGS                  the compiler, and more flags; FOLDER/include is searched for CL/cl.h
#   REPEAT                      how often to run each test
#   DPCTL_TEST_DRIVER_LIBRARY   the test driver, without which a few tests are skipped

set -euo pipefail

folder=$(realpath "${1:?usage: $0 FOLDER [FILTER]}")
tests=$(dirname "$(realpath "$0")")
TMPDIR=$(mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT

read -ra extra <<<"${CFLAGS:-}"
compile=("${CC:-cc}" -std=c11 -D_GNU_SOURCE -DCL_USE_DEPRECATED_OPENCL_1_2_APIS -g -Wall -Wextra -Werror
    -pthread -I "$tests/../../headers" -isystem "$folder/include" "${extra[@]}")
"${compile[@]}" "$tests/programs/unload.c" -ldl -o "$TMPDIR/unload"
"${compile[@]}" "$tests"/suite/*.c -L "$folder" -Wl,-rpath,"$folder" -lDPCTLSyclInterface -ldl -o "$TMPDIR/suite"

export TMPDIR DPCTL_TEST_SPIRV=$tests/../../dpctl-core/tests/spirv DPCTL_TEST_UNLOAD=$TMPDIR/unload
export DPCTL_TEST_LIBRARY=$folder/libDPCTLSyclInterface.so
"$TMPDIR/suite" "${@:2}"
