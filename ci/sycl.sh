#!/usr/bin/env bash
# Runs the tests that need DPC++, which is a download of 3 GB and so not a part of `make test`.
#
#   DPCTL_SYCL_COMPILER   the compiler; by default one is installed from conda-forge
#   DRIVERS               the configurations; pocl and intel by default

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

if [[ -z ${DPCTL_SYCL_COMPILER:-} ]]; then
    have micromamba || die "name an icpx in DPCTL_SYCL_COMPILER, or install micromamba to fetch one"
    need conda_forge dpcpp "DPC++ 2025.3.2" dpcpp_impl_linux-64=2025.3.2
    export DPCTL_SYCL_COMPILER=$DPCTL_DEV_CACHE/dpcpp/bin/icpx
fi
export DRIVERS=${DRIVERS:-pocl intel}
REQUIRE=$DRIVERS ci/test.sh sycl_source
use_scratch
for driver in $DRIVERS; do
    ci/with-driver.sh "$driver" ci/python-test.sh -k sycl_source
done
