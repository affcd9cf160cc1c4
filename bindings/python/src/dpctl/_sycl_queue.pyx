"""Queues, and the commands that they take."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy

cimport dpctl._backend as c
from dpctl._ffi cimport HostBuffer, checked, failure, host_buffer, make_capsule, take_capsule
from dpctl._pending cimport keep_alive, wait_for_event, wait_for_queue
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport SyclDevice, find_device
from dpctl._sycl_event cimport SyclEvent
from dpctl.compiler._compiler cimport SyclKernel
from dpctl.memory._memory cimport _Memory

import enum
from operator import index as to_int

from dpctl import _values
from dpctl._errors import (
    OutOfBoundsError,
    SyclKernelInvalidRangeError,
    SyclKernelSubmitError,
    SyclQueueCreationError,
)

include "_dependencies.pxi"
include "_kernel_args.pxi"
include "_launch.pxi"
include "_transfer.pxi"

cdef object BLANK = object()
cdef dict PROPERTIES = {
    "default": c.DPCTL_DEFAULT_PROPERTY,
    "in_order": c.DPCTL_IN_ORDER,
    "enable_profiling": c.DPCTL_ENABLE_PROFILING,
}


cdef int property_bits(object properties) except? -1:
    cdef int bits = 0
    for item in properties if isinstance(properties, (list, tuple)) else (properties,):
        if isinstance(item, int):
            bits |= <int>item
        elif isinstance(item, str) and item in PROPERTIES:
            bits |= <int>PROPERTIES[item]
        else:
            names = ", ".join(PROPERTIES)
            raise ValueError(f"{item!r} is not a queue property: choose from {names}")
    return bits


cdef c.DPCTLSyclQueueRef new_queue(SyclContext context, SyclDevice device, int bits) except NULL:
    cdef c.DPCTLSyclQueueRef ref
    cdef bint has_context = context is not None
    with nogil:
        if has_context:
            ref = c.DPCTLQueue_Create(context._ref, device._ref, NULL, bits)
        else:
            ref = c.DPCTLQueue_CreateForDevice(device._ref, NULL, bits)
    checked(ref, SyclQueueCreationError)
    return ref


cdef int adopt(SyclQueue queue, c.DPCTLSyclQueueRef ref) except -1:
    checked(ref, SyclQueueCreationError)
    queue._ref = ref
    queue._context = SyclContext._create(c.DPCTLQueue_GetContext(ref))
    queue._device = SyclDevice._create(c.DPCTLQueue_GetDevice(ref))
    return 0


cdef SyclEvent conclude(SyclQueue queue, c.DPCTLSyclEventRef ref, object objects, bint wait):
    """Takes a submission's result, and sees that `objects` outlive the command."""
    cdef SyclEvent event = SyclEvent._create(ref)
    try:
        if wait:
            wait_for_event(ref)
            objects = None
    finally:
        # An interrupted wait also leaves the command running.
        if objects is not None:
            keep_alive(objects, event, ref, queue._ref)
    return event


# Memory is freed through its queue, which must therefore stay whole while garbage is collected.
@cython.no_gc_clear
cdef class SyclQueue:
    """Runs commands on one device, in any order unless it has the property "in_order".

    The arguments are nothing (the default device), a filter string, a device, a context and one of
    its devices, or a "SyclQueueRef" capsule. `property` is "in_order", "enable_profiling" or a
    list of these. Failure raises `SyclQueueCreationError`.

    A method whose name ends in `_async` returns an event at once, and keeps what it was given
    alive until the command has ended. Its plain form waits for that one command. `dEvents` are
    events that the command waits for.
    """

    __name__ = "SyclQueue"

    def __cinit__(self, *args, property=0):
        cdef int bits = property_bits(property)
        cdef c.DPCTLSyclQueueRef ref = NULL
        if len(args) == 1 and args[0] is BLANK:
            return
        if len(args) == 0 or len(args) == 1 and isinstance(args[0], str):
            args = (find_device(args[0] if args else None, SyclQueueCreationError),)
        if len(args) == 1 and isinstance(args[0], SyclDevice):
            ref = new_queue(None, args[0], bits)
        elif len(args) == 1:
            ref = <c.DPCTLSyclQueueRef>take_capsule(args[0], "SyclQueueRef")
        elif len(args) == 2 and isinstance(args[0], SyclContext):
            if isinstance(args[1], SyclDevice):
                ref = new_queue(args[0], args[1], bits)
        if ref == NULL:
            raise TypeError(
                "expected a filter string, a device, a context and a device, or an unused "
                f'"SyclQueueRef" capsule, not {args!r}'
            )
        adopt(self, ref)

    def __dealloc__(self):
        c.DPCTLQueue_Delete(self._ref)

    @staticmethod
    cdef SyclQueue _create(c.DPCTLSyclQueueRef ref):
        cdef SyclQueue queue = SyclQueue.__new__(SyclQueue, BLANK)
        adopt(queue, ref)
        return queue

    @staticmethod
    cdef SyclQueue _create_from_context_and_device(
        SyclContext context, SyclDevice device, int properties=0
    ):
        return SyclQueue(context, device, property=properties)

    cdef c.DPCTLSyclQueueRef get_queue_ref(self) noexcept:
        return self._ref

    def addressof_ref(self):
        """The `DPCTLSyclQueueRef` as a number, valid while this object lives."""
        return <uintptr_t>self._ref

    def _get_capsule(self):
        """A "SyclQueueRef" capsule with a handle of its own."""
        return make_capsule(c.DPCTLQueue_Copy(self._ref), "SyclQueueRef")

    def __eq__(self, other):
        if not isinstance(other, SyclQueue):
            return NotImplemented
        return c.DPCTLQueue_AreEq(self._ref, (<SyclQueue>other)._ref)

    def __hash__(self):
        return hash(c.DPCTLQueue_Hash(self._ref))

    def __repr__(self):
        names = ["in_order"] * self.is_in_order + ["enable_profiling"] * self.has_enable_profiling
        properties = f", property={names}" if names else ""
        return f"<dpctl.SyclQueue at {id(self):#x}{properties}>"

    cpdef SyclContext get_sycl_context(self):
        """The same as `sycl_context`."""
        return self._context

    cpdef SyclDevice get_sycl_device(self):
        """The same as `sycl_device`."""
        return self._device

    @property
    def sycl_context(self):
        """The context that its memory and kernels belong to."""
        return self._context

    @property
    def sycl_device(self):
        """The device that runs its commands."""
        return self._device

    @property
    def backend(self):
        """Its device's backend."""
        return self._device.backend

    @property
    def name(self):
        """Its device's name."""
        return self._device.name

    @property
    def driver_version(self):
        """Its device's driver's version."""
        return self._device.driver_version

    @property
    def is_in_order(self):
        """Whether each command waits for the one before it."""
        return c.DPCTLQueue_IsInOrder(self._ref)

    @property
    def has_enable_profiling(self):
        """Whether its events record when their commands ran."""
        return c.DPCTLQueue_HasEnableProfiling(self._ref)

    def print_device_info(self):
        """Prints what `SyclDevice.print_device_info` does."""
        self._device.print_device_info()

    def wait(self):
        """Blocks until everything submitted has ended. Raises `RuntimeError` if any failed."""
        wait_for_queue(self._ref)

    def submit_async(self, SyclKernel kernel not None, args, gS, lS=None, dEvents=None):
        """Launches a kernel over the range `gS`, in work-groups of `lS` if that is given.

        A range's last extent is OpenCL's dimension 0. An argument is USM (a memory object or a
        contiguous view of one), a ctypes or NumPy scalar, a plain number, a `LocalAccessor`, a
        `WorkGroupMemory` or a `RawKernelArg`. A refused launch raises `SyclKernelSubmitError`.
        """
        return launch(self, kernel, args, gS, lS, dEvents, False)

    def submit(self, SyclKernel kernel not None, args, gS, lS=None, dEvents=None):
        """Like `submit_async`, and waits for the kernel before returning its event."""
        return launch(self, kernel, args, gS, lS, dEvents, True)

    def submit_barrier(self, dependent_events=None):
        """Submits a command that follows these events and all earlier work, and precedes later."""
        cdef Dependencies after = dependencies(dependent_events)
        cdef c.DPCTLSyclEventRef ref
        with nogil:
            ref = c.DPCTLQueue_SubmitBarrierForEvents(self._ref, after.refs, after.count)
        return conclude(self, ref, None, False)

    def _submit_marker(self, dEvents):
        """Submits a command that only waits for the events."""
        cdef Dependencies after = dependencies(dEvents)
        cdef c.DPCTLSyclEventRef ref
        with nogil:
            ref = c.DPCTLQueue_SubmitMarker(self._ref, after.refs, after.count)
        return conclude(self, ref, None, False)

    def _submit_keep_args_alive(self, args, dEvents):
        """Keeps the objects in `args` alive until the events have ended, as the result will."""
        objects = tuple(args)
        cdef SyclEvent event = self._submit_marker(dEvents)
        keep_alive(objects, event, event._ref, self._ref)
        return event

    def memcpy(self, dest, src, size_t count):
        """Copies `count` bytes. Each side is USM or any contiguous buffer."""
        submit_copy(self, dest, src, count, None, True)

    def memcpy_async(self, dest, src, size_t count, dEvents=None):
        """Starts a `memcpy`."""
        return submit_copy(self, dest, src, count, dEvents, False)

    def copy(self, dest, src, size_t count, dtype="u1"):
        """Like `memcpy`, for `count` elements of an integer or floating-point `dtype`."""
        submit_copy(self, dest, src, _values.byte_count(dtype, count), None, True)

    def copy_async(self, dest, src, size_t count, dEvents=None, dtype="u1"):
        """Starts a `copy`."""
        return submit_copy(self, dest, src, _values.byte_count(dtype, count), dEvents, False)

    def fill(self, dest, value, size_t count, dtype="u1"):
        """Stores `value` in the first `count` elements of USM. `dtype` may also be complex."""
        submit_fill(self, usm(self, dest), _values.pack(value, dtype), count, None, True)

    def fill_async(self, dest, value, size_t count, dEvents=None, dtype="u1"):
        """Starts a `fill`."""
        return submit_fill(self, usm(self, dest), _values.pack(value, dtype), count, dEvents, False)

    def memset(self, mem, val, size_t count=0):
        """Stores the low byte of `val` in `count` bytes of USM. 0, or too many, means all."""
        submit_memset(self, usm(self, mem), val, count, None, True)

    def memset_async(self, mem, val, size_t count=0, dEvents=None):
        """Starts a `memset`."""
        return submit_memset(self, usm(self, mem), val, count, dEvents, False)

    def prefetch(self, mem, size_t count=0):
        """Moves `count` bytes of USM to the device ahead of use. 0, or too many, means all."""
        cdef Span span = usm(self, mem)
        cdef c.DPCTLSyclEventRef ref
        with nogil:
            ref = c.DPCTLQueue_Prefetch(self._ref, span.start, clamped(count, span.size))
        conclude(self, ref, None, True)

    def mem_advise(self, mem, size_t count, int advice):
        """Gives the driver `advice` about `count` bytes of USM. 0, or too many, means all."""
        cdef Span span = usm(self, mem)
        cdef c.DPCTLSyclEventRef ref
        with nogil:
            ref = c.DPCTLQueue_MemAdvise(self._ref, span.start, clamped(count, span.size), advice)
        conclude(self, ref, None, True)


cdef api c.DPCTLSyclQueueRef SyclQueue_GetQueueRef(SyclQueue queue) noexcept:
    return queue._ref


cdef api SyclQueue SyclQueue_Make(c.DPCTLSyclQueueRef ref):
    return SyclQueue._create(c.DPCTLQueue_Copy(ref))
