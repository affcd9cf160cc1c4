#!/usr/bin/env bash
# Checks, by counting steps, that ten times the objects cost about ten times the work. An argument
# is a part of a scenario's name.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

use_scratch
need use_driver pocl
host=$(rustc --print host-tuple)
folder=$(target_dir)/growth

# Naming the target keeps these flags from build scripts. Without optimisation, the function that
# counts would call others, and count itself for ever.
RUSTFLAGS="-C passes=sancov-module -C llvm-args=-sanitizer-coverage-level=3 \
    -C llvm-args=-sanitizer-coverage-trace-pc -C opt-level=1 -C debug-assertions=off -C debuginfo=0" \
    cargo build --quiet --locked -p dpctl-growth --target "$host" --target-dir "$folder"

status=0
for tier in fine coarse; do
    say "Growth on the $tier tier"
    DPCTL_MEMORY_TIER=$tier limited 600 "$folder/$host/debug/growth" "$@" || status=1
done
exit "$status"
