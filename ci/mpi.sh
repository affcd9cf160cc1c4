#!/usr/bin/env bash
# Runs the MPI example on 2 and 4 ranks of this machine. It compares its result with one process's.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

need_command mpirun.openmpi openmpi-bin
need build_python_package
use_scratch

export PYTHONPATH=$DPCTL_TEST_PYTHON_PACKAGE PYTHONDONTWRITEBYTECODE=1
# Two devices, for the ranks to share out.
export POCL_DEVICES="pthread pthread"

for driver in pocl discrete; do
    for ranks in 2 4; do
        say "$ranks ranks on $driver"
        # The ranks talk through shared memory alone.
        limited 300 ci/with-driver.sh "$driver" mpirun.openmpi --allow-run-as-root --oversubscribe \
            --mca pml ob1 --mca btl self,vader -n "$ranks" \
            "$PYTHON_TOOLS/python" bindings/python/examples/jacobi_mpi.py | tee "$SCRATCH/output"
        for ((rank = 0; rank < ranks; rank++)); do
            grep -q "Rank $rank of $ranks on opencl:[a-z]*:$((rank % 2)): equal" "$SCRATCH/output" ||
                die "rank $rank did not run on its own device"
        done
    done
done
