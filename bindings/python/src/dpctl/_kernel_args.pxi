# Kernel arguments that are neither memory nor numbers. Part of _sycl_queue.pyx.

# In the order of DPCTLKernelArgType.
kernel_arg_type = enum.Enum(
    "kernel_arg_type",
    """dpctl_int8 dpctl_uint8 dpctl_int16 dpctl_uint16 dpctl_int32 dpctl_uint32 dpctl_int64
    dpctl_uint64 dpctl_float32 dpctl_float64 dpctl_void_ptr dpctl_local_accessor
    dpctl_work_group_memory dpctl_raw_kernel_arg""",
    module=__name__,
    start=0,
)


cdef class LocalAccessor(_Handle):
    """LocalAccessor(dtype, shape)\n--\n
    Local memory for a `local` pointer: an array of `dtype`, with a `shape` of 1 to 3 extents.
    """

    cdef c.MDLocalAccessor accessor
    cdef object __weakref__

    def __cinit__(self, dtype=None, shape=None, *extra, **unknown):
        refuse_extras(self, extra, unknown)
        if not isinstance(shape, (list, tuple)):
            raise TypeError(f"the shape must be a list or a tuple, not {type(shape).__name__}")
        extents = [to_int(extent) for extent in shape]
        if not 1 <= len(extents) <= 3 or min(extents) < 0:
            raise ValueError(f"the shape must have 1 to 3 extents, none negative, not {shape}")
        self.accessor.dpctl_type_id = _values.scalar_tag(dtype)
        self.accessor.ndim = len(extents)
        self.accessor.dim0, self.accessor.dim1, self.accessor.dim2 = (extents + [1, 1])[:3]

    def __repr__(self):
        dtype = _values.SCALARS[self.accessor.dpctl_type_id]
        shape = (self.accessor.dim0, self.accessor.dim1, self.accessor.dim2)[:self.accessor.ndim]
        return f"LocalAccessor({dtype!r}, {shape})"


cdef class WorkGroupMemory(_Handle):
    """WorkGroupMemory(*args)\n--\n
    Local memory for a `local` pointer: `WorkGroupMemory(nbytes)` or `(dtype, count)`.
    """

    cdef c.DPCTLSyclWorkGroupMemoryRef ref
    cdef object __weakref__

    def __cinit__(self, *args, **unknown):
        refuse_extras(self, (), unknown)
        if len(args) == 1:
            nbytes = to_int(args[0])
        elif len(args) == 2:
            nbytes = _values.item_size(args[0]) * to_int(args[1])
        else:
            raise TypeError(f"expected a number of bytes, or a dtype and a count, not {args!r}")
        self.ref = c.DPCTLWorkGroupMemory_Create(nbytes)
        checked(self.ref, RuntimeError)

    def __dealloc__(self):
        c.DPCTLWorkGroupMemory_Delete(self.ref)

    @property
    def _ref(self):
        return <uintptr_t>self.ref

    @staticmethod
    def is_available():
        """Whether the library takes such arguments, which it does."""
        return c.DPCTLWorkGroupMemory_Available()


cdef class RawKernelArg(_Handle):
    """RawKernelArg(*args)\n--\n
    Bytes to pass by value, copied now: `RawKernelArg(buffer)` or `(nbytes, address)`.
    """

    cdef c.DPCTLSyclRawKernelArgRef ref
    cdef object __weakref__

    def __cinit__(self, *args, **unknown):
        refuse_extras(self, (), unknown)
        cdef HostBuffer buffer
        if len(args) == 1:
            buffer = host_buffer(args[0], False)
            self.ref = c.DPCTLRawKernelArg_Create(buffer.view.buf, buffer.view.len)
        elif len(args) == 2:
            self.ref = c.DPCTLRawKernelArg_Create(<void *><uintptr_t>to_int(args[1]), args[0])
        else:
            raise TypeError(f"expected a buffer, or a number of bytes and an address, not {args!r}")
        checked(self.ref, ValueError)

    def __dealloc__(self):
        c.DPCTLRawKernelArg_Delete(self.ref)

    @property
    def _ref(self):
        return <uintptr_t>self.ref

    @staticmethod
    def is_available():
        """Whether the library takes such arguments, which it does."""
        return c.DPCTLRawKernelArg_Available()


cdef class BufferArg(_Handle):
    """BufferArg(handle)\n--\n
    Another library's `cl_mem`, for a `global` pointer.

    An object with `int_ptr` is kept alive. A number is not retained: its owner must keep it until
    the launch has been submitted.
    """

    cdef uintptr_t handle
    cdef object owner
    cdef object __weakref__

    def __cinit__(self, handle=None, *extra, **unknown):
        refuse_extras(self, extra, unknown)
        self.handle, self.owner = native_handle(handle), handle
