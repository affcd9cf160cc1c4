#!/usr/bin/env bash
# Checks that programs written for the release still work: its C ABI, its Python names and its Rust
# interface. Name checks as arguments (c, python, rust) to run only those.
#
# ci/release/commit names the release. After changing it, run `ci/compatibility.sh record`, which
# rewrites the records beside it.

# shellcheck disable=SC2317 # the checks are called by name
# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

SEMVER_CHECKS_VERSION=0.51.0

records=$ROOT/ci/release
target=$(target_dir)

# This compares records. ci/c-interface.sh checks that the headers and the library match today's.
check_c() {
    local lost
    [[ -s $records/abi.txt ]] || die "$records/abi.txt is missing or empty"
    lost=$(comm -23 <(sort "$records/abi.txt") <(sort dpctl-capi/abi.txt))
    [[ -z $lost ]] || die "this breaks released C programs; dpctl-capi/abi.txt has lost:"$'\n'"$lost"
    echo "All $(wc -l <"$records/abi.txt") lines of the released ABI are kept."
}

# public_names [RECORD]: for the package in the current checkout.
public_names() {
    need build_python_package
    PYTHONPATH=$DPCTL_TEST_PYTHON_PACKAGE "$PYTHON_TOOLS/python" "$ROOT/ci/python/public_names.py" "$@"
}

check_python() { public_names "$records/python-names.txt"; }

# describe_crates CHECKOUT FOLDER: puts rustdoc's JSON for dpctl-rs and dpctl-core in FOLDER.
describe_crates() {
    # In the usual target folder, RUSTC_BOOTSTRAP would make the other builds stale.
    local build=$target/rustdoc-json
    local outputs=("$build"/doc/{dpctl,dpctl_core}.json)
    # Both checkouts write these files, and cargo must not take the other's for its own.
    rm -f "${outputs[@]}"
    # Only a nightly rustdoc offers JSON. cargo-semver-checks gets it from a stable one in this way too.
    RUSTC_BOOTSTRAP=1 RUSTDOCFLAGS="-Z unstable-options --output-format json --cap-lints allow \
        --document-private-items --document-hidden-items" cargo doc --quiet --locked --no-deps --lib \
        --manifest-path "$1/Cargo.toml" --target-dir "$build" -p dpctl-rs -p dpctl-core
    mkdir "$2"
    mv "${outputs[@]}" "$2"
}

check_rust() {
    local crate status=0
    unpack_release
    need_command python3 python3
    need cargo_tool cargo-semver-checks "$SEMVER_CHECKS_VERSION"
    use_scratch
    describe_crates "$RELEASED_SOURCES" "$SCRATCH/released"
    describe_crates "$ROOT" "$SCRATCH/today"
    python3 ci/python/rust_reexports.py "$SCRATCH"/{released,today}
    for crate in dpctl dpctl_core; do
        say "The crate $crate"
        # The promise holds whatever the version number says.
        cargo-semver-checks semver-checks --release-type minor --baseline-rustdoc "$SCRATCH/released/$crate.json" \
            --current-rustdoc "$SCRATCH/today/$crate.json" || status=1
    done
    return "$status"
}

if [[ $* == record ]]; then
    unpack_release
    cd "$RELEASED_SOURCES"
    grep -v '^#' dpctl-capi/abi.txt >"$records/abi.txt"
    unset DPCTL_TEST_PYTHON_PACKAGE CARGO_TARGET_DIR
    public_names >"$records/python-names.txt"
    exit
fi

(($#)) || set -- c python rust
for check; do
    declare -F "check_$check" >/dev/null || die "there is no check '$check': choose c, python or rust"
    say "Compatibility with ${RELEASE:0:7}: $check"
    ("check_$check")
done
