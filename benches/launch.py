"""Times launches and column copies from Python, beside PyOpenCL and Intel's dpctl.

usage: launch.py OUR_PYTHON [INTELS_PYTHON]

The two packages called dpctl cannot share a process, so each contender is a child of its own, and
they take turns. PyOpenCL must be installed for OUR_PYTHON, and runs on the device that we select.
"""

import ctypes
import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SOURCE = "kernel void add(global uint *x, uint k) { x[get_global_id(0)] += k; }"
ROUNDS, LAUNCHES, COLUMNS, SIDE = 201, 500, 20, 4096
OPERATIONS = {
    "submit": "`submit_async`, in a stream",
    "submit-wait": "`submit`",
    "launch": "`launch` on an Array, in a stream",
    "launch-wait": "`launch` on an Array, and wait",
    "default": "`launch` on the default queue, in a stream",
    "default-wait": "`launch` on the default queue, and wait",
    "column": "Copy a column to another array, and wait",
    "column-to-host": "Copy a column to the host",
}

# Runs one round, checks its result, and gives the seconds that each call took.
Round = Callable[[], float]


class Contender(NamedTuple):
    device: str
    rounds: dict[str, Round]


def seconds_each(
    call: Callable[[Any], object], arguments: Sequence[object], finish: Callable[[], object]
) -> float:
    start = time.perf_counter()
    for argument in arguments:
        call(argument)
    finish()
    return (time.perf_counter() - start) / len(arguments)


def launches(
    launch: Callable[[Any], object],
    finish: Callable[[], object],
    total: Callable[[], int],
    scalar: Callable[[int], object] = int,
) -> Round:
    """Each launch adds its argument to a total, and passes all the kernel's arguments."""
    scalars = [scalar(k) for k in range(LAUNCHES)]

    def run() -> float:
        before = total()
        seconds = seconds_each(launch, scalars, finish)
        if (total() - before) % 2**32 != sum(range(LAUNCHES)):
            sys.exit("the launches gave a wrong total")
        return seconds

    return run


def numbered_grid() -> NDArray[np.uint32]:
    return np.arange(SIDE * SIDE, dtype=np.uint32).reshape(SIDE, SIDE)


def column_copies(copy: Callable[[int], object], read: Callable[[int], Any]) -> Round:
    """`copy` takes a column of the numbered grid somewhere, and `read` gets the last one back."""
    # Every contender draws the same columns, and each round has new ones.
    random = np.random.default_rng(0)

    def run() -> float:
        columns = random.integers(SIDE, size=COLUMNS).tolist()
        seconds = seconds_each(copy, columns, lambda: None)
        if not np.array_equal(read(columns[-1]), np.arange(columns[-1], SIDE * SIDE, SIDE)):
            sys.exit("a column was copied wrongly")
        return seconds

    return run


def open_intels() -> Contender:
    """The calls that both packages named dpctl have."""
    queue = importlib.import_module("dpctl").SyclQueue(property="in_order")
    x = importlib.import_module("dpctl.memory").MemoryUSMDevice(4, queue=queue)
    x.memset()
    program = importlib.import_module("dpctl.program").create_program_from_source(queue, SOURCE)
    kernel = program.get_sycl_kernel("add")

    def total() -> int:
        return int.from_bytes(x.tobytes(), sys.byteorder)

    calls: dict[str, Callable[[object], object]] = {
        "submit": lambda k: queue.submit_async(kernel, [x, k], [1]),
        "submit-wait": lambda k: queue.submit(kernel, [x, k], [1]),
    }
    rounds = {
        name: launches(call, queue.wait, total, ctypes.c_uint32) for name, call in calls.items()
    }
    return Contender(queue.sycl_device.name, rounds)


def array_launches(name: str, queue: Any) -> dict[str, Round]:
    kernel, x = queue.compile(SOURCE)["add"], queue.zeros(1, np.uint32)
    return {
        name: launches(lambda k: queue.launch(kernel, 1, x, k), queue.wait, x.item),
        f"{name}-wait": launches(
            lambda k: queue.launch(kernel, 1, x, k).wait(), queue.wait, x.item
        ),
    }


def open_ours() -> Contender:
    dpctl = importlib.import_module("dpctl")
    queue = dpctl.SyclQueue(property="in_order")
    grid, other = queue.upload(numbered_grid()), queue.zeros((SIDE, SIDE), np.uint32)
    host = None

    def copy(column: int) -> None:
        other[:, column] = grid[:, column]
        queue.wait()

    def download(column: int) -> None:
        nonlocal host
        host = grid[:, column].numpy()

    rounds = open_intels().rounds
    rounds |= array_launches("launch", queue) | array_launches("default", dpctl.SyclQueue())
    rounds["column"] = column_copies(copy, lambda column: other[:, column].numpy())
    rounds["column-to-host"] = column_copies(download, lambda _: host)
    return Contender(queue.sycl_device.name, rounds)


def open_pyopencl(device_name: str) -> Contender:
    cl = importlib.import_module("pyopencl")
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    context = cl.Context([next(d for d in devices if d.name.strip() == device_name)])
    queue = cl.CommandQueue(context)
    count, host = np.zeros(1, np.uint32), np.empty(SIDE, np.uint32)
    x, grid, other = (
        cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        for values in (count, numbered_grid(), np.zeros((SIDE, SIDE), np.uint32))
    )
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "add")
    # Declared types are PyOpenCL's fast path.
    kernel.set_scalar_arg_dtypes([None, np.uint32])
    region, pitches = (4, SIDE), (4 * SIDE,)

    def total() -> int:
        cl.enqueue_copy(queue, count, x)
        return int(count[0])

    def copy(column: int) -> None:
        origin = (4 * column, 0)
        cl.enqueue_copy(
            queue, other, grid, src_origin=origin, dst_origin=origin, region=region,
            src_pitches=pitches, dst_pitches=pitches,
        ).wait()  # fmt: skip

    def download(column: int, source: object = grid) -> NDArray[np.uint32]:
        cl.enqueue_copy(
            queue, host, source, buffer_origin=(4 * column, 0), host_origin=(0, 0), region=region,
            buffer_pitches=pitches, host_pitches=(4,),
        )  # fmt: skip
        return host

    stream = launches(lambda k: kernel(queue, (1,), None, x, k), queue.finish, total)
    waited = launches(lambda k: kernel(queue, (1,), None, x, k).wait(), queue.finish, total)
    rounds: dict[str, Round] = {}
    for name in ("submit", "launch", "default"):
        rounds |= {name: stream, f"{name}-wait": waited}
    rounds["column"] = column_copies(copy, lambda column: download(column, other))
    rounds["column-to-host"] = column_copies(download, lambda _: host)
    return Contender(queue.device.name, rounds)


def serve(contender: Contender) -> None:
    """Answers each operation named on standard input with its seconds, or with "absent"."""
    print(contender.device, flush=True)
    for line in sys.stdin:
        run = contender.rounds.get(line.strip())
        print("absent" if run is None else run(), flush=True)


class Child:
    def __init__(self, python: str, *arguments: str) -> None:
        command = [python, "-W", "ignore", __file__, *arguments]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        self.device = self.ask("")

    def ask(self, question: str) -> str:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        self.process.stdin.write(question)
        self.process.stdin.flush()
        return self.process.stdout.readline().strip() or sys.exit("a contender has failed")


def measure(children: dict[str, Child], operation: str) -> dict[str, float]:
    """The median seconds of each contender that has the operation, after a round to warm up."""
    question = f"{operation}\n"
    samples: dict[str, list[float]] = {
        name: [] for name, child in children.items() if child.ask(question) != "absent"
    }
    for _ in range(ROUNDS):
        for name, times in samples.items():
            times.append(float(children[name].ask(question)))
    return {name: statistics.median(times) for name, times in samples.items()}


def compare(ours: str, intels: str | None = None) -> None:
    children = {"dpctl-rs": Child(ours, "--ours")}
    if intels:
        children["Intel's"] = Child(intels, "--intels")
    children["PyOpenCL"] = Child(ours, "--pyopencl", children["dpctl-rs"].device)
    for name, child in children.items():
        print(f"Device of {name}: {child.device}")
    rivals = list(children)[1:]
    headings = [*children, *(f"Speed-up on {name}" for name in rivals)]
    print(f"\n| Operation | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    for operation, label in OPERATIONS.items():
        medians = measure(children, operation)
        times = {name: f"{seconds * 1e6:.1f} µs" for name, seconds in medians.items()}
        gains = {
            name: f"{seconds / medians['dpctl-rs']:.2f}\N{MULTIPLICATION SIGN}"
            for name, seconds in medians.items()
        }
        cells = [times.get(name, "") for name in children] + [
            gains.get(name, "") for name in rivals
        ]
        print(f"| {label} | {' | '.join(cells)} |", flush=True)
    for child in children.values():
        child.process.communicate()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--ours"]:
            serve(open_ours())
        case ["--intels"]:
            serve(open_intels())
        case ["--pyopencl", device_name]:
            serve(open_pyopencl(device_name))
        case [ours]:
            compare(ours)
        case [ours, intels]:
            compare(ours, intels)
        case _:
            sys.exit(__doc__)
