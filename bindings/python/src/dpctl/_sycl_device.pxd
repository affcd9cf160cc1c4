cimport dpctl._backend as c


cdef api class SyclDevice [object PySyclDeviceObject, type PySyclDeviceType]:
    cdef c.DPCTLSyclDeviceRef _ref

    # Takes over the handle.
    @staticmethod
    cdef SyclDevice _create(c.DPCTLSyclDeviceRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclDeviceRef get_device_ref(self) noexcept


# For the package's own modules.
cdef SyclDevice find_device(object filter_string, object error)
cdef list take_devices(c.DPCTLDeviceVectorRef devices, object error)
cdef int device_type_bits(object kind) except -1
