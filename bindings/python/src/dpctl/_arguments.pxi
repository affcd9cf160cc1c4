# Converting a launch's arguments, and comparing them with the kernel's parameters. Part of
# _sycl_queue.pyx.
#
# `launch` is strict: it converts NumPy's numbers, and refuses whatever is doubtful. `submit` takes
# a NumPy number as the type that it is, refuses what is certainly wrong, and warns of the rest.

cdef union Scalar:
    uint8_t u8
    uint16_t u16
    uint32_t u32
    uint64_t u64
    float f32
    double f64

cdef union Value:
    Scalar scalar
    c.DPCTLTrackedRange range

# One argument, spread over the arrays that the library reads.
cdef struct Slot:
    void **entry
    c.DPCTLKernelArgType *tag
    Value *value
    size_t index
    # The kind of its parameter, as `DPCTLKernel_GetArgType` gives it.
    int wanted
    bint is_strict

cdef dict SCALAR_TAGS = _values.scalar_tags()


cdef inline void store(Slot *slot, void *entry, int tag) noexcept:
    slot.entry[0], slot.tag[0] = entry, <c.DPCTLKernelArgType>tag


cdef inline bint takes_value(Slot *slot) noexcept:
    """Whether the parameter is a number, a vector or a struct."""
    return slot.wanted < c.DPCTL_VOID_PTR or slot.wanted == c.DPCTL_RAW_KERNEL_ARG


cdef str about(Slot *slot, SyclKernel kernel, str problem):
    if slot.index >= kernel._num_args:
        return f"kernel `{kernel._name}` takes {kernel._num_args} arguments, but was given more"
    parameter = take_text(c.DPCTLKernel_DescribeArg(kernel._ref, slot.index))
    return f"the argument for {parameter} {problem}"


cdef int doubt(Slot *slot, object kind, str message) except -1:
    if slot.is_strict:
        raise kind(message)
    return warn(message)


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


cdef object convert_number(Slot *slot, SyclKernel kernel, object number):
    """Gives an `int` or a `float` its parameter's type, and returns anything to keep alive."""
    cdef bint is_integer = isinstance(number, int)
    cdef bint fits = True
    cdef double real
    cdef int tag = slot.wanted
    cdef Scalar *scalar = &slot.value.scalar
    if tag == c.DPCTL_FLOAT32_T:
        real = number
        scalar.f32 = <float>real
        fits = isinf(real) or not isinf(scalar.f32)
    elif tag == c.DPCTL_FLOAT64_T:
        scalar.f64 = number
    elif tag <= c.DPCTL_UINT64_T and is_integer:
        fits = store_integer(scalar, number, tag)
    elif tag in (c.DPCTL_RAW_KERNEL_ARG, c.DPCTL_UNSUPPORTED_KERNEL_ARG):
        return convert_lanes(slot, kernel, (number,))
    else:
        # The library refuses this one, and says what the parameter takes.
        tag = c.DPCTL_INT64_T if is_integer else c.DPCTL_FLOAT64_T
    if not fits:
        name = _values.TAG_DTYPES[tag]
        raise OverflowError(about(slot, kernel, f"is {number}, which {name} cannot hold"))
    store(slot, scalar, tag)
    return None


cdef object lane_type(Slot *slot, SyclKernel kernel):
    """The dtype of the numbers that the parameter or its target is made of, or None."""
    return _values.TAG_DTYPES.get(c.DPCTLKernel_GetArgElementType(kernel._ref, slot.index))


cdef RawKernelArg convert_lanes(Slot *slot, SyclKernel kernel, object numbers):
    """Makes a vector, or a `half`, from a number for each lane."""
    dtype = lane_type(slot, kernel)
    if dtype is None:
        problem = (
            "is made of plain numbers, and the parameter's type is not a known scalar or vector: "
            "pass a NumPy scalar or record, or a ctypes value"
        )
        raise TypeError(about(slot, kernel, problem))
    lanes = c.DPCTLKernel_GetArgSize(kernel._ref, slot.index) // dtype.itemsize
    try:
        return convert_bytes(slot, _values.pack_lanes(numbers, dtype, lanes))
    except (TypeError, OverflowError) as error:
        raise type(error)(about(slot, kernel, str(error))) from None


cdef RawKernelArg convert_bytes(Slot *slot, object value):
    cdef RawKernelArg raw = RawKernelArg(value)
    store(slot, raw.ref, c.DPCTL_RAW_KERNEL_ARG)
    return raw


cdef int convert_scalar(Slot *slot, object scalar, int tag) except -1:
    """Copies a ctypes or NumPy scalar whose type is in `SCALAR_TAGS`."""
    cdef Py_buffer view
    PyObject_GetBuffer(scalar, &view, PyBUF_SIMPLE)
    memcpy(slot.value, view.buf, min(<size_t>view.len, sizeof(Scalar)))
    PyBuffer_Release(&view)
    store(slot, (<void **>slot.value)[0] if tag == c.DPCTL_VOID_PTR else <void *>slot.value, tag)
    return 0


cdef object convert_by_value(Slot *slot, SyclKernel kernel, object arg):
    """Converts any ctypes or NumPy scalar or structure, and returns anything to keep alive."""
    if slot.is_strict and isinstance(arg, (np.number, np.bool_)) and has_known_type(slot, kernel):
        if isinstance(arg, np.complexfloating):
            return convert_complex(slot, kernel, arg)
        return convert_number(slot, kernel, float(arg) if arg.dtype.kind == "f" else int(arg))
    for base in type(arg).__mro__:
        if base in SCALAR_TAGS:
            convert_scalar(slot, arg, SCALAR_TAGS[base])
            return None
    if isinstance(arg, np.void) and not arg.dtype.isnative:
        raise TypeError(about(slot, kernel, "has fields that are not in the device's byte order"))
    if slot.is_strict and slot.wanted < c.DPCTL_VOID_PTR and not isinstance(arg, ctypes.c_bool):
        raise TypeError(about(slot, kernel, f"must be a number, not a {type(arg).__name__}"))
    return convert_bytes(slot, arg)


cdef bint has_known_type(Slot *slot, SyclKernel kernel) except -1:
    """Whether the parameter is known to be a number or a vector."""
    if slot.wanted == c.DPCTL_RAW_KERNEL_ARG:
        return lane_type(slot, kernel) is not None
    return slot.wanted < c.DPCTL_VOID_PTR


cdef RawKernelArg convert_complex(Slot *slot, SyclKernel kernel, object number):
    return convert_lanes(slot, kernel, (number.real, number.imag))


cdef int check_elements(
    Slot *slot, SyclKernel kernel, int tag, size_t size, bint is_writable, object dtype
) except -1:
    """Asks the library whether such elements suit the parameter, and says whether they do."""
    if slot.index >= kernel._num_args:
        return True
    cdef c.DPCTLKernelArgFit fit = c.DPCTLKernel_CheckArray(
        kernel._ref, slot.index, <c.DPCTLKernelArgType>tag, size, is_writable
    )
    if fit == c.DPCTL_ARG_FITS:
        return True
    if fit == c.DPCTL_ARG_WRONG:
        raise failure(SyclKernelSubmitError)
    message = str(failure(SyclKernelSubmitError))
    if dtype is not None and is_writable:
        message += f" (it holds {dtype}, and its `view` method casts)"
    doubt(slot, SyclKernelSubmitError, message)
    return False


cdef int check_dtype(Slot *slot, SyclKernel kernel, object dtype, bint is_writable) except -1:
    """Checks an array of any dtype. That of plain bytes is None, and suits every pointer."""
    if slot.wanted != c.DPCTL_VOID_PTR or slot.index >= kernel._num_args:
        return 0
    cdef size_t wanted_size = c.DPCTLKernel_GetArgSize(kernel._ref, slot.index)
    if dtype is None:
        return check_elements(slot, kernel, c.DPCTL_RAW_KERNEL_ARG, wanted_size, is_writable, None)
    if not dtype.isnative:
        problem = f"holds {dtype}, which is not in the device's byte order: use queue.upload"
        # A kernel that takes bytes may swap them itself.
        if wanted_size > 1:
            raise SyclKernelSubmitError(about(slot, kernel, problem))
        return doubt(slot, SyclKernelSubmitError, about(slot, kernel, problem))
    cdef int tag = _values.ELEMENT_TAGS.get(dtype, c.DPCTL_RAW_KERNEL_ARG)
    if not check_elements(slot, kernel, tag, dtype.itemsize, is_writable, dtype):
        return 0
    # The size alone would let `complex64` pass for `double`.
    if tag == c.DPCTL_RAW_KERNEL_ARG and lane_type(slot, kernel) is not None:
        tag = _values.component_tag(dtype)
        check_elements(slot, kernel, tag, 0, True, dtype)
    return 0


cdef int check_alignment(Slot *slot, SyclKernel kernel, size_t start) except -1:
    """A device may fault on a number or a vector that does not start at a multiple of its size."""
    if slot.wanted != c.DPCTL_VOID_PTR or slot.index >= kernel._num_args:
        return 0
    cdef size_t size = c.DPCTLKernel_GetArgSize(kernel._ref, slot.index)
    if size and start % size and lane_type(slot, kernel) is not None:
        problem = f"is a view that is not aligned to {size} bytes: pass a copy"
        doubt(slot, ValueError, about(slot, kernel, problem))
    return 0


cdef inline int check_rows(Slot *slot, SyclKernel kernel, tuple shape, object dtype) except -1:
    """A `float3` has room for four numbers, so rows of three are not an array of them."""
    if len(shape) < 2 or shape[-1] != 3:
        return 0
    if slot.wanted != c.DPCTL_VOID_PTR or slot.index >= kernel._num_args:
        return 0
    is_wider = c.DPCTLKernel_GetArgSize(kernel._ref, slot.index) == 4 * dtype.itemsize
    if is_wider and (lane := lane_type(slot, kernel)) is not None and _values.is_alike(lane, dtype):
        problem = (
            "has rows of 3, but a vector of 3 or 4 takes the room of 4: pad the rows, or pass "
            "reshape(-1) if they are meant to run together"
        )
        doubt(slot, ValueError, about(slot, kernel, problem))
    return 0


cdef int convert_array(Slot *slot, SyclKernel kernel, Array array) except -1:
    """Converts a C-contiguous Array."""
    if array.tag == c.DPCTL_RAW_KERNEL_ARG:
        check_dtype(slot, kernel, array.dtype, True)
    else:
        check_elements(slot, kernel, array.tag, array.itemsize, True, array.dtype)
    check_rows(slot, kernel, array.shape, array.dtype)
    if array.range.offset:
        check_alignment(slot, kernel, array.range.offset)
    store(slot, &array.range, c.DPCTL_TRACKED_MEMORY)
    return 0


cdef object convert_memory(Slot *slot, SyclQueue queue, SyclKernel kernel, object arg):
    """Converts any other view of USM, and returns anything to keep alive."""
    cdef Span span
    if slot.is_strict and type(arg) is Array:
        problem = (
            f"is not C-contiguous (shape {arg.shape}, strides {arg.strides}), and a kernel sees "
            "only its first address: pass its copy(), or the whole array and the strides"
        )
        raise ValueError(about(slot, kernel, problem))
    try:
        span = usm(queue, arg, False)
    except (TypeError, ValueError, BufferError) as error:
        if takes_value(slot):
            problem = f"must be a number or a record, not a {type(arg).__name__}"
            raise TypeError(about(slot, kernel, problem)) from None
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(about(slot, kernel, f"cannot be passed: {error}")) from None
    if span.order not in (None, "C"):
        problem = "is not C-contiguous, and the kernel sees it in memory order: pass its transpose"
        doubt(slot, ValueError, about(slot, kernel, problem + " if that is meant"))
    check_dtype(slot, kernel, span.dtype, not span.is_read_only)
    if span.dtype is not None and span.size:
        check_rows(slot, kernel, tuple(getattr(arg, "shape", ())), span.dtype)
        check_alignment(slot, kernel, span.start)
    if span.storage is None:
        store(slot, <void *>span.start, c.DPCTL_VOID_PTR)
        return span.owner
    slot.value.range.memory = span.storage.ref
    slot.value.range.offset, slot.value.range.bytes = span.start, span.size
    store(slot, slot.value, c.DPCTL_TRACKED_MEMORY)
    return None


cdef object convert_sequence(Slot *slot, SyclKernel kernel, object arg):
    """Converts an ndarray, a tuple or a list for a parameter that is not a pointer."""
    if slot.is_strict and isinstance(arg, np.ndarray) and arg.ndim == 0:
        return convert_by_value(slot, kernel, arg[()])
    if slot.is_strict:
        return convert_lanes(slot, kernel, np.ravel(arg) if isinstance(arg, np.ndarray) else arg)
    problem = (
        f"is a {type(arg).__name__}, and the parameter takes a value: pass a scalar, a NumPy "
        "record or dpctl.RawKernelArg(array), or use queue.launch, which converts it"
    )
    raise TypeError(about(slot, kernel, problem))


cdef object convert_other(Slot *slot, SyclQueue queue, SyclKernel kernel, object arg):
    """Converts the less usual arguments, and returns anything that the launch must keep alive."""
    cdef c.MDLocalAccessor *accessor
    if arg is None:
        if slot.wanted not in (c.DPCTL_VOID_PTR, c.DPCTL_UNSUPPORTED_KERNEL_ARG):
            problem = "is None, which only a `global` or `constant` pointer takes"
            raise TypeError(about(slot, kernel, problem))
        store(slot, NULL, c.DPCTL_VOID_PTR)
    elif isinstance(arg, LocalAccessor):
        accessor = &(<LocalAccessor>arg).accessor
        # It only gives a size, and a wrong one may well be large enough.
        if slot.is_strict and slot.wanted == c.DPCTL_LOCAL_ACCESSOR:
            check_elements(slot, kernel, accessor.dpctl_type_id, 0, True, None)
        store(slot, accessor, c.DPCTL_LOCAL_ACCESSOR)
    elif isinstance(arg, WorkGroupMemory):
        store(slot, (<WorkGroupMemory>arg).ref, c.DPCTL_WORK_GROUP_MEMORY)
    elif isinstance(arg, RawKernelArg):
        store(slot, (<RawKernelArg>arg).ref, c.DPCTL_RAW_KERNEL_ARG)
    elif isinstance(arg, BufferArg):
        store(slot, <void *>(<BufferArg>arg).handle, c.DPCTL_OPENCL_BUFFER)
    elif isinstance(arg, _values.BY_VALUE):
        return convert_by_value(slot, kernel, arg)
    elif isinstance(arg, (int, float)):
        return convert_number(slot, kernel, arg)
    elif takes_value(slot) and isinstance(arg, complex) and slot.is_strict:
        return convert_complex(slot, kernel, arg)
    elif takes_value(slot) and isinstance(arg, (np.ndarray, tuple, list)):
        return convert_sequence(slot, kernel, arg)
    else:
        return convert_memory(slot, queue, kernel, arg)
    return None


cdef inline object convert(Slot *slot, SyclQueue queue, SyclKernel kernel, object arg):
    """Converts any argument, and returns anything that the launch must keep alive."""
    if type(arg) is Array and (<Array>arg).is_c_contiguous:
        convert_array(slot, kernel, <Array>arg)
    elif type(arg) is int or type(arg) is float:
        return convert_number(slot, kernel, arg)
    elif isinstance(arg, _Memory) and (<_Memory>arg).reference_obj is None:
        # The library frees its own memory only after the commands that use it.
        store(slot, (<_Memory>arg)._start, c.DPCTL_VOID_PTR)
    elif (tag := SCALAR_TAGS.get(type(arg))) is not None and (
        not slot.is_strict or <int>tag == slot.wanted
    ):
        convert_scalar(slot, arg, tag)
    else:
        return convert_other(slot, queue, kernel, arg)
    return None
