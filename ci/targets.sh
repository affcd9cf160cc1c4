#!/usr/bin/env bash
# Checks that the published crates compile for other systems, with the oldest Rust that we support.
# Nothing is linked or run. Arguments name Rust's targets, of those in use_oldest_rust.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

(($#)) || set -- aarch64-unknown-linux-gnu aarch64-apple-darwin x86_64-pc-windows-msvc
need use_oldest_rust

say "Checking with $(rustc --version): $*"
# Without `pure`, BLAKE3 would need each target's C compiler.
RUSTFLAGS="-D warnings" cargo check --locked --package=dpctl-{core,spirv,rs,capi} --features blake3/pure "${@/#/--target=}"
