"""Solves Laplace's equation by Jacobi's method, on four tiles that two queues share.

Each tile has a border of one cell, its halo, which holds a copy of its neighbours' edges. Arrays
order their own commands, so the queues work side by side with no events and no waits.
"""

import sys

import numpy as np
from numpy.typing import NDArray

import dpctl

Grid = NDArray[np.float32]

SOURCE = """
kernel void relax(global const float *old, global float *next, int pitch) {
    size_t i = get_global_id(1) * pitch + get_global_id(0);
    next[i] = (old[i - pitch] + old[i + pitch] + old[i - 1] + old[i + 1]) / 4;
}
"""


def solve(grid: Grid, steps: int) -> Grid:
    """The inside of `grid` after some steps. Its extents are even, and its border is fixed."""
    h, w = (extent // 2 - 1 for extent in grid.shape)
    north, south = dpctl.SyclQueue(), dpctl.SyclQueue()
    relax = north.compile(SOURCE)["relax"]
    queues = [north, north, south, south]
    parts = [grid[y : y + h + 2, x : x + w + 2] for y in (0, h) for x in (0, w)]
    old, new = (list(map(dpctl.SyclQueue.upload, queues, parts)) for _ in range(2))
    for _ in range(steps):
        for queue, source, tile in zip(queues, old, new, strict=True):
            queue.launch(relax, (h, w), source, tile, w + 2, offset=(1, 1))
        for upper, lower in (new[0::2], new[1::2]):
            upper[-1], lower[0] = lower[1], upper[-2]
        for left, right in (new[:2], new[2:]):
            left[:, -1], right[:, 0] = right[:, 1], left[:, -2]
        old, new = new, old
    tiles = [tile[1:-1, 1:-1].numpy() for tile in old]
    return np.block([tiles[:2], tiles[2:]])


def solve_with_numpy(grid: Grid, steps: int) -> Grid:
    grid = grid.copy()
    for _ in range(steps):
        grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
    return grid[1:-1, 1:-1]


def main() -> bool:
    grid, steps = np.random.default_rng(0).random((66, 98), np.float32), 50
    error = np.abs(solve(grid, steps) - solve_with_numpy(grid, steps)).max()
    print(f"After {steps} steps, the largest difference from NumPy's result is {error:.1e}")
    return bool(error < 1e-5)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
