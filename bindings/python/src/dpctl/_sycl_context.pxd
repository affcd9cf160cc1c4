cimport dpctl._backend as c
from dpctl._handle cimport _Handle


cdef api class SyclContext(_Handle) [object PySyclContextObject, type PySyclContextType]:
    cdef c.DPCTLSyclContextRef _ref
    cdef object __weakref__

    # Takes over the handle.
    @staticmethod
    cdef SyclContext _create(c.DPCTLSyclContextRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclContextRef get_context_ref(self) noexcept
