"""Sharing devices, contexts, queues, events, kernels and memory with other OpenCL libraries.

Handles are numbers. One that is passed in must be live: it is retained, and the caller keeps its
own reference. An object with `int_ptr`, such as PyOpenCL's, can take its place, and is safer, since
it cannot die before the call. With `retain=True` the caller gets a reference to release; otherwise
the handle is valid while the object that it came from lives.

The device manager, whose names are those of `arrayfire.opencl`, keeps pairs of a device and a
context, each with a queue. Every root device starts with one, and each thread has an active one.
"""

from libc.stdint cimport uintptr_t

cimport dpctl._backend as c
cimport dpctl._backend_opencl as cl
from dpctl._ffi cimport checked, failure, native_handle
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport SyclDevice
from dpctl._sycl_event cimport SyclEvent
from dpctl._sycl_platform cimport SyclPlatform
from dpctl._sycl_queue cimport SyclQueue
from dpctl.compiler._compiler cimport SyclKernel, SyclKernelBundle
from dpctl.memory._memory cimport _Memory

import enum as _enum

from dpctl._sycl_queue import BufferArg

__all__ = [
    "DEVICE_TYPE",
    "PLATFORM",
    "BufferArg",
    "add_device_context",
    "create_buffer_view",
    "delete_device_context",
    "get_context",
    "get_device_id",
    "get_device_type",
    "get_native",
    "get_platform",
    "get_queue",
    "get_sycl_queue",
    "make_context",
    "make_device",
    "make_event",
    "make_kernel",
    "make_kernel_bundle",
    "make_platform",
    "make_queue",
    "set_device_context",
    "set_device_id",
]


class DEVICE_TYPE(_enum.IntEnum):
    """The kind of the active device."""

    CPU = cl.DPCTL_OPENCL_DEVICE_CPU
    GPU = cl.DPCTL_OPENCL_DEVICE_GPU
    ACC = cl.DPCTL_OPENCL_DEVICE_ACC
    UNKNOWN = cl.DPCTL_OPENCL_DEVICE_UNKNOWN


class PLATFORM(_enum.IntEnum):
    """Who makes the active device's platform."""

    AMD = cl.DPCTL_OPENCL_PLATFORM_AMD
    APPLE = cl.DPCTL_OPENCL_PLATFORM_APPLE
    INTEL = cl.DPCTL_OPENCL_PLATFORM_INTEL
    NVIDIA = cl.DPCTL_OPENCL_PLATFORM_NVIDIA
    BEIGNET = cl.DPCTL_OPENCL_PLATFORM_BEIGNET
    POCL = cl.DPCTL_OPENCL_PLATFORM_POCL
    UNKNOWN = cl.DPCTL_OPENCL_PLATFORM_UNKNOWN


cdef int accepted(bint done) except -1:
    if not done:
        raise failure(ValueError)
    return 0


cdef cl.cl_device_id device_id(object handle) except? NULL:
    return <cl.cl_device_id>native_handle(handle)


cdef cl.cl_context context_id(object handle) except? NULL:
    return <cl.cl_context>native_handle(handle)


def add_device_context(dev, ctx, q=None):
    """Registers a pair with its queue. Without a queue, an in-order one is made."""
    cdef uintptr_t queue = 0 if q is None else native_handle(q)
    accepted(
        cl.DPCTLOpenCL_AddDeviceContext(device_id(dev), context_id(ctx), <cl.cl_command_queue>queue)
    )


def set_device_context(dev, ctx):
    """Makes a registered pair this thread's active one."""
    accepted(cl.DPCTLOpenCL_SetDeviceContext(device_id(dev), context_id(ctx)))


def delete_device_context(dev, ctx):
    """Forgets a pair. The active pair and those that devices start with raise `ValueError`."""
    accepted(cl.DPCTLOpenCL_DeleteDeviceContext(device_id(dev), context_id(ctx)))


def set_device_id(idx):
    """Makes the first pair with this `cl_device_id` this thread's active one."""
    accepted(cl.DPCTLOpenCL_SetDeviceId(device_id(idx)))


def get_sycl_queue():
    """The active queue, as a `SyclQueue`."""
    cdef c.DPCTLSyclQueueRef ref
    with nogil:
        ref = c.DPCTLQueueMgr_GetCurrentQueue()
    return SyclQueue._create(ref)


def get_device_id():
    """The active `cl_device_id`."""
    return checked(cl.DPCTLOpenCL_GetDeviceId(), RuntimeError)


def get_context(bint retain=False):
    """The active `cl_context`."""
    return checked(cl.DPCTLOpenCL_GetContext(retain), RuntimeError)


def get_queue(bint retain=False):
    """The active `cl_command_queue`."""
    return checked(cl.DPCTLOpenCL_GetQueue(retain), RuntimeError)


def get_device_type():
    """The kind of the active device."""
    return DEVICE_TYPE(cl.DPCTLOpenCL_GetDeviceType())


def get_platform():
    """Who makes the active device's platform."""
    return PLATFORM(cl.DPCTLOpenCL_GetPlatform())


def get_native(obj, bint retain=False):
    """The handle of a platform, device, context, queue, event, kernel or kernel bundle."""
    cdef void *handle
    if isinstance(obj, SyclPlatform):
        handle = cl.DPCTLOpenCL_GetNativePlatform((<SyclPlatform>obj)._ref)
    elif isinstance(obj, SyclDevice):
        handle = cl.DPCTLOpenCL_GetNativeDevice((<SyclDevice>obj)._ref, retain)
    elif isinstance(obj, SyclContext):
        handle = cl.DPCTLOpenCL_GetNativeContext((<SyclContext>obj)._ref, retain)
    elif isinstance(obj, SyclQueue):
        handle = cl.DPCTLOpenCL_GetNativeQueue((<SyclQueue>obj)._ref, retain)
    elif isinstance(obj, SyclEvent):
        handle = cl.DPCTLOpenCL_GetNativeEvent((<SyclEvent>obj)._ref, retain)
    elif isinstance(obj, SyclKernel):
        handle = cl.DPCTLOpenCL_GetNativeKernel((<SyclKernel>obj)._ref, retain)
    elif isinstance(obj, SyclKernelBundle):
        handle = cl.DPCTLOpenCL_GetNativeProgram((<SyclKernelBundle>obj)._ref, retain)
    else:
        raise TypeError(f"a {type(obj).__name__} has no OpenCL handle")
    return checked(handle, ValueError)


def make_platform(handle):
    """The `SyclPlatform` of a `cl_platform_id`."""
    cdef cl.cl_platform_id native = <cl.cl_platform_id>native_handle(handle)
    return SyclPlatform._create(cl.DPCTLOpenCL_MakePlatform(native))


def make_device(handle):
    """The `SyclDevice` of a `cl_device_id`."""
    return SyclDevice._create(cl.DPCTLOpenCL_MakeDevice(device_id(handle)))


def make_context(handle):
    """The `SyclContext` of a `cl_context`. The same handle always gives an equal context."""
    return SyclContext._create(cl.DPCTLOpenCL_MakeContext(context_id(handle)))


def make_queue(handle):
    """The `SyclQueue` of a `cl_command_queue`. Both libraries' commands stay in its order."""
    cdef cl.cl_command_queue native = <cl.cl_command_queue>native_handle(handle)
    return SyclQueue._create(cl.DPCTLOpenCL_MakeQueue(native))


def make_event(handle):
    """The `SyclEvent` of a `cl_event`, whose queue must be flushed."""
    cdef cl.cl_event native = <cl.cl_event>native_handle(handle)
    return SyclEvent._create(cl.DPCTLOpenCL_MakeEvent(native))


def make_kernel(handle):
    """The `SyclKernel` of a `cl_kernel`."""
    cdef cl.cl_kernel native = <cl.cl_kernel>native_handle(handle)
    return SyclKernel._create(cl.DPCTLOpenCL_MakeKernel(native), None)


def make_kernel_bundle(handle):
    """The `SyclKernelBundle` of a built `cl_program`."""
    cdef cl.cl_program native = <cl.cl_program>native_handle(handle)
    return SyclKernelBundle._create(cl.DPCTLOpenCL_MakeKernelBundle(native))


def create_buffer_view(memory, SyclQueue queue=None):
    """A `cl_mem` over the same bytes as USM, for work on `queue`, by default the memory's own.

    The caller releases it, and until then it keeps the allocation alive. Where the driver cannot
    alias the memory this raises `RuntimeError`; it never copies.
    """
    cdef _Memory source = _Memory._view_of(memory, True)
    cdef cl.cl_mem view
    queue = queue or source.sycl_queue
    with nogil:
        view = cl.DPCTLOpenCL_CreateBufferView(source._start, source.nbytes, queue._ref)
    return checked(view, RuntimeError)
