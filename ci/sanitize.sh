#!/usr/bin/env bash
# Runs a C program with planted bugs under `dpctl sanitize`, and then every example, which must give no
# finding. The arguments are driver configurations.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

(($#)) || set -- discrete
debug=$(target_dir)/debug
examples=$ROOT/dpctl-capi/examples

need_command c++ g++
need_command mpirun.openmpi openmpi-bin
need apt_install opencl-c-headers ocl-icd-opencl-dev libclblast-dev
need build_python_package
# These are the builds that test.sh makes.
cargo build --quiet -p dpctl-capi
cargo test --quiet --workspace --exclude xtask --exclude dpctl-growth --all-features --no-run
use_scratch
export PYTHONPATH=$DPCTL_TEST_PYTHON_PACKAGE PYTHONDONTWRITEBYTECODE=1

# build SOURCE FLAG...: makes a program in $SCRATCH that is named after the file.
build() {
    local compiler=${CC:-cc}
    [[ $1 != *.cpp ]] || compiler=${CXX:-c++}
    "$compiler" -O1 -I headers "$@" -L "$debug" -Wl,-rpath,"$debug" -lDPCTLSyclInterface -lm \
        -o "$SCRATCH/${1##*/}"
}

# expect STATUS WORDS PROGRAM...: the sanitizer must end with that status, and print those words.
expect() {
    local status=0 start=$SECONDS
    (cd "$SCRATCH" && limited 600 "$debug/dpctl" sanitize -- "${@:3}") >"$SCRATCH/output" 2>&1 || status=$?
    if ((status == 77)); then
        echo "SKIPPED ${*:3}: $(tail -n 2 "$SCRATCH/output" | head -n 1)"
    elif ((status == $1)) && grep -q "^dpctl sanitize: .*$2" "$SCRATCH/output"; then
        printf '%3d s  %-14s %s\n' $((SECONDS - start)) "$2" "$(basename -- "${*: -1}")"
    else
        cat "$SCRATCH/output"
        die "${*:3} ended with $status, and not with $1 and '$2'"
    fi
}

check_all() {
    local bug source
    for bug in out-of-bounds read-only "host write" freed leak; do
        expect 1 "$bug" ./sanitize.c "$bug"
    done
    expect 0 "no findings" ./sanitize.c

    for source in dpctl-rs/examples/*.rs; do
        expect 0 "no findings" "$debug/examples/$(basename "$source" .rs)"
    done
    for source in "${c_examples[@]}"; do
        # CLBlast would bypass the test driver.
        [[ $source != *clblast* || -z ${DPCTL_OPENCL_LIBRARY:-} ]] || continue
        expect 0 "no findings" "./${source##*/}"
    done
    for source in "$ROOT"/bindings/python/examples/*.py; do
        local ranks=()
        [[ $source != *_mpi.py ]] ||
            ranks=(mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl "self,vader" -n 2)
        expect 0 "no findings" "${ranks[@]}" "$PYTHON_TOOLS/python" "$source"
    done
}

mapfile -t c_examples < <(find "$examples" -name '*.c' -o -name '*.cpp')
build dpctl-capi/tests/programs/sanitize.c
for source in "${c_examples[@]}"; do build "$source" -Wl,--as-needed -lclblast -lOpenCL; done

for driver; do
    say "The sanitizer on $driver"
    (
        need use_driver "$driver"
        check_all
    )
done
