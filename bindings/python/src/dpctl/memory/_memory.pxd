cimport dpctl._backend as c
from dpctl._lender cimport Lender, Loan
from dpctl._sycl_queue cimport SyclQueue


cdef api class _Memory [object Py_MemoryObject, type Py_MemoryType]:
    cdef c.DPCTLSyclUSMRef _start
    cdef readonly Py_ssize_t nbytes
    """Its size in bytes."""
    cdef readonly SyclQueue sycl_queue
    """The queue that runs its methods' commands."""
    # Exactly one of these keeps the bytes: this object itself, the memory object that does, or
    # another library's object.
    cdef bint _owns
    cdef _Memory _base
    cdef readonly object reference_obj
    """The other library's object that it is a view of, or None."""
    cdef object __weakref__
    # Only shared and host memory that a memory object allocated has one.
    cdef Lender _lender
    # Only the exporter of a memoryview has one.
    cdef Loan _loan

    cdef c.DPCTLSyclUSMRef get_data_ptr(self) noexcept

    # The queue's handle is copied. Without an owner, the result takes over the allocation.
    @staticmethod
    cdef object create_from_usm_pointer_size_qref(
        c.DPCTLSyclUSMRef pointer, Py_ssize_t nbytes, c.DPCTLSyclQueueRef queue,
        object memory_owner=*,
    )

    # For the package's own modules.
    @staticmethod
    cdef _Memory _view_of(object source, bint contiguous)


cdef api class MemoryUSMShared(_Memory) [
    object PyMemoryUSMSharedObject, type PyMemoryUSMSharedType
]:
    pass


cdef api class MemoryUSMHost(_Memory) [object PyMemoryUSMHostObject, type PyMemoryUSMHostType]:
    pass


cdef api class MemoryUSMDevice(_Memory) [
    object PyMemoryUSMDeviceObject, type PyMemoryUSMDeviceType
]:
    pass
