//! Strided copies and fills.

use std::ffi::c_void;

use dpctl_core::Elements;
use dpctl_core::tracked::{self, Strided};

use crate::boundary::{Failure, Result, guard};
use crate::event::dependencies;
use crate::ffi::{give, list, view};
use crate::queue_memory::patience;
use crate::types::*;

/// One end of a strided copy or fill.
#[repr(C)]
pub(crate) struct DPCTLStridedOperandTy {
    /// Tracked memory, or NULL for USM or ordinary memory.
    memory: DPCTLTrackedMemoryRef,
    /// Where the element lies whose indices are all zero: its offset in `memory`, in bytes, or its
    /// address if `memory` is NULL.
    offset: usize,
    /// For each axis, the distance in bytes from one element to the next.
    strides: *const isize,
}

/// One end of a strided copy or fill.
pub(crate) type DPCTLStridedOperand = DPCTLStridedOperandTy;

/// # Safety
///
/// The operand's strides are null or as many as `rank`.
unsafe fn operand<'a>(
    operand: Option<&'a DPCTLStridedOperand>,
    rank: usize,
    what: &'static str,
) -> Result<Strided<'a>> {
    let operand = operand.ok_or(Failure::Null(what))?;
    Ok(Strided {
        memory: operand.memory.optional(),
        offset: operand.offset,
        // SAFETY: the caller's promise.
        strides: unsafe { list(operand.strides, rank, "list of strides") }?,
    })
}

/// Copies an array of `rank` axes, at most 64, whose elements have `element_size` bytes. Each end may
/// be tracked memory, USM or ordinary memory, which must stay valid until the event has ended.
///
/// Strides may be negative, and the source's may be 0. The destination's elements must not overlap or
/// interleave. If the two ends overlap, the whole source is read first.
///
/// `patience_ns` is 0, or else as for `DPCTLQueue_MemcpyEagerly`. With no limit, a host task that the
/// copy would have to wait for is refused.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_CopyStrided(
    queue: DPCTLSyclQueueRef,
    dest: Option<&DPCTLStridedOperand>,
    src: Option<&DPCTLStridedOperand>,
    element_size: usize,
    shape: *const usize,
    rank: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
    patience_ns: u64,
) -> DPCTLSyclEventRef {
    // SAFETY: the caller vouches for the lists, and for memory that is not tracked.
    guard(|| unsafe {
        let (queue, after) = (queue.get()?, dependencies(events, event_count)?);
        let elements = Elements {
            size: element_size,
            shape: list(shape, rank, "shape")?,
        };
        let (to, from) = (
            operand(dest, rank, "destination")?,
            operand(src, rank, "source")?,
        );
        give(tracked::copy_strided(
            queue,
            to,
            from,
            elements,
            &after,
            patience(patience_ns),
        )?)
    })
}

/// Sets each element of an array, given as for `DPCTLQueue_CopyStrided`, to the `element_size` bytes at
/// `element`. Those are 1 to 128 bytes, and are read during the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_FillStrided(
    queue: DPCTLSyclQueueRef,
    dest: Option<&DPCTLStridedOperand>,
    element: *const c_void,
    element_size: usize,
    shape: *const usize,
    rank: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: as for a copy.
    guard(|| unsafe {
        let (queue, after) = (queue.get()?, dependencies(events, event_count)?);
        let element = view(element.cast(), element_size, "element")?;
        let (to, shape) = (
            operand(dest, rank, "destination")?,
            list(shape, rank, "shape")?,
        );
        give(tracked::fill_strided(queue, to, element, shape, &after)?)
    })
}
