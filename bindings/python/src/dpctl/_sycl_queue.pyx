"""Queues, and the commands that they take."""

cimport cython
from cpython.buffer cimport (
    PyBUF_SIMPLE,
    PyBuffer_IsContiguous,
    PyBuffer_Release,
    PyObject_CheckBuffer,
    PyObject_GetBuffer,
)
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport isinf
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy

cimport dpctl._backend as c
from dpctl._array cimport Array, Storage, clear, new_array, upload
from dpctl._ffi cimport (
    HostBuffer,
    checked,
    failure,
    host_buffer,
    make_capsule,
    native_handle,
    refuse_extras,
    take_capsule,
    take_text,
    warn,
)
from dpctl._handle cimport _Handle
from dpctl._lender cimport Loan
from dpctl._pending cimport SLICE_NS, conclude, keep_alive, wait_for_queue
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport SyclDevice, find_device
from dpctl._sycl_event cimport SyclEvent
from dpctl.compiler._compiler cimport SyclKernel
from dpctl.memory._memory cimport _Memory

import ctypes
import enum
from operator import index as to_int

import numpy as np

from dpctl import _values
from dpctl._errors import (
    OutOfBoundsError,
    SyclKernelInvalidRangeError,
    SyclKernelSubmitError,
    SyclQueueCreationError,
)
from dpctl.memory._interface import describe_elements, require_contiguous

include "_dependencies.pxi"
include "_kernel_args.pxi"
include "_span.pxi"
include "_arguments.pxi"
include "_launch.pxi"
include "_transfer_checks.pxi"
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


# Memory is freed through its queue, which must therefore stay whole while garbage is collected.
@cython.no_gc_clear
cdef class SyclQueue(_Handle):
    """SyclQueue(*args, property=0)\n--\n
    Runs commands on one device, in any order unless it has the property "in_order".

    The arguments are nothing (the default device), a filter string, a device, a context and one of
    its devices, or a "SyclQueueRef" capsule. `property` is "in_order", "enable_profiling" or a
    list of these. Failure raises `SyclQueueCreationError`.

    `empty`, `zeros`, `full` and `upload` make arrays, `compile` builds kernels and `launch` runs
    them. Commands on arrays keep their order on any queue.

    The other commands are those of Intel's dpctl. One whose name ends in `_async` returns an event
    at once, and keeps what it was given alive until the command has ended. Its plain form waits for
    that one command. `dEvents` are events that the command waits for.
    """

    __name__ = "SyclQueue"

    def __cinit__(self, *args, property=0, **unknown):
        refuse_extras(self, (), unknown)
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

    def empty(self, shape, dtype, kind="device"):
        """A new `Array` whose values are unspecified. `kind` is "device", "shared" or "host"."""
        return new_array(self, shape, dtype, kind)

    def zeros(self, shape, dtype, kind="device"):
        """Like `empty`, with every byte zero."""
        cdef Array array = new_array(self, shape, dtype, kind)
        clear(array)
        return array

    def full(self, shape, fill_value, dtype, kind="device"):
        """Like `empty`, with `fill_value` converted and broadcast to every element."""
        cdef Array array = new_array(self, shape, dtype, kind)
        array.assign(fill_value)
        return array

    def upload(self, values, kind="device"):
        """A new C-contiguous `Array` with the shape, the type and the values of an array.

        That may have any layout and byte order, and may be changed as soon as this returns.
        """
        return upload(self, values, kind)

    def compile(
        self, source_or_path, *, defines=None, include_dirs=(), headers=None, options="", name=None
    ):
        """Builds OpenCL C, given as text or as a path, and returns the bundle of its kernels.

        `defines` maps macros to their values, and `headers` maps the names in `#include` lines to
        their text. `options` go to the compiler, and `name` is what its messages call the source.
        Failure raises `dpctl.compiler.SyclKernelBundleCompilationError`.
        """
        from dpctl.compiler._compile import compile

        return compile(
            self,
            source_or_path,
            defines=defines,
            include_dirs=include_dirs,
            headers=headers,
            options=options,
            name=name,
        )

    def launch(
        self, SyclKernel kernel not None, global_range, *args, local=None, offset=None, after=()
    ):
        """Starts a kernel with a work-item for each point of `global_range`, and returns its event.

        A range is in NumPy's order, so its last extent is OpenCL's dimension 0. `local` is the size
        of a work-group, `offset` the first global id, and `after` are further events to wait for.

        A pointer takes a C-contiguous `Array` of its element type, or None. A number is converted
        to its parameter's type, and a vector takes a sequence. A struct takes a NumPy record or a
        ctypes structure, and a `local` pointer a `LocalAccessor`. Anything doubtful is refused.
        """
        cdef Ranges ranges
        read_ranges(&ranges, global_range, local, offset)
        return launch(self, kernel, &ranges, args, after, LAUNCH)

    def submit_async(self, SyclKernel kernel not None, args, gS, lS=None, dEvents=None):
        """Launches a kernel over the range `gS`, in work-groups of `lS` if that is given.

        A range's last extent is OpenCL's dimension 0. An argument is USM (an `Array`, a memory
        object or a contiguous view of one), None, a ctypes or NumPy scalar, a plain number, a
        `LocalAccessor`, a `WorkGroupMemory` or a `RawKernelArg`. A refused launch raises
        `SyclKernelSubmitError`, and an array that is probably a mistake gives a `RuntimeWarning`.
        """
        cdef Ranges ranges
        read_ranges(&ranges, gS, lS, None)
        return launch(self, kernel, &ranges, tuple(args), dEvents, SUBMIT_ASYNC)

    def submit(self, SyclKernel kernel not None, args, gS, lS=None, dEvents=None):
        """Like `submit_async`, and waits for the kernel before returning its event."""
        cdef Ranges ranges
        read_ranges(&ranges, gS, lS, None)
        return launch(self, kernel, &ranges, tuple(args), dEvents, SUBMIT)

    def submit_barrier(self, dependent_events=None):
        """Submits a command that follows these events and all earlier work, and precedes later."""
        cdef Dependencies after = dependencies(dependent_events)
        cdef c.DPCTLSyclEventRef ref
        with nogil:
            ref = c.DPCTLQueue_SubmitBarrierForEvents(self._ref, after.refs, after.count)
        return conclude(self._ref, ref, None, False)

    def _submit_marker(self, dEvents):
        """Submits a command that only waits for the events."""
        cdef Dependencies after = dependencies(dEvents)
        cdef c.DPCTLSyclEventRef ref
        with nogil:
            ref = c.DPCTLQueue_SubmitMarker(self._ref, after.refs, after.count)
        return conclude(self._ref, ref, None, False)

    def _submit_keep_args_alive(self, args, dEvents):
        """Keeps the objects in `args` alive until the events have ended, as the result will."""
        objects = tuple(args)
        cdef SyclEvent event = self._submit_marker(dEvents)
        keep_alive(objects, event, event._ref, self._ref)
        return event

    def memcpy(self, dest, src, size_t count):
        """Copies `count` bytes. Each side is USM, any contiguous buffer or a ctypes pointer."""
        submit_copy(self, dest, src, count, None, None, True)

    def memcpy_async(self, dest, src, size_t count, dEvents=None):
        """Starts a `memcpy`."""
        return submit_copy(self, dest, src, count, None, dEvents, False)

    def copy(self, dest, src, size_t count, dtype=...):
        """Like `memcpy`, for `count` integers or floats of a `dtype`, which by default is "u1"."""
        submit_typed_copy(self, dest, src, count, dtype, None, True)

    def copy_async(self, dest, src, size_t count, dEvents=None, dtype=...):
        """Starts a `copy`."""
        return submit_typed_copy(self, dest, src, count, dtype, dEvents, False)

    def fill(self, dest, value, size_t count, dtype=...):
        """Stores `value` in `count` elements of USM. `dtype` is as for `copy`, or complex."""
        submit_typed_fill(self, usm(self, dest), value, count, dtype, None, True)

    def fill_async(self, dest, value, size_t count, dEvents=None, dtype=...):
        """Starts a `fill`."""
        return submit_typed_fill(self, usm(self, dest), value, count, dtype, dEvents, False)

    def memset(self, mem, val, size_t count=0):
        """Stores the low byte of `val` in `count` bytes of USM. 0, or too many, means all."""
        submit_memset(self, usm(self, mem), val, count, None, True)

    def memset_async(self, mem, val, size_t count=0, dEvents=None):
        """Starts a `memset`."""
        return submit_memset(self, usm(self, mem), val, count, dEvents, False)

    def prefetch(self, mem, size_t count=0):
        """Moves `count` bytes of USM to the device ahead of use. 0, or too many, means all."""
        cdef Span span = usm(self, mem)
        cdef void *start = span.address()
        cdef c.DPCTLSyclEventRef ref
        with nogil:
            ref = c.DPCTLQueue_Prefetch(self._ref, start, clamped(count, span.size))
        conclude(self._ref, ref, None, True)

    def mem_advise(self, mem, size_t count, int advice):
        """Gives the driver `advice` about `count` bytes of USM. 0, or too many, means all."""
        cdef Span span = usm(self, mem)
        cdef void *start = span.address()
        cdef c.DPCTLSyclEventRef ref
        with nogil:
            ref = c.DPCTLQueue_MemAdvise(self._ref, start, clamped(count, span.size), advice)
        conclude(self._ref, ref, None, True)


cdef api c.DPCTLSyclQueueRef SyclQueue_GetQueueRef(SyclQueue queue) noexcept:
    return queue._ref


cdef api SyclQueue SyclQueue_Make(c.DPCTLSyclQueueRef ref):
    return SyclQueue._create(c.DPCTLQueue_Copy(ref))
