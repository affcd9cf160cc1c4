"""The jobs in CuPy."""

from typing import Any

import cupy as cp  # type: ignore[import-not-found]
import numpy as np
from common import GROUP, SOURCE, Floats, Steps, check_first_result

# As much of OpenCL C as the kernels use.
AS_CUDA = """
#define kernel extern "C" __global__
#define local __shared__
#define barrier(flags) __syncthreads()
#define get_local_id(axis) (axis ? threadIdx.y : threadIdx.x)
#define get_group_id(axis) (axis ? blockIdx.y : blockIdx.x)
#define get_global_id(axis) (get_group_id(axis) * (axis ? blockDim.y : blockDim.x) \\
    + get_local_id(axis))
#define get_global_size(axis) (axis ? gridDim.y * blockDim.y : gridDim.x * blockDim.x)
"""
BLOCK = (GROUP,)

# A macro could not remove `global`, which CUDA's own `__global__` expands to.
kernel = cp.RawModule(code=AS_CUDA + SOURCE.replace("global ", "")).get_function
wait = cp.cuda.get_current_stream().synchronize
device_name = cp.cuda.runtime.getDeviceProperties(cp.cuda.Device().id)["name"].decode()


def to_host(array: Any) -> Floats:
    result: Floats = array.get()
    return result


def jacobi(steps: Steps, grid: Floats) -> Floats:
    relax, old, new = kernel("relax"), cp.asarray(grid), cp.asarray(grid)
    blocks = (len(grid) // GROUP, len(grid))
    for _ in steps():
        relax(blocks, BLOCK, (old, new))
        wait()
        old, new = new, old
    return to_host(old)


def conjugate_gradient(steps: Steps, b: Floats) -> Floats:
    poisson, axpy, xpay, products, total = map(
        kernel, ("poisson", "axpy", "xpay", "products", "total")
    )
    x, r, p, q = map(cp.asarray, (np.zeros_like(b), b, b, b))
    parts, result = cp.empty(GROUP, np.float32), cp.empty(1, np.float32)
    blocks = (b.size // GROUP,)

    def dot(u: Any, v: Any) -> float:
        products(blocks, BLOCK, (u, v, parts))
        total((1,), BLOCK, (parts, result))
        return float(result.item())

    rr = dot(r, r)
    for _ in steps(wait):
        poisson((len(b) // GROUP, len(b)), BLOCK, (p, q))
        alpha = rr / dot(p, q)
        axpy(blocks, BLOCK, (p, x, np.float32(alpha)))
        axpy(blocks, BLOCK, (q, r, np.float32(-alpha)))
        rr, previous = dot(r, r), rr
        xpay(blocks, BLOCK, (r, p, np.float32(rr / previous)))
    return to_host(x)


def frames(steps: Steps, stream: Floats) -> Floats:
    blur, n = kernel("blur"), stream.shape[1]
    frame, blurred = cp.empty(n, np.float32), cp.empty(n, np.float32)
    for step in steps():
        frame.set(stream[step % len(stream)])
        blur((n // GROUP,), BLOCK, (frame, blurred))
        result = to_host(blurred)
    return result


def temporaries(steps: Steps, values: Floats) -> Floats:
    scale, axpy, x = kernel("scale"), kernel("axpy"), cp.asarray(values)
    blocks, half, rate = (values.size // GROUP,), np.float32(0.5), np.float32(0.01)
    for _ in steps(wait):
        temporary = cp.empty(values.size, np.float32)
        scale(blocks, BLOCK, (x, temporary, half))
        axpy(blocks, BLOCK, (temporary, x, rate))
    return to_host(x)


def upload(steps: Steps, values: Floats) -> Floats:
    x = cp.empty(values.size, np.float32)
    for _ in steps():
        x.set(values)
        wait()
    return to_host(x)


def download(steps: Steps, values: Floats) -> Floats:
    x = cp.asarray(values)
    for _ in steps():
        result: Floats = x.get()
    return result


def double(values: Floats) -> Floats:
    result = cp.empty(values.size, np.float32)
    kernel("scale")((values.size // GROUP,), BLOCK, (cp.asarray(values), result, np.float32(2)))
    return to_host(result)


if __name__ == "__main__":
    check_first_result(double)
