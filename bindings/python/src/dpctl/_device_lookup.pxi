# Listing and selecting devices. Part of _sycl_device.pyx.

cdef dict DEVICE_TYPE_BITS = {
    device_type.all: c.DPCTL_ALL,
    device_type.accelerator: c.DPCTL_ACCELERATOR,
    device_type.automatic: c.DPCTL_AUTOMATIC,
    device_type.cpu: c.DPCTL_CPU,
    device_type.custom: c.DPCTL_CUSTOM,
    device_type.gpu: c.DPCTL_GPU,
}
cdef dict DEVICE_TYPES = {bits: kind for kind, bits in DEVICE_TYPE_BITS.items()}
cdef dict BACKEND_BITS = {
    backend_type.all: c.DPCTL_ALL_BACKENDS,
    backend_type.cuda: c.DPCTL_CUDA,
    backend_type.hip: c.DPCTL_HIP,
    backend_type.level_zero: c.DPCTL_LEVEL_ZERO,
    backend_type.opencl: c.DPCTL_OPENCL,
}


cdef object member(object enumeration, object value):
    """`value`, if it is a member of the enumeration, or the member that it names."""
    if isinstance(value, enumeration):
        return value
    if not isinstance(value, str):
        raise TypeError(f"expected a str or a {enumeration.__name__}, not {type(value).__name__}")
    found = enumeration.__members__.get(value.strip().lower())
    if found is None:
        names = ", ".join(enumeration.__members__)
        raise ValueError(f"{value!r} is not a {enumeration.__name__}: choose from {names}")
    return found


cdef int device_type_bits(object kind) except -1:
    return DEVICE_TYPE_BITS[member(device_type, kind)]


cdef list take_devices(c.DPCTLDeviceVectorRef devices, object error):
    """Consumes a call's result, and raises `error` if the call failed."""
    checked(devices, error)
    try:
        return [
            SyclDevice._create(c.DPCTLDeviceVector_GetAt(devices, index))
            for index in range(c.DPCTLDeviceVector_Size(devices))
        ]
    finally:
        c.DPCTLDeviceVector_Delete(devices)


cdef SyclDevice select_device(c.DPCTLSyclDeviceSelectorRef selector, object error):
    """Consumes the selector."""
    cdef c.DPCTLSyclDeviceRef ref
    checked(selector, error)
    with nogil:
        ref = c.DPCTLDevice_CreateFromSelector(selector)
        c.DPCTLDeviceSelector_Delete(selector)
    checked(ref, error)
    return SyclDevice._create(ref)


cdef SyclDevice find_device(object filter_string, object error):
    """The device that a filter string selects, or for None the default one."""
    if filter_string is None:
        return select_device(c.DPCTLDefaultSelector_Create(), error)
    text = c_string(filter_string, "a filter string")
    return select_device(c.DPCTLFilterSelector_Create(text), error)


def get_devices(backend="all", device_type="all"):
    """The root devices of a backend and a type, each given as an enum member or by its name."""
    cdef int mask = BACKEND_BITS[member(backend_type, backend)] | device_type_bits(device_type)
    cdef c.DPCTLDeviceVectorRef devices
    with nogil:
        devices = c.DPCTLDeviceMgr_GetDevices(mask)
    return take_devices(devices, SyclDeviceCreationError)


def get_num_devices(backend="all", device_type="all"):
    """How many devices `get_devices` lists."""
    return len(get_devices(backend, device_type))


def get_composite_devices():
    """Always empty: OpenCL has no composite devices."""
    return take_devices(c.DPCTLDeviceMgr_GetCompositeDevices(), SyclDeviceCreationError)


def select_default_device():
    """The best device: a GPU if there is one. Raises `SyclDeviceCreationError` without any."""
    return find_device(None, SyclDeviceCreationError)


def select_cpu_device():
    """The first CPU. Raises `SyclDeviceCreationError` without any."""
    return select_device(c.DPCTLCPUSelector_Create(), SyclDeviceCreationError)


def select_gpu_device():
    """The first GPU. Raises `SyclDeviceCreationError` without any."""
    return select_device(c.DPCTLGPUSelector_Create(), SyclDeviceCreationError)


def select_accelerator_device():
    """The first accelerator. Raises `SyclDeviceCreationError` without any."""
    return select_device(c.DPCTLAcceleratorSelector_Create(), SyclDeviceCreationError)


def select_local_rank_device(filter_string=None):
    """This process's own device in an MPI job, by its rank among the processes on this machine.

    The ranks take turns at the best devices, or at those that a filter string such as "gpu" names.
    A process that no launcher has started is rank 0.
    """
    cdef c.DPCTLSyclDeviceSelectorRef among = NULL
    if filter_string is not None:
        text = c_string(filter_string, "a filter string")
        among = c.DPCTLFilterSelector_Create(text)
        checked(among, SyclDeviceCreationError)
    try:
        return select_device(c.DPCTLLocalRankSelector_Create(among), SyclDeviceCreationError)
    finally:
        c.DPCTLDeviceSelector_Delete(among)
