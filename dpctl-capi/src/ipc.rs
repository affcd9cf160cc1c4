//! Sharing memory between processes, which OpenCL cannot do.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use crate::boundary::{guard, guard_or, unavailable};
use crate::types::*;

const FEATURE: &str = "sharing memory between processes";

/// Always fails, and leaves `data` and `size` alone. Returns 1 on failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLIPCMem_GetHandle(
    _pointer: DPCTLSyclUSMRef,
    _context: DPCTLSyclContextRef,
    _data: *mut *mut c_char,
    _size: *mut usize,
) -> c_int {
    guard_or(1, || unavailable(FEATURE))
}

/// Always fails.
#[unsafe(no_mangle)]
extern "C" fn DPCTLIPCMem_OpenHandle(
    _data: *const c_char,
    _size: usize,
    _context: DPCTLSyclContextRef,
    _device: DPCTLSyclDeviceRef,
) -> DPCTLSyclUSMRef {
    guard_or(null_mut(), || unavailable(FEATURE))
}

/// Always fails.
#[unsafe(no_mangle)]
extern "C" fn DPCTLIPCMem_CloseHandle(_pointer: DPCTLSyclUSMRef, _context: DPCTLSyclContextRef) {
    guard(|| unavailable(FEATURE))
}

/// Does nothing, since `DPCTLIPCMem_GetHandle` never gives any data.
#[unsafe(no_mangle)]
extern "C" fn DPCTLIPCMem_FreeHandleData(_data: *mut c_char) {}
