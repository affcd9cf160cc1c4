cimport cython

cimport dpctl._backend as c
from dpctl._lender cimport Lender
from dpctl._sycl_queue cimport SyclQueue


@cython.final
@cython.no_gc
cdef class Storage:
    cdef c.DPCTLTrackedMemoryRef ref
    cdef c.DPCTLSyclUSMType kind
    cdef size_t size
    cdef SyclQueue queue
    # None until it has been lent.
    cdef Lender lender

    cdef Lender settle(self)
    cdef char *lend_for_good(self) except NULL


@cython.final
@cython.no_gc
cdef class Array:
    cdef Storage storage
    cdef readonly SyclQueue sycl_queue
    """The queue that it was made by, which runs its copies and assignments."""
    cdef readonly object dtype
    """The NumPy type of its elements."""
    cdef readonly tuple shape
    """The extent of each axis."""
    cdef readonly tuple strides
    """For each axis, the bytes from one element to the next."""
    cdef readonly size_t itemsize
    """The size of an element, in bytes."""
    # Its `offset` is that of the element whose indices are all zero, and `bytes` is the size of all
    # the elements. So it is a true range only if the array has no gaps and no reversed axis.
    cdef c.DPCTLTrackedRange range
    cdef bint is_c_contiguous
    # The elements' type, as `DPCTLKernel_CheckArray` takes it.
    cdef c.DPCTLKernelArgType tag
    cdef object __weakref__

    cdef int assign(self, object value) except -1


cdef Array new_array(SyclQueue queue, object shape, object dtype, object kind)
cdef Array upload(SyclQueue queue, object values, object kind)
cdef int clear(Array array) except -1
