cimport dpctl._backend as c


cdef class SyclPlatform:
    cdef c.DPCTLSyclPlatformRef _ref

    # Takes over the handle.
    @staticmethod
    cdef SyclPlatform _create(c.DPCTLSyclPlatformRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclPlatformRef get_platform_ref(self) noexcept
