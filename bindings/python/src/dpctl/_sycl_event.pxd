cimport dpctl._backend as c


cdef api class SyclEvent [object PySyclEventObject, type PySyclEventType]:
    cdef c.DPCTLSyclEventRef _ref

    # Takes over the handle.
    @staticmethod
    cdef SyclEvent _create(c.DPCTLSyclEventRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclEventRef get_event_ref(self) noexcept
