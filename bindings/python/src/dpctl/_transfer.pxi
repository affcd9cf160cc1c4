# Copies and fills. Part of _sycl_queue.pyx.


@cython.final
@cython.internal
@cython.no_gc
cdef class Span:
    """The bytes that a command reads or writes."""

    cdef void *start
    cdef size_t size
    # What must outlive the command. The library's own memory needs nothing, since freeing it is
    # put off until its commands have ended.
    cdef object owner


cdef Span span_of(object source, bint writable):
    cdef Span span = Span.__new__(Span)
    cdef HostBuffer buffer
    if isinstance(source, _Memory):
        span.start, span.size = (<_Memory>source)._start, (<_Memory>source).nbytes
        span.owner = (<_Memory>source).reference_obj
    elif PyObject_CheckBuffer(source):
        span.owner = buffer = host_buffer(source, writable)
        span.start, span.size = buffer.view.buf, buffer.view.len
    elif hasattr(source, "__sycl_usm_array_interface__"):
        span.owner = memory = _Memory._view_of(source, True)
        span.start, span.size = (<_Memory>memory)._start, (<_Memory>memory).nbytes
    else:
        raise TypeError(
            "expected a dpctl.memory._Memory, such as a MemoryUSMShared, or a buffer, such as a "
            f"NumPy array, not {type(source).__name__}"
        )
    return span


cdef Span usm(SyclQueue queue, object source, bint writable=True):
    """Like `span_of`, and refuses a buffer that is not a view of USM in the queue's context."""
    cdef Span span = span_of(source, writable)
    if isinstance(span.owner, HostBuffer):
        if not c.DPCTLUSM_GetPointerType(<c.DPCTLSyclUSMRef>span.start, queue._context._ref):
            # No pointer is USM in a forked process, and it takes another query to hear why.
            c.DPCTLError_Clear()
            c.DPCTLUSM_GetPoolLimit(queue._context._ref)
            if c.DPCTLError_GetLastCode():
                raise failure(RuntimeError)
            raise TypeError(
                f"this {type(source).__name__} is not a view of USM in the queue's context: "
                "allocate with dpctl.memory"
            )
    return span


cdef int check_length(Span span, size_t count, size_t width, str role) except -1:
    if count > span.size // width:
        needed = <object>count * width
        raise OutOfBoundsError(f"{needed} bytes do not fit in the {role}, which has {span.size}")
    return 0


cdef inline size_t clamped(size_t count, size_t size) noexcept nogil:
    return size if count == 0 or count > size else count


cdef SyclEvent submit_copy(
    SyclQueue queue, object dest, object src, size_t count, object events, bint wait
):
    cdef Span to = span_of(dest, True), source = span_of(src, False)
    cdef Dependencies after = dependencies(events)
    cdef c.DPCTLSyclEventRef ref
    check_length(to, count, 1, "destination")
    check_length(source, count, 1, "source")
    with nogil:
        ref = c.DPCTLQueue_MemcpyWithEvents(
            queue._ref, to.start, source.start, count, after.refs, after.count
        )
    if to.owner is None and source.owner is None:
        return conclude(queue, ref, None, wait)
    return conclude(queue, ref, (to.owner, source.owner), wait)


cdef union Pattern:
    Scalar scalar
    uint64_t[2] words


cdef SyclEvent submit_fill(
    SyclQueue queue, Span to, bytes element, size_t count, object events, bint wait
):
    """Repeats an `element` of 1, 2, 4, 8 or 16 bytes."""
    cdef Dependencies after = dependencies(events)
    cdef size_t width = len(element), waits = after.count
    cdef c.DPCTLSyclEventRef *refs = after.refs
    cdef c.DPCTLSyclQueueRef q = queue._ref
    cdef c.DPCTLSyclEventRef ref
    cdef Pattern value
    check_length(to, count, width, "destination")
    memcpy(&value, <const char *>element, min(width, sizeof(value)))
    with nogil:
        if width == 1:
            ref = c.DPCTLQueue_Fill8WithEvents(q, to.start, value.scalar.u8, count, refs, waits)
        elif width == 2:
            ref = c.DPCTLQueue_Fill16WithEvents(q, to.start, value.scalar.u16, count, refs, waits)
        elif width == 4:
            ref = c.DPCTLQueue_Fill32WithEvents(q, to.start, value.scalar.u32, count, refs, waits)
        elif width == 8:
            ref = c.DPCTLQueue_Fill64WithEvents(q, to.start, value.scalar.u64, count, refs, waits)
        else:
            ref = c.DPCTLQueue_Fill128WithEvents(q, to.start, value.words, count, refs, waits)
    return conclude(queue, ref, to.owner, wait)


cdef SyclEvent submit_memset(
    SyclQueue queue, Span to, object value, size_t count, object events, bint wait
):
    cdef uint8_t byte = to_int(value) & 0xFF
    return submit_fill(queue, to, (<char *>&byte)[:1], clamped(count, to.size), events, wait)
