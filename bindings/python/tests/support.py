"""Kernels and helpers, for the tests and for the scripts that they run."""

import ctypes
import os
import threading
from pathlib import Path

import numpy as np

import dpctl
from dpctl.memory import MemoryUSMShared

CHECKOUT = Path(__file__).resolve().parents[3]

SOURCE = """
kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }
kernel void scale(global float *data, float factor) { data[get_global_id(0)] *= factor; }
kernel void sum(global const float *x, global const float *y, global float *out) {
    size_t i = get_global_id(0);
    out[i] = x[i] + (y ? y[i] : 100);
}
kernel void vectors(global float4 *data, float4 factor, float2 plus) {
    data[get_global_id(0)] = data[get_global_id(0)] * factor + plus.xyxy;
}
kernel void conjugate(global float2 *data) { data[get_global_id(0)].y *= -1; }
kernel void negate(global long *data) { data[get_global_id(0)] *= -1; }
kernel void ids(global int *out) { for (int i = 0; i < 3; ++i) out[i] = get_global_id(i); }
kernel void extents(global int *out) { for (int i = 0; i < 3; ++i) out[i] = get_global_size(i); }
kernel void integers(global long *out, char a, uchar b, short c, ushort d, int e, uint f, long g,
                     ulong h) {
    out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = f; out[6] = g; out[7] = h;
}
kernel void reverse(global int *data, local int *scratch) {
    scratch[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}
typedef struct { int times, plus; } Line;
kernel void line(global int *data, Line by) { data[0] = data[0] * by.times + by.plus; }
kernel void follow(global ulong *pointers) { *(global int *)pointers[0] += 1; }
kernel void spin(global uint *out, ulong rounds) {
    uint x = out[0];
    for (ulong i = 0; i < rounds; ++i) x = x * x + 12345;
    out[0] = x;
}
kernel void many(global int *out, PARAMETERS) { out[0] = a0; out[1] = a39; }
""".replace("PARAMETERS", ", ".join(f"int a{index}" for index in range(40)))


class Kernels:
    def __init__(self, bundle):
        self.bundle = bundle

    def __getattr__(self, name):
        return self.bundle.get_sycl_kernel(name)


def build(queue):
    return Kernels(dpctl.compiler.create_kernel_bundle_from_source(queue, SOURCE))


def shared(queue, values, dtype="i4"):
    """A NumPy view of new shared memory."""
    values = np.asarray(values, dtype)
    view = np.frombuffer(MemoryUSMShared(values.nbytes, queue=queue), dtype)
    view[:] = values
    return view


def elsewhere(queue):
    """A queue on the same device, in a context of its own."""
    return dpctl.SyclQueue(dpctl.SyclContext([queue.sycl_device]), queue.sycl_device)


def opencl():
    """The OpenCL library that dpctl uses."""
    return ctypes.CDLL(os.environ.get("DPCTL_OPENCL_LIBRARY", "libOpenCL.so.1"))


def counter(name):
    """One of the test driver's counters."""
    function = opencl().dpctl_test_driver_counter
    function.restype = ctypes.c_int64
    return function(name.encode())


class Gate:
    """An OpenCL user event."""

    def __init__(self, context):
        create = opencl().clCreateUserEvent
        create.restype = ctypes.c_void_p
        self._handle = create(ctypes.c_void_p(dpctl.opencl.get_native(context)), None)
        self.event = dpctl.opencl.make_event(self._handle)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.open()

    def open_soon(self):
        """Opens it from another thread, by when this one has probably begun to wait."""
        threading.Timer(0.05, self.open).start()

    def open(self):
        handle, self._handle = self._handle, None
        if handle:
            assert opencl().clSetUserEventStatus(ctypes.c_void_p(handle), 0) == 0
            assert opencl().clReleaseEvent(ctypes.c_void_p(handle)) == 0


class UsmArray:
    """Another library's array over a memory object, with some of the interface changed."""

    def __init__(self, memory, **changes):
        self.memory = memory
        self.__sycl_usm_array_interface__ = memory.__sycl_usm_array_interface__ | changes
