#!/usr/bin/env bash
# Builds the command and both demos for Linux on aarch64, and runs them under QEMU on Debian's arm64 PoCL.
# The demo in Rust uses PoCL's SVM, and the one in C the buffer tier.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

root=$DPCTL_DEV_CACHE/arm64

# Unpacks arm64 packages and all that they need. apt keeps its lists in a folder of ours, so the
# system's own packages and architectures stay as they are.
# shellcheck disable=SC2317 # `cached` calls it
unpack() {
    local state=$SCRATCH/apt package
    mkdir -p "$root" "$state"/{lists,archives}/partial && touch "$state/status" || return
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
    "${apt[@]}" update && "${apt[@]}" install -y --download-only --no-install-recommends "$@" || return
    for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$root" || return; done
}

use_scratch
need apt_install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
need cached arm64 "PoCL for arm64" unpack pocl-opencl-icd ocl-icd-libopencl1
need use_oldest_rust

target=aarch64-unknown-linux-gnu
out=$CARGO_TARGET_DIR/$target/debug
linker=aarch64-linux-gnu-gcc
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$linker cargo build --locked --target $target -p dpctl-rs -p dpctl-capi
# cargo would also build what the other examples need, and some of that wants a newer Rust.
rustc --edition 2024 --target $target -C linker=$linker dpctl-rs/examples/demo.rs -o "$out/demo-rust" \
    --extern "dpctl=$out/libdpctl.rlib" -L "$out/deps" -L "$CARGO_TARGET_DIR/debug/deps"
$linker -std=c11 -O2 -Wall -Wextra -I headers -I headers/syclinterface \
    dpctl-capi/examples/demo.c -L "$out" -Wl,-rpath,"$out" -lDPCTLSyclInterface -lm -o "$out/demo-c"

emulate() {
    say "Under QEMU: ${*#"$out/"}"
    # PoCL finds its own files by this path, and QEMU does not redirect every system call. It links
    # kernels with the cross linker, which runs natively.
    OCL_ICD_VENDORS=$root/usr/lib/aarch64-linux-gnu/libpocl.so.2 COMPILER_PATH=/usr/aarch64-linux-gnu/bin \
        LIBRARY_PATH=$(dirname "$($linker -print-libgcc-file-name)"):/usr/aarch64-linux-gnu/lib \
        limited 900 qemu-aarch64 -cpu neoverse-n1 -L "$root" "$@"
}
emulate "$out/dpctl" check
emulate "$out/demo-rust"
DPCTL_MEMORY_TIER=buffer emulate "$out/demo-c"
