cimport dpctl._backend as c
from dpctl._handle cimport _Handle


cdef api class SyclEvent(_Handle) [object PySyclEventObject, type PySyclEventType]:
    cdef c.DPCTLSyclEventRef _ref
    cdef object __weakref__

    # Takes over the handle.
    @staticmethod
    cdef SyclEvent _create(c.DPCTLSyclEventRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclEventRef get_event_ref(self) noexcept
