#!/usr/bin/env bash
# Builds the wheel from a git URL as a user would, installs it in a clean environment outside the
# checkout, and runs the tests of Intel's dpctl against it, unmodified, on Intel's driver and PoCL.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

# Fewer passes than this means that tests which Intel's dpctl runs on two cores are being skipped.
least_passed=1424
# docs/compatibility.md gives the reason.
exceptions=test_get_include

# fetch_suite FOLDER: only the tests are kept, and they are the same in every wheel.
# shellcheck disable=SC2317 # `cached` calls it
fetch_suite() {
    "$PYTHON_TOOLS/pip" download --quiet --disable-pip-version-check --no-deps --dest "$1" \
        --only-binary :all: --python-version 3.11 --platform manylinux_2_28_x86_64 dpctl==0.22.1 &&
        python3 -m zipfile --extract "$1"/*.whl "$1/wheel" &&
        mv "$1/wheel/dpctl/tests" "$1/tests" &&
        rm -r "$1/wheel" "$1"/*.whl
}

need_command c++ g++
need install_python_tools
need install_driver pocl
need install_driver intel
need cached intel-tests "the tests of dpctl 0.22.1" fetch_suite "$DPCTL_DEV_CACHE/intel-tests"
# The snapshot's crates have other dates than the checkout's, so they get a folder of their own.
CARGO_TARGET_DIR=$(target_dir)/wheel
export CARGO_TARGET_DIR
use_scratch

say "Building the wheel from a snapshot of the working tree"
mkdir "$SCRATCH/snapshot"
git ls-files -z --cached --others --exclude-standard |
    tar --create --null --ignore-failed-read --files-from - | tar --extract -C "$SCRATCH/snapshot"
cd "$SCRATCH/snapshot"
git init --quiet
git add --all
git -c user.name=ci -c user.email=ci@example.invalid commit --quiet --no-verify --message Snapshot

cd "$SCRATCH"
python3 -m venv env
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
env/bin/pip wheel --no-deps "git+file://$SCRATCH/snapshot#subdirectory=bindings/python"
env/bin/pip install --no-compile dpctl_rs-*.whl
rm -rf snapshot
(need use_driver pocl && limited 120 env/bin/python "$ROOT/bindings/python/examples/demo.py")

env/bin/pip install "${PYTEST_REQUIREMENTS[@]}"
cp -r "$DPCTL_DEV_CACHE/intel-tests/tests" .

# judge DRIVER
judge() {
    local status=0
    need use_driver "$1"
    PYTHONPATH=$ROOT/ci/python limited 600 env/bin/python -m pytest --quiet -p no:cacheprovider \
        -p intel_suite --must-fail="$exceptions" --least-passed="$least_passed" \
        --basetemp "tmp-$1" tests >"$1.log" 2>&1 || status=1
    # The two runs go side by side, so each prints its output when it ends.
    say "Intel's tests on $1"
    cat "$1.log"
    return "$status"
}

say "Running Intel's tests"
judge intel &
on_intel=$!
judge pocl &
result=0
wait $! || result=1
wait "$on_intel" || result=1
exit "$result"
