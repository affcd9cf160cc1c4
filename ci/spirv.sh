#!/usr/bin/env bash
# Judges the translation of SPIR-V on real drivers. Arguments name the checks: compare, corpus and
# damage, which are the default, and speed. docs/spirv.md describes them.
#
#   DRIVER           the configuration that gets translated modules; pocl by default
#   SPIRV_SEED       the first seed of the random kernels; 0 by default
#   SPIRV_KERNELS    how many random kernels to compare; 3 by default
#   SPIRV_EVERY      translate every so many of DPC++'s modules; 20 by default
#   SPIRV_SAMPLE     how many of DPC++'s modules to build; 12 by default
#   SPIRV_DAMAGED    how many damaged modules to try; 60 by default

# shellcheck disable=SC2317 # the checks are called by name
# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

driver=${DRIVER:-pocl}
corpus=$DPCTL_DEV_CACHE/spirv-corpus

# judge DRIVER ROUTE ARGUMENTS...
judge() (
    need use_driver "$1"
    DPCTL_SPIRV=$2 limited 3600 "$checker" "${@:3}"
)

fetch_corpus() {
    python3 -m venv "$SCRATCH/pip" &&
        "$SCRATCH/pip/bin/pip" download --quiet --disable-pip-version-check --no-deps --dest "$SCRATCH" \
            --only-binary :all: --python-version 3.11 --platform manylinux_2_28_x86_64 dpctl==0.21.1 &&
        python3 -m zipfile --extract "$SCRATCH"/dpctl-*.whl "$SCRATCH/wheel" &&
        mkdir "$corpus" && mv "$SCRATCH"/wheel/dpctl/tensor/*.so "$corpus"
}

check_compare() {
    mkdir "$SCRATCH/cases"
    cp ci/spirv/cases/*.cl "$SCRATCH/cases"
    python3 ci/spirv/generate.py "$SCRATCH/cases" "${SPIRV_SEED:-0}" "${SPIRV_KERNELS:-3}"
    ci/spirv/compile.sh "$SCRATCH"/cases/*.cl
    judge "$driver" translate compare "$SCRATCH"/cases/*.spv

    # Both routes on one driver, for the modules that it can take both ways. Natively, Intel's driver
    # lacks some atomics on generic pointers, and cannot tell the spaces of generic pointers apart.
    rm "$SCRATCH"/cases/{atomics,generic,lanes}.*.spv
    judge intel native compare "$SCRATCH"/cases/*.O2.spv
    judge intel translate compare "$SCRATCH"/cases/*.O2.spv
}

check_corpus() {
    python3 -c 'import ensurepip' 2>/dev/null || need apt_install python3-venv
    need cached spirv-corpus "the kernels of dpctl 0.21.1" fetch_corpus
    "$checker" translate "${SPIRV_EVERY:-20}" "$corpus"/*.so
    "$checker" sample "${SPIRV_SAMPLE:-12}" "$SCRATCH/sample" "$corpus"/*.so
    judge "$driver" translate build "$SCRATCH"/sample/*.spv
}

check_damage() {
    cp dpctl-core/tests/spirv/{constants,parameters}.spv "$SCRATCH"
    judge intel auto damage "${SPIRV_DAMAGED:-60}" "$SCRATCH"/{constants,parameters}.spv
}

check_speed() {
    cp ci/spirv/speed.cl "$SCRATCH"
    ci/spirv/compile.sh "$SCRATCH/speed.cl"
    cargo build --quiet --release -p dpctl-spirv-check
    checker=$(target_dir)/release/spirv-check CUDA_CACHE_DISABLE=1 \
        judge "$driver" translate speed "$SCRATCH/speed.O2.spv"
}

(($#)) || set -- compare corpus damage
use_scratch
need apt_install clang-15 llvm-15 llvm-spirv-15 spirv-tools
cargo build --quiet -p dpctl-spirv-check
checker=$(target_dir)/debug/spirv-check
export DPCTL_CACHE=off
for name; do
    declare -F "check_$name" >/dev/null || die "there is no check '$name'"
    say "SPIR-V: $name"
    "check_$name"
done
