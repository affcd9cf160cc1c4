//! Lists devices.
//!
//! A mask is `DPCTLSyclBackendType` bits OR `DPCTLSyclDeviceType` bits. One without a backend bit
//! allows any backend, one without a type bit allows any type, and 0 allows nothing.

use std::ffi::c_int;

use dpctl_core::{Context, Device};

use crate::boundary::{Result, guard, guard_or, invalid};
use crate::enums::DPCTLSyclBackendType::{DPCTL_ALL_BACKENDS, DPCTL_OPENCL};
use crate::enums::DPCTLSyclDeviceType::DPCTL_ALL;
use crate::ffi::{OwnedText, give, give_text, print};
use crate::flags;
use crate::types::*;
use crate::vector::{self, Vector, give_vector};

fn matching(mask: c_int) -> Result<impl Iterator<Item = &'static Device>> {
    let (backends, types) = (
        mask & DPCTL_ALL_BACKENDS as c_int,
        mask & !(DPCTL_ALL_BACKENDS as c_int),
    );
    let opencl = mask != 0 && (backends == 0 || backends & DPCTL_OPENCL as c_int != 0);
    let any_type = types == 0 || types & DPCTL_ALL as c_int == DPCTL_ALL as c_int;
    let matches = move |device: &&Device| {
        opencl && (any_type || types & flags::device_type(device) as c_int != 0)
    };
    Ok(Device::all()?.iter().filter(matches))
}

/// An empty vector.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceVector_Create() -> DPCTLDeviceVectorRef {
    guard(|| give_vector([]))
}

/// A vector of copies of `count` devices, none of them NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLDeviceVector_CreateFromArray(
    count: usize,
    devices: *mut DPCTLSyclDeviceRef,
) -> DPCTLDeviceVectorRef {
    // SAFETY: the array has `count` handles.
    guard(|| unsafe { vector::from_array(devices, count) })
}

/// Deletes the vector and its elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceVector_Delete(vector: DPCTLDeviceVectorRef) {
    guard(|| vector.delete())
}

/// Deletes the elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceVector_Clear(vector: DPCTLDeviceVectorRef) {
    guard(|| vector.get().map(Vector::clear))
}

/// The number of elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceVector_Size(vector: DPCTLDeviceVectorRef) -> usize {
    guard(|| vector.get().map(Vector::len))
}

/// A copy of the element at `index`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceVector_GetAt(
    vector: DPCTLDeviceVectorRef,
    index: usize,
) -> DPCTLSyclDeviceRef {
    guard(|| vector.get()?.at(index))
}

/// The devices that `mask` allows, in the OpenCL loader's order.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceMgr_GetDevices(mask: c_int) -> DPCTLDeviceVectorRef {
    guard(|| give_vector(matching(mask)?.cloned()))
}

/// The number of devices that `mask` allows.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceMgr_GetNumDevices(mask: c_int) -> usize {
    guard(|| Ok(matching(mask)?.count()))
}

/// The device's index in `DPCTLDeviceMgr_GetDevices(mask)`, or -1 if it is not there. Returns -1
/// on failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceMgr_GetPositionInDevices(
    device: DPCTLSyclDeviceRef,
    mask: c_int,
) -> c_int {
    guard_or(-1, || {
        let device = device.get()?;
        Ok(matching(mask)?
            .position(|listed| listed == device)
            .map_or(-1, |index| index as c_int))
    })
}

/// The device's index among those of its type, or -1 for a sub-device. Returns -1 on failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceMgr_GetRelativeId(device: DPCTLSyclDeviceRef) -> i64 {
    guard_or(-1, || {
        Ok(device.get()?.relative_id().map_or(-1, |index| index as i64))
    })
}

/// The default context of the device's platform. It fails for a sub-device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceMgr_GetCachedContext(device: DPCTLSyclDeviceRef) -> DPCTLSyclContextRef {
    guard(|| match device.get()? {
        device if device.is_root() => give(Context::default_for(device.platform())?),
        _ => invalid("a sub-device has no default context"),
    })
}

/// Four lines with the device's name, driver version, vendor and filter string.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceMgr_GetDeviceInfoStr(device: DPCTLSyclDeviceRef) -> OwnedText {
    guard(|| give_text(&device.get()?.summary()))
}

/// Writes the text of `DPCTLDeviceMgr_GetDeviceInfoStr` to standard output.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceMgr_PrintDeviceInfo(device: DPCTLSyclDeviceRef) {
    guard(|| print(&device.get()?.summary()))
}

/// An empty vector: OpenCL has no composite devices.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceMgr_GetCompositeDevices() -> DPCTLDeviceVectorRef {
    guard(|| give_vector([]))
}
