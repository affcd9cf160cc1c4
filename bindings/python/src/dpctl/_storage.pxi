# The tracked memory that an array and its views share. Part of _array.pyx.

cdef dict KINDS = {
    "device": c.DPCTL_USM_DEVICE, "shared": c.DPCTL_USM_SHARED, "host": c.DPCTL_USM_HOST
}
cdef dict KIND_NAMES = {kind: name for name, kind in KINDS.items()}


@cython.final
@cython.no_gc
cdef class Storage:
    """One allocation."""

    def __dealloc__(self):
        if self.lender is not None:
            self.lender.moves = False
        c.DPCTLTrackedMemory_Delete(self.ref)

    cdef Lender settle(self):
        """Waits for its commands, after which it can be lent."""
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
        checked(address, RuntimeError)
        if self.lender is None:
            # Making one may let another thread run, and do the same.
            lender = lender_of(address, self.size, self.queue)
            with cython.critical_section(self):
                if self.lender is None:
                    self.lender = lender
        return self.lender

    cdef char *lend_for_good(self) except NULL:
        """Waits for its commands, and gives its address."""
        self.settle().lend_for_good()
        return <char *>self.lender.start


cdef Storage allocate(SyclQueue queue, size_t size, object kind):
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"{kind!r} is not a kind of memory: choose from {', '.join(KINDS)}")
    cdef Storage storage = Storage.__new__(Storage)
    storage.kind, storage.size, storage.queue = KINDS[kind], size, queue
    with nogil:
        storage.ref = c.DPCTLTrackedMemory_Create(queue._ref, storage.kind, size, 0)
    checked(storage.ref, USMAllocationError)
    return storage
