# Lists of events, as the library takes them. Part of _sycl_queue.pyx.


@cython.final
@cython.internal
@cython.no_gc
cdef class Dependencies:
    # Owns the handles while the GIL is released, whatever other threads do to the caller's list.
    cdef tuple events
    cdef c.DPCTLSyclEventRef *refs
    cdef size_t count

    def __dealloc__(self):
        PyMem_Free(self.refs)


cdef Dependencies NO_DEPENDENCIES = Dependencies()


cdef Dependencies dependencies(object events):
    if events is None or type(events) is tuple and not events:
        return NO_DEPENDENCIES
    cdef Dependencies after = Dependencies.__new__(Dependencies)
    after.events = (events,) if isinstance(events, SyclEvent) else tuple(events)
    after.refs = <c.DPCTLSyclEventRef *>PyMem_Malloc(len(after.events) * sizeof(void *))
    if after.refs == NULL:
        raise MemoryError()
    for event in after.events:
        if not isinstance(event, SyclEvent):
            raise TypeError(f"a dependency must be a SyclEvent, not {type(event).__name__}")
        after.refs[after.count] = (<SyclEvent>event)._ref
        after.count += 1
    return after
