//! Copies, fills and hints.

use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::time::Duration;

use crate::boundary::{Failure, Result, guard};
use crate::event::{Dependencies, dependencies};
use crate::ffi::give;
use crate::types::*;

/// A dependency list as these functions take it: null is empty, whatever the count.
type EventList = (*const DPCTLSyclEventRef, usize);

const NO_EVENTS: EventList = (null(), 0);

/// # Safety
///
/// The list is null or has as many handles as it says.
#[inline]
unsafe fn after<'a>((events, len): EventList) -> Result<Dependencies<'a>> {
    // SAFETY: the caller's promise.
    unsafe { dependencies(events, if events.is_null() { 0 } else { len }) }
}

/// # Safety
///
/// As for [`after`], and memory that is not USM is valid until the copy ends.
#[inline]
unsafe fn copy(
    queue: &DPCTLSyclQueueRef,
    dest: *mut c_void,
    src: *const c_void,
    bytes: usize,
    events: EventList,
) -> Result<DPCTLSyclEventRef> {
    // SAFETY: the caller's promise.
    give(unsafe { queue.get()?.copy(dest, src, bytes, &after(events)?) }?)
}

/// # Safety
///
/// As for [`copy`].
#[inline]
unsafe fn fill(
    queue: &DPCTLSyclQueueRef,
    dest: *mut c_void,
    pattern: &[u8],
    count: usize,
    events: EventList,
) -> Result<DPCTLSyclEventRef> {
    // SAFETY: the caller's promise.
    give(unsafe { queue.get()?.fill(dest, pattern, count, &after(events)?) }?)
}

pub(crate) fn patience(nanoseconds: u64) -> Duration {
    match nanoseconds {
        u64::MAX => Duration::MAX,
        _ => Duration::from_nanos(nanoseconds),
    }
}

/// # Safety
///
/// `value` is null or points to two words.
unsafe fn two_words(value: *const u64) -> Result<[u8; 16]> {
    if value.is_null() {
        return Err(Failure::Null("value"));
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { value.cast::<[u8; 16]>().read() })
}

/// Copies `bytes` bytes. Either side may be USM of the queue's context or ordinary host memory. It
/// fails if the ranges overlap or one runs past its allocation.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Memcpy(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    src: *const c_void,
    bytes: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { copy(&queue, dest, src, bytes, NO_EVENTS) })
}

/// Like `DPCTLQueue_Memcpy`, after `events`, which may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_MemcpyWithEvents(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    src: *const c_void,
    bytes: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { copy(&queue, dest, src, bytes, (events, event_count)) })
}

/// Like `DPCTLQueue_MemcpyWithEvents`, for a caller who will wait for the event at once. Where it is
/// faster, the call waits up to `patience_ns` nanoseconds for earlier commands, and then does the work on
/// the calling thread. `UINT64_MAX` sets no limit.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_MemcpyEagerly(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    src: *const c_void,
    bytes: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
    patience_ns: u64,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe {
        let (queue, after) = (queue.get()?, after((events, event_count))?);
        give(queue.copy_eagerly(dest, src, bytes, &after, patience(patience_ns))?)
    })
}

/// The same as `DPCTLQueue_Memcpy`.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_CopyData(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    src: *const c_void,
    bytes: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { copy(&queue, dest, src, bytes, NO_EVENTS) })
}

/// Like `DPCTLQueue_CopyData`, after `events`, which may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_CopyDataWithEvents(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    src: *const c_void,
    bytes: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { copy(&queue, dest, src, bytes, (events, event_count)) })
}

/// Sets `bytes` bytes to `value`. It fails if they run past their allocation.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Memset(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u8,
    bytes: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { fill(&queue, dest, &[value], bytes, NO_EVENTS) })
}

/// Like `DPCTLQueue_Memset`, after `events`, which may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_MemsetWithEvents(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u8,
    bytes: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { fill(&queue, dest, &[value], bytes, (events, event_count)) })
}

/// Sets `count` elements of 8 bits to `value`. It fails if they run past their allocation.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill8(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u8,
    count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { fill(&queue, dest, &value.to_ne_bytes(), count, NO_EVENTS) })
}

/// Like `DPCTLQueue_Fill8`, after `events`, which may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill8WithEvents(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u8,
    count: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe {
        fill(
            &queue,
            dest,
            &value.to_ne_bytes(),
            count,
            (events, event_count),
        )
    })
}

/// Sets `count` elements of 16 bits to `value`. It fails if they run past their allocation.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill16(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u16,
    count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { fill(&queue, dest, &value.to_ne_bytes(), count, NO_EVENTS) })
}

/// Like `DPCTLQueue_Fill16`, after `events`, which may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill16WithEvents(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u16,
    count: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe {
        fill(
            &queue,
            dest,
            &value.to_ne_bytes(),
            count,
            (events, event_count),
        )
    })
}

/// Sets `count` elements of 32 bits to `value`. It fails if they run past their allocation.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill32(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u32,
    count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { fill(&queue, dest, &value.to_ne_bytes(), count, NO_EVENTS) })
}

/// Like `DPCTLQueue_Fill32`, after `events`, which may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill32WithEvents(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u32,
    count: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe {
        fill(
            &queue,
            dest,
            &value.to_ne_bytes(),
            count,
            (events, event_count),
        )
    })
}

/// Sets `count` elements of 64 bits to `value`. It fails if they run past their allocation.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill64(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u64,
    count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { fill(&queue, dest, &value.to_ne_bytes(), count, NO_EVENTS) })
}

/// Like `DPCTLQueue_Fill64`, after `events`, which may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill64WithEvents(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: u64,
    count: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe {
        fill(
            &queue,
            dest,
            &value.to_ne_bytes(),
            count,
            (events, event_count),
        )
    })
}

/// Sets `count` elements of 128 bits to the two words at `value`, the first word first. It fails
/// if they run past their allocation.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill128(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: *mut u64,
    count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe { fill(&queue, dest, &two_words(value)?, count, NO_EVENTS) })
}

/// Like `DPCTLQueue_Fill128`, after `events`, which may be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_Fill128WithEvents(
    queue: DPCTLSyclQueueRef,
    dest: *mut c_void,
    value: *mut u64,
    count: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the header asks the caller for valid memory and lists.
    guard(|| unsafe {
        fill(
            &queue,
            dest,
            &two_words(value)?,
            count,
            (events, event_count),
        )
    })
}

/// Moves `bytes` bytes of USM to the queue's device ahead of their use, where the driver can.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_Prefetch(
    queue: DPCTLSyclQueueRef,
    pointer: *const c_void,
    bytes: usize,
) -> DPCTLSyclEventRef {
    guard(|| give(queue.get()?.prefetch(pointer, bytes, &[])?))
}

/// Gives the driver a hint about `bytes` bytes of USM. A hint changes no result.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_MemAdvise(
    queue: DPCTLSyclQueueRef,
    pointer: *const c_void,
    bytes: usize,
    advice: c_int,
) -> DPCTLSyclEventRef {
    guard(|| give(queue.get()?.mem_advise(pointer, bytes, advice, &[])?))
}
