//! Kernel arguments beyond scalars and pointers.

use std::ffi::c_void;

use crate::boundary::guard;
use crate::ffi::{give, list};
use crate::kernel_args::{RawKernelArg, RawWorkGroupMemory};
use crate::types::*;

/// An argument for a `local` pointer parameter, of `nbytes` bytes for each work-group.
#[unsafe(no_mangle)]
extern "C" fn DPCTLWorkGroupMemory_Create(nbytes: usize) -> DPCTLSyclWorkGroupMemoryRef {
    guard(|| give(RawWorkGroupMemory { nbytes }))
}

/// Deletes the argument.
#[unsafe(no_mangle)]
extern "C" fn DPCTLWorkGroupMemory_Delete(memory: DPCTLSyclWorkGroupMemoryRef) {
    guard(|| memory.delete())
}

/// Always true. This cannot fail.
#[unsafe(no_mangle)]
extern "C" fn DPCTLWorkGroupMemory_Available() -> bool {
    true
}

/// An argument for a struct or vector parameter, with a copy of `count` `bytes`.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLRawKernelArg_Create(
    bytes: *mut c_void,
    count: usize,
) -> DPCTLSyclRawKernelArgRef {
    guard(|| {
        // SAFETY: there are `count` bytes.
        let bytes = unsafe { list(bytes.cast::<u8>(), count, "array of bytes") }?;
        give(RawKernelArg(bytes.into()))
    })
}

/// Deletes the argument.
#[unsafe(no_mangle)]
extern "C" fn DPCTLRawKernelArg_Delete(argument: DPCTLSyclRawKernelArgRef) {
    guard(|| argument.delete())
}

/// Always true. This cannot fail.
#[unsafe(no_mangle)]
extern "C" fn DPCTLRawKernelArg_Available() -> bool {
    true
}

/// Always false: OpenCL cannot share memory between processes. This cannot fail.
#[unsafe(no_mangle)]
extern "C" fn DPCTLIPCMem_Available() -> bool {
    false
}
