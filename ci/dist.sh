#!/usr/bin/env bash
# Writes what users install: the source distribution, and from that alone the wheels and the archive
# of the C library, for x86-64 Linux with glibc 2.28 or later.
#
#   PYTHONS  the versions of CPython to build wheels for; one that ends in t is free-threaded
#   DIST     the folder to write to. Files of the same names are replaced, and others are left

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

read -ra pythons <<<"${PYTHONS:-3.10 3.11 3.12 3.13 3.14 3.14t}"
dist=$(realpath --canonicalize-missing "${DIST:-dist}")
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
platform=manylinux_2_28_x86_64
# The sources always lie in the same place, so that cargo can reuse an earlier build.
work=$(target_dir)/dist
sources=$work/sources

[[ $(uname -sm) == "Linux x86_64" ]] || die "this needs Linux on x86-64"
have micromamba || die "this needs micromamba, to get a compiler for glibc 2.28 and each CPython from conda-forge"
for python in "${pythons[@]}"; do
    [[ $python == 3.1[0-9]?(t) ]] || die "'$python' in PYTHONS is not a version such as 3.12 or 3.14t"
    need install_cpython "$python"
done
need install_manylinux_compiler
use_scratch

# Without its built-in settings, this compiler would write its own folder into every program.
export CC="$MANYLINUX_CC -specs=builtin.specs"
export LDSHARED="$CC -shared -s" CFLAGS="-DNDEBUG -fwrapv -fPIC ${CFLAGS:-}"
rust_flags=(-Clinker="$MANYLINUX_CC" -Clink-arg=-specs=builtin.specs --remap-path-prefix="${CARGO_HOME:-$HOME/.cargo}=cargo")
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${rust_flags[*]}")
export CARGO_ENCODED_RUSTFLAGS CARGO_TARGET_DIR=$work CARGO_PROFILE_RELEASE_STRIP=symbols
PATH=$PATH:$DPCTL_DEV_CACHE/manylinux/bin

# quietly COMMAND...: shows the output only of a failure.
quietly() {
    "$@" >"$SCRATCH/log" 2>&1 || { cat "$SCRATCH/log" >&2 && die "failed: $*"; }
}

say "The source distribution"
# An earlier build's list of files would be added to this one's.
rm -rf "$sources" bindings/python/src/*.egg-info
quietly "$CPYTHON" -m build --sdist --no-isolation --outdir "$SCRATCH/out" bindings/python
mkdir -p "$sources"
tar --extract --strip-components=1 --directory "$sources" --file "$SCRATCH"/out/*.tar.gz

say "The C library and the command"
archive=dpctl-rs-$version-linux-x86_64
DESTDIR=$SCRATCH PREFIX=/$archive "$sources/workspace/ci/install.sh"
tar --create --gzip --owner=0 --group=0 --directory "$SCRATCH" --file "$SCRATCH/out/$archive.tar.gz" "$archive"

for python in "${pythons[@]}"; do
    say "The wheel for CPython $python"
    need install_cpython "$python"
    quietly "$CPYTHON" -m build --wheel --no-isolation --outdir "$SCRATCH/$python" "$sources"
    quietly "$CPYTHON" -m auditwheel repair --plat "$platform" --only-plat \
        --wheel-dir "$SCRATCH/out" "$SCRATCH/$python"/*.whl
done

mkdir -p "$dist"
say "Writing to $dist"
ls -sh "$SCRATCH/out" >&2
mv "$SCRATCH"/out/* "$dist"
