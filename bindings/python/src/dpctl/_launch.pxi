# Kernel launches. Part of _sycl_queue.pyx.
#
# With Arrays of numbers, memory objects and numbers as its arguments, a launch calls no Python
# code.

cdef enum:
    # How many arguments fit on the stack.
    USUAL_ARGS = 32
    # The SYCL error number of a bad range.
    ERRC_ND_RANGE = 4

cdef enum Call:
    LAUNCH
    SUBMIT
    SUBMIT_ASYNC

cdef struct Ranges:
    size_t dims
    size_t[3] whole, group, offset
    bint has_group, has_offset


cdef size_t read_range(object extents, size_t *into) except 0:
    """Stores a range's extents, and returns how many there are."""
    cdef size_t dims = 0
    if type(extents) is int:
        into[0] = extents
        return 1
    if type(extents) is not tuple:
        is_sequence = type(extents) is list or hasattr(extents, "__iter__")
        extents = tuple(extents) if is_sequence else (extents,)
    if not 1 <= len(<tuple>extents) <= 3:
        raise SyclKernelInvalidRangeError(f"a range has 1 to 3 extents, and {extents} does not")
    for extent in <tuple>extents:
        into[dims] = extent if type(extent) is int else to_int(extent)
        dims += 1
    return dims


cdef size_t read_named_range(str name, object extents, size_t *into) except 0:
    """Like `read_range`, whose errors would not say which argument is wrong."""
    try:
        return read_range(extents, into)
    except TypeError:
        raise TypeError(f"the {name} must be 1 to 3 integers, not {extents!r}") from None
    except OverflowError:
        raise OverflowError(f"the {name} {extents!r} is negative or too large") from None


cdef int read_ranges(Ranges *into, object whole, object group, object offset) except -1:
    if type(whole) is Array:
        raise TypeError("the global range comes before the arguments, and cannot be an Array")
    into.dims = read_named_range("global range", whole, into.whole)
    into.has_group, into.has_offset = group is not None, offset is not None
    if into.has_group and read_named_range("local range", group, into.group) != into.dims:
        raise ValueError(f"the global range {whole} and the local range {group} differ in length")
    if into.has_offset and read_named_range("offset", offset, into.offset) != into.dims:
        raise ValueError(f"the global range {whole} and the offset {offset} differ in length")
    return 0


cdef SyclEvent launch(
    SyclQueue queue, SyclKernel kernel, Ranges *ranges, tuple arguments, object events, Call call
):
    """`arguments` owns them while the GIL is released, whatever threads do to the caller's list."""
    cdef Dependencies after = dependencies(events)
    cdef size_t count = len(arguments), index

    cdef void *usual_entries[USUAL_ARGS]
    cdef Value[USUAL_ARGS] usual_values
    cdef c.DPCTLKernelArgType[USUAL_ARGS] usual_tags
    cdef void **entries = usual_entries
    cdef Value *values = usual_values
    cdef c.DPCTLKernelArgType *tags = usual_tags
    if count > USUAL_ARGS:
        spill = bytearray(count * (sizeof(Value) + sizeof(void *) + sizeof(c.DPCTLKernelArgType)))
        values = <Value *><char *>spill
        entries = <void **>(values + count)
        tags = <c.DPCTLKernelArgType *>(entries + count)

    cdef list kept = None
    cdef Slot slot
    slot.is_strict = call == LAUNCH
    for index in range(count):
        slot.entry, slot.tag, slot.value = &entries[index], &tags[index], &values[index]
        slot.index, slot.value.scalar.u64 = index, 0
        # The library refuses a list that is too long, whatever the extra arguments become.
        slot.wanted = kernel._arg_types[index] if index < kernel._num_args else c.DPCTL_VOID_PTR
        if (needed := convert(&slot, queue, kernel, arguments[index])) is not None:
            kept = kept or []
            kept.append(needed)

    cdef size_t *group = &ranges.group[0] if ranges.has_group else NULL
    cdef size_t *offset = &ranges.offset[0] if ranges.has_offset else NULL
    cdef c.DPCTLSyclEventRef ref
    with nogil:
        ref = c.DPCTLQueue_SubmitNDRangeWithOffset(
            kernel._ref, queue._ref, entries, tags, count,
            ranges.whole, group, offset, ranges.dims, after.refs, after.count,
        )
    if ref == NULL:
        if c.DPCTLError_GetLastCode() == ERRC_ND_RANGE:
            raise failure(SyclKernelInvalidRangeError)
        raise failure(SyclKernelSubmitError)
    return conclude(queue._ref, ref, kept, call == SUBMIT)
