# shellcheck shell=bash
# The Python package's tools, and a quick build of it. Part of lib.sh.

PYTHON_TOOLS=$DPCTL_DEV_CACHE/python/bin
# Pinned, so that a tool's new release cannot fail an unchanged checkout.
PYTEST_REQUIREMENTS=(Cython==3.3.2 pytest==9.2.0 setuptools==84.2.1)

install_python_tools() {
    local include
    have python3 || apt_install python3 || return
    include=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [[ -f $include/Python.h ]] || apt_install python3-dev || return
    venv python "${PYTEST_REQUIREMENTS[@]}" cython-lint==0.22.1 mpi4py==4.1.2 mypy==2.5.0 \
        'numpy>=2,<2.5' pyopencl==2026.1.5 ruff==0.17.8 types-setuptools
}

# install_cpython VERSION: conda-forge's build, such as 3.12 or the free-threaded 3.14t, with the tools
# that build and test a wheel. Names its interpreter in CPYTHON.
install_cpython() {
    local name=cpython-$1 tools=("${PYTEST_REQUIREMENTS[@]}" auditwheel==6.8.2 build==1.6.1 'numpy>=2,<2.5')
    export CPYTHON=$DPCTL_DEV_CACHE/$name-tools/bin/python
    conda_forge "$name" "CPython $1" "python=${1%t}" "python_abi=*=*_cp${1/./}" &&
        cached "$name-tools" "${tools[*]} for CPython $1" \
            fill_venv_of "$DPCTL_DEV_CACHE/$name/bin/python" "$DPCTL_DEV_CACHE/$name-tools" --no-compile "${tools[@]}"
}

# A compiler whose programs need no later glibc than 2.28, named in MANYLINUX_CC. auditwheel needs patchelf.
install_manylinux_compiler() {
    export MANYLINUX_CC=$DPCTL_DEV_CACHE/manylinux/bin/x86_64-conda-linux-gnu-gcc
    conda_forge manylinux "GCC 14 for glibc 2.28, and patchelf" gcc_impl_linux-64=14 sysroot_linux-64=2.28 patchelf
}

# Builds the package without optimisation, and exports its folder as DPCTL_TEST_PYTHON_PACKAGE.
build_python_package() {
    [[ -z ${DPCTL_TEST_PYTHON_PACKAGE:-} ]] || return 0
    install_python_tools || return
    local folder
    folder=$(target_dir)/python
    say "Building the Python package"
    # Only the compiled modules are worth keeping, and a deleted source must not linger.
    mkdir -p "$folder/package"
    find "$folder/package" -type f ! -name '*.so' -delete
    (cd bindings/python && "$PYTHON_TOOLS/python" setup.py --quiet build --debug \
        --build-base "$folder" --build-lib "$folder/package" >&2) ||
        cannot "the Python package does not build" || return
    export DPCTL_TEST_PYTHON_PACKAGE=$folder/package
}
