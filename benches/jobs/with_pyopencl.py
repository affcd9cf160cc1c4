"""The jobs in PyOpenCL, on the device that DPCTL_BENCH_DEVICE names."""

import os
import warnings
from typing import Any

import numpy as np
import pyopencl as cl
from common import GROUP, SOURCE, Floats, Steps, check_first_result

# Some drivers write to the log of every build.
warnings.simplefilter("ignore", cl.CompilerWarning)

device_name = os.environ["DPCTL_BENCH_DEVICE"]
devices = (device for platform in cl.get_platforms() for device in platform.get_devices())
context = cl.Context([next(d for d in devices if d.name.strip() == device_name)])
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build()


def kernel(name: str, buffers: int, scalars: int = 0) -> Any:
    """Declared types are PyOpenCL's fast path."""
    found: Any = cl.Kernel(program, name)
    found.set_scalar_arg_dtypes([None] * buffers + [np.float32] * scalars)
    return found


def empty(floats: int) -> cl.Buffer:
    return cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * floats)


def to_device(values: Floats) -> cl.Buffer:
    return cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)


def to_host(buffer: cl.Buffer, shape: int | tuple[int, ...]) -> Floats:
    result = np.empty(shape, np.float32)
    cl.enqueue_copy(queue, result, buffer)
    return result


def jacobi(steps: Steps, grid: Floats) -> Floats:
    relax, old, new = kernel("relax", 2), to_device(grid), to_device(grid)
    for _ in steps():
        relax(queue, grid.shape, None, old, new).wait()
        old, new = new, old
    return to_host(old, grid.shape)


def conjugate_gradient(steps: Steps, b: Floats) -> Floats:
    poisson, products, total = kernel("poisson", 2), kernel("products", 3), kernel("total", 2)
    axpy, xpay = kernel("axpy", 2, 1), kernel("xpay", 2, 1)
    x, r, p, q = map(to_device, (np.zeros_like(b), b, b, b))
    parts, result, n = empty(GROUP), empty(1), (b.size,)

    def dot(u: cl.Buffer, v: cl.Buffer) -> float:
        products(queue, n, (GROUP,), u, v, parts)
        total(queue, (GROUP,), (GROUP,), parts, result)
        return float(to_host(result, 1).item())

    rr = dot(r, r)
    for _ in steps(queue.finish):
        poisson(queue, b.shape, None, p, q)
        alpha = rr / dot(p, q)
        axpy(queue, n, None, p, x, alpha)
        axpy(queue, n, None, q, r, -alpha)
        rr, previous = dot(r, r), rr
        xpay(queue, n, None, r, p, rr / previous)
    return to_host(x, b.shape)


def frames(steps: Steps, stream: Floats) -> Floats:
    blur, n = kernel("blur", 2), stream.shape[1]
    frame, blurred = empty(n), empty(n)
    for step in steps():
        cl.enqueue_copy(queue, frame, stream[step % len(stream)])
        blur(queue, (n,), None, frame, blurred)
        result = to_host(blurred, n)
    return result


def temporaries(steps: Steps, values: Floats) -> Floats:
    scale, axpy, x = kernel("scale", 2, 1), kernel("axpy", 2, 1), to_device(values)
    for _ in steps(queue.finish):
        temporary = empty(values.size)
        scale(queue, values.shape, None, x, temporary, 0.5)
        axpy(queue, values.shape, None, temporary, x, 0.01)
    return to_host(x, values.size)


def upload(steps: Steps, values: Floats) -> Floats:
    x = empty(values.size)
    for _ in steps():
        cl.enqueue_copy(queue, x, values)
        queue.finish()
    return to_host(x, values.size)


def download(steps: Steps, values: Floats) -> Floats:
    x = empty(values.size)
    cl.enqueue_copy(queue, x, values)
    for _ in steps():
        result = to_host(x, values.size)
    return result


def double(values: Floats) -> Floats:
    x, result = to_device(values), empty(values.size)
    kernel("scale", 2, 1)(queue, values.shape, None, x, result, 2.0)
    return to_host(result, values.size)


if __name__ == "__main__":
    check_first_result(double)
