#!/usr/bin/env bash
# Builds one C program against our library and against Intel's, runs both on Intel's CPU driver, and
# fails unless their answers differ just where we mean them to.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

oracle=dpctl-capi/tests/oracle
use_scratch
need use_driver intel
need venv intel-dpctl dpctl==0.22.1
cargo build --quiet -p dpctl-capi
theirs=$(echo "$DPCTL_DEV_CACHE"/intel-dpctl/lib/python3*/site-packages/dpctl)

# answers NAME HEADERS LIBRARY_FOLDER
answers() {
    local program=$SCRATCH/$1 value
    "${CC:-cc}" -std=c11 -Wall -Wextra -Werror -isystem "$2" -isystem "$2/syclinterface" "$oracle/answers.c" \
        -L "$3" -Wl,-rpath,"$3" -lDPCTLSyclInterface -o "$program"
    {
        limited 120 "$program"
        for value in '*:*' 'OpenCL:CPU;' opencl:gpu opencl:0 opencl:1 'cuda:*' '!opencl:cpu' '!cuda:*' \
            '*:gpu,cpu' 'opencl:0.*' '' cpu opencl: opencl:cpu:0 opencl:acc '!*:gpu;*:cpu'; do
            ONEAPI_DEVICE_SELECTOR=$value limited 120 "$program" "$value"
        done
    } >"$program.log" 2>&1 || die "the program failed with $1 library: $(tail "$program.log")"
    # Intel's library prints lines of its own.
    sed -n 's/^? //p' "$program.log" >"$program.txt"
}

answers our headers "$(target_dir)/debug"
answers "Intel's" "$theirs/include" "$theirs"

diff "$SCRATCH/Intel's.txt" "$SCRATCH/our.txt" | grep '^[<>]' >"$SCRATCH/differences" || true
if ! diff <(grep -v '^#' "$oracle/differences.txt" | sort) \
    <(sed 's/^..//; s/: .*//' "$SCRATCH/differences" | sort -u); then
    cat "$SCRATCH/differences"
    die "the libraries do not differ as $oracle/differences.txt says (< Intel's, > ours)"
fi
say "$(wc -l <"$SCRATCH/our.txt") answers compared; $(grep -c '^>' "$SCRATCH/differences") differ, on purpose"
