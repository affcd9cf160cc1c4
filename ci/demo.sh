#!/usr/bin/env bash
# Runs the demo from Rust and from C, on the machine's own device or else on PoCL.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

out=$(target_dir)/debug
mkdir -p "$out"

need install_loader
"${CC:-cc}" ci/has-device.c -ldl -o "$out/has-device"
if ! "$out/has-device"; then
    say "OpenCL finds no device, so the demo needs PoCL, a driver for the CPU"
    need install_driver pocl
fi

say "The demo in Rust"
cargo run -p dpctl-rs --example demo

say "The demo in C"
cargo build -p dpctl-capi
"${CC:-cc}" -std=c11 -O2 -Wall -Wextra -I headers -I headers/syclinterface \
    dpctl-capi/examples/demo.c -L "$out" -Wl,-rpath,"$out" -lDPCTLSyclInterface -lm -o "$out/demo-c"
"$out/demo-c"
