//! A device's descriptors. They are read from the driver once, so asking is cheap.

use dpctl_core::{DeviceInfo, GlobalMemCacheType, LocalMemType};

use crate::boundary::{Result, guard};
use crate::enums::*;
use crate::ffi::{Array, OwnedInts, OwnedSizes, OwnedText, give_text};
use crate::flags;
use crate::types::*;

#[inline(always)]
fn info(device: &DPCTLSyclDeviceRef) -> Result<&DeviceInfo> {
    Ok(device.get()?.info())
}

/// The device's name.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetName(device: DPCTLSyclDeviceRef) -> OwnedText {
    guard(|| give_text(&info(&device)?.name))
}

/// The vendor's name.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetVendor(device: DPCTLSyclDeviceRef) -> OwnedText {
    guard(|| give_text(&info(&device)?.vendor))
}

/// The driver's version, in the vendor's own format.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetDriverVersion(device: DPCTLSyclDeviceRef) -> OwnedText {
    guard(|| give_text(&info(&device)?.driver_version))
}

/// The whole version string, such as `OpenCL 3.0 CUDA`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetVersion(device: DPCTLSyclDeviceRef) -> OwnedText {
    guard(|| give_text(&info(&device)?.version))
}

/// The OpenCL version alone, such as "3.0".
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetBackendVersion(device: DPCTLSyclDeviceRef) -> OwnedText {
    guard(|| {
        let (major, minor) = info(&device)?.opencl_version;
        give_text(&format!("{major}.{minor}"))
    })
}

/// The vendor's PCI or Khronos number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetVendorId(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.vendor_id))
}

/// Whether the device can run commands.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_IsAvailable(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(info(&device)?.is_available))
}

/// The number of compute units.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxComputeUnits(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.max_compute_units))
}

/// The highest clock rate, in MHz.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxClockFrequency(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.max_clock_frequency))
}

/// The width of the device's pointers.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetAddressBits(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.address_bits))
}

/// The most dimensions that a range may have.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxWorkItemDims(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.max_work_item_dims))
}

/// The most work-items in a work-group.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxWorkGroupSize(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.max_work_group_size))
}

/// The most sub-groups in a work-group: 1 without sub-groups.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxNumSubGroups(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.max_num_sub_groups))
}

/// Whether one sub-group may wait for another of its work-group.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetSubGroupIndependentForwardProgress(
    device: DPCTLSyclDeviceRef,
) -> bool {
    guard(|| Ok(info(&device)?.sub_group_independent_forward_progress))
}

/// The most bytes that a kernel's arguments may take.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxParameterSize(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.max_parameter_size))
}

/// Global memory, in bytes.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetGlobalMemSize(device: DPCTLSyclDeviceRef) -> u64 {
    guard(|| Ok(info(&device)?.global_mem_size))
}

/// The largest allocation, in bytes.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxMemAllocSize(device: DPCTLSyclDeviceRef) -> u64 {
    guard(|| Ok(info(&device)?.max_mem_alloc_size))
}

/// The alignment of a buffer's start, in bits.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMemBaseAddrAlign(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.mem_base_addr_align))
}

/// The size of global memory's cache, in bytes.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetGlobalMemCacheSize(device: DPCTLSyclDeviceRef) -> u64 {
    guard(|| Ok(info(&device)?.global_mem_cache_size))
}

/// The line of global memory's cache, in bytes.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetGlobalMemCacheLineSize(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.global_mem_cache_line_size))
}

/// The local memory of one work-group, in bytes.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetLocalMemSize(device: DPCTLSyclDeviceRef) -> u64 {
    guard(|| Ok(info(&device)?.local_mem_size))
}

/// Whether memory has error correction.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetErrorCorrectionSupport(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(info(&device)?.error_correction_support))
}

/// Whether the device and the host share their physical memory.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_IsHostUnifiedMemory(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(info(&device)?.host_unified_memory))
}

/// The step of the device's clock, in nanoseconds.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetProfilingTimerResolution(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.profiling_timer_resolution))
}

/// The most images that a kernel may read.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxReadImageArgs(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.max_read_image_args))
}

/// The most images that a kernel may write.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxWriteImageArgs(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.max_write_image_args))
}

/// The widest 2D image, in pixels.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetImage2dMaxWidth(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.image_2d_max_width))
}

/// The tallest 2D image, in pixels.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetImage2dMaxHeight(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.image_2d_max_height))
}

/// The widest 3D image, in pixels.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetImage3dMaxWidth(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.image_3d_max_width))
}

/// The tallest 3D image, in pixels.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetImage3dMaxHeight(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.image_3d_max_height))
}

/// The deepest 3D image, in pixels.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetImage3dMaxDepth(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.image_3d_max_depth))
}

/// The longest 1D image over a buffer, in pixels.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetImageMaxBufferSize(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| Ok(info(&device)?.image_max_buffer_size))
}

/// The most samplers that a kernel may use.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxSamplers(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.max_samplers))
}

/// The most parts that the device can be split into.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPartitionMaxSubDevices(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.partition_max_sub_devices))
}

/// The length of the vectors of `char` that kernels should use.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPreferredVectorWidthChar(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.preferred_vector_width.char))
}

/// The length of the vectors of `short` that kernels should use.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPreferredVectorWidthShort(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.preferred_vector_width.short))
}

/// The length of the vectors of `int` that kernels should use.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPreferredVectorWidthInt(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.preferred_vector_width.int))
}

/// The length of the vectors of `long` that kernels should use.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPreferredVectorWidthLong(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.preferred_vector_width.long))
}

/// The length of the vectors of `float` that kernels should use.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPreferredVectorWidthFloat(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.preferred_vector_width.float))
}

/// The length of the vectors of `double` that kernels should use, or 0 if the device lacks the
/// type.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPreferredVectorWidthDouble(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.preferred_vector_width.double))
}

/// The length of the vectors of `half` that kernels should use, or 0 if the device lacks the type.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPreferredVectorWidthHalf(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.preferred_vector_width.half))
}

/// The length of the vectors of `char` of the instruction set.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetNativeVectorWidthChar(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.native_vector_width.char))
}

/// The length of the vectors of `short` of the instruction set.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetNativeVectorWidthShort(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.native_vector_width.short))
}

/// The length of the vectors of `int` of the instruction set.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetNativeVectorWidthInt(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.native_vector_width.int))
}

/// The length of the vectors of `long` of the instruction set.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetNativeVectorWidthLong(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.native_vector_width.long))
}

/// The length of the vectors of `float` of the instruction set.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetNativeVectorWidthFloat(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.native_vector_width.float))
}

/// The length of the vectors of `double` of the instruction set, or 0 if the device lacks the
/// type.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetNativeVectorWidthDouble(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.native_vector_width.double))
}

/// The length of the vectors of `half` of the instruction set, or 0 if the device lacks the type.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetNativeVectorWidthHalf(device: DPCTLSyclDeviceRef) -> u32 {
    guard(|| Ok(info(&device)?.native_vector_width.half))
}

fn work_item_sizes(device: &DPCTLSyclDeviceRef, dims: usize) -> Result<OwnedSizes> {
    let [x, y, z] = info(device)?.max_work_item_sizes;
    Array::new(&[z, y, x][3 - dims..])
}

/// The largest work-group along each axis of a 1D range, as one entry: OpenCL's x.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxWorkItemSizes1d(device: DPCTLSyclDeviceRef) -> OwnedSizes {
    guard(|| work_item_sizes(&device, 1))
}

/// The largest work-group along each axis of a 2D range, as two entries: OpenCL's y, x.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxWorkItemSizes2d(device: DPCTLSyclDeviceRef) -> OwnedSizes {
    guard(|| work_item_sizes(&device, 2))
}

/// The largest work-group along each axis of a 3D range, as three entries: OpenCL's z, y, x.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMaxWorkItemSizes3d(device: DPCTLSyclDeviceRef) -> OwnedSizes {
    guard(|| work_item_sizes(&device, 3))
}

/// The sub-group sizes that a kernel may ask for, or just 1 if the driver does not say. `len`
/// receives their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetSubGroupSizes(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedSizes {
    guard(|| Array::with_len(len, || Ok(&info(&device)?.sub_group_sizes)))
}

/// What half precision supports, as `DPCTLFPConfigType` values. `len` receives their number; an
/// empty list is NULL.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetHalfFPConfig(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| Array::with_len(len, || Ok(flags::fp_config(info(&device)?.half_fp_config))))
}

/// What single precision supports, as `DPCTLFPConfigType` values. `len` receives their number; an
/// empty list is NULL.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetSingleFPConfig(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| {
        Array::with_len(len, || {
            Ok(flags::fp_config(info(&device)?.single_fp_config))
        })
    })
}

/// What double precision supports, as `DPCTLFPConfigType` values. `len` receives their number; an
/// empty list is NULL.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetDoubleFPConfig(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| {
        Array::with_len(len, || {
            Ok(flags::fp_config(info(&device)?.double_fp_config))
        })
    })
}

/// The memory orders of atomic operations that the device supports, as `DPCTLMemoryOrderType`
/// values. `len` receives their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetAtomicMemoryOrderCapabilities(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| {
        Array::with_len(len, || {
            Ok(flags::orders(info(&device)?.atomics.memory_orders))
        })
    })
}

/// The memory orders of fences that the device supports, as `DPCTLMemoryOrderType` values. `len`
/// receives their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetAtomicFenceOrderCapabilities(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| {
        Array::with_len(len, || {
            Ok(flags::orders(info(&device)?.atomics.fence_orders))
        })
    })
}

/// The scopes of atomic operations that the device supports, as `DPCTLMemoryScopeType` values.
/// `len` receives their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetAtomicMemoryScopeCapabilities(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| {
        Array::with_len(len, || {
            Ok(flags::scopes(info(&device)?.atomics.memory_scopes))
        })
    })
}

/// The scopes of fences that the device supports, as `DPCTLMemoryScopeType` values. `len` receives
/// their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetAtomicFenceScopeCapabilities(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| {
        Array::with_len(len, || {
            Ok(flags::scopes(info(&device)?.atomics.fence_scopes))
        })
    })
}

/// The kind of cache in front of global memory.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetGlobalMemCacheType(
    device: DPCTLSyclDeviceRef,
) -> DPCTLGlobalMemCacheType {
    use DPCTLGlobalMemCacheType::*;
    guard(|| {
        Ok(match info(&device)?.global_mem_cache_type {
            GlobalMemCacheType::None => DPCTL_MEM_CACHE_TYPE_NONE,
            GlobalMemCacheType::ReadOnly => DPCTL_MEM_CACHE_TYPE_READ_ONLY,
            GlobalMemCacheType::ReadWrite => DPCTL_MEM_CACHE_TYPE_READ_WRITE,
            _ => DPCTL_MEM_CACHE_TYPE_INDETERMINATE,
        })
    })
}

/// Where local memory lives.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetLocalMemType(device: DPCTLSyclDeviceRef) -> DPCTLLocalMemType {
    use DPCTLLocalMemType::*;
    guard(|| {
        Ok(match info(&device)?.local_mem_type {
            LocalMemType::None => DPCTL_LOCAL_MEM_TYPE_NONE,
            LocalMemType::Local => DPCTL_LOCAL_MEM_TYPE_LOCAL,
            LocalMemType::Global => DPCTL_LOCAL_MEM_TYPE_GLOBAL,
            _ => DPCTL_LOCAL_MEM_TYPE_UNKNOWN,
        })
    })
}

/// How a sub-device was split from its parent, or `DPCTL_PARTITION_NO_PARTITION`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPartitionTypeProperty(
    device: DPCTLSyclDeviceRef,
) -> DPCTLPartitionPropertyType {
    let root = DPCTLPartitionPropertyType::DPCTL_PARTITION_NO_PARTITION;
    guard(|| {
        Ok(info(&device)?
            .partition_type_property
            .map_or(root, flags::scheme))
    })
}

/// The domain that a sub-device was split by, or `not_applicable`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPartitionTypeAffinityDomain(
    device: DPCTLSyclDeviceRef,
) -> DPCTLPartitionAffinityDomainType {
    let none = DPCTLPartitionAffinityDomainType::not_applicable;
    guard(|| {
        Ok(info(&device)?
            .partition_type_affinity_domain
            .map_or(none, flags::domain))
    })
}

/// The ways that the device can be split, as `DPCTLPartitionPropertyType` values. `len` receives
/// their number; an empty list is NULL.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPartitionProperties(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| {
        Array::with_len(len, || {
            let listed = info(&device)?.partition_properties.iter();
            Ok(listed
                .map(|&scheme| flags::scheme(scheme).into())
                .collect::<Vec<_>>())
        })
    })
}

/// The domains that the device can be split by, as `DPCTLPartitionAffinityDomainType` values.
/// `len` receives their number; an empty list is NULL.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPartitionAffinityDomains(
    device: DPCTLSyclDeviceRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| {
        Array::with_len(len, || {
            let listed = info(&device)?.partition_affinity_domains.iter();
            Ok(listed
                .map(|&domain| flags::domain(domain).into())
                .collect::<Vec<_>>())
        })
    })
}
