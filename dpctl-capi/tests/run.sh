#!/usr/bin/env bash
# Builds the C tests against the library in FOLDER, and runs those whose names contain FILTER on the
# default device. It needs a C compiler and OpenCL's headers, but no cargo.
#
#   usage: run.sh FOLDER [FILTER]
#
#   CC, CFLAGS                  as for build.sh
#   REPEAT                      how often to run each test
#   DPCTL_TEST_DRIVER_LIBRARY   the test driver, without which a few tests are skipped

set -euo pipefail

folder=${1:?usage: $0 FOLDER [FILTER]}
filter=${2:-}
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

"$(dirname "$0")/build.sh" "$folder" "$TMPDIR"
names=$("$TMPDIR/suite" --list)

passed=0 failed=0 skipped=0
for name in $names; do
    [[ $name == *"$filter"* ]] || continue
    for ((round = 0; round < ${REPEAT:-1}; ++round)); do
        status=0
        "$TMPDIR/suite" "$name" >"$TMPDIR/output" 2>&1 || status=$?
        case $status in
        0) ((++passed)) ;;
        77) ((++skipped)) && echo "SKIPPED $name: $(tail -n 1 "$TMPDIR/output")" ;;
        *) ((++failed)) && echo "FAILED $name, with status $status:" && cat "$TMPDIR/output" ;;
        esac
    done
done

if ((passed + failed + skipped == 0)); then
    echo "error: no C test matches '$filter'" >&2
    exit 1
fi
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0))
