cimport dpctl._backend as c
from dpctl._handle cimport _Handle


cdef class SyclPlatform(_Handle):
    cdef c.DPCTLSyclPlatformRef _ref
    cdef object __weakref__

    # Takes over the handle.
    @staticmethod
    cdef SyclPlatform _create(c.DPCTLSyclPlatformRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclPlatformRef get_platform_ref(self) noexcept
