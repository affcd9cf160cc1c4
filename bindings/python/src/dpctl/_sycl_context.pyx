"""Contexts."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uintptr_t

cimport dpctl._backend as c
from dpctl._ffi cimport checked, failure, make_capsule, refuse_extras, take_capsule, take_enums
from dpctl._handle cimport _Handle
from dpctl._sycl_device cimport SyclDevice, find_device, take_devices
from dpctl._sycl_platform cimport SyclPlatform

from dpctl._errors import SyclContextCreationError
from dpctl.enum_types import memory_order, memory_scope

ctypedef int *(*EnumsGetter)(c.DPCTLSyclContextRef, size_t *) noexcept nogil

cdef object BLANK = object()


cdef c.DPCTLSyclContextRef new_context(tuple devices) except NULL:
    cdef size_t count = len(devices)
    cdef c.DPCTLDeviceVectorRef vector
    cdef c.DPCTLSyclContextRef ref
    cdef c.DPCTLSyclDeviceRef *refs
    if count == 0 or not all([isinstance(device, SyclDevice) for device in devices]):
        raise TypeError(f"expected one or more SyclDevice objects, not {devices!r}")
    refs = <c.DPCTLSyclDeviceRef *>PyMem_Malloc(count * sizeof(c.DPCTLSyclDeviceRef))
    if refs == NULL:
        raise MemoryError()
    for index in range(count):
        refs[index] = (<SyclDevice>devices[index])._ref
    vector = c.DPCTLDeviceVector_CreateFromArray(count, refs)
    PyMem_Free(refs)
    checked(vector, SyclContextCreationError)
    with nogil:
        ref = c.DPCTLContext_CreateFromDevices(vector, NULL, 0)
        c.DPCTLDeviceVector_Delete(vector)
    checked(ref, SyclContextCreationError)
    return ref


cdef tuple capabilities(SyclContext context, EnumsGetter get, object convert):
    cdef size_t count = 0
    cdef int *values = get(context._ref, &count)
    return take_enums(values, count, convert)


cdef class SyclContext(_Handle):
    """SyclContext(arg=None)\n--\n
    Devices of one platform that share memory and kernels.

    Nothing, a filter string or a root device gives that device's platform's default context. A
    sub-device or a sequence of devices gives a new one. A "SyclContextRef" capsule is consumed.
    Failure raises `SyclContextCreationError`.
    """

    __name__ = "SyclContext"

    def __cinit__(self, arg=None, *extra, **unknown):
        if arg is BLANK:
            return
        refuse_extras(self, extra, unknown)
        if arg is None or isinstance(arg, str):
            arg = find_device(arg, SyclContextCreationError)
        if isinstance(arg, SyclDevice):
            arg = arg.sycl_platform.default_context if arg.parent_device is None else (arg,)
        if isinstance(arg, SyclContext):
            self._ref = c.DPCTLContext_Copy((<SyclContext>arg)._ref)
        elif isinstance(arg, (list, tuple)):
            self._ref = new_context(tuple(arg))
        else:
            self._ref = <c.DPCTLSyclContextRef>take_capsule(arg, "SyclContextRef")
        if self._ref == NULL:
            raise TypeError(
                "expected a filter string, a device, a list of devices, a context or an unused "
                f'"SyclContextRef" capsule, not {arg!r}'
            )

    def __dealloc__(self):
        c.DPCTLContext_Delete(self._ref)

    @staticmethod
    cdef SyclContext _create(c.DPCTLSyclContextRef ref):
        checked(ref, SyclContextCreationError)
        cdef SyclContext context = SyclContext.__new__(SyclContext, BLANK)
        context._ref = ref
        return context

    cdef c.DPCTLSyclContextRef get_context_ref(self) noexcept:
        return self._ref

    def addressof_ref(self):
        """The `DPCTLSyclContextRef` as a number, valid while this object lives."""
        return <uintptr_t>self._ref

    def _get_capsule(self):
        """A "SyclContextRef" capsule with a handle of its own."""
        return make_capsule(c.DPCTLContext_Copy(self._ref), "SyclContextRef")

    def __eq__(self, other):
        if not isinstance(other, SyclContext):
            return NotImplemented
        return c.DPCTLContext_AreEq(self._ref, (<SyclContext>other)._ref)

    def __hash__(self):
        return hash(c.DPCTLContext_Hash(self._ref))

    def __repr__(self):
        devices = "" if self.device_count == 1 else f" for {self.device_count} devices"
        return f"<dpctl.SyclContext{devices} at {id(self):#x}>"

    def get_devices(self):
        """Its devices."""
        return take_devices(c.DPCTLContext_GetDevices(self._ref), RuntimeError)

    @property
    def device_count(self):
        """How many devices it has."""
        return c.DPCTLContext_DeviceCount(self._ref)

    @property
    def sycl_platform(self):
        """The platform of its devices."""
        return SyclPlatform._create(c.DPCTLContext_GetPlatform(self._ref))

    @property
    def atomic_memory_order_capabilities(self):
        """The orders of atomics that all its devices support."""
        return capabilities(self, c.DPCTLContext_GetAtomicMemoryOrderCapabilities, memory_order)

    @property
    def atomic_fence_order_capabilities(self):
        """The orders of fences that all its devices support."""
        return capabilities(self, c.DPCTLContext_GetAtomicFenceOrderCapabilities, memory_order)

    @property
    def atomic_memory_scope_capabilities(self):
        """The scopes of atomics that all its devices support."""
        return capabilities(self, c.DPCTLContext_GetAtomicMemoryScopeCapabilities, memory_scope)

    @property
    def atomic_fence_scope_capabilities(self):
        """The scopes of fences that all its devices support."""
        return capabilities(self, c.DPCTLContext_GetAtomicFenceScopeCapabilities, memory_scope)

    @property
    def pool_limit(self):
        """How many bytes of freed memory it may keep for reuse. Set 0 to turn the pool off."""
        return c.DPCTLUSM_GetPoolLimit(self._ref)

    @pool_limit.setter
    def pool_limit(self, size_t limit):
        cdef bint done
        with nogil:
            done = c.DPCTLUSM_SetPoolLimit(self._ref, limit)
        if not done:
            raise failure(RuntimeError)

    @property
    def pool_cached_bytes(self):
        """How many bytes of freed memory it keeps now."""
        return c.DPCTLUSM_GetPoolCachedBytes(self._ref)

    @property
    def pool_deferred_bytes(self):
        """How many bytes of freed memory wait for commands that may still use them."""
        return c.DPCTLUSM_GetPoolDeferredBytes(self._ref)

    def trim_pool(self):
        """Gives the freed memory that no command uses back to the driver."""
        cdef bint done
        with nogil:
            done = c.DPCTLUSM_TrimPool(self._ref)
        if not done:
            raise failure(RuntimeError)


cdef api c.DPCTLSyclContextRef SyclContext_GetContextRef(SyclContext context) noexcept:
    return context._ref


cdef api SyclContext SyclContext_Make(c.DPCTLSyclContextRef ref):
    return SyclContext._create(c.DPCTLContext_Copy(ref))
