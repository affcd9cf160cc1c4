"""Solves a sparse, symmetric and positive definite system by conjugate gradients.

The matrix is stored in compressed rows: row `i` has `values[k]` in the column `columns[k]`, for
each `k` from `starts[i]` up to `starts[i + 1]`.
"""

import sys

import numpy as np
from numpy.typing import NDArray

import dpctl

Floats = NDArray[np.float32]
SparseMatrix = tuple[NDArray[np.int32], NDArray[np.int32], Floats]

GROUP, GROUPS = 64, 4

SOURCE = """
kernel void multiply(global const int *starts, global const int *columns,
                     global const float *values, global const float *x, global float *y) {
    size_t row = get_global_id(0);
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
}

kernel void combine(float a, global const float *x, float b, global float *y) {
    size_t i = get_global_id(0);
    y[i] = a * x[i] + b * y[i];
}

kernel void partial_dots(global const float *x, global const float *y, int n, global float *sums) {
    local float scratch[GROUP];
    int id = get_local_id(0);
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += x[i] * y[i];
    scratch[id] = sum;
    for (int step = GROUP / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) scratch[id] += scratch[id + step];
    }
    if (id == 0) sums[get_group_id(0)] = scratch[0];
}
"""


def solve(matrix: SparseMatrix, b: Floats, tolerance: float) -> Floats:
    """An `x` for which `matrix @ x - b` has a norm of at most `tolerance`."""
    queue, n = dpctl.SyclQueue(), len(b)
    kernels = queue.compile(SOURCE, defines={"GROUP": GROUP})
    multiply, combine, dots = kernels["multiply"], kernels["combine"], kernels["partial_dots"]
    starts, columns, values, residual, direction = map(queue.upload, (*matrix, b, b))
    x, product, sums = queue.zeros(n, "f4"), queue.empty(n, "f4"), queue.empty(GROUPS, "f4")

    def dot(u: dpctl.Array, v: dpctl.Array) -> float:
        queue.launch(dots, GROUPS * GROUP, u, v, n, sums, local=GROUP)
        return float(sums.numpy().sum())

    square = dot(residual, residual)
    while square > tolerance**2:
        queue.launch(multiply, n, starts, columns, values, direction, product)
        step = square / dot(direction, product)
        queue.launch(combine, n, step, direction, 1, x)
        queue.launch(combine, n, -step, product, 1, residual)
        previous, square = square, dot(residual, residual)
        queue.launch(combine, n, 1, residual, square / previous, direction)
    return x.numpy()


def laplacian(side: int) -> Floats:
    """The dense matrix of Poisson's equation on a square grid."""
    line = 2 * np.eye(side) - np.eye(side, k=1) - np.eye(side, k=-1)
    return (np.kron(line, np.eye(side)) + np.kron(np.eye(side), line)).astype(np.float32)


def compress(dense: Floats) -> SparseMatrix:
    rows, columns = np.nonzero(dense)
    starts = np.searchsorted(rows, np.arange(len(dense) + 1))
    return starts.astype(np.int32), columns.astype(np.int32), dense[rows, columns]


def main() -> bool:
    dense = laplacian(20)
    b = np.random.default_rng(0).random(len(dense), np.float32)
    expected = np.linalg.solve(dense.astype(float), b)
    error = np.abs(solve(compress(dense), b, 1e-4) / expected - 1).max()
    print(f"Of {len(b)} unknowns, the largest relative difference from NumPy's is {error:.1e}")
    return bool(error < 1e-3)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
