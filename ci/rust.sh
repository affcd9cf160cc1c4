# shellcheck shell=bash
# Tools that extend cargo. Part of lib.sh.

NEXTEST_VERSION=0.9.132

# cargo_tool NAME VERSION: builds a tool from crates.io, and puts it first on the path. An optimised
# build would take far longer than all the runs that it speeds up.
cargo_tool() {
    cached "$1" "$1 $2" env -u CARGO_TARGET_DIR cargo install --quiet --locked --debug \
        --config profile.dev.debug=false --config 'profile.dev.package."*".opt-level=0' \
        --root "$DPCTL_DEV_CACHE/$1" "$1@$2" || return
    PATH=$DPCTL_DEV_CACHE/$1/bin:$PATH
}

# Takes the machine's own cargo-nextest if that is as new as .config/nextest.toml asks.
install_nextest() {
    if cargo nextest show-config version >/dev/null 2>&1; then
        return 0
    elif have micromamba && conda_forge nextest "nextest $NEXTEST_VERSION" "cargo-nextest=$NEXTEST_VERSION"; then
        PATH=$DPCTL_DEV_CACHE/nextest/bin:$PATH
    else
        cargo_tool cargo-nextest "$NEXTEST_VERSION"
    fi
}

# Lets cargo build the standard library.
install_rust_sources() {
    local version
    [[ ! -d $(rustc --print sysroot)/lib/rustlib/src ]] || return 0
    have micromamba || { rustup component add rust-src || cannot "there is no rust-src"; return; }
    version=$(rustc --version | cut -d' ' -f2)
    conda_forge rust-src "Rust's sources" --no-deps "rust-src=$version" || return
    export __CARGO_TESTS_ONLY_SRC_ROOT=$DPCTL_DEV_CACHE/rust-src/lib/rustlib/src/rust/library
}

# Puts the workspace's `rust-version` first on the path, with the standard library for Linux on x86-64
# and aarch64, for macOS on Apple silicon, and for Windows with Microsoft's compiler.
use_oldest_rust() {
    local version targets=({x86_64,aarch64}-unknown-linux-gnu aarch64-apple-darwin x86_64-pc-windows-msvc)
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
    if have micromamba; then
        local libraries=("${targets[@]/#/rust-std-}")
        conda_forge rust-oldest "Rust $version for ${targets[*]}" --no-deps \
            "rust=$version" "${libraries[@]/%/=$version}" || return
        PATH=$DPCTL_DEV_CACHE/rust-oldest/bin:$PATH
    else
        rustup toolchain install "$version" --profile minimal "${targets[@]/#/--target=}" ||
            cannot "Rust $version comes from micromamba or rustup, and neither has it" || return
        export RUSTUP_TOOLCHAIN=$version
    fi
    CARGO_TARGET_DIR=$(target_dir)/oldest
    export CARGO_TARGET_DIR
}
