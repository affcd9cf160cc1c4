"""Lists the devices, then multiplies two matrices in tiles and sums the product.

It runs on the device that the filter string in the first argument selects, or on the default one.
"""

import math
import sys

import numpy as np
from numpy.typing import NDArray

import dpctl
from dpctl.memory import MemoryUSMDevice, MemoryUSMShared

# C (M x N) = A (M x K) @ B (K x N). No size is a multiple of the tile.
M, K, N = 300, 170, 250
TILE, GROUP, GROUPS = 16, 64, 32

SOURCE = """
kernel void multiply(global const float *a, global const float *b, global float *c,
                     int m, int k, int n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int col = get_global_id(0), row = get_global_id(1);
    int x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (int base = 0; base < k; base += TILE) {
        a_tile[y][x] = row < m && base + x < k ? a[row * k + base + x] : 0;
        b_tile[y][x] = col < n && base + y < k ? b[(base + y) * n + col] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < m && col < n) c[row * n + col] = sum;
}

kernel void reduce(global const float *values, int count, local float *scratch,
                   global float *sums) {
    int id = get_local_id(0);
    float sum = 0;
    for (int i = get_global_id(0); i < count; i += get_global_size(0)) sum += values[i];
    scratch[id] = sum;
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) scratch[id] += scratch[id + step];
    }
    if (id == 0) sums[get_group_id(0)] = scratch[0];
}
"""


def shared_array(queue: dpctl.SyclQueue, *shape: int) -> NDArray[np.float32]:
    """A NumPy array that kernels can use in place. It keeps its memory alive."""
    memory = MemoryUSMShared(math.prod(shape) * 4, queue=queue)
    return np.frombuffer(memoryview(memory), np.float32).reshape(shape)


def milliseconds(event: dpctl.SyclEvent) -> float:
    return (event.profiling_info_end - event.profiling_info_start) / 1e6


def main() -> bool:
    print("Devices:")
    for device in dpctl.get_devices():
        print(f"  {device.name} (memory tier: {device.memory_tier})")
    device = dpctl.SyclDevice(sys.argv[1] if len(sys.argv) > 1 else None)
    print(f"Using {device.name}")

    queue = dpctl.SyclQueue(device, property="enable_profiling")
    bundle = dpctl.compiler.create_kernel_bundle_from_source(queue, SOURCE, f"-DTILE={TILE}")
    multiply, reduce = bundle.get_sycl_kernel("multiply"), bundle.get_sycl_kernel("reduce")

    # Small integers, so that every sum is exact in any order.
    a, b, sums = shared_array(queue, M, K), shared_array(queue, K, N), shared_array(queue, GROUPS)
    a.flat[:] = np.arange(M * K) % 7 - 2
    b.flat[:] = np.arange(K * N) % 3
    expected = a @ b
    c = MemoryUSMDevice(expected.nbytes, queue=queue)

    # Ranges are in NumPy's order: the last extent varies fastest, and is OpenCL's dimension 0.
    whole_tiles = [math.ceil(size / TILE) * TILE for size in (M, N)]
    product = queue.submit_async(multiply, [a, b, c, M, K, N], whole_tiles, (TILE, TILE))

    # The queue is out of order, so these two name the launch that they must follow.
    arguments = [c, M * N, dpctl.LocalAccessor("f4", [GROUP]), sums]
    reduction = queue.submit_async(reduce, arguments, GROUPS * GROUP, GROUP, [product])
    result = np.empty_like(expected)
    queue.memcpy_async(result, c, result.nbytes, [product])
    queue.wait()

    if device.profiling_timer_resolution > 0:  # some drivers have no clock
        print(f"Product of {M}x{K} and {K}x{N}: {milliseconds(product):.3f} ms on the device")
        print(f"Sum of the product: {milliseconds(reduction):.3f} ms on the device")
    wrong = np.count_nonzero(result != expected)
    total, host_total = sums.sum(dtype=float), expected.sum(dtype=float)
    print(f"{wrong} of {M * N} elements differ from NumPy's;", end=" ")
    print(f"the sum is {total:.0f}, and NumPy's is {host_total:.0f}")
    return bool(wrong == 0 and total == host_total)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
