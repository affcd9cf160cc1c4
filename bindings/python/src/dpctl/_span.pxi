# Finding the bytes of whatever a command is given. Part of _sycl_queue.pyx.

cdef tuple POINTER_TYPES = (ctypes.c_void_p, ctypes._Pointer)


@cython.final
@cython.internal
@cython.no_gc
cdef class Span:
    """The bytes that a command reads or writes."""

    # If they are tracked, their storage and their offset in it. If not, None and their address.
    cdef Storage storage
    cdef size_t start
    cdef size_t size
    # What must outlive the command. The library's own memory needs nothing, since freeing it is
    # put off until its commands have ended.
    cdef object owner
    # None for plain bytes.
    cdef object dtype
    # As `_values.axis_order` gives it.
    cdef object order
    cdef bint is_read_only

    cdef c.DPCTLStridedOperand operand(self, const ptrdiff_t *stride) noexcept:
        cdef c.DPCTLStridedOperand operand
        operand.memory = NULL if self.storage is None else self.storage.ref
        operand.offset, operand.strides = self.start, stride
        return operand

    cdef void *address(self) except? NULL:
        """For a command that takes no tracked memory. This waits for those that use it."""
        if self.storage is None:
            return <void *>self.start
        return self.storage.lend_for_good() + self.start


cdef int read_array(Span span, Array array) except -1:
    span.storage, span.start, span.size = array.storage, array.range.offset, array.range.bytes
    span.dtype = array.dtype
    if not array.is_c_contiguous:
        require_contiguous(array.shape, array.strides, array.itemsize)
    span.order = _values.axis_order(array.shape, array.strides)
    return 0


cdef int read_pointer(Span span, SyclQueue queue, object pointer) except -1:
    """The bytes at a ctypes pointer. If they are not USM, there is no knowing where they end."""
    cdef void *base = NULL
    cdef size_t size = 0
    span.owner, span.start = pointer, ctypes.cast(pointer, ctypes.c_void_p).value or 0
    span.size = PY_SSIZE_T_MAX
    if is_usm(queue, span.start):
        c.DPCTLUSM_GetAllocation(<c.DPCTLSyclUSMRef>span.start, queue._context._ref, &base, &size)
        span.size = size - (span.start - <size_t>base)
    return 0


cdef inline bint is_plain_matrix(Py_buffer *view) noexcept:
    """Whether it is in C's order, with at least two rows and two columns."""
    if view.ndim < 2 or view.len == 0 or not PyBuffer_IsContiguous(view, b"C"):
        return False
    return view.shape[0] > 1 and view.shape[view.ndim - 1] > 1


cdef int read_buffer(Span span, object source, bint writable) except -1:
    cdef HostBuffer buffer = host_buffer(source, writable)
    span.owner, span.start, span.size = buffer, <size_t>buffer.view.buf, buffer.view.len
    span.is_read_only = buffer.view.readonly
    if isinstance(source, np.ndarray):
        span.dtype = source.dtype
    elif buffer.view.itemsize > 1:
        span.dtype = _values.buffer_dtype(source)
    if is_plain_matrix(&buffer.view):
        span.order = "C"
    elif buffer.view.ndim > 1:
        described = source if isinstance(source, np.ndarray) else memoryview(source)
        span.order = _values.axis_order(described.shape, described.strides)
    return 0


cdef int read_foreign(Span span, object source) except -1:
    cdef _Memory memory = _Memory._view_of(source, True)
    span.owner, span.start, span.size = memory, <size_t>memory._start, memory.nbytes
    span.dtype, span.order, span.is_read_only = describe_elements(source)
    return 0


cdef Storage storage_behind(object view):
    """The storage of the Array that a NumPy array or a memory object is a view of, or None."""
    while view is not None and type(view) is not Storage:
        if type(view) is Array:
            return (<Array>view).storage
        if isinstance(view, np.ndarray):
            view = view.base
        elif type(view) is Loan:
            view = (<Loan>view).owner
        elif isinstance(view, _Memory):
            view = (<_Memory>view).reference_obj
        else:
            view = view.obj if type(view) is memoryview else None
    return view


cdef Span span_of(SyclQueue queue, object source, bint writable):
    cdef Span span = Span.__new__(Span)
    if type(source) is Array:
        read_array(span, source)
        return span
    if isinstance(source, _Memory):
        span.start, span.size = <size_t>(<_Memory>source)._start, (<_Memory>source).nbytes
        span.owner = (<_Memory>source).reference_obj
    elif isinstance(source, POINTER_TYPES):
        read_pointer(span, queue, source)
    elif PyObject_CheckBuffer(source):
        read_buffer(span, source, writable)
    elif hasattr(source, "__sycl_usm_array_interface__"):
        read_foreign(span, source)
    else:
        # Programs for Intel's dpctl look for the name of the memory classes' base in this message.
        raise TypeError(
            "expected a dpctl.Array, a buffer such as a NumPy array, or an object from "
            f"dpctl.memory (a _Memory), not {type(source).__name__}"
        )
    # A view of an Array's memory is ordered like the Array itself.
    if span.owner is not None and (storage := storage_behind(source)) is not None:
        span.storage = storage
        span.start -= <size_t>span.storage.lender.start
    return span


cdef bint is_usm(SyclQueue queue, size_t address) noexcept:
    return c.DPCTLUSM_GetPointerType(<c.DPCTLSyclUSMRef>address, queue._context._ref)


cdef Span usm(SyclQueue queue, object source, bint writable=True):
    """Like `span_of`, and refuses a buffer that is not a view of USM in the queue's context."""
    cdef Span span = span_of(queue, source, writable)
    if span.storage is not None or not isinstance(span.owner, (HostBuffer, POINTER_TYPES)):
        return span
    if is_usm(queue, span.start):
        return span
    # No pointer is USM in a forked process, and it takes another query to hear why.
    c.DPCTLError_Clear()
    c.DPCTLUSM_GetPoolLimit(queue._context._ref)
    if c.DPCTLError_GetLastCode():
        raise failure(RuntimeError)
    raise TypeError(
        f"this {type(source).__name__} is not a view of USM in the queue's context: copy it there "
        "with queue.upload, or allocate with dpctl.memory"
    )
