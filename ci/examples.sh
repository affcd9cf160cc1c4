#!/usr/bin/env bash
# Runs each Rust example, built in the given folder, on the drivers that the environment selects.
# The examples check their own results. One that no driver can run exits with 77.

folder=$(realpath "${1:?usage: $0 FOLDER}")
# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

output=$(mktemp -d)
trap 'rm -rf "$output"' EXIT
cd "$output"

result=0
for source in "$ROOT"/dpctl-rs/examples/*.rs; do
    name=$(basename "$source" .rs)
    say "Example: $name"
    status=0
    limited 120 "$folder/$name" 2>errors || status=$?
    cat errors >&2
    if ((status == 77)); then
        echo "SKIPPED example $name: $(tail -n 1 errors)" >>"${DPCTL_TEST_SKIP_LOG:-/dev/null}"
    elif ((status != 0)); then
        # The form in which the test harness names a failure.
        echo "---- examples/$name stdout ----"
        result=1
    fi
done
exit "$result"
