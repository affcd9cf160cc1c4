# The tracked memory that an array and its views share. Part of _array.pyx.

cdef dict KINDS = {
    "device": c.DPCTL_USM_DEVICE, "shared": c.DPCTL_USM_SHARED, "host": c.DPCTL_USM_HOST
}
cdef dict KIND_NAMES = {kind: name for name, kind in KINDS.items()}


@cython.final
@cython.no_gc
cdef class Storage:
    """One allocation. Shared and host memory is a Python buffer, for NumPy's views to keep."""

    def __dealloc__(self):
        c.DPCTLTrackedMemory_Delete(self.ref)

    cdef char *lend(self) except NULL:
        """Waits for its commands, and gives its address."""
        # The library's own wait could not be interrupted.
        cdef c.DPCTLEventVectorRef events = c.DPCTLTrackedMemory_GetPendingEvents(self.ref, True)
        cdef SyclEvent event
        checked(events, RuntimeError)
        try:
            for index in range(c.DPCTLEventVector_Size(events)):
                event = SyclEvent._create(c.DPCTLEventVector_GetAt(events, index))
                wait_until_ended(event._ref)
        finally:
            c.DPCTLEventVector_Delete(events)
        cdef void *address
        with nogil:
            address = c.DPCTLTrackedMemory_Lend(self.ref)
        self.address = <char *>checked(address, RuntimeError)
        return self.address

    def __getbuffer__(self, Py_buffer *view, int flags):
        if self.kind == c.DPCTL_USM_DEVICE:
            raise BufferError("the host cannot reach device memory")
        PyBuffer_FillInfo(view, self, self.lend(), self.size, False, flags)


cdef Storage allocate(SyclQueue queue, size_t size, object kind):
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"{kind!r} is not a kind of memory: choose from {', '.join(KINDS)}")
    cdef Storage storage = Storage.__new__(Storage)
    storage.kind, storage.size = KINDS[kind], size
    with nogil:
        storage.ref = c.DPCTLTrackedMemory_Create(queue._ref, storage.kind, size, 0)
    checked(storage.ref, USMAllocationError)
    return storage
