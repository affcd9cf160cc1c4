"""What every library's form of the jobs has in common."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SOURCE = (Path(__file__).parent / "kernels.cl").read_text(encoding="utf-8")
GROUP = 256
# These steps come first, and are not timed. They take the data to the device.
WARM_UP = 2


class Steps:
    """Counts a job's steps, and times them."""

    def __init__(self, timed: int) -> None:
        self.timed, self.seconds_each = timed, float("nan")

    def __call__(self, finish: Callable[[], object] = lambda: None) -> Iterator[int]:
        """`finish` waits for any steps that are still running."""
        yield from range(WARM_UP)
        finish()
        start = time.perf_counter()
        yield from range(WARM_UP, WARM_UP + self.timed)
        finish()
        self.seconds_each = (time.perf_counter() - start) / self.timed


def check_first_result(double: Callable[[Floats], Floats]) -> None:
    """The whole of a program that is timed from its start."""
    values = np.arange(GROUP, dtype=np.float32)
    if not np.array_equal(double(values), 2 * values):
        raise SystemExit("the first result is wrong")
