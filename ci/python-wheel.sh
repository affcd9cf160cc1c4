#!/usr/bin/env bash
# Builds and tests the packages of `make dist` for the oldest Python and the free-threaded one, without
# optimisation. Then runs the tests of Intel's dpctl on a wheel, unmodified, outside the checkout.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

# Fewer passes than these mean that tests which can run on two cores are being skipped.
declare -A least_passed=([intel]=1424 [pocl]=1424 [rusticl]=1340)
# docs/compatibility.md gives the reasons.
declare -A exceptions=([rusticl]="check_profiling_timer_resolution test_sycl_timer_queue_barrier
    test_sycl_timer_order_manager test_sycl_timer_accumulation check_global_mem_cache_size
    check_global_mem_cache_line_size test_context_multi_device test_memory_copy_between_contexts")

# fetch_suite FOLDER: only the tests are kept, and they are the same in every wheel.
# shellcheck disable=SC2317 # `cached` calls it
fetch_suite() {
    "$PYTHON_TOOLS/pip" download --quiet --disable-pip-version-check --no-deps --dest "$1" \
        --only-binary :all: --python-version 3.11 --platform manylinux_2_28_x86_64 dpctl==0.22.1 &&
        python3 -m zipfile --extract "$1"/*.whl "$1/wheel" &&
        mv "$1/wheel/dpctl/tests" "$1/tests" &&
        rm -r "$1/wheel" "$1"/*.whl
}

need_command c++ g++
need install_python_tools
need install_driver pocl
need install_driver intel
need install_driver rusticl
need cached intel-tests "the tests of dpctl 0.22.1" fetch_suite "$DPCTL_DEV_CACHE/intel-tests"
use_scratch

export DIST=$SCRATCH/dist
PYTHONS="3.10 3.14t" CFLAGS=-O0 CARGO_PROFILE_RELEASE_OPT_LEVEL=0 ci/dist.sh
ci/dist-test.sh

cd "$SCRATCH"
need install_cpython 3.10
"$CPYTHON" -m pip install --quiet --no-compile --no-deps --target installed "$DIST"/*-cp310-*.whl
cp -r "$DPCTL_DEV_CACHE/intel-tests/tests" .

# judge DRIVER
judge() {
    local status=0
    need use_driver "$1"
    PYTHONPATH=$SCRATCH/installed:$ROOT/ci/python limited 600 "$CPYTHON" -m pytest --quiet -p no:cacheprovider \
        -p intel_suite --must-fail="test_get_include ${exceptions[$1]:-}" --least-passed="${least_passed[$1]}" \
        --basetemp "tmp-$1" tests >"$1.log" 2>&1 || status=1
    # The runs go side by side, so each prints its output when it ends.
    say "Intel's tests on $1"
    cat "$1.log"
    return "$status"
}

say "Running Intel's tests"
runs=()
for driver in intel pocl rusticl; do
    judge "$driver" &
    runs+=($!)
done
result=0
for run in "${runs[@]}"; do wait "$run" || result=1; done
exit "$result"
