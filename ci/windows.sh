#!/usr/bin/env bash
# Builds the crates, the DLL and the command for Windows, and runs the demos and the tests under Wine.
# Arguments choose among the Rust tests, as those of libtest do. With --short, it runs what CI has time for.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=ci/wine.sh
source ci/wine.sh

packages=(-p dpctl-rs -p dpctl-capi) targets=(--test it --test c --example demo) filters=("$@") skips=()
if [[ ${1:-} == --short ]]; then
    filters=(buffers:: cli:: events:: tasks:: trace_command::)
else
    packages+=(-p dpctl-core) targets=(--test it --test c --test examples --examples)
fi
while read -r name; do skips+=(--skip "$name"); done < <(grep '^[^#]' ci/wine/left-out.txt)

use_scratch
need use_windows_target
use_wine
(need apt_install wine64 wine opencl-c-headers && need install_driver pocl && start_wine) &
setup=$!
say "Building for Windows"
cargo build --locked "${packages[@]}" --lib --bins "${targets[@]}" --message-format json-render-diagnostics >"$SCRATCH/built"
wait "$setup"
need use_driver pocl

# MinGW must not see the rest of the system's headers.
mkdir "$SCRATCH/include" && ln -s /usr/include/CL "$SCRATCH/include"
CC=$MINGW CFLAGS="-isystem $SCRATCH/include" dpctl-capi/tests/build.sh "$WINDOWS_OUT" "$SCRATCH"
$MINGW -std=c11 -O2 -Wall -Wextra -Werror -I headers -I headers/syclinterface \
    dpctl-capi/examples/demo.c -L "$WINDOWS_OUT" -lDPCTLSyclInterface -o "$SCRATCH/demo.exe"

say "Under Wine: the demos in Rust and in C"
limited 300 "${RUN[@]}" "$WINDOWS_OUT/examples/demo.exe"
limited 300 "${RUN[@]}" "$SCRATCH/demo.exe"

say "Under Wine: dpctl check, with a driver in the registry that has been removed"
vendors='HKLM\SOFTWARE\Khronos\OpenCL\Vendors'
"${RUN[@]}" reg add "$vendors" /v 'C:\gone.dll' /t REG_DWORD /d 0 >/dev/null
report=$(ONEAPI_DEVICE_SELECTOR=opencl:gpu "${RUN[@]}" "$WINDOWS_OUT/dpctl.exe" check 2>&1) || true
[[ $report == *'the registry names a library that does not load: C:\gone.dll'* ]] || die "it is missing from: $report"
"${RUN[@]}" reg delete "$vendors" /f >/dev/null

say "Under Wine: the tests"
ln -s "$ROOT/dpctl-rs/examples" "$SCRATCH/drives"
export DPCTL_TEST_C_SUITE=$SCRATCH/suite.exe DPCTL_TEST_WITHOUT_SVM=1
mapfile -t programs < <(sed -n 's|.*"executable":"\([^"]*/deps/[^"]*\)".*|\1|p' "$SCRATCH/built")
((${#programs[@]})) || die "cargo built no tests"
result=0
for program in "${programs[@]}"; do
    arguments=("${skips[@]}")
    [[ $program != */it-*.exe ]] || arguments+=("${filters[@]}")
    limited 3000 "${RUN[@]}" "$program" "${arguments[@]}" || result=1
done
exit $result
