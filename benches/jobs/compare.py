"""Times whole jobs from Python, beside PyOpenCL and, on an NVIDIA GPU that has it, CuPy.

usage: compare.py [WORD...]

With words, only the jobs whose names contain one of them run.
"""

import importlib
import importlib.util
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import NamedTuple

import numpy as np
import with_dpctl
import with_numpy
from common import Floats, Steps

ROUNDS = 9
KIB, MIB = 1 << 10, 1 << 20
COPY_SIZES = {
    "8 B": 8, "4 KiB": 4 * KIB, "64 KiB": 64 * KIB, "256 KiB": 256 * KIB, "1 MiB": MIB,
    "4 MiB": 4 * MIB, "16 MiB": 16 * MIB, "256 MiB": 256 * MIB,
}  # fmt: skip
START = "Process start to first result"

# Runs a job once, checks its result, and gives the seconds that each step took.
Round = Callable[[], float]


class Job(NamedTuple):
    name: str
    # The name of its function in each library's module.
    function: str
    # That of its input.
    shape: tuple[int, ...]
    steps: int
    # Another function of ours, for what only we have.
    variant: str | None = None


def jobs() -> Iterator[Job]:
    yield Job("Jacobi, 256²", "jacobi", (256, 256), 500)
    large = Job("Jacobi, 4096²", "jacobi", (4096, 4096), 30)
    yield large
    for memory, variant in {
        "shared Arrays": "jacobi_on_shared_arrays",
        "shared memory objects": "jacobi_on_memory_objects",
        "NumPy views, on touch": "jacobi_on_touch",
    }.items():
        yield large._replace(name=f"{large.name}, {memory}", variant=variant)
    yield Job("Conjugate gradient, 256²", "conjugate_gradient", (256, 256), 100)
    yield Job("Frames of 8 MiB", "frames", (4, 2 * MIB), 16)
    yield Job("Temporaries of 4 MiB", "temporaries", (MIB,), 100)
    for function in ("upload", "download"):
        for size, nbytes in COPY_SIZES.items():
            steps = min(max(64 * MIB // nbytes, 2), 500)
            yield Job(f"{function.title()} {size}", function, (nbytes // 4,), steps)


def run_job(library: ModuleType, job: Job, values: Floats, expected: Floats) -> float:
    steps = Steps(job.steps)
    name = job.variant if job.variant and library is with_dpctl else job.function
    result = getattr(library, name)(steps, values)
    if not (
        np.array_equal(result, expected)
        or np.abs(result - expected).max() < 1e-3 * np.abs(expected).max()
    ):
        sys.exit(f"{library.__name__} gave a wrong result for {job.name}")
    return steps.seconds_each


def run_program(library: ModuleType) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, str(library.__file__)], check=True)
    return time.perf_counter() - start


def as_time(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def print_row(name: str, rounds: list[Round]) -> None:
    """The libraries take turns, and the first round only warms them up."""
    samples = [[run() for run in rounds] for _ in range(1 + ROUNDS)][1:]
    ours, *others = map(statistics.median, zip(*samples, strict=True))
    cells = [name, *map(as_time, [ours, *others]), *(f"{ours / other:.2f}" for other in others)]
    print(f"| {' | '.join(cells)} |", flush=True)


def main(words: list[str]) -> None:
    os.environ["DPCTL_BENCH_DEVICE"] = with_dpctl.device_name
    rivals = ["PyOpenCL"]
    if "NVIDIA" in with_dpctl.device_name and importlib.util.find_spec("cupy"):
        rivals.append("CuPy")
    libraries = [with_dpctl, *(importlib.import_module(f"with_{name.lower()}") for name in rivals)]
    print("Devices:", "; ".join(library.device_name for library in libraries))
    headings = ["dpctl-rs", *rivals, *(f"Ours / {name}" for name in rivals)]
    print(f"\n| Job | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")

    def is_wanted(name: str) -> bool:
        return not words or any(word in name for word in words)

    for job in jobs():
        if is_wanted(job.name):
            values = np.random.default_rng(0).random(job.shape, np.float32)
            expected = getattr(with_numpy, job.function)(Steps(job.steps), values)
            print_row(job.name, [partial(run_job, lib, job, values, expected) for lib in libraries])
    if is_wanted(START):
        print_row(START, [partial(run_program, library) for library in libraries])


if __name__ == "__main__":
    main(sys.argv[1:])
