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
released=(dpctl-spirv dpctl-core dpctl-rs dpctl-capi)
cargo package --quiet --allow-dirty --no-verify "${released[@]/#/--package=}"

# Cargo's own verification takes dpctl-core from a temporary registry, and what it has once unpacked
# from a registry it never unpacks again: it would build against an earlier commit of this version.
say "Building the released crates from their packages"
mkdir "$SCRATCH/packaged"
cp Cargo.lock "$SCRATCH/packaged"
for crate in "${released[@]}"; do
    id=$(cargo pkgid "$crate")
    mkdir "$SCRATCH/packaged/$crate"
    # A package's files all have one old date, by which an earlier build would look fresh.
    tar --extract --touch --strip-components=1 --directory "$SCRATCH/packaged/$crate" \
        --file "$CARGO_TARGET_DIR/package/$crate-${id##*[#@]}.crate"
done
cat >"$SCRATCH/packaged/Cargo.toml" <<END
[workspace]
resolver = "3"
members = ["dpctl-*"]

[patch.crates-io]
dpctl-core = { path = "dpctl-core" }
dpctl-spirv = { path = "dpctl-spirv" }
END
cargo build --quiet --manifest-path "$SCRATCH/packaged/Cargo.toml"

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
