//! Platforms: one for each installed driver.

use dpctl_core::{Context, Platform, Selector};

use crate::boundary::guard;
use crate::enums::{DPCTLSyclBackendType, DPCTLSyclDeviceType};
use crate::ffi::{OwnedText, Unchecked, give, give_text};
use crate::flags;
use crate::types::*;
use crate::vector::give_vector;

/// The platform of the default device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_Create() -> DPCTLSyclPlatformRef {
    guard(|| give(Selector::default().select()?.platform().clone()))
}

/// The platform of the device that `selector` chooses.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_CreateFromSelector(
    selector: DPCTLSyclDeviceSelectorRef,
) -> DPCTLSyclPlatformRef {
    guard(|| give(selector.get()?.select()?.platform().clone()))
}

/// Every platform that has a device, in the OpenCL loader's order. Without a driver it is empty.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_GetPlatforms() -> DPCTLPlatformVectorRef {
    guard(|| give_vector(Platform::all()?.to_vec()))
}

/// Another handle to the same platform.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_Copy(platform: DPCTLSyclPlatformRef) -> DPCTLSyclPlatformRef {
    guard(|| platform.copy())
}

/// Deletes the handle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_Delete(platform: DPCTLSyclPlatformRef) {
    guard(|| platform.delete())
}

/// Whether two handles are to the same platform.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_AreEq(a: DPCTLSyclPlatformRef, b: DPCTLSyclPlatformRef) -> bool {
    guard(|| a.equals(&b))
}

/// A hash that equal platforms share.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_Hash(platform: DPCTLSyclPlatformRef) -> usize {
    guard(|| platform.hash())
}

/// The backend, which is always `DPCTL_OPENCL`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_GetBackend(platform: DPCTLSyclPlatformRef) -> DPCTLSyclBackendType {
    guard(|| platform.get().map(|_| DPCTLSyclBackendType::DPCTL_OPENCL))
}

/// The platform's name.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_GetName(platform: DPCTLSyclPlatformRef) -> OwnedText {
    guard(|| give_text(platform.get()?.name()))
}

/// The vendor's name.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_GetVendor(platform: DPCTLSyclPlatformRef) -> OwnedText {
    guard(|| give_text(platform.get()?.vendor()))
}

/// The whole version string, such as "OpenCL 3.0 CUDA".
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_GetVersion(platform: DPCTLSyclPlatformRef) -> OwnedText {
    guard(|| give_text(platform.get()?.version()))
}

/// The process's one context of all the platform's devices.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_GetDefaultContext(
    platform: DPCTLSyclPlatformRef,
) -> DPCTLSyclContextRef {
    guard(|| give(Context::default_for(platform.get()?)?))
}

/// The platform's devices of one type, which is an enumerator and not a mask.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_GetDevices(
    platform: DPCTLSyclPlatformRef,
    device_type: Unchecked<DPCTLSyclDeviceType>,
) -> DPCTLDeviceVectorRef {
    use DPCTLSyclDeviceType::*;
    guard(|| {
        let devices = platform.get()?.devices().iter().cloned();
        match device_type.lookup(&flags::DEVICE_TYPES) {
            Some(wanted) => give_vector(devices.filter(|device| device.device_type() == wanted)),
            None if device_type.is(DPCTL_ALL) => give_vector(devices),
            None if device_type.is(DPCTL_AUTOMATIC) => give_vector(devices.take(1)),
            None if device_type.is(DPCTL_UNKNOWN_DEVICE) => give_vector([]),
            None => device_type.refuse("one device type"),
        }
    })
}

/// An empty vector: OpenCL has no composite devices.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatform_GetCompositeDevices(
    platform: DPCTLSyclPlatformRef,
) -> DPCTLDeviceVectorRef {
    guard(|| platform.get().and_then(|_| give_vector([])))
}
