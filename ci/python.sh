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
