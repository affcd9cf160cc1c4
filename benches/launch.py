"""Times launches from Python beside Intel's dpctl and PyOpenCL.

usage: launch.py OUR_PYTHON INTELS_PYTHON

The two packages called dpctl cannot share a process, so each contender is a child of its own, and
they take turns. PyOpenCL must be installed for OUR_PYTHON.
"""

import ctypes
import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SOURCE = "kernel void add(global uint *x, uint k) { x[get_global_id(0)] += k; }"
ROUNDS, LAUNCHES = 201, 500
OPERATIONS = {"stream": "Launch, in a stream", "wait": "Launch and wait"}


class Contender(NamedTuple):
    """Each launch adds its argument to a total, and passes all the kernel's arguments."""

    device: str
    scalar: Callable[[int], object]
    launches: dict[str, Callable[[object], object]]
    finish: Callable[[], object]
    total: Callable[[], int]


def open_dpctl() -> Contender:
    dpctl = importlib.import_module("dpctl")
    queue = dpctl.SyclQueue(property="in_order")
    x = importlib.import_module("dpctl.memory").MemoryUSMDevice(4, queue=queue)
    x.memset()
    program = importlib.import_module("dpctl.program").create_program_from_source(queue, SOURCE)
    kernel = program.get_sycl_kernel("add")
    launches: dict[str, Callable[[object], object]] = {
        "stream": lambda k: queue.submit_async(kernel, [x, k], [1]),
        "wait": lambda k: queue.submit(kernel, [x, k], [1]),
    }

    def total() -> int:
        return int.from_bytes(x.tobytes(), sys.byteorder)

    return Contender(queue.sycl_device.name, ctypes.c_uint32, launches, queue.wait, total)


def open_pyopencl() -> Contender:
    cl = importlib.import_module("pyopencl")
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    host = np.zeros(1, np.uint32)
    x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "add")
    # Declared types are PyOpenCL's fast path.
    kernel.set_scalar_arg_dtypes([None, np.uint32])
    launches: dict[str, Callable[[object], object]] = {
        "stream": lambda k: kernel(queue, (1,), None, x, k),
        "wait": lambda k: kernel(queue, (1,), None, x, k).wait(),
    }

    def total() -> int:
        cl.enqueue_copy(queue, host, x)
        return int(host[0])

    return Contender(queue.device.name, int, launches, queue.finish, total)


def serve(contender: Contender) -> None:
    """Answers each operation named on standard input with its seconds for one launch."""
    print(contender.device, flush=True)
    scalars = [contender.scalar(k) for k in range(LAUNCHES)]
    for operation in sys.stdin:
        launch, before = contender.launches[operation.strip()], contender.total()
        start = time.perf_counter()
        for scalar in scalars:
            launch(scalar)
        contender.finish()
        seconds = time.perf_counter() - start
        if (contender.total() - before) % 2**32 != sum(range(LAUNCHES)):
            sys.exit("the launches gave a wrong total")
        print(seconds / LAUNCHES, flush=True)


def ask(child: "subprocess.Popen[str]", question: str) -> str:
    assert child.stdin is not None
    assert child.stdout is not None
    child.stdin.write(question)
    child.stdin.flush()
    return child.stdout.readline().strip() or sys.exit("a contender has failed")


def compare(ours: str, intels: str) -> None:
    commands = {
        "dpctl-rs": [ours, "-W", "ignore::DeprecationWarning", __file__, "--dpctl"],
        "Intel's": [intels, __file__, "--dpctl"],
        "PyOpenCL": [ours, "-W", "ignore", __file__, "--pyopencl"],
    }
    children = {
        name: subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        for name, command in commands.items()
    }
    for name, child in children.items():
        print(f"Device of {name}: {ask(child, '')}")
    print("\n| Operation | dpctl-rs | Intel's | PyOpenCL | Speed-up on Intel's | on PyOpenCL |")
    print("|---|--:|--:|--:|--:|--:|")
    for operation, label in OPERATIONS.items():
        rounds = [
            [float(ask(child, f"{operation}\n")) for child in children.values()]
            for _ in range(1 + ROUNDS)
        ]
        medians = [statistics.median(samples) for samples in zip(*rounds[1:], strict=True)]
        cells = [f"{seconds * 1e6:.3g} µs" for seconds in medians]
        cells += [f"{seconds / medians[0]:.2f}\N{MULTIPLICATION SIGN}" for seconds in medians[1:]]
        print(f"| {label} | {' | '.join(cells)} |")
    for child in children.values():
        child.communicate()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--dpctl"]:
            serve(open_dpctl())
        case ["--pyopencl"]:
            serve(open_pyopencl())
        case [ours, intels]:
            compare(ours, intels)
        case _:
            sys.exit(__doc__)
