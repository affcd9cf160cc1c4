cimport dpctl._backend as c
from dpctl._handle cimport _Handle


cdef api class SyclDevice(_Handle) [object PySyclDeviceObject, type PySyclDeviceType]:
    cdef c.DPCTLSyclDeviceRef _ref
    cdef object __weakref__

    # Takes over the handle.
    @staticmethod
    cdef SyclDevice _create(c.DPCTLSyclDeviceRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclDeviceRef get_device_ref(self) noexcept


# For the package's own modules.
cdef SyclDevice find_device(object filter_string, object error)
cdef list take_devices(c.DPCTLDeviceVectorRef devices, object error)
cdef int device_type_bits(object kind) except -1
