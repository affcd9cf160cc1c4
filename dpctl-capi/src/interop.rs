//! Shares objects and memory with other OpenCL code.
//!
//! With `retain` true the caller gets a reference of its own to release; otherwise the native
//! handle is valid while the library holds the object. A native handle that is passed in is
//! retained, and the caller keeps its own reference.
//!
//! The device manager keeps pairs of a device and a context, each with a queue. Every root device
//! starts with one, and each thread has an active one.

use std::ptr::null_mut;

use dpctl_core::sys::{
    cl_command_queue, cl_context, cl_device_id, cl_event, cl_kernel, cl_mem, cl_platform_id,
    cl_program,
};
use dpctl_core::{
    Context, Device, DeviceType, Event, Kernel, KernelBundle, Platform, PlatformVendor, Queue,
    manager,
};

use crate::boundary::{guard, guard_or};
use crate::ffi::give;
use crate::types::*;

/// The kind of the active device.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(
    non_camel_case_types,
    reason = "the names are those of the C interface"
)]
enum DPCTLOpenCLDeviceType {
    DPCTL_OPENCL_DEVICE_CPU = 2,
    DPCTL_OPENCL_DEVICE_GPU = 4,
    DPCTL_OPENCL_DEVICE_ACC = 8,
    DPCTL_OPENCL_DEVICE_UNKNOWN = -1,
}

/// Who makes the active device's platform.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(
    non_camel_case_types,
    reason = "the names are those of the C interface"
)]
enum DPCTLOpenCLPlatform {
    DPCTL_OPENCL_PLATFORM_AMD = 0,
    DPCTL_OPENCL_PLATFORM_APPLE = 1,
    DPCTL_OPENCL_PLATFORM_INTEL = 2,
    DPCTL_OPENCL_PLATFORM_NVIDIA = 3,
    DPCTL_OPENCL_PLATFORM_BEIGNET = 4,
    DPCTL_OPENCL_PLATFORM_POCL = 5,
    DPCTL_OPENCL_PLATFORM_UNKNOWN = -1,
}

/// The native platform.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetNativePlatform(platform: DPCTLSyclPlatformRef) -> cl_platform_id {
    guard_or(null_mut(), || Ok(platform.get()?.native()))
}

/// The native device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetNativeDevice(
    device: DPCTLSyclDeviceRef,
    retain: bool,
) -> cl_device_id {
    guard_or(null_mut(), || Ok(device.get()?.native(retain)?))
}

/// The native context.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetNativeContext(
    context: DPCTLSyclContextRef,
    retain: bool,
) -> cl_context {
    guard_or(null_mut(), || Ok(context.get()?.native(retain)?))
}

/// The native queue. Commands that other code puts on it stay in order with the library's.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetNativeQueue(
    queue: DPCTLSyclQueueRef,
    retain: bool,
) -> cl_command_queue {
    guard_or(null_mut(), || Ok(queue.get()?.native(retain)?))
}

/// The native event.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetNativeEvent(event: DPCTLSyclEventRef, retain: bool) -> cl_event {
    guard_or(null_mut(), || Ok(event.get()?.native(retain)?))
}

/// The native kernel.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetNativeKernel(kernel: DPCTLSyclKernelRef, retain: bool) -> cl_kernel {
    guard_or(null_mut(), || Ok(kernel.get()?.native(retain)?))
}

/// The native program.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetNativeProgram(
    bundle: DPCTLSyclKernelBundleRef,
    retain: bool,
) -> cl_program {
    guard_or(null_mut(), || Ok(bundle.get()?.native(retain)?))
}

/// Wraps a native platform.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLOpenCL_MakePlatform(platform: cl_platform_id) -> DPCTLSyclPlatformRef {
    // SAFETY: the native handle is null or live.
    guard(|| give(unsafe { Platform::from_native(platform) }?))
}

/// Wraps a native device.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLOpenCL_MakeDevice(device: cl_device_id) -> DPCTLSyclDeviceRef {
    // SAFETY: the native handle is null or live.
    guard(|| give(unsafe { Device::from_native(device) }?))
}

/// Wraps a native context. Wrapping it twice gives equal contexts, which share their memory.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLOpenCL_MakeContext(context: cl_context) -> DPCTLSyclContextRef {
    // SAFETY: the native handle is null or live.
    guard(|| give(unsafe { Context::from_native(context) }?))
}

/// Wraps a native queue. Its properties are read from it.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLOpenCL_MakeQueue(queue: cl_command_queue) -> DPCTLSyclQueueRef {
    // SAFETY: the native handle is null or live.
    guard(|| give(unsafe { Queue::from_native(queue) }?))
}

/// Wraps a native event. Its queue must be flushed.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLOpenCL_MakeEvent(event: cl_event) -> DPCTLSyclEventRef {
    // SAFETY: the native handle is null or live.
    guard(|| give(unsafe { Event::from_native(event) }?))
}

/// Wraps a native kernel. Other code must not set its arguments during a launch of the library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLOpenCL_MakeKernel(kernel: cl_kernel) -> DPCTLSyclKernelRef {
    // SAFETY: the native handle is null or live.
    guard(|| give(unsafe { Kernel::from_native(kernel) }?))
}

/// Wraps a native program. It must be built.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLOpenCL_MakeKernelBundle(program: cl_program) -> DPCTLSyclKernelBundleRef {
    // SAFETY: the native handle is null or live.
    guard(|| give(unsafe { KernelBundle::from_native(program) }?))
}

/// A buffer over the same `bytes` bytes as `pointer`, never a copy, for work on `queue`. The caller
/// releases it, and until then it keeps the allocation alive. It fails where the driver cannot
/// alias the memory.
///
/// On the coarse and buffer tiers, this call and every command in the context count as using viewed
/// shared or host memory, so the host may touch it only after a wait and before the next of them.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_CreateBufferView(
    pointer: DPCTLSyclUSMRef,
    bytes: usize,
    queue: DPCTLSyclQueueRef,
) -> cl_mem {
    guard_or(null_mut(), || {
        Ok(queue.get()?.buffer_view(pointer, bytes)?)
    })
}

/// Registers a pair with its `queue`. With a NULL `queue`, an in-order one is made.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLOpenCL_AddDeviceContext(
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
) -> bool {
    // SAFETY: the native handles are null or live.
    guard(|| Ok(unsafe { manager::add_native(device, context, queue) }.map(|_| true)?))
}

/// Makes a registered pair the calling thread's active one.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_SetDeviceContext(device: cl_device_id, context: cl_context) -> bool {
    guard(|| {
        let (device, context) = manager::listed_pair(device, context)?;
        manager::set_device_context(&device, &context)?;
        Ok(true)
    })
}

/// Forgets a pair. It refuses an unknown pair, one that is active on any thread, and the pairs that
/// devices start with.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_DeleteDeviceContext(device: cl_device_id, context: cl_context) -> bool {
    guard(|| {
        let (device, context) = manager::listed_pair(device, context)?;
        manager::delete_device_context(&device, &context)?;
        Ok(true)
    })
}

/// Makes the first pair with `device` the calling thread's active one.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_SetDeviceId(device: cl_device_id) -> bool {
    guard(|| Ok(manager::set_device(&manager::listed_device(device)?).map(|()| true)?))
}

/// The active device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetDeviceId() -> cl_device_id {
    guard_or(null_mut(), || {
        Ok(manager::current_queue()?.device().native(false)?)
    })
}

/// The active context.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetContext(retain: bool) -> cl_context {
    guard_or(null_mut(), || {
        Ok(manager::current_queue()?.context().native(retain)?)
    })
}

/// The active queue.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetQueue(retain: bool) -> cl_command_queue {
    guard_or(null_mut(), || Ok(manager::current_queue()?.native(retain)?))
}

/// The kind of the active device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetDeviceType() -> DPCTLOpenCLDeviceType {
    use DPCTLOpenCLDeviceType::*;
    guard_or(DPCTL_OPENCL_DEVICE_UNKNOWN, || {
        Ok(match manager::current_queue()?.device().device_type() {
            DeviceType::Cpu => DPCTL_OPENCL_DEVICE_CPU,
            DeviceType::Gpu => DPCTL_OPENCL_DEVICE_GPU,
            DeviceType::Accelerator => DPCTL_OPENCL_DEVICE_ACC,
            _ => DPCTL_OPENCL_DEVICE_UNKNOWN,
        })
    })
}

/// Who makes the active device's platform.
#[unsafe(no_mangle)]
extern "C" fn DPCTLOpenCL_GetPlatform() -> DPCTLOpenCLPlatform {
    use DPCTLOpenCLPlatform::*;
    guard_or(DPCTL_OPENCL_PLATFORM_UNKNOWN, || {
        Ok(
            match manager::current_queue()?.device().platform().known_vendor() {
                PlatformVendor::Amd => DPCTL_OPENCL_PLATFORM_AMD,
                PlatformVendor::Apple => DPCTL_OPENCL_PLATFORM_APPLE,
                PlatformVendor::Intel => DPCTL_OPENCL_PLATFORM_INTEL,
                PlatformVendor::Nvidia => DPCTL_OPENCL_PLATFORM_NVIDIA,
                PlatformVendor::Beignet => DPCTL_OPENCL_PLATFORM_BEIGNET,
                PlatformVendor::Pocl => DPCTL_OPENCL_PLATFORM_POCL,
                _ => DPCTL_OPENCL_PLATFORM_UNKNOWN,
            },
        )
    })
}
