#!/usr/bin/env bash
# Runs the fuzz targets named as arguments, or all of them.
#
#   FUZZ_SECONDS   how long to run each; 180 by default

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

need_command c++ g++
PATH=$PATH:$DPCTL_DEV_CACHE/cargo-fuzz/bin
have cargo-fuzz ||
    need cached cargo-fuzz cargo-fuzz cargo install --locked --debug --root "$DPCTL_DEV_CACHE/cargo-fuzz" cargo-fuzz

mapfile -t targets < <(cargo fuzz list)
(($# == 0)) || targets=("$@")
for target in "${targets[@]}"; do
    mkdir -p "fuzz/corpus/$target"
    case $target in
    spirv) cp dpctl-core/tests/spirv/*.spv "fuzz/corpus/$target" ;;
    source) cp dpctl-core/tests/spirv/*.cl "fuzz/corpus/$target" ;;
    filter_string) printf 'opencl:gpu:0,cpu' >"fuzz/corpus/$target/seed" ;;
    device_selector) printf 'opencl:gpu,0.*;!*:cpu' >"fuzz/corpus/$target/seed" ;;
    esac
    say "Fuzzing $target"
    # The parsers have no unsafe code, and without a sanitizer the stable compiler will do.
    cargo fuzz run --sanitizer none "$target" -- -max_total_time="${FUZZ_SECONDS:-180}" -timeout=5 \
        -verbosity=0 -print_final_stats=1
done
