//! Contexts: devices of one platform that share memory and programs.

use std::ffi::{c_int, c_void};
use std::slice;
use std::sync::Arc;

use dpctl_core::{AtomicCapabilities, Context};

use crate::boundary::{Result, guard};
use crate::enums::DPCTLSyclBackendType;
use crate::error::{self, ErrorCallback};
use crate::error_object::{Handler, handler_with};
use crate::ffi::{Array, OwnedInts, give};
use crate::flags;
use crate::types::*;
use crate::user_data::{Release, UserData};
use crate::vector::give_vector;

/// A new context of one device. `handler` may be NULL; it serves the context's queues that have
/// none of their own. `properties` is ignored.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_Create(
    device: DPCTLSyclDeviceRef,
    handler: ErrorCallback,
    _properties: c_int,
) -> DPCTLSyclContextRef {
    guard(|| {
        give(Context::new(
            slice::from_ref(device.get()?),
            error::handler(handler),
        )?)
    })
}

/// Like `DPCTLContext_Create`, for one or more devices of one platform.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_CreateFromDevices(
    devices: DPCTLDeviceVectorRef,
    handler: ErrorCallback,
    _properties: c_int,
) -> DPCTLSyclContextRef {
    guard(|| {
        give(Context::new(
            &devices.get()?.to_vec(),
            error::handler(handler),
        )?)
    })
}

/// Like `DPCTLContext_CreateFromDevices`, for a handler that gets the error and `data`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_CreateWithHandler(
    devices: DPCTLDeviceVectorRef,
    handler: Handler,
    data: *mut c_void,
    release: Release,
) -> DPCTLSyclContextRef {
    guard(|| {
        // After a failure, this reference releases the data, where no lock is held.
        let handler = handler_with(handler, UserData::new(data, release))?;
        let devices = devices.get()?.to_vec();
        give(Context::new(&devices, Some(Arc::clone(&handler)))?)
    })
}

/// Another handle to the same context.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_Copy(context: DPCTLSyclContextRef) -> DPCTLSyclContextRef {
    guard(|| context.copy())
}

/// Deletes the handle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_Delete(context: DPCTLSyclContextRef) {
    guard(|| context.delete())
}

/// Whether two handles are to the same context.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_AreEq(a: DPCTLSyclContextRef, b: DPCTLSyclContextRef) -> bool {
    guard(|| a.equals(&b))
}

/// A hash that equal contexts share.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_Hash(context: DPCTLSyclContextRef) -> usize {
    guard(|| context.hash())
}

/// The backend, which is always `DPCTL_OPENCL`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_GetBackend(context: DPCTLSyclContextRef) -> DPCTLSyclBackendType {
    guard(|| context.get().map(|_| DPCTLSyclBackendType::DPCTL_OPENCL))
}

/// The number of devices that the context was made with.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_DeviceCount(context: DPCTLSyclContextRef) -> usize {
    guard(|| Ok(context.get()?.devices().len()))
}

/// The devices that the context was made with.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_GetDevices(context: DPCTLSyclContextRef) -> DPCTLDeviceVectorRef {
    guard(|| give_vector(context.get()?.devices().to_vec()))
}

/// The platform of the context's devices.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_GetPlatform(context: DPCTLSyclContextRef) -> DPCTLSyclPlatformRef {
    guard(|| give(context.get()?.platform().clone()))
}

fn atomics(context: &DPCTLSyclContextRef) -> Result<AtomicCapabilities> {
    Ok(AtomicCapabilities::shared_by(context.get()?.devices()))
}

/// The memory orders of atomic operations that all the context's devices support, as
/// `DPCTLMemoryOrderType` values. `len` receives their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_GetAtomicMemoryOrderCapabilities(
    context: DPCTLSyclContextRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| Array::with_len(len, || Ok(flags::orders(atomics(&context)?.memory_orders))))
}

/// The memory orders of fences that all the context's devices support, as `DPCTLMemoryOrderType`
/// values. `len` receives their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_GetAtomicFenceOrderCapabilities(
    context: DPCTLSyclContextRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| Array::with_len(len, || Ok(flags::orders(atomics(&context)?.fence_orders))))
}

/// The scopes of atomic operations that all the context's devices support, as
/// `DPCTLMemoryScopeType` values. `len` receives their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_GetAtomicMemoryScopeCapabilities(
    context: DPCTLSyclContextRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| Array::with_len(len, || Ok(flags::scopes(atomics(&context)?.memory_scopes))))
}

/// The scopes of fences that all the context's devices support, as `DPCTLMemoryScopeType` values.
/// `len` receives their number.
#[unsafe(no_mangle)]
extern "C" fn DPCTLContext_GetAtomicFenceScopeCapabilities(
    context: DPCTLSyclContextRef,
    len: Option<&mut usize>,
) -> OwnedInts {
    guard(|| Array::with_len(len, || Ok(flags::scopes(atomics(&context)?.fence_scopes))))
}
