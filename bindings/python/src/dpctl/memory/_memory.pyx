"""USM allocations."""

cimport cython
from cpython.buffer cimport PyBUF_FULL_RO, PyBuffer_FillInfo
from cpython.number cimport PyIndex_Check, PyNumber_Index
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport uintptr_t

cimport dpctl._backend as c
from dpctl._ffi cimport checked, failure, host_buffer, refuse_extras
from dpctl._lender cimport lender_of
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport SyclDevice
from dpctl._sycl_queue cimport SyclQueue

import ctypes

import numpy

import dpctl
from dpctl._errors import OutOfBoundsError, USMAllocationError
from dpctl.memory._interface import read_interface

cdef object BLANK = object()
# By DPCTLSyclUSMType.
cdef tuple KIND_NAMES = ("unknown", "device", "shared", "host")
# Pickles name `_to_memory` and its arguments. Every version that was ever written must load.
cdef int PICKLE_VERSION = 1
cdef dict MIGRATIONS = {"on-wait": c.DPCTL_MIGRATE_ON_WAIT, "on-touch": c.DPCTL_MIGRATE_ON_TOUCH}


cdef object class_of(int kind):
    return (None, MemoryUSMDevice, MemoryUSMShared, MemoryUSMHost)[kind]


cdef int allocate(
    _Memory memory, int kind, object size, Py_ssize_t alignment, SyclQueue queue
) except -1:
    if size <= 0 or alignment < 0:
        raise ValueError(f"cannot allocate {size} bytes with an alignment of {alignment}")
    cdef Py_ssize_t nbytes = size
    if queue is None:
        queue = dpctl.get_device_cached_queue(SyclDevice())
    with nogil:
        if kind == c.DPCTL_USM_DEVICE:
            memory._start = c.DPCTLaligned_alloc_device(alignment, nbytes, queue._ref)
        elif kind == c.DPCTL_USM_SHARED:
            memory._start = c.DPCTLaligned_alloc_shared(alignment, nbytes, queue._ref)
        else:
            memory._start = c.DPCTLaligned_alloc_host(alignment, nbytes, queue._ref)
    checked(memory._start, USMAllocationError)
    memory.nbytes, memory.sycl_queue, memory._owns = nbytes, queue, True
    if kind != c.DPCTL_USM_DEVICE:
        memory._lender = lender_of(memory._start, nbytes, queue)
        memory._lender.pause()
    return 0


cdef int alias(_Memory memory, _Memory other) except -1:
    memory._start, memory.nbytes, memory.sycl_queue = other._start, other.nbytes, other.sycl_queue
    memory._base = other if other._owns else other._base
    memory.reference_obj, memory._lender = other.reference_obj, other._lender
    return 0


cdef c.DPCTLSyclUSMRef give_out_address(_Memory memory) except NULL:
    if memory._lender is not None:
        memory._lender.lend_for_good()
    return memory._start


cdef int export_buffer(_Memory memory, Py_buffer *view, int flags) except -1:
    cdef _Memory exporter = memory
    # These are the flags of a memoryview. Other consumers, such as `numpy.frombuffer`, may release
    # the buffer at once and go on using it. A `__releasebuffer__` would send that one through a
    # memoryview, but programs rely on its result's `base` being the memory object.
    if flags != PyBUF_FULL_RO:
        give_out_address(memory)
    elif memory._lender is not None and memory._lender.moves:
        # They may do the same to a memoryview, but then keep its exporter, so that holds the loan.
        kind = MemoryUSMShared if isinstance(memory, MemoryUSMShared) else MemoryUSMHost
        exporter = kind(BLANK)
        alias(exporter, memory)
        exporter._loan = memory._lender.lend(memory)
    return PyBuffer_FillInfo(view, exporter, memory._start, memory.nbytes, False, flags)


cdef int construct(
    _Memory memory, int kind, object other, Py_ssize_t alignment, SyclQueue queue, bint copy
) except -1:
    if other is BLANK:
        return 0
    if other is None:
        raise TypeError(f"{type(memory).__name__} needs a number of bytes, or memory to view")
    if isinstance(other, numpy.ndarray) and (other.ndim or other.dtype.kind not in "iu"):
        if not hasattr(other, "__sycl_usm_array_interface__"):
            raise TypeError(
                f"{type(memory).__name__} takes a number of bytes, not a NumPy array: use "
                "queue.upload(array), or allocate array.nbytes and call copy_from_host(array)"
            )
    # Arrays have an `__index__` too.
    if isinstance(other, int) or (
        PyIndex_Check(other) and not hasattr(other, "__sycl_usm_array_interface__")
    ):
        return allocate(memory, kind, PyNumber_Index(other), alignment, queue)
    cdef _Memory source = _Memory._view_of(other, False)
    if copy:
        allocate(memory, kind, source.nbytes, alignment, queue or source.sycl_queue)
        memory.copy_from_device(source)
    elif source.get_usm_type_enum() != kind:
        raise ValueError(
            f"{source.get_usm_type()} memory cannot be viewed as {KIND_NAMES[kind]} memory: "
            "pass copy=True"
        )
    elif queue is not None and queue._context != source.sycl_queue._context:
        raise ValueError("the memory belongs to another context than the queue: pass copy=True")
    else:
        alias(memory, source)
        memory.sycl_queue = queue or source.sycl_queue
    return 0


cdef _Memory borrow(uintptr_t address, Py_ssize_t nbytes, SyclQueue queue):
    """A memory object that owns nothing yet, for a range that is checked to be USM."""
    cdef c.DPCTLSyclUSMRef start = <c.DPCTLSyclUSMRef>address
    cdef void *base = NULL
    cdef size_t size = 0
    if not c.DPCTLUSM_GetAllocation(start, queue._context._ref, &base, &size):
        raise failure(ValueError)
    cdef size_t left = size - (address - <uintptr_t>base)
    if nbytes < 0 or <size_t>nbytes > left:
        raise OutOfBoundsError(f"{nbytes} bytes do not fit at {address:#x}, which has {left} left")
    cdef _Memory memory = class_of(c.DPCTLUSM_GetPointerType(start, queue._context._ref))(BLANK)
    memory._start, memory.nbytes, memory.sycl_queue = start, nbytes, queue
    return memory


cdef object open_capsule(object capsule):
    """Its queue or context. It is not consumed, since an interface may be read many times."""
    cdef void *ref
    if PyCapsule_IsValid(capsule, "SyclQueueRef"):
        ref = PyCapsule_GetPointer(capsule, "SyclQueueRef")
        return SyclQueue._create(c.DPCTLQueue_Copy(<c.DPCTLSyclQueueRef>ref))
    if PyCapsule_IsValid(capsule, "SyclContextRef"):
        ref = PyCapsule_GetPointer(capsule, "SyclContextRef")
        return SyclContext._create(c.DPCTLContext_Copy(<c.DPCTLSyclContextRef>ref))
    raise ValueError(f"the interface's syclobj names no queue or context: {capsule!r}")


cdef SyclQueue queue_for(object syclobj, uintptr_t address):
    """A queue for the memory at `address`, from what an interface gives as its "syclobj"."""
    cdef c.DPCTLSyclDeviceRef device
    if isinstance(syclobj, str):
        syclobj = SyclContext(syclobj)
    elif not isinstance(syclobj, (SyclQueue, SyclContext)):
        capsule = syclobj._get_capsule() if hasattr(syclobj, "_get_capsule") else syclobj
        syclobj = open_capsule(capsule)
    if isinstance(syclobj, SyclQueue):
        return syclobj
    device = c.DPCTLUSM_GetPointerDevice(<c.DPCTLSyclUSMRef>address, (<SyclContext>syclobj)._ref)
    checked(device, ValueError)
    return SyclQueue(syclobj, SyclDevice._create(device))


# Freeing needs the queue, so the garbage collector must not clear it first.
# Its owner may be another memory object, and so on to any depth. With the trashcan, CPython frees
# such a chain in a loop.
@cython.no_gc_clear
@cython.trashcan(True)
cdef class _Memory:
    """A range of USM. Dropping it never blocks: it is freed once its commands have ended.

    Its methods wait for their own command alone, which on an out-of-order queue may run before
    commands that were submitted earlier.
    """

    def __cinit__(self, *args, **options):
        if not isinstance(self, (MemoryUSMDevice, MemoryUSMShared, MemoryUSMHost)):
            raise TypeError("make a MemoryUSMShared, a MemoryUSMHost or a MemoryUSMDevice")

    def __dealloc__(self):
        if self._owns:
            if self._lender is not None:
                self._lender.moves = False
            c.DPCTLfree_with_queue(self._start, self.sycl_queue._ref)

    cdef c.DPCTLSyclUSMRef get_data_ptr(self) noexcept:
        return give_out_address(self)

    @staticmethod
    cdef object create_from_usm_pointer_size_qref(
        c.DPCTLSyclUSMRef pointer, Py_ssize_t nbytes, c.DPCTLSyclQueueRef queue,
        object memory_owner=None,
    ):
        cdef _Memory memory = borrow(
            <uintptr_t>pointer, nbytes, SyclQueue._create(c.DPCTLQueue_Copy(queue))
        )
        memory.reference_obj, memory._owns = memory_owner, memory_owner is None
        return memory

    @staticmethod
    cdef _Memory _view_of(object source, bint contiguous):
        if isinstance(source, _Memory):
            return source
        address, nbytes, syclobj = read_interface(source, contiguous)
        cdef _Memory memory = borrow(address, nbytes, queue_for(syclobj, address))
        memory.reference_obj = source
        return memory

    def __len__(self):
        return self.nbytes

    def __sizeof__(self):
        return object.__sizeof__(self) + self.nbytes

    def __bytes__(self):
        return self.tobytes()

    def __repr__(self):
        address = <uintptr_t>self._start
        return f"<USM-{self.get_usm_type()} memory of {self.nbytes} bytes at {address:#x}>"

    def __copy__(self):
        return class_of(self.get_usm_type_enum())(self, copy=True)

    def __deepcopy__(self, memo):
        return self.__copy__()

    def __reduce__(self):
        return _to_memory, (self.tobytes(), self.get_usm_type(), PICKLE_VERSION)

    @property
    def __sycl_usm_array_interface__(self):
        return {
            "data": (self._pointer, True),
            "shape": (self.nbytes,),
            "strides": None,
            "typestr": "|u1",
            "version": 1,
            "syclobj": self.sycl_queue,
        }

    @property
    def size(self):
        """The same as `nbytes`."""
        return self.nbytes

    @property
    def sycl_context(self):
        """The context that it belongs to. Every queue of that context may use it."""
        return self.sycl_queue.sycl_context

    @property
    def sycl_device(self):
        """The device of its queue."""
        return self.sycl_queue.sycl_device

    @property
    def _pointer(self):
        return <uintptr_t>give_out_address(self)

    @property
    def _context(self):
        return self.sycl_context

    @property
    def _queue(self):
        return self.sycl_queue

    def get_usm_type_enum(self, syclobj=None):
        """Like `get_usm_type`, as a number: 0 unknown, 1 device, 2 shared, 3 host."""
        context = self.sycl_queue if syclobj is None else syclobj
        if isinstance(context, SyclQueue):
            context = context.sycl_context
        if not isinstance(context, SyclContext):
            raise TypeError(f"expected a SyclQueue or a SyclContext, not {type(context).__name__}")
        return c.DPCTLUSM_GetPointerType(self._start, (<SyclContext>context)._ref)

    def get_usm_type(self, syclobj=None):
        """One of "device", "shared" and "host", or "unknown" in another queue's context."""
        return KIND_NAMES[self.get_usm_type_enum(syclobj)]

    def set_indirect_use(self, bint indirect=True):
        """Declares that kernels reach it through a pointer that is stored in other memory.

        Where the device's `memory_tier` is "coarse", they may do so only after this. Where it is
        "buffer" they never can, and this raises RuntimeError.
        """
        cdef SyclContext context = self.sycl_context
        if not c.DPCTLUSM_SetIndirectUse(give_out_address(self), context._ref, indirect):
            raise failure(RuntimeError)

    def set_migration(self, policy):
        """Sets when its whole allocation comes back to the host: "on-wait" or "on-touch".

        That holds from now on, whether or not there is a view of it. It matters only where the
        device's `memory_tier` is "coarse" or "buffer".
        """
        if not isinstance(policy, str) or policy not in MIGRATIONS:
            raise ValueError(f"{policy!r} is not a policy: choose from {', '.join(MIGRATIONS)}")
        cdef SyclContext context = self.sycl_context
        if not c.DPCTLUSM_SetMigration(give_out_address(self), context._ref, MIGRATIONS[policy]):
            raise failure(RuntimeError)

    def copy_to_host(self, obj=None):
        """Copies all of it into a contiguous buffer, or a new array of bytes, and returns that."""
        if obj is None:
            obj = numpy.empty(self.nbytes, "u1")
        self.sycl_queue.memcpy(obj, self, self.nbytes)
        return obj

    def copy_from_host(self, obj):
        """Copies all of a contiguous buffer of any element type to its start."""
        if isinstance(obj, (ctypes.c_void_p, ctypes._Pointer)):
            raise TypeError(
                "a pointer does not say how many bytes to copy: use queue.memcpy, or pass "
                "bytes(pointer) to store the address itself"
            )
        self.sycl_queue.memcpy(self, obj, host_buffer(obj, False).view.len)

    def copy_from_device(self, sycl_usm_ary):
        """Copies all of an object with `__sycl_usm_array_interface__`, of any context."""
        cdef _Memory source = _Memory._view_of(sycl_usm_ary, False)
        if source.sycl_context == self.sycl_context:
            self.sycl_queue.memcpy(self, source, source.nbytes)
        else:
            self.copy_from_host(source.copy_to_host())

    def memset(self, val=0):
        """Stores the low byte of `val` in all of it."""
        self.sycl_queue.memset(self, val)

    def tobytes(self):
        """A copy of its contents."""
        return self.copy_to_host().tobytes()


cdef class MemoryUSMShared(_Memory):
    """MemoryUSMShared(other, *, alignment=0, queue=None, copy=False)\n--\n
    Memory that moves between the host and the device, and is a Python buffer.

    `other` is a number of bytes to allocate, uninitialised, or an object with
    `__sycl_usm_array_interface__` to view, or with `copy=True` to copy. Without a `queue` it is
    allocated for the default device. Failure raises `USMAllocationError`.
    """

    def __cinit__(
        self, other=None, *extra, Py_ssize_t alignment=0, SyclQueue queue=None, bint copy=False,
        **unknown,
    ):
        refuse_extras(self, extra, unknown)
        construct(self, c.DPCTL_USM_SHARED, other, alignment, queue, copy)

    def __getbuffer__(self, Py_buffer *view, int flags):
        export_buffer(self, view, flags)


cdef class MemoryUSMHost(_Memory):
    """MemoryUSMHost(other, *, alignment=0, queue=None, copy=False)\n--\n
    Host memory that the device can reach. It is made and used like `MemoryUSMShared`.
    """

    def __cinit__(
        self, other=None, *extra, Py_ssize_t alignment=0, SyclQueue queue=None, bint copy=False,
        **unknown,
    ):
        refuse_extras(self, extra, unknown)
        construct(self, c.DPCTL_USM_HOST, other, alignment, queue, copy)

    def __getbuffer__(self, Py_buffer *view, int flags):
        export_buffer(self, view, flags)


cdef class MemoryUSMDevice(_Memory):
    """MemoryUSMDevice(other, *, alignment=0, queue=None, copy=False)\n--\n
    Memory on the device, which the host reaches by copies. It is made like `MemoryUSMShared`.
    """

    def __cinit__(
        self, other=None, *extra, Py_ssize_t alignment=0, SyclQueue queue=None, bint copy=False,
        **unknown,
    ):
        refuse_extras(self, extra, unknown)
        construct(self, c.DPCTL_USM_DEVICE, other, alignment, queue, copy)

    def __array__(self, dtype=None, copy=None):
        """Always raises `TypeError`, since NumPy would otherwise make an array of one object."""
        raise TypeError(
            "NumPy cannot view device memory: use copy_to_host().view(dtype), or keep the data in "
            "a dpctl.Array"
        )


def as_usm_memory(obj):
    """A memory object, of the right kind, over an object with `__sycl_usm_array_interface__`."""
    cdef _Memory source = _Memory._view_of(obj, False)
    return class_of(source.get_usm_type_enum())(source)


def _to_memory(data, kind, version=0):
    """Loads a pickle onto the default device. Intel's dpctl writes version 0."""
    if version > PICKLE_VERSION:
        raise ValueError(f"this pickle's format is version {version}, which needs a newer dpctl-rs")
    if kind not in KIND_NAMES[1:]:
        raise ValueError(f"{kind!r} is not a kind of USM")
    memory = class_of(KIND_NAMES.index(kind))(len(data))
    memory.copy_from_host(data)
    return memory


cdef api c.DPCTLSyclUSMRef Memory_GetUsmPointer(_Memory memory) noexcept:
    return give_out_address(memory)


cdef api void *Memory_GetOpaquePointer(_Memory memory) noexcept:
    if memory._owns:
        return <void *>memory
    return NULL if memory._base is None else <void *>memory._base


cdef api c.DPCTLSyclContextRef Memory_GetContextRef(_Memory memory) noexcept:
    return memory.sycl_queue._context._ref


cdef api c.DPCTLSyclQueueRef Memory_GetQueueRef(_Memory memory) noexcept:
    return memory.sycl_queue._ref


cdef api size_t Memory_GetNumBytes(_Memory memory) noexcept:
    return memory.nbytes


cdef api object Memory_Make(
    c.DPCTLSyclUSMRef pointer, size_t nbytes, c.DPCTLSyclQueueRef queue, PyObject *owner
):
    return _Memory.create_from_usm_pointer_size_qref(
        pointer, nbytes, queue, None if owner == NULL else <object>owner
    )
