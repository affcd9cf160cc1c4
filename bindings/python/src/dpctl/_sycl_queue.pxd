cimport dpctl._backend as c
from dpctl._handle cimport _Handle
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport SyclDevice


cdef api class SyclQueue(_Handle) [object PySyclQueueObject, type PySyclQueueType]:
    cdef c.DPCTLSyclQueueRef _ref
    cdef SyclContext _context
    cdef SyclDevice _device
    cdef object __weakref__

    # Takes over the handle.
    @staticmethod
    cdef SyclQueue _create(c.DPCTLSyclQueueRef ref)

    @staticmethod
    cdef SyclQueue _create_from_context_and_device(
        SyclContext context, SyclDevice device, int properties=*
    )

    # Borrowed from this object.
    cdef c.DPCTLSyclQueueRef get_queue_ref(self) noexcept
    cpdef SyclContext get_sycl_context(self)
    cpdef SyclDevice get_sycl_device(self)
