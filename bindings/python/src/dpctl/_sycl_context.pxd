cimport dpctl._backend as c


cdef api class SyclContext [object PySyclContextObject, type PySyclContextType]:
    cdef c.DPCTLSyclContextRef _ref

    # Takes over the handle.
    @staticmethod
    cdef SyclContext _create(c.DPCTLSyclContextRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclContextRef get_context_ref(self) noexcept
