#!/usr/bin/env bash
# Runs the Python package's tests on the current driver. Arguments go to pytest:
#
#   ci/with-driver.sh intel ci/python-test.sh -k launch

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

need_command c++ g++
need build_test_driver
need build_python_package

cd bindings/python
PYTHONPATH=$DPCTL_TEST_PYTHON_PACKAGE exec "$PYTHON_TOOLS/python" -m pytest --quiet "$@"
