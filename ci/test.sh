#!/usr/bin/env bash
# Builds the tests once and runs them on each driver configuration. Each argument is a part of a
# test's name, or one of libtest's options that nextest knows, such as --exact or --skip. With
# arguments, the doctests and the Python tests (see python-test.sh) are left out.
#
#   DRIVERS   the configurations to run (see use_driver in drivers.sh)
#   REQUIRE   those whose absence is a failure, not a skip

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

read -ra configurations <<<"${DRIVERS:-pocl discrete buffer rusticl}"
required=${REQUIRE:-pocl discrete buffer}
# These two have stages of their own in .ci/run.
packages=(--workspace --exclude xtask --exclude dpctl-growth --all-features)
debug=$(target_dir)/debug

need_command c++ g++
need apt_install opencl-c-headers
need install_nextest

say "Building the tests"
# On a new machine the downloads below take minutes, so the build runs beside them.
(cargo build -p dpctl-capi && cargo test "${packages[@]}" --no-run) &
build=$!

declare -A absent
present=()
for configuration in "${configurations[@]}"; do
    driver=$configuration
    [[ $driver != discrete && $driver != buffer ]] || driver=pocl
    if [[ $driver == default ]] || install_driver "$driver"; then
        present+=("$configuration")
    else
        absent[$configuration]=$WHY_NOT
        [[ " $required " != *" $configuration "* ]] || die "$configuration: $WHY_NOT"
    fi
done
((${#present[@]})) || die "no configuration can run: $WHY_NOT"
install_driver oclgrind || say "Without Oclgrind: $WHY_NOT"
(($#)) || need install_python_tools

wait "$build"
(($#)) || need build_python_package
use_scratch
# A build that comes from NVIDIA's own cache has no warnings to test.
export CUDA_CACHE_DISABLE=1
dpctl-capi/tests/build.sh "$debug" "$SCRATCH"
export DPCTL_TEST_C_SUITE=$SCRATCH/suite DPCTL_TEST_DRIVER_LIBRARY=$debug/deps/libdpctl_test_driver.so

# nextest fails if the filters together match nothing, but would miss one misspelt among several.
for filter; do
    [[ $filter != -* ]] || continue
    matches=$(cargo nextest list "${packages[@]}" --cargo-quiet --message-format oneline --run-ignored all "$filter")
    [[ -n $matches ]] || die "no test matches '$filter'"
done

# run CONFIGURATION SUITE COMMAND...: runs a suite, and notes its result and the tests that it skipped.
run() {
    local configuration=$1 suite=$2 start=$SECONDS verdict=ok
    say "Testing on $configuration: $suite"
    (
        need use_driver "$configuration"
        export DPCTL_CACHE_DIR=$DPCTL_CACHE_DIR/$configuration DPCTL_TEST_SKIP_LOG=$SCRATCH/skips/$configuration
        "${@:3}"
    ) || verdict=FAILED
    printf '%-9s %-11s %4d s  %s\n' "$configuration" "$suite" $((SECONDS - start)) "$verdict" >>"$SCRATCH/summary"
}

# nextest FILTERSET ARGUMENT...: the arguments have been seen to match tests in one suite or another.
# shellcheck disable=SC2317 # `run` calls it
nextest() {
    cargo nextest run "${packages[@]}" --cargo-quiet --no-tests=pass --filterset "$1" -- "${@:2}"
}

python_and_doctests() {
    for configuration in "${present[@]}"; do
        # One version of PoCL is enough for these.
        [[ $configuration != pocl7 || " ${present[*]} " != *" pocl "* ]] || continue
        run "$configuration" Python limited 900 ci/python-test.sh
    done
    # They run once, and some need doubles and a clock, which rusticl lacks.
    for configuration in "${present[@]}"; do
        [[ $configuration != rusticl ]] || continue
        run "$configuration" doctests limited 600 cargo test "${packages[@]}" --quiet --no-fail-fast --doc
        return
    done
    echo "SKIPPED doctests: the device has no doubles and no clock" >>"$SCRATCH/skips/rusticl"
}

mkdir "$SCRATCH/skips"
: >"$SCRATCH/skips/default"
# Tests leave the processor idle much of the time, so these run beside the others.
{ (($#)) || python_and_doctests; } >"$SCRATCH/beside" 2>&1 &
beside=$!

# In a run that has `pocl`, these configurations leave out slow tests that say little more there.
building='bundle::|cache::|source::|parameter_types::|cli::build|unregistered::'
repeating='threads::a_long_|queue::thousands_|queue::a_queue_is_released|queue::a_queue_may_be_dropped|waits::many_'
declare -A left_to_pocl=(
    [intel]='cache::the_folder|unregistered::'
    [discrete]=$building
    [buffer]="$building|$repeating"
    [rusticl]="$repeating|cache::|cli::build|unregistered::|burst::|eager::|loss::|model::.*sanitizer"
    [pocl7]="$repeating|cache::the_folder|cli::|unregistered::|buffer_tier::|faults::|model::.*sanitizer"
)

driverless="kind(lib) or package(dpctl-spirv)"
run default unit nextest "$driverless" "$@"
for configuration in "${present[@]}"; do
    tests="not ($driverless)"
    # The test driver's own tests are about SVM.
    [[ $configuration != @(buffer|rusticl|oclgrind) ]] || tests+=" and not package(dpctl-test-utils)"
    if [[ " ${present[*]} " == *" pocl "* && -n ${left_to_pocl[$configuration]:-} ]]; then
        tests+=" and not test(/^(${left_to_pocl[$configuration]})/)"
    fi
    run "$configuration" "Rust and C" nextest "$tests" "$@"
    # A test that chooses its own driver would do the same again.
    export DPCTL_TEST_LATER_CONFIGURATION=1
done
wait "$beside"
cat "$SCRATCH/beside"

say "Summary ($SECONDS s in all)"
sort "$SCRATCH/summary"
for configuration in "${!absent[@]}"; do
    printf '%-9s SKIPPED: %s\n' "$configuration" "${absent[$configuration]}"
done
declare -A skipped_on
for skips in "$SCRATCH"/skips/*; do
    while read -r skip; do skipped_on[$skip]+=" ${skips##*/}"; done < <(sort -u "$skips")
done
for skip in "${!skipped_on[@]}"; do
    echo "$skip [${skipped_on[$skip]# }]"
done | sort
! grep -q 'FAILED$' "$SCRATCH/summary"
