//! Devices: their identity, aspects, partitions and descriptors.

use std::ffi::c_void;

use dpctl_core::{Aspect, DeviceType, KernelBundle, Selector};

use crate::boundary::{guard, invalid, unavailable};
use crate::enums::*;
use crate::ffi::{OwnedText, Unchecked, give, give_text, list};
use crate::flags;
use crate::types::*;
use crate::vector::give_vector;

const ASPECTS: [(DPCTLSyclAspectType, Aspect); 22] = {
    use DPCTLSyclAspectType::*;
    [
        (cpu, Aspect::Cpu),
        (gpu, Aspect::Gpu),
        (accelerator, Aspect::Accelerator),
        (custom, Aspect::Custom),
        (fp16, Aspect::Fp16),
        (fp64, Aspect::Fp64),
        (atomic64, Aspect::Atomic64),
        (image, Aspect::Image),
        (online_compiler, Aspect::OnlineCompiler),
        (online_linker, Aspect::OnlineLinker),
        (queue_profiling, Aspect::QueueProfiling),
        (usm_device_allocations, Aspect::UsmDeviceAllocations),
        (usm_host_allocations, Aspect::UsmHostAllocations),
        (usm_shared_allocations, Aspect::UsmSharedAllocations),
        (usm_system_allocations, Aspect::UsmSystemAllocations),
        (
            usm_atomic_host_allocations,
            Aspect::UsmAtomicHostAllocations,
        ),
        (
            usm_atomic_shared_allocations,
            Aspect::UsmAtomicSharedAllocations,
        ),
        (host_debuggable, Aspect::HostDebuggable),
        (emulated, Aspect::Emulated),
        (is_component, Aspect::IsComponent),
        (is_composite, Aspect::IsComposite),
        (ext_oneapi_ipc_memory, Aspect::IpcMemory),
    ]
};

/// The default selector's choice: a GPU if there is one, else a CPU, else an accelerator.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_Create() -> DPCTLSyclDeviceRef {
    guard(|| give(Selector::default().select()?))
}

/// The device that `selector` scores highest. If there is none, the last error says what exists
/// and what to install.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_CreateFromSelector(
    selector: DPCTLSyclDeviceSelectorRef,
) -> DPCTLSyclDeviceRef {
    guard(|| give(selector.get()?.select()?))
}

/// Another handle to the same device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_Copy(device: DPCTLSyclDeviceRef) -> DPCTLSyclDeviceRef {
    guard(|| device.copy())
}

/// Deletes the handle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_Delete(device: DPCTLSyclDeviceRef) {
    guard(|| device.delete())
}

/// Whether two handles are to the same device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_AreEq(a: DPCTLSyclDeviceRef, b: DPCTLSyclDeviceRef) -> bool {
    guard(|| a.equals(&b))
}

/// A hash that equal devices share.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_Hash(device: DPCTLSyclDeviceRef) -> usize {
    guard(|| device.hash())
}

/// The backend, which is always `DPCTL_OPENCL`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetBackend(device: DPCTLSyclDeviceRef) -> DPCTLSyclBackendType {
    guard(|| device.get().map(|_| DPCTLSyclBackendType::DPCTL_OPENCL))
}

/// Whether the device is an accelerator.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_IsAccelerator(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(device.get()?.device_type() == DeviceType::Accelerator))
}

/// Whether the device is a CPU.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_IsCPU(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(device.get()?.device_type() == DeviceType::Cpu))
}

/// Whether the device is a GPU.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_IsGPU(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(device.get()?.device_type() == DeviceType::Gpu))
}

/// Always false: SYCL 2020 has no host device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_IsHost(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| device.get().map(|_| false))
}

/// The kind of device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetDeviceType(device: DPCTLSyclDeviceRef) -> DPCTLSyclDeviceType {
    guard(|| device.get().map(flags::device_type))
}

/// The platform that the device belongs to.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetPlatform(device: DPCTLSyclDeviceRef) -> DPCTLSyclPlatformRef {
    guard(|| give(device.get()?.platform().clone()))
}

/// Whether the device has `aspect`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_HasAspect(
    device: DPCTLSyclDeviceRef,
    aspect: Unchecked<DPCTLSyclAspectType>,
) -> bool {
    guard(|| match (device.get()?, aspect.lookup(&ASPECTS)) {
        (device, Some(aspect)) => Ok(device.has(aspect)),
        _ if aspect.is(DPCTLSyclAspectType::host) => Ok(false),
        _ => aspect.refuse("an aspect"),
    })
}

/// The driver feature that unified memory is built on: "usm", "fine", "coarse", "buffer" or "none".
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetMemoryTier(device: DPCTLSyclDeviceRef) -> OwnedText {
    guard(|| give_text(&device.get()?.memory_tier().to_string()))
}

/// Asks the driver any `clGetDeviceInfo` `query`. The answer goes to `value`, which has room for
/// `size` bytes, and its size in bytes to `size_ret`. Either may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLDevice_GetRawInfo(
    device: DPCTLSyclDeviceRef,
    query: u32,
    size: usize,
    value: *mut c_void,
    size_ret: Option<&mut usize>,
) -> bool {
    guard(|| {
        let answer = device.get()?.raw_info(query)?;
        if let Some(size_ret) = size_ret {
            *size_ret = answer.len();
        }
        if !value.is_null() {
            if answer.len() > size {
                return invalid(format!(
                    "the answer takes {} bytes, and there is room for {size}",
                    answer.len()
                ));
            }
            // SAFETY: `value` has room for `size` bytes.
            unsafe {
                value
                    .cast::<u8>()
                    .copy_from_nonoverlapping(answer.as_ptr(), answer.len())
            };
        }
        Ok(true)
    })
}

/// Splits the device into as many new sub-devices of `count` compute units as fit.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_CreateSubDevicesEqually(
    device: DPCTLSyclDeviceRef,
    count: usize,
) -> DPCTLDeviceVectorRef {
    guard(|| give_vector(device.get()?.partition_equally(count)?))
}

/// Splits off one new sub-device for each of the `len` `counts`, with that many compute units.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLDevice_CreateSubDevicesByCounts(
    device: DPCTLSyclDeviceRef,
    counts: *mut usize,
    len: usize,
) -> DPCTLDeviceVectorRef {
    guard(|| {
        // SAFETY: the array has `len` counts.
        let counts = unsafe { list(counts, len, "list of counts") }?;
        give_vector(device.get()?.partition_by_counts(counts)?)
    })
}

/// Splits the device into new sub-devices whose compute units share a `domain`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_CreateSubDevicesByAffinity(
    device: DPCTLSyclDeviceRef,
    domain: Unchecked<DPCTLPartitionAffinityDomainType>,
) -> DPCTLDeviceVectorRef {
    guard(|| match domain.lookup(&flags::DOMAINS) {
        Some(domain) => give_vector(device.get()?.partition_by_affinity(domain)?),
        None => domain.refuse("an affinity domain that a device can be split by"),
    })
}

/// The device that a sub-device was split from. It fails for a root device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetParentDevice(device: DPCTLSyclDeviceRef) -> DPCTLSyclDeviceRef {
    guard(|| match device.get()?.parent() {
        Some(parent) => give(parent.clone()),
        None => invalid("a root device has no parent"),
    })
}

/// Always fails: OpenCL has no composite devices.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetCompositeDevice(device: DPCTLSyclDeviceRef) -> DPCTLSyclDeviceRef {
    guard(|| device.get().and_then(|_| unavailable("a composite device")))
}

/// An empty vector: OpenCL has no composite devices.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_GetComponentDevices(device: DPCTLSyclDeviceRef) -> DPCTLDeviceVectorRef {
    guard(|| device.get().and_then(|_| give_vector([])))
}

/// Always false: OpenCL has no peer access.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_CanAccessPeer(
    device: DPCTLSyclDeviceRef,
    peer: DPCTLSyclDeviceRef,
    access: Unchecked<DPCTLPeerAccessType>,
) -> bool {
    guard(|| {
        device.get().and(peer.get())?;
        if access.is(DPCTLPeerAccessType::access_supported)
            || access.is(DPCTLPeerAccessType::atomics_supported)
        {
            return Ok(false);
        }
        access.refuse("a kind of peer access")
    })
}

/// Always fails: OpenCL has no peer access.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_EnablePeerAccess(device: DPCTLSyclDeviceRef, peer: DPCTLSyclDeviceRef) {
    guard(|| {
        device
            .get()
            .and(peer.get())
            .and_then(|_| unavailable("peer access"))
    })
}

/// Always fails: OpenCL has no peer access.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_DisablePeerAccess(device: DPCTLSyclDeviceRef, peer: DPCTLSyclDeviceRef) {
    guard(|| {
        device
            .get()
            .and(peer.get())
            .and_then(|_| unavailable("peer access"))
    })
}

/// Whether kernel bundles can be built from SPIR-V, by the driver or by translation to OpenCL C.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_CanCompileSPIRV(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(KernelBundle::can_build_spirv(device.get()?)?))
}

/// Whether the driver builds kernel bundles from OpenCL C.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_CanCompileOpenCL(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(device.get()?.info().compiler_available))
}

/// Whether kernel bundles can be built from SYCL C++, which needs a DPC++ compiler.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDevice_CanCompileSYCL(device: DPCTLSyclDeviceRef) -> bool {
    guard(|| Ok(KernelBundle::can_build_sycl(device.get()?)?))
}
