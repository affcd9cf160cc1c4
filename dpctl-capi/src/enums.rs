//! The enums.

#![allow(
    non_camel_case_types,
    reason = "the names are those of the C interface"
)]
#![allow(dead_code, reason = "some values are only ever made by C")]

use std::ffi::c_int;

/// How a call or a command went. The errors have the numbers of SYCL's `errc`, and a later version may
/// add more.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub(crate) enum DPCTLErrorCode {
    /// The work has not ended yet. This is not an error.
    DPCTL_PENDING = -1,
    DPCTL_SUCCESS = 0,
    /// No matching device; a command failed after submission; the driver refused; use after `fork`.
    DPCTL_ERROR_RUNTIME = 1,
    /// A range or group size that does not fit.
    DPCTL_ERROR_ND_RANGE = 4,
    /// A kernel argument that does not fit its parameter.
    DPCTL_ERROR_KERNEL_ARGUMENT = 6,
    /// A failed build. The message holds the compiler's log.
    DPCTL_ERROR_BUILD = 7,
    /// Any other bad argument.
    DPCTL_ERROR_INVALID = 8,
    /// Memory could not be allocated.
    DPCTL_ERROR_MEMORY_ALLOCATION = 9,
    /// The event has no profiling times.
    DPCTL_ERROR_PROFILING = 11,
    /// The device, or OpenCL, cannot do this.
    DPCTL_ERROR_FEATURE_NOT_SUPPORTED = 12,
}

/// The kind of a USM allocation.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLSyclUSMType {
    #[default]
    DPCTL_USM_UNKNOWN = 0,
    DPCTL_USM_DEVICE = 1,
    DPCTL_USM_SHARED = 2,
    DPCTL_USM_HOST = 3,
}

/// A SYCL backend, and its bit in a device mask. Every device here is `DPCTL_OPENCL`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLSyclBackendType {
    DPCTL_CUDA = 0x10000,
    DPCTL_LEVEL_ZERO = 0x20000,
    DPCTL_OPENCL = 0x40000,
    #[default]
    DPCTL_UNKNOWN_BACKEND = 0,
    DPCTL_ALL_BACKENDS = 0x1f0000,
    DPCTL_HIP = 0x80000,
}

/// A kind of device, and its bit in a device mask.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLSyclDeviceType {
    DPCTL_ACCELERATOR = 1,
    /// A platform's first device. In a mask it matches nothing.
    DPCTL_AUTOMATIC = 2,
    DPCTL_CPU = 4,
    DPCTL_CUSTOM = 8,
    DPCTL_GPU = 16,
    DPCTL_ALL = 63,
    #[default]
    DPCTL_UNKNOWN_DEVICE = 0,
}

/// How a launch reads one entry of its argument array. For the scalar types, the entry
/// points to the value.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLKernelArgType {
    DPCTL_INT8_T = 0,
    DPCTL_UINT8_T = 1,
    DPCTL_INT16_T = 2,
    DPCTL_UINT16_T = 3,
    DPCTL_INT32_T = 4,
    DPCTL_UINT32_T = 5,
    DPCTL_INT64_T = 6,
    DPCTL_UINT64_T = 7,
    DPCTL_FLOAT32_T = 8,
    DPCTL_FLOAT64_T = 9,
    /// The entry is the pointer itself.
    DPCTL_VOID_PTR = 10,
    /// The entry points to a `DPCTLLocalAccessor`.
    DPCTL_LOCAL_ACCESSOR = 11,
    /// The entry is a `DPCTLSyclWorkGroupMemoryRef`.
    DPCTL_WORK_GROUP_MEMORY = 12,
    /// The entry is a `DPCTLSyclRawKernelArgRef`.
    DPCTL_RAW_KERNEL_ARG = 13,
    #[default]
    DPCTL_UNSUPPORTED_KERNEL_ARG = 14,
    /// The entry is a `cl_mem` of the queue's context.
    DPCTL_OPENCL_BUFFER = 64,
    /// A scalar of OpenCL C's type `half`.
    DPCTL_FLOAT16_T = 65,
    /// The entry points to a `DPCTLTrackedRange`. The launch counts as writing those bytes, unless the
    /// parameter points to `const`.
    DPCTL_TRACKED_MEMORY = 66,
}

/// How well an array suits a kernel's parameter.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLKernelArgFit {
    /// Nothing is known against it.
    DPCTL_ARG_FITS = 0,
    /// It is probably a mistake, but may be deliberate.
    DPCTL_ARG_DOUBTFUL = 1,
    /// The kernel would compute nonsense.
    #[default]
    DPCTL_ARG_WRONG = 2,
}

/// When shared or host memory comes back to the host, on the "coarse" and "buffer" memory tiers.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum DPCTLMigration {
    /// As `DPCTL_SHARED_MIGRATION` says, or else on waits, with a warning if that gets costly.
    DPCTL_MIGRATE_DEFAULT = 0,
    /// At each wait, and each host task, that follows all its commands.
    DPCTL_MIGRATE_ON_WAIT = 1,
    /// When the host first touches it after such a wait. Until then its pages are protected, so a
    /// system call that is given them fails. Where this cannot be arranged, it moves on waits.
    DPCTL_MIGRATE_ON_TOUCH = 2,
    /// Not at all: the host promises not to touch it until it is given another setting.
    DPCTL_MIGRATE_PAUSED = 3,
}

/// A capability that a device has or lacks. The `usm_` ones say what this library can do on
/// the device, whichever driver feature it builds on.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum DPCTLSyclAspectType {
    host = 0,
    cpu = 1,
    gpu = 2,
    accelerator = 3,
    custom = 4,
    fp16 = 5,
    fp64 = 6,
    atomic64 = 7,
    image = 8,
    online_compiler = 9,
    online_linker = 10,
    queue_profiling = 11,
    usm_device_allocations = 12,
    usm_host_allocations = 13,
    usm_shared_allocations = 14,
    usm_system_allocations = 15,
    usm_atomic_host_allocations = 16,
    usm_atomic_shared_allocations = 17,
    host_debuggable = 18,
    emulated = 19,
    is_component = 20,
    is_composite = 21,
    ext_oneapi_ipc_memory = 22,
}

/// A level of the memory hierarchy that compute units can share.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLPartitionAffinityDomainType {
    #[default]
    DPCTL_PARTITION_AFFINITY_DOMAIN_UNKNOWN = 0,
    not_applicable = 1,
    numa = 2,
    L4_cache = 3,
    L3_cache = 4,
    L2_cache = 5,
    L1_cache = 6,
    next_partitionable = 7,
}

/// What one device might do with another's memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum DPCTLPeerAccessType {
    access_supported = 0,
    atomics_supported = 1,
}

/// The bits of a queue's properties. Without `DPCTL_IN_ORDER` a queue is out of order.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum DPCTLQueuePropertyType {
    DPCTL_DEFAULT_PROPERTY = 0,
    DPCTL_ENABLE_PROFILING = 1,
    DPCTL_IN_ORDER = 2,
}

/// How far a command has got.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLSyclEventStatusType {
    #[default]
    DPCTL_UNKNOWN_STATUS = 0,
    DPCTL_SUBMITTED = 1,
    DPCTL_RUNNING = 2,
    DPCTL_COMPLETE = 3,
}

/// The kind of cache in front of global memory.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLGlobalMemCacheType {
    #[default]
    DPCTL_MEM_CACHE_TYPE_INDETERMINATE = 0,
    DPCTL_MEM_CACHE_TYPE_NONE = 1,
    DPCTL_MEM_CACHE_TYPE_READ_ONLY = 2,
    DPCTL_MEM_CACHE_TYPE_READ_WRITE = 3,
}

/// Where work-group local memory lives.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLLocalMemType {
    #[default]
    DPCTL_LOCAL_MEM_TYPE_UNKNOWN = 0,
    DPCTL_LOCAL_MEM_TYPE_NONE = 1,
    DPCTL_LOCAL_MEM_TYPE_LOCAL = 2,
    DPCTL_LOCAL_MEM_TYPE_GLOBAL = 3,
}

/// A way of splitting a device.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) enum DPCTLPartitionPropertyType {
    #[default]
    DPCTL_PARTITION_UNKNOWN = 0,
    DPCTL_PARTITION_NO_PARTITION = 1,
    DPCTL_PARTITION_EQUALLY = 2,
    DPCTL_PARTITION_BY_COUNTS = 3,
    DPCTL_PARTITION_BY_AFFINITY_DOMAIN = 4,
}

/// A feature of floating-point arithmetic.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum DPCTLFPConfigType {
    DPCTL_FP_UNKNOWN = 0,
    DPCTL_FP_DENORM = 1,
    DPCTL_FP_INF_NAN = 2,
    DPCTL_FP_ROUND_TO_NEAREST = 3,
    DPCTL_FP_ROUND_TO_ZERO = 4,
    DPCTL_FP_ROUND_TO_INF = 5,
    DPCTL_FP_FMA = 6,
    DPCTL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 7,
    DPCTL_FP_SOFT_FLOAT = 8,
}

/// A memory order, as in C++ atomics.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum DPCTLMemoryOrderType {
    DPCTL_MEMORY_ORDER_UNKNOWN = 0,
    DPCTL_MEMORY_ORDER_RELAXED = 1,
    DPCTL_MEMORY_ORDER_ACQUIRE = 2,
    DPCTL_MEMORY_ORDER_RELEASE = 3,
    DPCTL_MEMORY_ORDER_ACQ_REL = 4,
    DPCTL_MEMORY_ORDER_SEQ_CST = 5,
}

/// The work-items among which an ordering holds.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum DPCTLMemoryScopeType {
    DPCTL_MEMORY_SCOPE_UNKNOWN = 0,
    DPCTL_MEMORY_SCOPE_WORK_ITEM = 1,
    DPCTL_MEMORY_SCOPE_SUB_GROUP = 2,
    DPCTL_MEMORY_SCOPE_WORK_GROUP = 3,
    DPCTL_MEMORY_SCOPE_DEVICE = 4,
    DPCTL_MEMORY_SCOPE_SYSTEM = 5,
}

macro_rules! into_int {
    ($($enum:ty),+ $(,)?) => {$(
        impl From<$enum> for c_int {
            #[inline]
            fn from(value: $enum) -> Self {
                value as Self
            }
        }
    )+};
}

into_int! {
    DPCTLFPConfigType,
    DPCTLKernelArgType,
    DPCTLMemoryOrderType,
    DPCTLMemoryScopeType,
    DPCTLMigration,
    DPCTLPartitionAffinityDomainType,
    DPCTLPartitionPropertyType,
    DPCTLPeerAccessType,
    DPCTLSyclAspectType,
    DPCTLSyclDeviceType,
    DPCTLSyclUSMType,
}
