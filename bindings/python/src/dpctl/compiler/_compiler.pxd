cimport dpctl._backend as c
from dpctl._handle cimport _Handle


cdef api class SyclKernel(_Handle) [object PySyclKernelObject, type PySyclKernelType]:
    cdef c.DPCTLSyclKernelRef _ref
    cdef str _name
    cdef size_t _num_args
    # Each parameter's DPCTLKernelArgType, which a launch gives to plain numbers.
    cdef unsigned char *_arg_types
    cdef object __weakref__

    # Takes over the handle. A name of None means the kernel's own.
    @staticmethod
    cdef SyclKernel _create(c.DPCTLSyclKernelRef ref, str name)
    # Borrowed from this object.
    cdef c.DPCTLSyclKernelRef get_kernel_ref(self) noexcept


cdef api class SyclKernelBundle(_Handle) [
    object PySyclKernelBundleObject, type PySyclKernelBundleType
]:
    cdef c.DPCTLSyclKernelBundleRef _ref
    # The kernels that indexing has given out, by name.
    cdef dict _kernels
    cdef object __weakref__

    # Takes over the handle.
    @staticmethod
    cdef SyclKernelBundle _create(c.DPCTLSyclKernelBundleRef ref)
    # Borrowed from this object.
    cdef c.DPCTLSyclKernelBundleRef get_kernel_bundle_ref(self) noexcept
