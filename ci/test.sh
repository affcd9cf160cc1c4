#!/usr/bin/env bash
# Builds the tests once and runs them on each driver configuration. Arguments go to the test
# binaries, as filters for example, and leave out the Python tests (see python-test.sh).
#
#   DRIVERS   the configurations to run (see use_driver in drivers.sh)
#   REQUIRE   those whose absence is a failure, not a skip

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

read -ra configurations <<<"${DRIVERS:-pocl intel discrete pocl7}"
required=${REQUIRE:-pocl discrete}
cargo_test=(cargo test --workspace --all-features --no-fail-fast)
seconds_each=600
c_filter=${1:-}

# What tests compile against or call, apart from drivers.
need_command c++ g++
need apt_install opencl-c-headers

declare -A absent
for configuration in "${configurations[@]}"; do
    [[ $configuration == default ]] || install_driver "${configuration/discrete/pocl}" ||
        absent[$configuration]=$WHY_NOT
done
for configuration in "${!absent[@]}"; do
    [[ " $required " != *" $configuration "* ]] || die "$configuration: ${absent[$configuration]}"
done
install_driver oclgrind || say "Without Oclgrind: $WHY_NOT"

say "Building the tests"
cargo build -p dpctl-capi
"${cargo_test[@]}" --no-run
DPCTL_TEST_DRIVER_LIBRARY=$(target_dir)/debug/deps/libdpctl_test_driver.so
export DPCTL_TEST_DRIVER_LIBRARY
(($# > 0)) || need build_python_package
# That build made the examples too. They run unless the tests are filtered.
examples=
(($#)) || examples=$(target_dir)/debug/examples

use_scratch
mkdir "$SCRATCH/skips"
summary=()
result=0

# run LABEL CONFIGURATION CARGO_ARGUMENT...
run() {
    local label=$1 configuration=$2 log=$SCRATCH/log start=$SECONDS verdict=ok passed failed
    shift 2
    say "Testing: $label"
    (
        need use_driver "$configuration"
        export DPCTL_CACHE_DIR=$DPCTL_CACHE_DIR/$label DPCTL_TEST_SKIP_LOG=$SCRATCH/skips/$label
        status=0
        limited "$seconds_each" "${cargo_test[@]}" "$@" || status=1
        if [[ $label != doctests ]]; then
            limited "$seconds_each" dpctl-capi/tests/run.sh "$(target_dir)/debug" "$c_filter" || status=1
            if [[ -n ${DPCTL_TEST_PYTHON_PACKAGE:-} ]]; then
                limited "$seconds_each" ci/python-test.sh || status=1
            fi
            [[ -z $examples ]] || ci/examples.sh "$examples" || status=1
        fi
        exit "$status"
    ) 2>&1 | tee "$log" || verdict=FAILED
    # A failing test may quote the result line of a child process, so totals are for clean runs.
    if [[ $verdict == ok ]]; then
        passed=$(awk '/^test result: ok/ { sum += $4 } /^[0-9]+ passed/ { sum += $1 }
            END { print sum + 0 }' "$log")
        verdict="ok, $passed passed"
        ((passed > 0)) || { verdict="FAILED: no test ran" && result=1; }
    else
        failed=$(sed -nE 's/^---- (.*) stdout ----$/\1/p; s/^FAILED [^ ]*::([^ ]*).*/\1/p' "$log" |
            sort -u | paste -sd ' ')
        verdict="FAILED: ${failed:-a crash or a timeout, see above}"
        result=1
    fi
    summary+=("$(printf '%-9s %4d s  %s' "$label" $((SECONDS - start)) "$verdict")")
}

first=
for configuration in "${configurations[@]}"; do
    if [[ -v absent[$configuration] ]]; then
        summary+=("$(printf '%-9s %6s  SKIPPED: %s' "$configuration" "" "${absent[$configuration]}")")
    else
        run "$configuration" "$configuration" --tests -- "$@"
        first=${first:-$configuration}
    fi
done
if [[ -z $first ]]; then
    result=1
elif (($# == 0)); then
    run doctests "$first" --doc
fi

say "Summary"
printf '%s\n' "${summary[@]}"
# Each skipped test once, with the configurations that skipped it.
find "$SCRATCH/skips" -type f -exec awk '
    { label = FILENAME; sub(".*/", "", label) }
    !seen[$0, label]++ { where[$0] = where[$0] " " label }
    END { for (line in where) print line " [" substr(where[line], 2) "]" }' {} + | sort
exit "$result"
