# shellcheck shell=bash
# Building for Windows on x86-64, and running the result under Wine. Source it after lib.sh.

WINDOWS=x86_64-pc-windows-gnu
MINGW=x86_64-w64-mingw32-gcc
WINE=/usr/lib/wine/wine64
WINESERVER=/usr/lib/wine/wineserver

# Makes cargo build for Windows, into $WINDOWS_OUT.
use_windows_target() {
    have $MINGW || apt_install gcc-mingw-w64-x86-64-win32 || return
    if [[ ! -d $(rustc --print target-libdir --target $WINDOWS) ]]; then
        # conda-forge has no standard library for this target.
        install_rust_sources || return
        export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std
    fi
    CARGO_TARGET_DIR=$(target_dir)/windows
    export CARGO_TARGET_DIR CARGO_BUILD_TARGET=$WINDOWS CARGO_PROFILE_DEV_DEBUG=false
    # shellcheck disable=SC2034 # it is the caller's
    WINDOWS_OUT=$CARGO_TARGET_DIR/$WINDOWS/debug
}

# Sets the variables of a new Windows in $SCRATCH, whose OpenCL.dll leads to PoCL. `"${RUN[@]}" PROGRAM`
# runs a program there, after start_wine.
use_wine() {
    export WINEPREFIX=$SCRATCH/wine WINEDEBUG=-all
    # No offer to download .NET or a browser, no desktop entries, and no debugger after a crash.
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
    RUN=(env --chdir "$SCRATCH/drives" "LD_PRELOAD=$SCRATCH/signals.so" "$WINE")
    trap '$WINESERVER --kill && $WINESERVER --wait; rm -rf "$SCRATCH"' EXIT
}

start_wine() {
    mkdir "$WINEPREFIX" "$SCRATCH/drives"
    # PoCL is a Linux library, to which `C:/folder/header.h` is a path from the current folder.
    ln -s "$WINEPREFIX/drive_c" "$SCRATCH/drives/C:"
    ln -s / "$SCRATCH/drives/Z:"
    "${CC:-cc}" -shared -fPIC -Wall -Wextra -Werror ci/wine/signals.c -o "$SCRATCH/signals.so"
    $WINESERVER --persistent
    "${RUN[@]}" wineboot --init >"$SCRATCH/boot.log" 2>&1 || die "Wine does not start: $(<"$SCRATCH/boot.log")"
    $MINGW -shared -Wall -Wextra -Werror ci/wine/random.c -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
}
