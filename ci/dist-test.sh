#!/usr/bin/env bash
# Uses what ci/dist.sh has written to $DIST (by default dist/), as a user would.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

dist=$(realpath "${DIST:-dist}")
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
wheels=("$dist/dpctl_rs-$version"-*.whl)
demo=$ROOT/bindings/python/examples/demo.py
[[ -f ${wheels[0]} ]] || die "$dist has no wheel; run: make dist"

need_command pkg-config pkgconf
use_scratch
need use_driver pocl
need build_test_driver
need install_manylinux_compiler
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

# use_python_of WHEEL
use_python_of() {
    [[ $1 =~ -cp3([0-9]+t?)-manylinux_2_28_x86_64\.whl$ ]] || die "$1 is not a wheel for manylinux_2_28"
    need install_cpython "3.${BASH_REMATCH[1]}"
}

# check_relocatable FOLDER: nothing in it may look for libraries in a fixed place.
check_relocatable() {
    find "$1" \( -name '*.so' -o -path '*/bin/dpctl' \) -exec readelf --dynamic {} + >"$SCRATCH/dynamic"
    ! grep -E 'R(UN)?PATH.*(\[|:)/' "$SCRATCH/dynamic" || die "a file in $1 names a folder of this machine"
}

# without_opencl COMMAND...: with no variable and no program on the path. In a mount namespace of its
# own, the system's vendor files and loader are hidden.
without_opencl() {
    local loader
    loader=$(PATH=$PATH:/sbin ldconfig -p | awk '$1 == "libOpenCL.so.1" { print $NF; exit }')
    # shellcheck disable=SC2016 # the inner shell expands them
    limited 120 unshare --map-root-user --mount sh -c \
        'mount -t tmpfs none /etc/OpenCL && mount --bind /dev/null "$0" && exec env -i "$@"' \
        "$loader" HOME="$SCRATCH" PATH=/nonexistent "$@"
}

say "The archive, in another folder"
prefix=$SCRATCH/archive
mkdir "$prefix"
tar --extract --strip-components=1 --directory "$prefix" --file "$dist/dpctl-rs-$version-linux-x86_64.tar.gz"
check_relocatable "$prefix"
old_glibc=$("$MANYLINUX_CC" -print-sysroot)/lib64
on_old_glibc=("$old_glibc/ld-linux-x86-64.so.2" --library-path "$old_glibc:$DPCTL_DEV_CACHE/manylinux/lib")
"${on_old_glibc[@]}" "$prefix/bin/dpctl" --version
read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs dpctl)
"$MANYLINUX_CC" dpctl-capi/examples/demo.c "${flags[@]}" -Wl,-rpath,"$prefix/lib" -o "$SCRATCH/demo"
limited 120 "$SCRATCH/demo"

say "dpctl-rs[cpu] in a new environment, with no Rust, no driver and no loader"
use_python_of "${wheels[0]}"
"$CPYTHON" -m venv --without-pip "$SCRATCH/env"
install=("$CPYTHON" -m pip --python "$SCRATCH/env" install --no-compile --only-binary :all:)
"${install[@]}" "${wheels[0]}"
without_opencl "$SCRATCH/env/bin/dpctl" check 2>"$SCRATCH/errors" && die "the system's OpenCL is still in sight"
grep 'no OpenCL loader' "$SCRATCH/errors" || die "$(<"$SCRATCH/errors")"
# A constraint fixes a version, and installs nothing that the extra has not asked for.
printf '%s\n' intel-{opencl-rt,cmplr-lib-rt}=="$INTEL_VERSION" >"$SCRATCH/versions.txt"
"${install[@]}" --constraint "$SCRATCH/versions.txt" "${wheels[0]}[cpu]"
without_opencl "$SCRATCH/env/bin/dpctl" check
without_opencl "$SCRATCH/env/bin/python" "$demo"
without_opencl "${on_old_glibc[@]}" "$SCRATCH/env/bin/python" "$demo"

for wheel in "${wheels[@]}"; do
    say "The threaded tests on ${wheel##*/}"
    use_python_of "$wheel"
    package=$SCRATCH/${wheel##*/}.installed
    "$CPYTHON" -m pip install --no-compile --no-deps --target "$package" "$wheel"
    check_relocatable "$package"
    PYTHONPATH=$package limited 300 "$CPYTHON" -B -m pytest --quiet -k thread \
        bindings/python/tests/test_{devices,process,threads}.py
done
