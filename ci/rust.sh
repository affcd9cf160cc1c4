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
