#!/usr/bin/env bash
# Builds the C library and the dpctl command, and installs them under $DESTDIR$PREFIX. No installed
# file names its own place, so the tree can be moved.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

prefix=${PREFIX:-/usr/local}
# A shell does not always expand the tilde of `make install PREFIX=~/dir`.
root=${DESTDIR:-}${prefix/#\~/$HOME}
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
library=libDPCTLSyclInterface

# `sudo make install` usually has no cargo, and takes what `make release` built.
if have cargo; then
    cargo build --release --locked -p dpctl-capi -p dpctl-rs --features dpctl-rs/cli
    built=$(target_dir)/release
else
    built=${CARGO_TARGET_DIR:-target}/release
    [[ -f $built/$library.so ]] || die "there is no cargo here; run 'make release' first"
    say "There is no cargo here, so installing what is in $built"
fi
[[ ${1:-} != --build-only ]] || exit 0

if ! mkdir -p "$root"/{bin,include,lib} 2>/dev/null || [[ ! -w $root/lib ]]; then
    die "cannot write to $root; choose another PREFIX, or run: make release && sudo make install"
fi

# template FILE DESTINATION
template() { sed "s/@VERSION@/$version/" "dpctl-capi/install/$1" | install -D -m 644 /dev/stdin "$root/$2/$1"; }

install -s -m 755 "$built/dpctl" "$root/bin"
install -s -m 755 "$built/$library.so" "$root/lib"
install -m 644 "$built/$library.a" "$root/lib"
find headers -type f -printf '%P\n' | while read -r header; do
    install -D -m 644 "headers/$header" "$root/include/$header"
done
template dpctl.pc lib/pkgconfig
template DpctlConfig.cmake lib/cmake/Dpctl
template DpctlConfigVersion.cmake lib/cmake/Dpctl
install -D -m 644 LICENSE "$root/share/doc/dpctl-rs/LICENSE"
say "Installed dpctl-rs $version in $root"
