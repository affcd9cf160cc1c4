#!/usr/bin/env bash
# Runs the benchmarks named as arguments (jobs, c, cpp, rust, python, tools), or all six.
#
#   DRIVER   the configuration to measure (see use_driver in drivers.sh). The default is intel, the
#            only one that Intel's dpctl can be compared on; elsewhere it is left out.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

driver=${DRIVER:-intel}
out=$(target_dir)/release
intels=$DPCTL_DEV_CACHE/intel-dpctl

use_scratch
need use_driver "$driver"
# Raw OpenCL and the ocl crate link to the loader.
need apt_install ocl-icd-opencl-dev
[[ $driver != intel ]] || need venv intel-dpctl dpctl==0.22.1

unpack_release

# for_release CARGO_ARGUMENTS...: runs cargo on the release's sources, with their own target folder.
for_release() { (cd "$RELEASED_SOURCES" && CARGO_TARGET_DIR=target cargo "$@"); }

# bench_c [WORDS]: with words, only the rows whose names hold them.
bench_c() {
    local theirs='' released=
    [[ $driver != intel ]] || theirs=$(echo "$intels"/lib/python3*/site-packages/dpctl/libDPCTLSyclInterface.so)
    cargo build --quiet --release -p dpctl-capi
    # The release has no buffer tier.
    if [[ -z ${DPCTL_TEST_WITHOUT_SVM:-} && ${DPCTL_MEMORY_TIER:-} != buffer ]]; then
        for_release build --quiet --release -p dpctl-capi
        released=$RELEASED_SOURCES/target/release/libDPCTLSyclInterface.so
    fi
    "${CC:-cc}" -std=gnu2x -O2 -Wall -Wextra -I headers benches/abi/*.c -lOpenCL -ldl -o "$out/bench-abi"
    "$out/bench-abi" "$out/libDPCTLSyclInterface.so" "$theirs" "$released" "$@"
}

bench_cpp() {
    need_command c++ g++
    cargo build --quiet --release -p dpctl-capi
    "${CXX:-c++}" -std=c++17 -O2 -Wall -Wextra -I headers benches/cpp/launch.cpp -L "$out" -Wl,-rpath,"$out" \
        -lDPCTLSyclInterface -o "$out/bench-cpp"
    "$out/bench-cpp"
}

bench_rust() {
    cp benches/rust/* "$RELEASED_SOURCES/benches/rust"
    DPCTL_BENCH_RELEASED=$(for_release bench --quiet -p dpctl-benches --no-run --message-format json |
        grep -oP '"executable":"\K[^"]+')
    export DPCTL_BENCH_RELEASED
    cargo bench --quiet -p dpctl-benches --bench rust -- --quiet --discard-baseline
}

# Installs the optimised package and PyOpenCL for $SCRATCH/ours/bin/python.
install_package() {
    [[ ! -d $SCRATCH/ours ]] || return 0
    need install_python_tools
    python3 -m venv --system-site-packages "$SCRATCH/ours"
    CARGO_TARGET_DIR=$(target_dir) "$SCRATCH/ours/bin/pip" install --quiet ./bindings/python numpy pyopencl
}

bench_python() {
    local theirs=
    [[ $driver != intel ]] || theirs=$intels/bin/python
    install_package
    "$SCRATCH/ours/bin/python" benches/launch.py "$SCRATCH/ours/bin/python" "$theirs"
}

bench_jobs() {
    install_package
    "$SCRATCH/ours/bin/python" -B benches/jobs/compare.py
    cargo bench --quiet -p dpctl-benches --bench jobs
}

bench_tools() {
    bench_c Traced
    install_package
    "$SCRATCH/ours/bin/python" benches/sanitize.py
}

(($#)) || set -- jobs c cpp rust python tools
for name; do
    declare -F "bench_$name" >/dev/null || die "there is no benchmark '$name': choose jobs, c, cpp, rust, python or tools"
    say "Benchmark: $name"
    "bench_$name"
done
