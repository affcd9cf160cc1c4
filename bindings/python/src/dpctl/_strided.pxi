# The commands that move an array's elements. Part of _array.pyx.

cdef enum:
    # The longest element that the library's fill takes.
    MAX_FILL_BYTES = 128
    # Host data up to this size is set aside, so that its upload need not be waited for.
    MAX_SNAPSHOT_BYTES = 32 * 1024

# One end of a copy or fill, with room for its strides.
cdef struct End:
    c.DPCTLStridedOperand operand
    ptrdiff_t[MAX_AXES] strides


cdef int describe(End *end, c.DPCTLTrackedMemoryRef memory, size_t offset, tuple strides) except -1:
    cdef Py_ssize_t axis
    end.operand.memory, end.operand.offset, end.operand.strides = memory, offset, end.strides
    for axis in range(len(strides)):
        end.strides[axis] = strides[axis]
    return 0


cdef size_t read_extents(tuple shape, size_t *into) except? 0:
    """Stores a shape's extents, and returns how many there are."""
    cdef Py_ssize_t axis
    for axis in range(len(shape)):
        into[axis] = shape[axis]
    return len(shape)


cdef c.DPCTLSyclEventRef submit_copy(Array like, End *to, End *source, bint will_wait) except NULL:
    """Copies elements of the shape and the size of those of `like`, on its queue."""
    cdef size_t[MAX_AXES] shape
    cdef size_t rank = read_extents(like.shape, shape)
    cdef uint64_t patience = SLICE_NS if will_wait else 0
    cdef c.DPCTLSyclEventRef ref
    with nogil:
        ref = c.DPCTLQueue_CopyStrided(
            like.sycl_queue._ref, &to.operand, &source.operand, like.itemsize, shape, rank,
            NULL, 0, patience,
        )
    checked(ref, RuntimeError)
    return ref


cdef int fill(Array array, bytes element) except -1:
    cdef End to
    cdef size_t[MAX_AXES] shape
    cdef size_t rank = read_extents(array.shape, shape), size = len(element)
    cdef const char *pattern = element
    cdef c.DPCTLSyclEventRef ref
    describe(&to, array.range.memory, array.range.offset, array.strides)
    with nogil:
        ref = c.DPCTLQueue_FillStrided(
            array.sycl_queue._ref, &to.operand, pattern, size, shape, rank, NULL, 0
        )
    checked(ref, RuntimeError)
    c.DPCTLEvent_Delete(ref)
    return 0


cdef int clear(Array array) except -1:
    """Sets every byte of a new array to zero."""
    return fill(view_of(array, BYTE, (array.range.bytes,), (1,), 0), b"\0")


cdef int copy_from_array(Array array, Array values) except -1:
    cdef End to, source
    strides = broadcast(values.shape, values.strides, array.shape)
    describe(&to, array.range.memory, array.range.offset, array.strides)
    describe(&source, values.range.memory, values.range.offset, strides)
    c.DPCTLEvent_Delete(submit_copy(array, &to, &source, False))
    return 0


cdef uintptr_t address_of(object ndarray) except? 0:
    cdef Py_buffer view
    PyObject_GetBuffer(ndarray, &view, PyBUF_STRIDES)
    cdef uintptr_t address = <uintptr_t>view.buf
    PyBuffer_Release(&view)
    return address


cdef int copy_from_host(Array array, object values) except -1:
    """Copies an ndarray of the same dtype, which its owner may change as soon as this returns."""
    cdef End to, source
    cdef bint is_small = values.nbytes <= MAX_SNAPSHOT_BYTES
    if is_small:
        values = values.copy()
    strides = broadcast(values.shape, values.strides, array.shape)
    if values.size == 1 and array.itemsize <= MAX_FILL_BYTES:
        return fill(array, values.tobytes())
    describe(&to, array.range.memory, array.range.offset, array.strides)
    describe(&source, NULL, address_of(values), strides)
    cdef c.DPCTLSyclEventRef ref = submit_copy(array, &to, &source, not is_small)
    conclude(array.sycl_queue._ref, ref, values, not is_small)
    return 0


cdef object download(Array array):
    cdef End to, source
    result = np.empty(array.shape, array.dtype)
    describe(&to, NULL, address_of(result), result.strides)
    describe(&source, array.range.memory, array.range.offset, array.strides)
    cdef c.DPCTLSyclEventRef ref = submit_copy(array, &to, &source, True)
    try:
        conclude(array.sycl_queue._ref, c.DPCTLEvent_Copy(ref), result, True)
    except RuntimeError:
        # The user now hears of the failure. Any bytes between a view's elements were not asked for,
        # so there it stays.
        if array.is_c_contiguous:
            c.DPCTLTrackedMemory_ClearFailure(&array.range, ref)
        raise
    finally:
        c.DPCTLEvent_Delete(ref)
    return result
