#!/usr/bin/env bash
# Runs the Rust tests that use threads under ThreadSanitizer, on PoCL. Arguments replace the filters
# below. Intel's driver is left out: its threads synchronise in ways that the sanitizer cannot see.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

use_scratch
need install_nextest
need install_rust_sources
need use_driver pocl
need build_test_driver
(($#)) || set -- threads:: waits:: loss:: burst:: coarse:: queue:: model:: buffers:: eager:: tracked:: tasks::

# The standard library is built too, or its own locks and channels would look like races.
export RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Z sanitizer=thread -C opt-level=1"
# The driver's own accesses are not ours to judge, and an allocation that is too large must just fail.
export TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1 allocator_may_return_null=1"
cargo nextest run -Z build-std --target "$(rustc --print host-tuple)" --target-dir "$(target_dir)/races" \
    -p dpctl-core -p dpctl-rs --test it --no-tests=fail -- "$@"
