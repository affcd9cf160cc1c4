#!/usr/bin/env bash
# Runs a C program with planted bugs under `dpctl sanitize`, on each tier and on Oclgrind. Then it runs
# the Rust, C and Python examples, which must give no finding. All of them are traced as well.
#
# The arguments are the driver configurations for the examples.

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
export DPCTL_TEST_DRIVER_LIBRARY=$debug/deps/libdpctl_test_driver.so
export PYTHONPATH=$DPCTL_TEST_PYTHON_PACKAGE PYTHONDONTWRITEBYTECODE=1

# build SOURCE FLAG...: makes a program in $SCRATCH that is named after the file.
build() {
    local compiler=${CC:-cc}
    [[ $1 != *.cpp ]] || compiler=${CXX:-c++}
    "$compiler" -O1 -I headers "$@" -L "$debug" -Wl,-rpath,"$debug" -lDPCTLSyclInterface -lm \
        -o "$SCRATCH/${1##*/}"
}

# expect STATUS WORDS ARGUMENT...: `dpctl sanitize` must end with that status and print those words, and
# the trace's table must have commands.
expect() {
    local status=0 start=$SECONDS output=$SCRATCH/output
    (cd "$SCRATCH" && limited 600 "$debug/dpctl" trace -o trace.json -- "$debug/dpctl" sanitize "${@:3}") \
        >"$output" 2>&1 || status=$?
    if ((status == 77)); then
        echo "SKIPPED ${*: -1}: $(head -n 1 "$output")"
    elif ((status == $1)) && grep -q "^dpctl sanitize: $2" "$output" && grep -q '^Command  *Count' "$output"; then
        printf '%3d s  %-22s %s\n' $((SECONDS - start)) "$2" "$(basename -- "${*: -1}")"
    else
        cat "$output"
        die "${*:3} ended with $status, and not with $1, '$2' and a table"
    fi
}

# check_bugs WORDS OPTION...: the words are those for a write out of bounds.
check_bugs() {
    local program=("${@:2}" ./sanitize.c)
    expect 1 "$1" "${program[@]}" out-of-bounds
    expect 1 "write to read-only" "${program[@]}" read-only
    expect 1 "host write" "${program[@]}" "host write"
    expect 1 "write to freed" "${program[@]}" freed
    expect 1 leak "${program[@]}" leak
    expect 0 "no findings" "${program[@]}"
}

check_examples() {
    local source
    # An example will not replace the picture that it made on the last configuration.
    rm -f "$SCRATCH"/*.png
    for source in dpctl-rs/examples/*.rs; do
        expect 0 "no findings" "$debug/examples/$(basename "$source" .rs)"
    done
    for source in "${c_examples[@]}"; do
        # CLBlast would bypass the test driver.
        [[ $source != *clblast* || -z ${DPCTL_OPENCL_LIBRARY:-} ]] || continue
        expect 0 "no findings" "./${source##*/}"
    done
    for source in "$ROOT"/bindings/python/examples/*.py; do
        if [[ $source == *_mpi.py ]]; then
            expect 0 "no findings" mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 \
                --mca btl self,vader -n 2 "$PYTHON_TOOLS/python" "$source"
            [[ $(grep -c '^Kept .*/trace\.rank[01]\.json$' "$SCRATCH/output") == 2 ]] ||
                die "the ranks did not get a trace each"
        else
            expect 0 "no findings" "$PYTHON_TOOLS/python" "$source"
        fi
    done
}

# on DRIVER COMMAND...
on() (
    need use_driver "$1"
    "${@:2}"
)

mapfile -t c_examples < <(find "$examples" -name '*.c' -o -name '*.cpp')
build dpctl-capi/tests/programs/sanitize.c
for source in "${c_examples[@]}"; do build "$source" -Wl,--as-needed -lclblast -lOpenCL; done

for driver in pocl discrete buffer rusticl; do
    say "Planted bugs on $driver"
    on "$driver" check_bugs "out-of-bounds write"
done
say "Planted bugs on Oclgrind"
on oclgrind check_bugs "Oclgrind reports" --oclgrind

for driver; do
    say "The examples on $driver"
    on "$driver" check_examples
done
