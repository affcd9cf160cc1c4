"""What the sanitizer adds to a launch, by the number, size and kind of its arguments.

The kernel runs one work-item, so the time is all overhead. The sanitizer is chosen for a whole
process, so one with it and one without take turns.
"""

import os
import statistics
import subprocess
import sys
import time
from typing import Literal

import dpctl

ROUNDS = 15
SIZES = (4 << 10, 64 << 20)
# Each row's words, and its arguments: how many, their qualifier, and their kind of memory.
ROWS: tuple[tuple[str, int, str, Literal["device", "shared"]], ...] = (
    ("1 argument", 1, "", "device"),
    ("2 arguments", 2, "", "device"),
    ("8 arguments", 8, "", "device"),
    ("1 read-only argument", 1, "const", "device"),
    ("1 argument in shared memory", 1, "", "shared"),
)


def serve() -> None:
    """For each line of input, a row and a size, prints the seconds that a launch takes."""
    queue = dpctl.SyclQueue(property="in_order")
    cases = {}
    for line in sys.stdin:
        row, size = map(int, line.split())
        _, count, qualifier, kind = ROWS[row]
        if (row, size) not in cases:
            parameters = "".join(f"global {qualifier} int *a{i}, " for i in range(count))
            body = "" if qualifier else "a0[0] += amount;"
            kernel = queue.compile(f"kernel void k({parameters} int amount) {{ {body} }}")["k"]
            arrays = [queue.zeros(size // 4, "i4", kind=kind) for _ in range(count)]
            cases[row, size] = kernel, arrays
        kernel, arrays = cases[row, size]
        before = arrays[0][:1].numpy()[0]
        queue.launch(kernel, 1, *arrays, 0).wait()
        launches, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < 0.02:
            queue.launch(kernel, 1, *arrays, 1).wait()
            launches += 1
        assert arrays[0][:1].numpy()[0] == before + (0 if qualifier else launches)
        print(elapsed / launches, flush=True)


def start(setting: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, __file__, "--serve"],
        env=os.environ | {"DPCTL_SANITIZE": setting},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def measure(server: subprocess.Popen[str], row: int, size: int) -> float:
    assert server.stdin
    assert server.stdout
    print(row, size, file=server.stdin, flush=True)
    return float(server.stdout.readline())


def main() -> None:
    print(f"Device: {dpctl.SyclDevice().name}\n")
    print("| Launch and wait | Off | On, 4 KiB each | On, 64 MiB each | 64 MiB / 4 KiB |")
    print("|---|--:|--:|--:|--:|")
    with start("0") as off, start("1") as on:
        contenders = [(off, SIZES[0]), (on, SIZES[0]), (on, SIZES[1])]
        for row, (words, *_) in enumerate(ROWS):
            rounds = [[measure(s, row, size) for s, size in contenders] for _ in range(ROUNDS)]
            times = [statistics.median(samples) for samples in zip(*rounds, strict=True)]
            cells = " | ".join(f"{seconds * 1e6:,.0f} µs" for seconds in times)
            print(f"| {words} | {cells} | {times[2] / times[1]:.2f} |", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
