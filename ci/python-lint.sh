#!/usr/bin/env bash
# Lints all Python and Cython, checks the types, and compares the stubs with the built package.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

need build_python_package
PATH=$PYTHON_TOOLS:$PATH
caches=$(target_dir)/python

ruff check --cache-dir "$caches/ruff"
ruff format --check --cache-dir "$caches/ruff"
MYPYPATH=bindings/python/src mypy --cache-dir "$caches/mypy" --strict benches/*.py ci/python ci/spirv
MYPYPATH=bindings/python/src mypy --cache-dir "$caches/mypy" --strict benches/jobs

cd bindings/python
find src tests -name '*.px[di]' ! -name '_backend*' -print0 -o -name '*.pyx' -print0 |
    xargs -0 cython-lint
mypy --cache-dir "$caches/mypy"
awk '/^```$/ { exit } inside; /^```python/ { inside = 1 }' "$ROOT/docs/python.md" >"$caches/first_example.py"
MYPYPATH=src mypy --cache-dir "$caches/mypy" "$caches/first_example.py"

stubs=$PWD/tests/stubtest-allowlist.txt
cd "$caches"
PYTHONPATH=$DPCTL_TEST_PYTHON_PACKAGE stubtest dpctl --allowlist "$stubs" \
    --ignore-disjoint-bases --ignore-unused-allowlist
