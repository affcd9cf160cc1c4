"""Devices."""

from libc.stdint cimport uint32_t, uint64_t, uintptr_t

cimport dpctl._backend as c
from dpctl._ffi cimport c_string, checked, refuse_extras, take_enums, take_text
from dpctl._handle cimport _Handle
from dpctl._sycl_platform cimport SyclPlatform

import struct
import warnings

from dpctl._errors import SyclDeviceCreationError, SyclSubDeviceCreationError
from dpctl.enum_types import (
    backend_type,
    device_type,
    fp_config,
    global_mem_cache_type,
    local_mem_type,
    memory_order,
    memory_scope,
    partition_property,
)

include "_device_lookup.pxi"
include "_device_properties.pxi"

cdef object BLANK = object()
cdef dict DOMAINS = {
    "not_applicable": c.not_applicable,
    "numa": c.numa,
    "L4_cache": c.L4_cache,
    "L3_cache": c.L3_cache,
    "L2_cache": c.L2_cache,
    "L1_cache": c.L1_cache,
    "next_partitionable": c.next_partitionable,
}
cdef dict DOMAIN_NAMES = {value: name for name, value in DOMAINS.items()}


cdef size_t unit_count(object count) except? 0:
    # Halving a number of units gives a float, which Intel's dpctl rounds down.
    return int(count) if isinstance(count, float) else count


cdef class SyclDevice(_Handle):
    """SyclDevice(arg=None)\n--\n
    A CPU, GPU or accelerator, or a part of one.

    `SyclDevice()` is the default device, and `SyclDevice("opencl:gpu:0")` the one that a filter
    string selects. Both raise `SyclDeviceCreationError` if there is none.
    """

    __name__ = "SyclDevice"

    def __cinit__(self, arg=None, *extra, **unknown):
        if arg is BLANK:
            return
        refuse_extras(self, extra, unknown)
        if not isinstance(arg, SyclDevice):
            arg = find_device(arg, SyclDeviceCreationError)
        self._ref = c.DPCTLDevice_Copy((<SyclDevice>arg)._ref)

    def __dealloc__(self):
        c.DPCTLDevice_Delete(self._ref)

    @staticmethod
    cdef SyclDevice _create(c.DPCTLSyclDeviceRef ref):
        checked(ref, SyclDeviceCreationError)
        cdef SyclDevice device = SyclDevice.__new__(SyclDevice, BLANK)
        device._ref = ref
        return device

    cdef c.DPCTLSyclDeviceRef get_device_ref(self) noexcept:
        return self._ref

    def addressof_ref(self):
        """The `DPCTLSyclDeviceRef` as a number, valid while this object lives."""
        return <uintptr_t>self._ref

    def __eq__(self, other):
        if not isinstance(other, SyclDevice):
            return NotImplemented
        return c.DPCTLDevice_AreEq(self._ref, (<SyclDevice>other)._ref)

    def __hash__(self):
        return hash(c.DPCTLDevice_Hash(self._ref))

    def __repr__(self):
        return f"<dpctl.SyclDevice [{self.backend}, {self.device_type}, {self.name}]>"

    name = string(c.DPCTLDevice_GetName, "The device's name.")
    vendor = string(c.DPCTLDevice_GetVendor, "Who makes it.")
    version = string(c.DPCTLDevice_GetVersion, "The driver's whole OpenCL version string.")
    backend_version = string(c.DPCTLDevice_GetBackendVersion, "The OpenCL version, as major.minor.")
    driver_version = string(c.DPCTLDevice_GetDriverVersion, "The driver's own version.")
    memory_tier = string(
        c.DPCTLDevice_GetMemoryTier, "How USM is provided: usm, fine, coarse, buffer or none."
    )
    vendor_id = u32(c.DPCTLDevice_GetVendorId, "The maker's number.")
    address_bits = u32(c.DPCTLDevice_GetAddressBits, "The width of a pointer.")
    max_compute_units = u32(c.DPCTLDevice_GetMaxComputeUnits, "How many compute units it has.")
    max_clock_frequency = u32(c.DPCTLDevice_GetMaxClockFrequency, "In MHz.")
    max_work_item_dims = u32(c.DPCTLDevice_GetMaxWorkItemDims, "The most dimensions in a range.")
    max_work_group_size = size(c.DPCTLDevice_GetMaxWorkGroupSize, "In work-items.")
    max_num_sub_groups = u32(c.DPCTLDevice_GetMaxNumSubGroups, "In one work-group.")
    max_parameter_size = size(c.DPCTLDevice_GetMaxParameterSize, "In bytes, for all arguments.")
    max_mem_alloc_size = u64(c.DPCTLDevice_GetMaxMemAllocSize, "In bytes.")
    mem_base_addr_align = u32(c.DPCTLDevice_GetMemBaseAddrAlign, "In bits.")
    global_mem_size = u64(c.DPCTLDevice_GetGlobalMemSize, "In bytes.")
    local_mem_size = u64(c.DPCTLDevice_GetLocalMemSize, "In bytes, for one work-group.")
    global_mem_cache_size = u64(c.DPCTLDevice_GetGlobalMemCacheSize, "In bytes.")
    global_mem_cache_line_size = u32(c.DPCTLDevice_GetGlobalMemCacheLineSize, "In bytes.")
    profiling_timer_resolution = size(c.DPCTLDevice_GetProfilingTimerResolution, "In ns.")
    partition_max_sub_devices = u32(c.DPCTLDevice_GetPartitionMaxSubDevices, "In one split.")
    max_samplers = u32(c.DPCTLDevice_GetMaxSamplers, "For one kernel.")
    max_read_image_args = u32(c.DPCTLDevice_GetMaxReadImageArgs, "For one kernel.")
    max_write_image_args = u32(c.DPCTLDevice_GetMaxWriteImageArgs, "For one kernel.")
    image_max_buffer_size = size(c.DPCTLDevice_GetImageMaxBufferSize, "In pixels.")
    image_2d_max_width = size(c.DPCTLDevice_GetImage2dMaxWidth, "In pixels.")
    image_2d_max_height = size(c.DPCTLDevice_GetImage2dMaxHeight, "In pixels.")
    image_3d_max_width = size(c.DPCTLDevice_GetImage3dMaxWidth, "In pixels.")
    image_3d_max_height = size(c.DPCTLDevice_GetImage3dMaxHeight, "In pixels.")
    image_3d_max_depth = size(c.DPCTLDevice_GetImage3dMaxDepth, "In pixels.")
    preferred_vector_width_char = u32(c.DPCTLDevice_GetPreferredVectorWidthChar, "In lanes.")
    preferred_vector_width_short = u32(c.DPCTLDevice_GetPreferredVectorWidthShort, "In lanes.")
    preferred_vector_width_int = u32(c.DPCTLDevice_GetPreferredVectorWidthInt, "In lanes.")
    preferred_vector_width_long = u32(c.DPCTLDevice_GetPreferredVectorWidthLong, "In lanes.")
    preferred_vector_width_float = u32(c.DPCTLDevice_GetPreferredVectorWidthFloat, "In lanes.")
    preferred_vector_width_double = u32(c.DPCTLDevice_GetPreferredVectorWidthDouble, "In lanes.")
    preferred_vector_width_half = u32(c.DPCTLDevice_GetPreferredVectorWidthHalf, "In lanes.")
    native_vector_width_char = u32(c.DPCTLDevice_GetNativeVectorWidthChar, "In lanes.")
    native_vector_width_short = u32(c.DPCTLDevice_GetNativeVectorWidthShort, "In lanes.")
    native_vector_width_int = u32(c.DPCTLDevice_GetNativeVectorWidthInt, "In lanes.")
    native_vector_width_long = u32(c.DPCTLDevice_GetNativeVectorWidthLong, "In lanes.")
    native_vector_width_float = u32(c.DPCTLDevice_GetNativeVectorWidthFloat, "In lanes.")
    native_vector_width_double = u32(c.DPCTLDevice_GetNativeVectorWidthDouble, "In lanes.")
    native_vector_width_half = u32(c.DPCTLDevice_GetNativeVectorWidthHalf, "In lanes.")
    max_work_item_sizes1d = extents(c.DPCTLDevice_GetMaxWorkItemSizes1d, 1)
    max_work_item_sizes2d = extents(c.DPCTLDevice_GetMaxWorkItemSizes2d, 2)
    max_work_item_sizes3d = extents(c.DPCTLDevice_GetMaxWorkItemSizes3d, 3)

    half_fp_config = enums(c.DPCTLDevice_GetHalfFPConfig, fp_config, "Half precision's abilities.")
    single_fp_config = enums(
        c.DPCTLDevice_GetSingleFPConfig, fp_config, "Single precision's abilities."
    )
    double_fp_config = enums(
        c.DPCTLDevice_GetDoubleFPConfig, fp_config, "Double precision's abilities."
    )
    atomic_memory_order_capabilities = enums(
        c.DPCTLDevice_GetAtomicMemoryOrderCapabilities, memory_order, "The orders of atomics."
    )
    atomic_memory_scope_capabilities = enums(
        c.DPCTLDevice_GetAtomicMemoryScopeCapabilities, memory_scope, "The scopes of atomics."
    )
    atomic_fence_order_capabilities = enums(
        c.DPCTLDevice_GetAtomicFenceOrderCapabilities, memory_order, "The orders of fences."
    )
    atomic_fence_scope_capabilities = enums(
        c.DPCTLDevice_GetAtomicFenceScopeCapabilities, memory_scope, "The scopes of fences."
    )
    partition_properties = enums(
        c.DPCTLDevice_GetPartitionProperties, partition_property, "The ways it can be split."
    )
    partition_affinity_domains = enums(
        c.DPCTLDevice_GetPartitionAffinityDomains, DOMAIN_NAMES.get, "The domains to split it by."
    )

    has_aspect_cpu = aspect(c.cpu, "Whether it is a CPU.")
    has_aspect_gpu = aspect(c.gpu, "Whether it is a GPU.")
    has_aspect_accelerator = aspect(c.accelerator, "Whether it is an accelerator.")
    has_aspect_custom = aspect(c.custom, "Always False on OpenCL.")
    has_aspect_fp16 = aspect(c.fp16, "Whether kernels may use `half`.")
    has_aspect_fp64 = aspect(c.fp64, "Whether kernels may use `double`.")
    has_aspect_atomic64 = aspect(c.atomic64, "Whether it has 64-bit atomics.")
    has_aspect_image = aspect(c.image, "Always False on OpenCL.")
    has_aspect_online_compiler = aspect(c.online_compiler, "Whether it builds source.")
    has_aspect_online_linker = aspect(c.online_linker, "Whether it links programs.")
    has_aspect_queue_profiling = aspect(c.queue_profiling, "Whether it can time commands.")
    has_aspect_usm_device_allocations = aspect(
        c.usm_device_allocations, "Whether `MemoryUSMDevice` works."
    )
    has_aspect_usm_host_allocations = aspect(
        c.usm_host_allocations, "Whether `MemoryUSMHost` works."
    )
    has_aspect_usm_shared_allocations = aspect(
        c.usm_shared_allocations, "Whether `MemoryUSMShared` works."
    )
    has_aspect_usm_system_allocations = aspect(
        c.usm_system_allocations, "Whether kernels can reach any host memory."
    )
    has_aspect_usm_atomic_host_allocations = aspect(
        c.usm_atomic_host_allocations, "Whether both sides may share atomics in host USM."
    )
    has_aspect_usm_atomic_shared_allocations = aspect(
        c.usm_atomic_shared_allocations, "The same, in shared USM."
    )
    has_aspect_host_debuggable = aspect(c.host_debuggable, "Always False on OpenCL.")
    has_aspect_emulated = aspect(c.emulated, "Always False on OpenCL.")
    has_aspect_is_component = aspect(c.is_component, "Always False on OpenCL.")
    has_aspect_is_composite = aspect(c.is_composite, "Always False on OpenCL.")
    has_aspect_ext_oneapi_ipc_memory = aspect(c.ext_oneapi_ipc_memory, "Always False on OpenCL.")
    is_cpu = aspect(c.cpu, "Whether it is a CPU.")
    is_gpu = aspect(c.gpu, "Whether it is a GPU.")
    is_accelerator = aspect(c.accelerator, "Whether it is an accelerator.")

    @property
    def backend(self):
        """Always `backend_type.opencl`."""
        return backend_type.opencl

    @property
    def device_type(self):
        """What kind of device it is."""
        return DEVICE_TYPES[c.DPCTLDevice_GetDeviceType(self._ref)]

    @property
    def is_available(self):
        """Whether it can run commands."""
        return c.DPCTLDevice_IsAvailable(self._ref)

    @property
    def error_correction_support(self):
        """Whether its memory corrects errors."""
        return c.DPCTLDevice_GetErrorCorrectionSupport(self._ref)

    @property
    def sub_group_independent_forward_progress(self):
        """Whether a work-group's sub-groups advance without each other."""
        return c.DPCTLDevice_GetSubGroupIndependentForwardProgress(self._ref)

    @property
    def sub_group_sizes(self):
        """The sizes that a sub-group can have."""
        cdef size_t count = 0
        cdef size_t *sizes = c.DPCTLDevice_GetSubGroupSizes(self._ref, &count)
        return take_sizes(sizes, count)

    @property
    def max_work_item_sizes(self):
        """Deprecated: use `max_work_item_sizes3d`."""
        warnings.warn("use max_work_item_sizes3d instead", DeprecationWarning)
        return self.max_work_item_sizes3d

    @property
    def global_mem_cache_type(self):
        """What its cache of global memory holds."""
        return global_mem_cache_type(<int>c.DPCTLDevice_GetGlobalMemCacheType(self._ref) + 1)

    @property
    def local_mem_type(self):
        """Where it keeps local memory."""
        return local_mem_type(c.DPCTLDevice_GetLocalMemType(self._ref))

    @property
    def partition_type_property(self):
        """How it was split from its parent."""
        return partition_property(c.DPCTLDevice_GetPartitionTypeProperty(self._ref))

    @property
    def partition_type_affinity_domain(self):
        """The domain that it was split from its parent by, or "not_applicable"."""
        return DOMAIN_NAMES[c.DPCTLDevice_GetPartitionTypeAffinityDomain(self._ref)]

    @property
    def sycl_platform(self):
        """The platform that it belongs to."""
        return SyclPlatform._create(c.DPCTLDevice_GetPlatform(self._ref))

    @property
    def default_selector_score(self):
        """How much the default selector likes it. The highest score wins."""
        cdef c.DPCTLSyclDeviceSelectorRef selector = c.DPCTLDefaultSelector_Create()
        cdef int score = c.DPCTLDeviceSelector_Score(selector, self._ref)
        c.DPCTLDeviceSelector_Delete(selector)
        return score

    def can_compile(self, language):
        """Whether it builds kernels from "spirv" (or "spv"), "opencl" (or "ocl") or "sycl"."""
        name = c_string(language, "the language").lower()
        if name in (b"spirv", b"spv"):
            return c.DPCTLDevice_CanCompileSPIRV(self._ref)
        if name in (b"opencl", b"ocl"):
            return c.DPCTLDevice_CanCompileOpenCL(self._ref)
        if name == b"sycl":
            return c.DPCTLDevice_CanCompileSYCL(self._ref)
        raise ValueError(f'{language!r} is not a language: choose "spirv", "opencl" or "sycl"')

    def print_device_info(self):
        """Prints the name, the driver's version, the vendor and the filter string."""
        print(take_text(c.DPCTLDeviceMgr_GetDeviceInfoStr(self._ref)))

    def _raw_info(self, uint32_t query):
        """The driver's answer to a query for a `cl_uint`, or 0 if it has none."""
        cdef uint32_t value = 0
        c.DPCTLDevice_GetRawInfo(self._ref, query, sizeof(value), &value, NULL)
        return value

    @property
    def filter_string(self):
        """A filter string that selects this device, which must not be a sub-device."""
        return self.get_filter_string()

    def get_filter_string(self, include_backend=True, include_device_type=True):
        """Like `filter_string`, with a choice of what precedes the index."""
        if self.parent_device is not None:
            raise ValueError("no filter string selects a sub-device")
        words = [self.backend.name] if include_backend else []
        kind = device_type.all
        # Filter strings have no word for a custom device.
        if include_device_type and self.device_type is not device_type.custom:
            kind = self.device_type
            words.append(kind.name)
        words.append(str(c.DPCTLDeviceMgr_GetPositionInDevices(self._ref, device_type_bits(kind))))
        return ":".join(words)

    def get_device_id(self):
        """The index in `dpctl.get_devices()` of this device, or of the one it is a part of."""
        return get_devices().index(self.get_unpartitioned_parent_device())

    @property
    def parent_device(self):
        """The device that this one was split from, or None."""
        cdef c.DPCTLSyclDeviceRef parent = c.DPCTLDevice_GetParentDevice(self._ref)
        return None if parent == NULL else SyclDevice._create(parent)

    def get_unpartitioned_parent_device(self):
        """The root device that this one is, or is a part of."""
        parent = self.parent_device
        return self if parent is None else parent.get_unpartitioned_parent_device()

    def create_sub_devices(self, *, partition):
        """Splits the device, or raises `SyclSubDeviceCreationError`.

        `partition` is the number of compute units in every part, a sequence with the number for
        each part, or an affinity domain such as "numa".
        """
        cdef c.DPCTLDeviceVectorRef parts
        if isinstance(partition, str):
            if partition not in DOMAINS:
                raise ValueError(f"{partition!r} is not a domain: choose from {', '.join(DOMAINS)}")
            parts = c.DPCTLDevice_CreateSubDevicesByAffinity(self._ref, DOMAINS[partition])
        elif hasattr(partition, "__iter__"):
            counts = [unit_count(count) for count in partition]
            packed = struct.pack(f"{len(counts)}N", *counts)
            parts = c.DPCTLDevice_CreateSubDevicesByCounts(
                self._ref, <size_t *><char *>packed, len(counts)
            )
        else:
            parts = c.DPCTLDevice_CreateSubDevicesEqually(self._ref, unit_count(partition))
        return take_devices(parts, SyclSubDeviceCreationError)

    @property
    def composite_device(self):
        """Always None: OpenCL has no composite devices."""
        return None

    def component_devices(self):
        """Always empty: OpenCL has no composite devices."""
        return take_devices(c.DPCTLDevice_GetComponentDevices(self._ref), RuntimeError)

    def can_access_peer(self, SyclDevice peer not None, str value not None="access_supported"):
        """Always False: OpenCL has no peer access. `value` may also be "atomics_supported"."""
        kinds = {"access_supported": c.access_supported, "atomics_supported": c.atomics_supported}
        if value not in kinds:
            raise ValueError(f"{value!r} is not a kind of access: choose from {', '.join(kinds)}")
        return c.DPCTLDevice_CanAccessPeer(self._ref, peer._ref, kinds[value])

    def enable_peer_access(self, SyclDevice peer not None):
        """Always raises `ValueError`: OpenCL has no peer access."""
        raise ValueError(f"cannot enable access to {peer.name}: OpenCL has no peer access")

    def disable_peer_access(self, SyclDevice peer not None):
        """Always raises `ValueError`: OpenCL has no peer access."""
        raise ValueError(f"cannot disable access to {peer.name}: OpenCL has no peer access")


cdef api c.DPCTLSyclDeviceRef SyclDevice_GetDeviceRef(SyclDevice device) noexcept:
    return device._ref


cdef api SyclDevice SyclDevice_Make(c.DPCTLSyclDeviceRef ref):
    return SyclDevice._create(c.DPCTLDevice_Copy(ref))
