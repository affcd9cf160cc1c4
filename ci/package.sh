#!/usr/bin/env bash
# Uses the crates as an outsider would: packages them, builds the packages, and runs the README's first
# Rust program in a crate that depends on one.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

need_command jq jq
use_scratch
need use_driver pocl
# Shared, so that dependencies are not built again.
CARGO_TARGET_DIR=$(target_dir)
export CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false

say "Packaging"
released=(dpctl-capi dpctl-core dpctl-rs dpctl-spirv)
publishable=$(cargo metadata --no-deps --format-version 1 |
    jq --raw-output '[.packages[] | select(.publish != []) | .name] | sort | join(" ")')
[[ $publishable == "${released[*]}" ]] || die "these crates can be published: $publishable"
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
members = ["dpctl-*", "outside"]

[patch.crates-io]
dpctl-core = { path = "dpctl-core" }
dpctl-spirv = { path = "dpctl-spirv" }
END
cd "$SCRATCH/packaged"
mkdir -p outside/src
first_block rust "$ROOT/README.md" >outside/src/main.rs
cat >outside/Cargo.toml <<END
[package]
name = "outside"
edition = "2024"

[dependencies]
dpctl-rs = { path = "../dpctl-rs", default-features = false }
END
cargo build --quiet

say "The README's program, from another crate"
limited 120 "$CARGO_TARGET_DIR/debug/outside"
