//! Lists of platforms, and their descriptions.

use crate::boundary::{Result, guard};
use crate::ffi::{OwnedText, give_text, print};
use crate::types::*;
use crate::vector::{self, Vector, give_vector};

/// An empty vector.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatformVector_Create() -> DPCTLPlatformVectorRef {
    guard(|| give_vector([]))
}

/// A vector of copies of `count` platforms, none of them NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLPlatformVector_CreateFromArray(
    count: usize,
    platforms: *mut DPCTLSyclPlatformRef,
) -> DPCTLPlatformVectorRef {
    // SAFETY: the array has `count` handles.
    guard(|| unsafe { vector::from_array(platforms, count) })
}

/// Deletes the vector and its elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatformVector_Delete(vector: DPCTLPlatformVectorRef) {
    guard(|| vector.delete())
}

/// Deletes the elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatformVector_Clear(vector: DPCTLPlatformVectorRef) {
    guard(|| vector.get().map(Vector::clear))
}

/// The number of elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatformVector_Size(vector: DPCTLPlatformVectorRef) -> usize {
    guard(|| vector.get().map(Vector::len))
}

/// A copy of the element at `index`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatformVector_GetAt(
    vector: DPCTLPlatformVectorRef,
    index: usize,
) -> DPCTLSyclPlatformRef {
    guard(|| vector.get()?.at(index))
}

fn summary(platform: &DPCTLSyclPlatformRef, mut verbosity: usize) -> Result<String> {
    if verbosity > 2 {
        log::warn!("a verbosity is 0, 1 or 2, so {verbosity} counts as 0");
        verbosity = 0;
    }
    Ok(platform.get()?.summary(verbosity))
}

/// A description: one line at `verbosity` 0, five at 1, and at 2 also the devices. Any other
/// value counts as 0.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatformMgr_GetInfo(
    platform: DPCTLSyclPlatformRef,
    verbosity: usize,
) -> OwnedText {
    guard(|| give_text(&summary(&platform, verbosity)?))
}

/// Writes the text of `DPCTLPlatformMgr_GetInfo` to standard output.
#[unsafe(no_mangle)]
extern "C" fn DPCTLPlatformMgr_PrintInfo(platform: DPCTLSyclPlatformRef, verbosity: usize) {
    guard(|| print(&summary(&platform, verbosity)?))
}
