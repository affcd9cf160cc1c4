# Kernel launches. Part of _sycl_queue.pyx.
#
# With memory objects and numbers as its arguments, a launch calls no Python code.

cdef enum:
    # How many arguments fit on the stack.
    USUAL_ARGS = 32
    # The SYCL error number of a bad range.
    ERRC_ND_RANGE = 4

cdef union Scalar:
    uint8_t u8
    uint16_t u16
    uint32_t u32
    uint64_t u64
    float f32
    double f64

# One argument, spread over the arrays that the library reads.
cdef struct Slot:
    void **entry
    c.DPCTLKernelArgType *tag
    Scalar *value

cdef dict SCALAR_TAGS = _values.scalar_tags()


cdef size_t read_range(object extents, size_t *into) except 0:
    """Stores a range's extents, and returns how many there are."""
    cdef size_t dims = 0
    if type(extents) is not tuple:
        is_sequence = type(extents) is list or hasattr(extents, "__iter__")
        extents = tuple(extents) if is_sequence else (extents,)
    if not 1 <= len(<tuple>extents) <= 3:
        raise SyclKernelInvalidRangeError(f"a range has 1 to 3 extents, and {extents} does not")
    for extent in <tuple>extents:
        into[dims] = extent if type(extent) is int else to_int(extent)
        dims += 1
    return dims


cdef object refusal(object kind, SyclKernel kernel, size_t index, str problem):
    return kind(f"argument {index} of kernel `{kernel.get_function_name()}` {problem}")


cdef int store_integer(Scalar *into, object number, int tag) except -1:
    """Returns whether the integer type that `tag` names can hold the number."""
    cdef int overflow = 0
    cdef int bits = 8 << (tag >> 1)
    cdef bint is_unsigned = tag & 1
    cdef int64_t value = PyLong_AsLongLongAndOverflow(number, &overflow)
    if overflow:
        if tag != c.DPCTL_UINT64_T or overflow < 0 or number.bit_length() > 64:
            return False
        into.u64 = number
        return True
    if bits == 8:
        into.u8 = <uint8_t>value
    elif bits == 16:
        into.u16 = <uint16_t>value
    elif bits == 32:
        into.u32 = <uint32_t>value
    else:
        into.u64 = <uint64_t>value
    if is_unsigned:
        return value >= 0 and (bits == 64 or value >> bits == 0)
    return value >> (bits - 1) in (0, -1)


cdef int convert_number(Slot slot, SyclKernel kernel, size_t index, object number) except -1:
    """Gives a plain `int` or `float` its parameter's type."""
    cdef bint is_integer = isinstance(number, int)
    cdef bint fits = True
    cdef double real
    cdef int tag = c.DPCTL_VOID_PTR
    if index < kernel._num_args:
        tag = kernel._arg_types[index]
    if tag == c.DPCTL_FLOAT32_T:
        real = number
        slot.value.f32 = <float>real
        fits = isinf(real) or not isinf(slot.value.f32)
    elif tag == c.DPCTL_FLOAT64_T:
        slot.value.f64 = number
    elif tag <= c.DPCTL_UINT64_T and is_integer:
        fits = store_integer(slot.value, number, tag)
    elif tag in (c.DPCTL_RAW_KERNEL_ARG, c.DPCTL_UNSUPPORTED_KERNEL_ARG):
        problem = "is a plain number, and its parameter's type is not a known scalar: use NumPy's"
        raise refusal(TypeError, kernel, index, problem + " or ctypes' types")
    else:
        # The library refuses this one, and can name the parameter.
        tag = c.DPCTL_INT64_T if is_integer else c.DPCTL_FLOAT64_T
    if not fits:
        name = kernel_arg_type(tag).name.removeprefix("dpctl_")
        raise refusal(OverflowError, kernel, index, f"is {number}, which {name} cannot hold")
    slot.entry[0] = slot.value
    slot.tag[0] = <c.DPCTLKernelArgType>tag
    return 0


cdef int convert_scalar(Slot slot, object scalar, int tag) except -1:
    """Copies a ctypes or NumPy scalar whose type is in `SCALAR_TAGS`."""
    cdef Py_buffer view
    PyObject_GetBuffer(scalar, &view, PyBUF_SIMPLE)
    memcpy(slot.value, view.buf, min(<size_t>view.len, sizeof(Scalar)))
    PyBuffer_Release(&view)
    slot.entry[0] = (<void **>slot.value)[0] if tag == c.DPCTL_VOID_PTR else <void *>slot.value
    slot.tag[0] = <c.DPCTLKernelArgType>tag
    return 0


cdef object convert_other(Slot slot, SyclQueue queue, SyclKernel kernel, size_t index, object arg):
    """Converts the less usual arguments, and returns anything that the launch must keep alive."""
    cdef Span span
    if isinstance(arg, LocalAccessor):
        slot.entry[0], slot.tag[0] = &(<LocalAccessor>arg).accessor, c.DPCTL_LOCAL_ACCESSOR
    elif isinstance(arg, WorkGroupMemory):
        slot.entry[0], slot.tag[0] = (<WorkGroupMemory>arg).ref, c.DPCTL_WORK_GROUP_MEMORY
    elif isinstance(arg, RawKernelArg):
        slot.entry[0], slot.tag[0] = (<RawKernelArg>arg).ref, c.DPCTL_RAW_KERNEL_ARG
    elif isinstance(arg, BufferArg):
        slot.entry[0], slot.tag[0] = <void *>(<BufferArg>arg).handle, c.DPCTL_OPENCL_BUFFER
    elif isinstance(arg, _values.BY_VALUE):
        for base in type(arg).__mro__:
            if base in SCALAR_TAGS:
                convert_scalar(slot, arg, SCALAR_TAGS[base])
                return None
        arg = RawKernelArg(arg)
        convert_other(slot, queue, kernel, index, arg)
        return arg
    elif isinstance(arg, (int, float)):
        convert_number(slot, kernel, index, arg)
    else:
        try:
            span = usm(queue, arg, False)
        except (TypeError, ValueError, BufferError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise refusal(kind, kernel, index, f"cannot be passed: {error}") from None
        slot.entry[0], slot.tag[0] = span.start, c.DPCTL_VOID_PTR
        return span.owner
    return None


cdef SyclEvent launch(
    SyclQueue queue, SyclKernel kernel, object args, object gS, object lS, object events, bint wait
):
    cdef size_t[3] global_range, local_range
    cdef size_t dims = read_range(gS, global_range)
    cdef bint has_groups = lS is not None
    if has_groups and read_range(lS, local_range) != dims:
        raise ValueError(f"the global range {gS} and the local range {lS} differ in length")
    cdef Dependencies after = dependencies(events)
    # Owns the arguments while the GIL is released, whatever other threads do to the caller's list.
    cdef tuple arguments = tuple(args)
    cdef size_t count = len(arguments), index

    cdef void *usual_entries[USUAL_ARGS]
    cdef Scalar[USUAL_ARGS] usual_values
    cdef c.DPCTLKernelArgType[USUAL_ARGS] usual_tags
    cdef void **entries = usual_entries
    cdef Scalar *values = usual_values
    cdef c.DPCTLKernelArgType *tags = usual_tags
    if count > USUAL_ARGS:
        spill = bytearray(count * (sizeof(Scalar) + sizeof(void *) + sizeof(c.DPCTLKernelArgType)))
        values = <Scalar *><char *>spill
        entries = <void **>(values + count)
        tags = <c.DPCTLKernelArgType *>(entries + count)

    cdef list kept = None
    cdef Slot slot
    for index in range(count):
        arg = arguments[index]
        slot = Slot(&entries[index], &tags[index], &values[index])
        values[index].u64 = 0
        if type(arg) is int or type(arg) is float:
            convert_number(slot, kernel, index, arg)
        elif isinstance(arg, _Memory) and (<_Memory>arg).reference_obj is None:
            # The library frees its own memory only after the commands that use it.
            entries[index], tags[index] = (<_Memory>arg)._start, c.DPCTL_VOID_PTR
        elif (tag := SCALAR_TAGS.get(type(arg))) is not None:
            convert_scalar(slot, arg, tag)
        elif (needed := convert_other(slot, queue, kernel, index, arg)) is not None:
            kept = kept or []
            kept.append(needed)

    cdef c.DPCTLSyclEventRef ref
    with nogil:
        if has_groups:
            ref = c.DPCTLQueue_SubmitNDRange(
                kernel._ref, queue._ref, entries, tags, count,
                global_range, local_range, dims, after.refs, after.count,
            )
        else:
            ref = c.DPCTLQueue_SubmitRange(
                kernel._ref, queue._ref, entries, tags, count,
                global_range, dims, after.refs, after.count,
            )
    if ref == NULL:
        if c.DPCTLError_GetLastCode() == ERRC_ND_RANGE:
            raise failure(SyclKernelInvalidRangeError)
        raise failure(SyclKernelSubmitError)
    return conclude(queue, ref, kept, wait)
