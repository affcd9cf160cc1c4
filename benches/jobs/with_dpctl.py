"""The jobs in dpctl-rs."""

from typing import Literal

import numpy as np
from common import GROUP, SOURCE, Floats, Steps, check_first_result

import dpctl

queue = dpctl.SyclQueue()
kernels = queue.compile(SOURCE)
device_name = queue.sycl_device.name


def jacobi(steps: Steps, grid: Floats, kind: Literal["device", "shared"] = "device") -> Floats:
    relax, old, new = kernels["relax"], queue.upload(grid, kind), queue.upload(grid, kind)
    for _ in steps():
        queue.launch(relax, grid.shape, old, new).wait()
        old, new = new, old
    return old.numpy()


def jacobi_on_shared_arrays(steps: Steps, grid: Floats) -> Floats:
    return jacobi(steps, grid, "shared")


def jacobi_on_memory_objects(steps: Steps, grid: Floats) -> Floats:
    relax = kernels["relax"]
    old, new = (dpctl.memory.MemoryUSMShared(grid.nbytes, queue=queue) for _ in range(2))
    for memory in (old, new):
        memory.copy_from_host(grid)
    for _ in steps():
        queue.submit(relax, [old, new], grid.shape)
        old, new = new, old
    return np.asarray(old).view(np.float32).reshape(grid.shape)


def jacobi_on_touch(steps: Steps, grid: Floats) -> Floats:
    def view() -> Floats:
        memory = dpctl.memory.MemoryUSMShared(grid.nbytes, queue=queue)
        memory.set_migration("on-touch")
        return np.asarray(memory).view(np.float32).reshape(grid.shape)

    relax, old, new = kernels["relax"], view(), view()
    old[:] = new[:] = grid
    for _ in steps():
        queue.submit(relax, [old, new], grid.shape)
        old, new = new, old
    return old


def conjugate_gradient(steps: Steps, b: Floats) -> Floats:
    poisson, axpy, xpay, products, total = (
        kernels[name] for name in ("poisson", "axpy", "xpay", "products", "total")
    )
    x, r, p, q = map(queue.upload, (np.zeros_like(b), b, b, b))
    parts, result, n = queue.empty(GROUP, np.float32), queue.empty(1, np.float32), b.size

    def dot(u: dpctl.Array, v: dpctl.Array) -> float:
        queue.launch(products, n, u, v, parts, local=GROUP)
        queue.launch(total, GROUP, parts, result, local=GROUP)
        return float(result.item())

    rr = dot(r, r)
    for _ in steps(queue.wait):
        queue.launch(poisson, b.shape, p, q)
        alpha = rr / dot(p, q)
        queue.launch(axpy, n, p, x, alpha)
        queue.launch(axpy, n, q, r, -alpha)
        rr, previous = dot(r, r), rr
        queue.launch(xpay, n, r, p, rr / previous)
    return x.numpy()


def frames(steps: Steps, stream: Floats) -> Floats:
    blur, n = kernels["blur"], stream.shape[1]
    frame, blurred = queue.empty(n, np.float32), queue.empty(n, np.float32)
    for step in steps():
        frame[:] = stream[step % len(stream)]
        queue.launch(blur, n, frame, blurred)
        result = blurred.numpy()
    return result


def temporaries(steps: Steps, values: Floats) -> Floats:
    scale, axpy, x = kernels["scale"], kernels["axpy"], queue.upload(values)
    for _ in steps(queue.wait):
        temporary = queue.empty(values.size, np.float32)
        queue.launch(scale, values.size, x, temporary, 0.5)
        queue.launch(axpy, values.size, temporary, x, 0.01)
    return x.numpy()


def upload(steps: Steps, values: Floats) -> Floats:
    x = queue.empty(values.size, np.float32)
    for _ in steps():
        x[:] = values
        queue.wait()
    return x.numpy()


def download(steps: Steps, values: Floats) -> Floats:
    x = queue.upload(values)
    for _ in steps():
        result = x.numpy()
    return result


def double(values: Floats) -> Floats:
    result = queue.empty(values.size, np.float32)
    queue.launch(kernels["scale"], values.size, queue.upload(values), result, 2.0)
    return result.numpy()


if __name__ == "__main__":
    check_first_result(double)
