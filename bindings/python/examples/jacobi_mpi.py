"""Solves Laplace's equation by Jacobi's method, with a band of rows for each MPI rank.

    mpirun -n 4 python jacobi_mpi.py

Each step first updates the band's two edge rows. While they travel to the neighbours through host
arrays, the device updates the rest.
"""

import sys

import numpy as np
from jacobi import SOURCE, Grid, solve_with_numpy
from mpi4py import MPI

import dpctl


def solve(world: MPI.Intracomm, grid: Grid, steps: int) -> Grid:
    """The inside of `grid` after some steps. Every rank has the grid, and gets the result."""
    device = dpctl.select_local_rank_device()
    inside, edges = dpctl.SyclQueue(device), dpctl.SyclQueue(device)
    relax, pitch = inside.compile(SOURCE)["relax"], grid.shape[1]
    rows = np.array_split(np.arange(1, len(grid) - 1), world.size)[world.rank]
    band = grid[rows[0] - 1 : rows[-1] + 2]
    old, new = edges.upload(band), edges.upload(band)
    # For each neighbour: its rank, our row that it needs, and our copy of its row.
    sides = [(world.rank - 1, 1, 0), (world.rank + 1, -2, -1)]
    sides = [side for side in sides if 0 <= side[0] < world.size]
    outbox, inbox = (edges.empty((len(sides), pitch), np.float32, "host") for _ in range(2))

    def update(queue: dpctl.SyclQueue, first: int, count: int) -> None:
        around = slice(first - 1, first + count + 1)
        queue.launch(relax, (count, pitch - 2), old[around], new[around], pitch, offset=(1, 1))

    for _ in range(steps):
        update(edges, 1, 1)
        update(edges, len(rows), 1)
        for side, (_, edge, _) in enumerate(sides):
            outbox[side] = new[edge]
        update(inside, 2, max(len(rows) - 2, 0))
        # These wait for the commands on the two boxes, and not for that kernel.
        sent, received = np.asarray(outbox), np.asarray(inbox)
        requests = []
        for side, (rank, _, _) in enumerate(sides):
            requests += [world.Isend(sent[side], rank), world.Irecv(received[side], rank)]
        MPI.Request.Waitall(requests)
        del sent, received
        for side, (_, _, halo) in enumerate(sides):
            new[halo] = inbox[side]
        old, new = new, old
    return np.concatenate(world.allgather(old[1:-1, 1:-1].numpy()))


def main() -> bool:
    world = MPI.COMM_WORLD
    grid, steps = np.random.default_rng(0).random((67, 98), np.float32), 50
    result = solve(world, grid, steps)
    is_same = np.array_equal(result, solve(MPI.COMM_SELF, grid, steps))
    error = np.abs(result - solve_with_numpy(grid, steps)).max()
    print(
        f"Rank {world.rank} of {world.size} on {dpctl.select_local_rank_device().filter_string}: "
        f"{'equal to' if is_same else 'DIFFERENT from'} one process, {error:.1e} from NumPy"
    )
    return bool(is_same and error < 1e-5)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
