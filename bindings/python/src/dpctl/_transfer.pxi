# Copies and fills of contiguous memory. Part of _sycl_queue.pyx.


cdef int check_length(Span span, size_t count, size_t width, str role) except -1:
    if count > span.size // width:
        needed = <object>count * width
        raise OutOfBoundsError(f"{needed} bytes do not fit in the {role}, which has {span.size}")
    return 0


cdef inline size_t clamped(size_t count, size_t size) noexcept nogil:
    return size if count == 0 or count > size else count


cdef SyclEvent submit_copy(
    SyclQueue queue, object dest, object src, size_t count, object dtype, object events, bint wait
):
    """Copies `count` bytes. `dtype` is as for `check_copy`."""
    cdef Span to = span_of(queue, dest, True), source = span_of(queue, src, False)
    cdef Dependencies after = dependencies(events)
    cdef c.DPCTLSyclEventRef ref
    cdef ptrdiff_t stride = 1
    cdef c.DPCTLStridedOperand to_end = to.operand(&stride), source_end = source.operand(&stride)
    cdef uint64_t patience = SLICE_NS if wait else 0
    check_length(to, count, 1, "destination")
    check_length(source, count, 1, "source")
    check_copy(to, source, dtype)
    with nogil:
        if to_end.memory or source_end.memory:
            ref = c.DPCTLQueue_CopyStrided(
                queue._ref, &to_end, &source_end, 1, &count, 1, after.refs, after.count, patience
            )
        else:
            ref = c.DPCTLQueue_MemcpyEagerly(
                queue._ref, <void *>to.start, <void *>source.start, count,
                after.refs, after.count, patience,
            )
    if to.owner is None and source.owner is None:
        return conclude(queue._ref, ref, None, wait)
    return conclude(queue._ref, ref, (to.owner, source.owner), wait)


cdef SyclEvent submit_typed_copy(
    SyclQueue queue, object dest, object src, size_t count, object dtype, object events, bint wait
):
    cdef size_t nbytes = count if dtype is ... else _values.byte_count(dtype, count)
    return submit_copy(queue, dest, src, nbytes, dtype, events, wait)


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
    cdef void *start = <void *>to.start
    cdef ptrdiff_t stride = width
    cdef c.DPCTLStridedOperand end = to.operand(&stride)
    check_length(to, count, width, "destination")
    memcpy(&value, <const char *>element, min(width, sizeof(value)))
    with nogil:
        if end.memory:
            ref = c.DPCTLQueue_FillStrided(q, &end, &value, width, &count, 1, refs, waits)
        elif width == 1:
            ref = c.DPCTLQueue_Fill8WithEvents(q, start, value.scalar.u8, count, refs, waits)
        elif width == 2:
            ref = c.DPCTLQueue_Fill16WithEvents(q, start, value.scalar.u16, count, refs, waits)
        elif width == 4:
            ref = c.DPCTLQueue_Fill32WithEvents(q, start, value.scalar.u32, count, refs, waits)
        elif width == 8:
            ref = c.DPCTLQueue_Fill64WithEvents(q, start, value.scalar.u64, count, refs, waits)
        else:
            ref = c.DPCTLQueue_Fill128WithEvents(q, start, value.words, count, refs, waits)
    return conclude(q, ref, to.owner, wait)


cdef SyclEvent submit_typed_fill(
    SyclQueue queue, Span to, object value, size_t count, object dtype, object events, bint wait
):
    cdef bytes element = _values.pack(value, "u1" if dtype is ... else dtype)
    # Zero has the same bytes in every type.
    check_stated_type(to, "destination", dtype, not any(element))
    return submit_fill(queue, to, element, count, events, wait)


cdef SyclEvent submit_memset(
    SyclQueue queue, Span to, object value, size_t count, object events, bint wait
):
    cdef uint8_t byte = to_int(value) & 0xFF
    return submit_fill(queue, to, (<char *>&byte)[:1], clamped(count, to.size), events, wait)
