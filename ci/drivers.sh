# shellcheck shell=bash
# Installing OpenCL drivers and choosing among them. Part of lib.sh.

INTEL_VERSION=2026.2.1

install_loader() {
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *libOpenCL.so.1* ]] || apt_install ocl-icd-libopencl1
}

# install_driver pocl|pocl7|intel|rusticl|oclgrind: also exports its library as DPCTL_TEST_ICD_<NAME>, where
# the test helpers look for it. A variable that is already set is trusted.
install_driver() {
    local variable=DPCTL_TEST_ICD_${1^^} library
    install_loader || return
    [[ -z ${!variable:-} ]] || return 0
    case $1 in
    pocl)
        [[ -f /etc/OpenCL/vendors/pocl.icd ]] || apt_install pocl-opencl-icd || return
        library=$(</etc/OpenCL/vendors/pocl.icd)
        ;;
    pocl7)
        library=$DPCTL_DEV_CACHE/pocl7/lib/libpocl.so.2
        if have micromamba; then
            conda_forge pocl7 "PoCL 7" pocl-cpu=7 ocl-icd || return
        fi
        [[ -f $library ]] || cannot "PoCL 7 comes from conda-forge, and there is no micromamba" || return
        ;;
    intel)
        [[ $(uname -m) == x86_64 ]] || cannot "Intel's driver needs x86-64" || return
        venv intel "intel-opencl-rt==$INTEL_VERSION" "intel-cmplr-lib-rt==$INTEL_VERSION" || return
        library=$DPCTL_DEV_CACHE/intel/lib/libintelocl.so
        ;;
    rusticl)
        [[ -f /etc/OpenCL/vendors/rusticl.icd ]] || apt_install mesa-opencl-icd || return
        library=$(</etc/OpenCL/vendors/rusticl.icd)
        ;;
    oclgrind)
        library=/usr/lib/oclgrind/liboclgrind-rt-icd.so
        [[ -f $library ]] || apt_install oclgrind || return
        ;;
    *) die "unknown driver '$1': choose default, pocl, intel, discrete, buffer, rusticl, pocl7 or oclgrind" ;;
    esac
    export "$variable=$library"
}

# use_driver NAME: installs a configuration and exports the variables that select it. The names are
# those of install_driver, `discrete` (the test driver over PoCL), `buffer` (PoCL on the buffer tier)
# and `default` (change nothing).
use_driver() {
    [[ $1 != @(buffer|rusticl|oclgrind) ]] || export DPCTL_TEST_WITHOUT_SVM=1
    case $1 in
    default) ;;
    discrete)
        use_driver pocl && build_test_driver || return
        export DPCTL_OPENCL_LIBRARY=$DPCTL_TEST_DRIVER_LIBRARY DPCTL_TEST_DRIVER=discrete
        ;;
    buffer)
        use_driver pocl || return
        export DPCTL_MEMORY_TIER=buffer
        ;;
    *)
        install_driver "$1" || return
        # Every loader takes a folder of .icd files. Concurrent runs may share this one.
        local variable=DPCTL_TEST_ICD_${1^^} vendors
        vendors=${SCRATCH:-$DPCTL_DEV_CACHE}/vendors/$1
        mkdir -p "$vendors"
        echo "${!variable}" >"$vendors/new.$BASHPID"
        mv "$vendors/new.$BASHPID" "$vendors/$1.icd"
        export OCL_ICD_VENDORS=$vendors/
        [[ $1 != rusticl ]] || export RUSTICL_ENABLE=llvmpipe MESA_SHADER_CACHE_DIR=$vendors.cache
        unset OCL_ICD_FILENAMES DPCTL_OPENCL_LIBRARY DPCTL_TEST_DRIVER ONEAPI_DEVICE_SELECTOR
        ;;
    esac
}

# Exports DPCTL_TEST_DRIVER_LIBRARY. The build has a folder of its own, since a rebuild in the usual
# one would make every test binary stale.
build_test_driver() {
    [[ -z ${DPCTL_TEST_DRIVER_LIBRARY:-} ]] || return 0
    local folder
    folder=$(target_dir)/test-driver
    cargo build --quiet -p dpctl-test-driver --target-dir "$folder" ||
        cannot "the test driver does not build" || return
    export DPCTL_TEST_DRIVER_LIBRARY=$folder/debug/libdpctl_test_driver.so
}
