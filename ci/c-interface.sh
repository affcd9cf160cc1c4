#!/usr/bin/env bash
# Checks the C interface as a product: its headers, its ABI, its tests under AddressSanitizer, the C++
# and Go over it, and an installed tree with the programs that use it. Name checks as arguments to run
# only those.

# shellcheck disable=SC2317 # the checks are called by name
# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

strict=(-Wall -Wextra -pedantic -Werror)
debug=$(target_dir)/debug
link_debug=(-L "$debug" "-Wl,-rpath,$debug" -lDPCTLSyclInterface)

check_headers() {
    cargo xtask headers --check
    local header
    for header in headers/*.h headers/syclinterface/*.h headers/syclinterface/*/*.h; do
        printf '#include "%s"\n#include "%s"\nint declared;\n' "$header" "$header" >"$SCRATCH/twice"
        "${CC:-cc}" -x c -std=c11 "${strict[@]}" -I . -fsyntax-only "$SCRATCH/twice"
        "${CXX:-c++}" -x c++ -std=c++17 "${strict[@]}" -I . -fsyntax-only "$SCRATCH/twice"
    done
}

# A program may use every name that Intel's headers leave without a prefix, such as `gpu` and `image`:
# in C if it defines the macro, and in C++ if it includes dpctl.hpp.
check_names() {
    local names
    mapfile -t names < <(sed -En 's/^(enum \w+\.|struct |typedef .*[ *])(\w+)( = .*|: .*|\(.*|)$/\2/p' \
        dpctl-capi/abi.txt | grep -v ^DPCTL | sort -u)
    printf '#include "%s"\n' headers/syclinterface/*.h >"$SCRATCH/names.c"
    echo '#include "headers/dpctl.hpp"' >"$SCRATCH/names.cpp"
    local name
    for name in "${names[@]}"; do
        echo "struct $name { int x; }; int $name;" >>"$SCRATCH/names.c"
        echo "namespace $name {}" >>"$SCRATCH/names.cpp"
    done
    "${CC:-cc}" -std=c11 "${strict[@]}" -I . -fsyntax-only -DDPCTL_NO_UNPREFIXED_NAMES "$SCRATCH/names.c"
    "${CXX:-c++}" -std=c++17 "${strict[@]}" -I . -fsyntax-only "$SCRATCH/names.cpp"
    ! "${CC:-cc}" -I . -fsyntax-only "$SCRATCH/names.c" 2>/dev/null || die "Intel's names are gone without the macro"
    ! grep -rP '#\s*define (?!DPCTL_|__dpctl_|CL_TARGET_OPENCL_VERSION)' headers || die "a macro has no prefix"
    echo "A program may use these names: ${names[*]}"
}

check_abi() { cargo xtask abi --check "$debug/libDPCTLSyclInterface.so"; }

# The functions of ours that some C files call.
called_by() {
    local file
    for file; do
        "${CC:-cc}" -D_GNU_SOURCE -D{SPIRV_FOLDER,UNLOAD_PROGRAM,LIBRARY_FILE}='""' -w -I headers \
            -c "$file" -o "$SCRATCH/calls.o"
        nm -u -j "$SCRATCH/calls.o"
    done | sort -u
}

# Every function has a test of its answer, and one of bad input if it takes a pointer or an enum.
check_coverage() {
    local suite=dpctl-capi/tests/suite record=dpctl-capi/abi.txt others missing
    mapfile -t others < <(find "$suite" -name '*.c' ! -name bad_input.c)
    missing=$(
        sed -n 's/^function \(\w*\)(.*/\1/p' "$record" | sort | comm -23 - <(called_by "${others[@]}")
        sed -En 's/^function (\w*)\(.*(\*|Ref|cl_|Type).*\) ->.*/\1/p' "$record" | sort |
            comm -23 - <(called_by "$suite/bad_input.c")
    )
    [[ -z $missing ]] || die "untested: $missing"
}

use_sanitizer_options() {
    export LSAN_OPTIONS=suppressions=$ROOT/dpctl-capi/tests/driver-leaks.txt:print_suppressions=0
    # The sanitizer guesses the extent of a loaded driver's thread-locals, and now and then crashes
    # in scanning its guess.
    export ASAN_OPTIONS=allocator_may_return_null=1:intercept_tls_get_addr=0
}

check_sanitizer() {
    use_sanitizer_options
    "${CC:-cc}" -fsanitize=address -I headers dpctl-capi/tests/programs/leak.c "${link_debug[@]}" -o "$SCRATCH/leak"
    "$SCRATCH/leak" 2>"$SCRATCH/leak.log" || true
    grep -Eq "Direct leak of .* in [0-9]{3} object" "$SCRATCH/leak.log" || die "the sanitizer misses a leaked handle"
    CFLAGS=-fsanitize=address limited 600 dpctl-capi/tests/run.sh "$debug"
}

check_exit() { REPEAT=${REPEAT:-10} limited 900 dpctl-capi/tests/run.sh "$debug" exit_; }

# dpctl.hpp, with g++ under the sanitizers and with clang++.
check_cpp() {
    need apt_install clang-15
    local misuse=dpctl-capi/tests/programs/misuse.cpp compiler message driver
    for compiler in g++ clang++-15; do
        "$compiler" -std=c++17 "${strict[@]}" -I headers -fsyntax-only dpctl-capi/examples/cmake/*.cpp benches/cpp/*.cpp
        "$compiler" -std=c++17 -I headers -fsyntax-only "$misuse" 2>&1 | grep error: >"$SCRATCH/errors" || true
        while read -r message; do
            grep -qF "$message" "$SCRATCH/errors" || die "$compiler does not say '$message' of $misuse"
        done < <(sed -n 's|.*; *// ||p' "$misuse")
    done

    CXX=clang++-15 dpctl-capi/tests/cpp.sh "$debug" "$SCRATCH/clang"
    for driver in intel buffer; do limited 300 ci/with-driver.sh "$driver" "$SCRATCH/clang"; done
    CXX=g++ CXXFLAGS="-g1 -fsanitize=address,undefined -fno-sanitize-recover=all" \
        dpctl-capi/tests/cpp.sh "$debug" "$SCRATCH/sanitized"
    use_sanitizer_options
    for driver in pocl discrete; do limited 300 ci/with-driver.sh "$driver" "$SCRATCH/sanitized"; done
}

check_go() {
    need_command go golang-go
    # The example needs no module, and must not come to.
    export GOPROXY=off GOTOOLCHAIN=local GOFLAGS=-buildvcs=false CGO_ENABLED=1
    export CGO_CFLAGS="-I$ROOT/headers" CGO_LDFLAGS="-L$debug -Wl,-rpath,$debug"
    local example=dpctl-capi/examples/go driver
    [[ -z $(gofmt -l "$example") ]] || die "run gofmt -w $example"
    (cd "$example" && go build -o "$SCRATCH/go-example")
    for driver in pocl intel discrete; do limited 300 ci/with-driver.sh "$driver" "$SCRATCH/go-example"; done
}

check_install() {
    local prefix=$SCRATCH/moved library flags needed
    make --no-print-directory install DESTDIR="$SCRATCH/stage" PREFIX=/opt/dpctl
    mv "$SCRATCH/stage/opt/dpctl" "$prefix"
    library=$prefix/lib/libDPCTLSyclInterface.so
    cargo xtask abi --check "$library"
    (($(stat -c %s "$library") < 5000000)) || die "the shared library is over 5 MB"
    readelf -d "$library" >"$SCRATCH/dynamic"
    grep -q 'soname: \[libDPCTLSyclInterface.so\]' "$SCRATCH/dynamic" || die "the soname is wrong"
    needed=$(grep NEEDED "$SCRATCH/dynamic" | grep -Ev '\[(lib(c|m|dl|pthread|gcc_s)\.so|ld-linux)' || true)
    [[ -z $needed ]] || die "the library needs more than the system's: $needed"
    "$prefix/bin/dpctl" --version

    cp -r dpctl-capi/examples "$SCRATCH/examples"
    first_block cpp docs/cpp.md >"$SCRATCH/examples/axpy.cpp"
    first_block cpp README.md >"$SCRATCH/examples/scale.cpp"
    cd "$SCRATCH/examples"
    read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs dpctl)
    "${CC:-cc}" -std=c11 "${strict[@]}" demo.c "${flags[@]}" -Wl,-rpath,"$prefix/lib" -o demo
    "${CC:-cc}" -std=c11 "${strict[@]}" clblast.c "${flags[@]}" -Wl,-rpath,"$prefix/lib" -lclblast -lOpenCL -o clblast
    for program in axpy scale; do
        "${CXX:-c++}" -std=c++17 "${strict[@]}" "$program.cpp" "${flags[@]}" -Wl,-rpath,"$prefix/lib" -o "$program"
    done
    cmake -S cmake -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_FLAGS="${strict[*]}" --log-level=WARNING
    cmake --build build
    for program in ./demo ./axpy ./scale build/pipeline build/pipeline-static ./clblast; do limited 300 "$program"; done
    DPCTL_MEMORY_TIER=coarse limited 300 ./clblast
}

need_command c++ g++
need_command cmake cmake
need_command pkg-config pkgconf
need apt_install opencl-c-headers ocl-icd-opencl-dev libclblast-dev
use_scratch
need use_driver pocl
need build_test_driver
cargo build --quiet -p dpctl-capi

(($#)) || set -- headers names abi coverage sanitizer exit cpp go install
for check; do
    declare -F "check_$check" >/dev/null || die "there is no check '$check'"
    say "C interface: $check"
    ("check_$check")
done
