cimport cython

cimport dpctl._backend as c
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_queue cimport SyclQueue


@cython.final
cdef class Loan:
    cdef Lender lender
    # What keeps the allocation.
    cdef object owner


@cython.final
cdef class Lender:
    cdef c.DPCTLSyclUSMRef start
    cdef size_t size
    cdef SyclContext context
    # Whether the allocation moves between the host and the device at all. Its owner clears this as
    # it frees it.
    cdef bint moves
    cdef size_t loans
    cdef object __weakref__

    cdef int pause(self) noexcept
    cdef int lend_for_good(self) except -1
    cdef Loan lend(self, object owner)


cdef Lender lender_of(void *start, size_t size, SyclQueue queue)
