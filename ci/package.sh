#!/usr/bin/env bash
# Uses the crates as an outsider would: packages them, and runs the README's first Rust program in
# a crate that depends on dpctl-rs by git URL. That crate sees the last commit, not later edits.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

use_scratch
need use_driver pocl
# Shared, so that dependencies are not built again.
CARGO_TARGET_DIR=$(target_dir)
export CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false

say "Packaging"
cargo package --quiet --allow-dirty --workspace --no-verify
# Only the crates that are released are also built from their packages.
cargo package --quiet --allow-dirty -p dpctl-core -p dpctl-rs -p dpctl-capi

say "The README's program, from another crate"
mkdir -p "$SCRATCH/outside/src"
cp Cargo.lock "$SCRATCH/outside"
awk '/^```/ && found { exit } found { print } /^```rust/ { found = 1 }' README.md \
    >"$SCRATCH/outside/src/main.rs"
cat >"$SCRATCH/outside/Cargo.toml" <<END
[package]
name = "outside"
edition = "2024"

[dependencies]
dpctl-rs = { git = "file://$ROOT", rev = "$(git rev-parse HEAD)", default-features = false }
END
cd "$SCRATCH/outside"
limited 600 cargo run --quiet
