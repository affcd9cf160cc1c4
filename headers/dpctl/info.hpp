// What `get_info` and `has` can be asked. The C headers describe each answer, and have more.

#pragma once

#include "exception.hpp"

#include <type_traits>

namespace dpctl {

/// A capability that a device has or lacks.
enum class aspect {
    cpu = DPCTL_ASPECT_CPU,
    gpu = DPCTL_ASPECT_GPU,
    accelerator = DPCTL_ASPECT_ACCELERATOR,
    custom = DPCTL_ASPECT_CUSTOM,
    emulated = DPCTL_ASPECT_EMULATED,
    host_debuggable = DPCTL_ASPECT_HOST_DEBUGGABLE,
    fp16 = DPCTL_ASPECT_FP16,
    fp64 = DPCTL_ASPECT_FP64,
    atomic64 = DPCTL_ASPECT_ATOMIC64,
    image = DPCTL_ASPECT_IMAGE,
    online_compiler = DPCTL_ASPECT_ONLINE_COMPILER,
    online_linker = DPCTL_ASPECT_ONLINE_LINKER,
    queue_profiling = DPCTL_ASPECT_QUEUE_PROFILING,
    usm_device_allocations = DPCTL_ASPECT_USM_DEVICE_ALLOCATIONS,
    usm_host_allocations = DPCTL_ASPECT_USM_HOST_ALLOCATIONS,
    usm_atomic_host_allocations = DPCTL_ASPECT_USM_ATOMIC_HOST_ALLOCATIONS,
    usm_shared_allocations = DPCTL_ASPECT_USM_SHARED_ALLOCATIONS,
    usm_atomic_shared_allocations = DPCTL_ASPECT_USM_ATOMIC_SHARED_ALLOCATIONS,
    usm_system_allocations = DPCTL_ASPECT_USM_SYSTEM_ALLOCATIONS,
};

namespace detail {

/// A question that the function `Get` answers, as a `T`.
template <class T, auto Get> struct descriptor {
    using return_type = T;

    template <class Handle> static T get(Handle handle) {
        if constexpr (std::is_same_v<T, std::string>)
            return take_string(Get(handle));
        else
            return static_cast<T>(ask(Get, handle));
    }
};

} // namespace detail

namespace info {

enum class device_type {
    cpu = DPCTL_CPU,
    gpu = DPCTL_GPU,
    accelerator = DPCTL_ACCELERATOR,
    custom = DPCTL_CUSTOM,
    all = DPCTL_ALL,
};

enum class event_command_status {
    submitted = DPCTL_SUBMITTED,
    running = DPCTL_RUNNING,
    complete = DPCTL_COMPLETE,
};

namespace platform {
using name = detail::descriptor<std::string, DPCTLPlatform_GetName>;
using vendor = detail::descriptor<std::string, DPCTLPlatform_GetVendor>;
using version = detail::descriptor<std::string, DPCTLPlatform_GetVersion>;
} // namespace platform

namespace device {
using name = detail::descriptor<std::string, DPCTLDevice_GetName>;
using vendor = detail::descriptor<std::string, DPCTLDevice_GetVendor>;
using version = detail::descriptor<std::string, DPCTLDevice_GetVersion>;
using driver_version = detail::descriptor<std::string, DPCTLDevice_GetDriverVersion>;
using device_type = detail::descriptor<info::device_type, DPCTLDevice_GetDeviceType>;
using vendor_id = detail::descriptor<uint32_t, DPCTLDevice_GetVendorId>;
using max_compute_units = detail::descriptor<uint32_t, DPCTLDevice_GetMaxComputeUnits>;
using max_clock_frequency = detail::descriptor<uint32_t, DPCTLDevice_GetMaxClockFrequency>;
using max_work_group_size = detail::descriptor<size_t, DPCTLDevice_GetMaxWorkGroupSize>;
using max_num_sub_groups = detail::descriptor<uint32_t, DPCTLDevice_GetMaxNumSubGroups>;
using global_mem_size = detail::descriptor<uint64_t, DPCTLDevice_GetGlobalMemSize>;
using global_mem_cache_size = detail::descriptor<uint64_t, DPCTLDevice_GetGlobalMemCacheSize>;
using max_mem_alloc_size = detail::descriptor<uint64_t, DPCTLDevice_GetMaxMemAllocSize>;
using local_mem_size = detail::descriptor<uint64_t, DPCTLDevice_GetLocalMemSize>;
/// Not SYCL's: the kind of OpenCL memory that USM is built on, such as "coarse".
using memory_tier = detail::descriptor<std::string, DPCTLDevice_GetMemoryTier>;
} // namespace device

namespace kernel {
using function_name = detail::descriptor<std::string, DPCTLKernel_GetName>;
using num_args = detail::descriptor<size_t, DPCTLKernel_GetNumArgs>;
} // namespace kernel

/// These are for the device that the kernel was built for.
namespace kernel_device_specific {
using work_group_size = detail::descriptor<size_t, DPCTLKernel_GetWorkGroupSize>;
using preferred_work_group_size_multiple =
    detail::descriptor<size_t, DPCTLKernel_GetPreferredWorkGroupSizeMultiple>;
using private_mem_size = detail::descriptor<size_t, DPCTLKernel_GetPrivateMemSize>;
using max_sub_group_size = detail::descriptor<uint32_t, DPCTLKernel_GetMaxSubGroupSize>;
} // namespace kernel_device_specific

namespace event {
using command_execution_status =
    detail::descriptor<event_command_status, DPCTLEvent_GetCommandExecutionStatus>;
} // namespace event

/// In nanoseconds of the device's clock.
namespace event_profiling {
using command_submit = detail::descriptor<uint64_t, DPCTLEvent_GetProfilingInfoSubmit>;
using command_start = detail::descriptor<uint64_t, DPCTLEvent_GetProfilingInfoStart>;
using command_end = detail::descriptor<uint64_t, DPCTLEvent_GetProfilingInfoEnd>;
} // namespace event_profiling

} // namespace info
} // namespace dpctl
