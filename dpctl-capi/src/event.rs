//! Events, which stand for submitted commands.

use std::ffi::c_void;
use std::time::Duration;

use dpctl_core::{Event, EventStatus};
use smallvec::SmallVec;

use crate::boundary::{Failure, Result, guard};
use crate::enums::{DPCTLErrorCode, DPCTLSyclBackendType, DPCTLSyclEventStatusType};
use crate::error_object::result_of;
use crate::ffi::{Handle, give, list};
use crate::types::*;
use crate::vector::{self, Vector, give_vector};

pub(crate) type Dependencies<'a> = SmallVec<[&'a Event; 4]>;

/// The events of a dependency list, without its null entries.
///
/// # Safety
///
/// `events` is null or points to `len` handles that live during `'a`.
#[inline]
pub(crate) unsafe fn dependencies<'a>(
    events: *const DPCTLSyclEventRef,
    len: usize,
) -> Result<Dependencies<'a>> {
    // SAFETY: the caller's promise.
    let handles = unsafe { list(events, len, "list of events") }?;
    Ok(handles.iter().filter_map(Handle::optional).collect())
}

/// An empty vector.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEventVector_Create() -> DPCTLEventVectorRef {
    guard(|| give_vector([]))
}

/// A vector of copies of `count` events, none of them NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLEventVector_CreateFromArray(
    count: usize,
    events: *mut DPCTLSyclEventRef,
) -> DPCTLEventVectorRef {
    // SAFETY: the array has `count` handles.
    guard(|| unsafe { vector::from_array(events, count) })
}

/// Deletes the vector and its elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEventVector_Delete(vector: DPCTLEventVectorRef) {
    guard(|| vector.delete())
}

/// Deletes the elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEventVector_Clear(vector: DPCTLEventVectorRef) {
    guard(|| vector.get().map(Vector::clear))
}

/// The number of elements.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEventVector_Size(vector: DPCTLEventVectorRef) -> usize {
    guard(|| vector.get().map(Vector::len))
}

/// A copy of the element at `index`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEventVector_GetAt(
    vector: DPCTLEventVectorRef,
    index: usize,
) -> DPCTLSyclEventRef {
    guard(|| vector.get()?.at(index))
}

/// An event that is already complete, and valid as a dependency anywhere.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_Create() -> DPCTLSyclEventRef {
    guard(|| give(Event::completed()))
}

/// Another handle to the same event.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_Copy(event: DPCTLSyclEventRef) -> DPCTLSyclEventRef {
    guard(|| event.copy())
}

/// Deletes the handle. The command still runs.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_Delete(event: DPCTLSyclEventRef) {
    guard(|| event.delete())
}

/// Whether two handles are to the same event.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_AreEq(a: DPCTLSyclEventRef, b: DPCTLSyclEventRef) -> bool {
    guard(|| a.equals(&b))
}

/// A hash that equal events share.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_Hash(event: DPCTLSyclEventRef) -> usize {
    guard(|| event.hash())
}

/// The backend, which is always `DPCTL_OPENCL`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_GetBackend(event: DPCTLSyclEventRef) -> DPCTLSyclBackendType {
    guard(|| event.get().map(|_| DPCTLSyclBackendType::DPCTL_OPENCL))
}

/// Blocks until the command has ended. If it failed, this sets the last error.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_Wait(event: DPCTLSyclEventRef) {
    guard(|| Ok(event.get()?.wait()?))
}

/// Like `DPCTLEvent_Wait`, and then calls the queue's error handler, on this thread, for each
/// failed command that it has not heard of.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_WaitAndThrow(event: DPCTLSyclEventRef) {
    guard(|| Ok(event.get()?.wait_and_throw()?))
}

/// Waits up to `timeout_ns` nanoseconds, and says whether the command has ended. One that ended
/// badly gives true and sets the last error.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_WaitFor(event: DPCTLSyclEventRef, timeout_ns: u64) -> bool {
    let mut ended = false;
    guard(|| {
        let event = event.get()?;
        let outcome = event.wait_timeout(Duration::from_nanos(timeout_ns));
        ended = outcome.clone().unwrap_or_else(|_| event.has_ended());
        Ok(outcome.map(drop)?)
    });
    ended
}

/// Waits up to `timeout_ns` nanoseconds, or without limit for `UINT64_MAX`. Returns `DPCTL_SUCCESS`, or
/// `DPCTL_PENDING` if the time ran out, or the error's code on failure. Unless the time ran out, it calls
/// the queue's error handler as `DPCTLEvent_WaitAndThrow` does.
///
/// Unless `error` is NULL, it receives the error, or NULL if there is none. So this one call tells
/// all, on whichever thread it runs.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_WaitForResult(
    event: DPCTLSyclEventRef,
    timeout_ns: u64,
    error: Option<&mut DPCTLErrorRef>,
) -> DPCTLErrorCode {
    let has_ended = guard(|| {
        let event = event.get()?;
        let has_ended = match timeout_ns {
            u64::MAX => event.wait().map(|()| true),
            _ => event.wait_timeout(Duration::from_nanos(timeout_ns)),
        };
        if !matches!(has_ended, Ok(false)) {
            event.deliver_failures();
        }
        Ok(Some(has_ended?))
    });
    result_of(has_ended, error)
}

/// How the command ended, as often as it is asked. Returns `DPCTL_SUCCESS`, or `DPCTL_PENDING` if it has
/// not ended, or the error's code on failure. `error` is as for `DPCTLEvent_WaitForResult`.
///
/// It never blocks and calls no handler, so a callback may use it. Like `DPCTLEvent_HasEnded`, it does
/// not make shared memory current on the host.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_GetResult(
    event: DPCTLSyclEventRef,
    error: Option<&mut DPCTLErrorRef>,
) -> DPCTLErrorCode {
    let has_ended = guard(|| {
        let event = event.get()?;
        dpctl_core::check_not_forked()?;
        let outcome = event.has_ended().then(|| event.known_outcome()).flatten();
        Ok(Some(outcome.transpose()?.is_some()))
    });
    result_of(has_ended, error)
}

/// Whether the command has ended, for deciding when its host memory may be released. Unlike a wait
/// or a status, this does not make shared memory current on the host, so it never disturbs a chain
/// of launches. A command that ended badly gives true and sets the last error.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_HasEnded(event: DPCTLSyclEventRef) -> bool {
    let mut ended = false;
    guard(|| {
        let event = event.get()?;
        ended = event.has_ended();
        Ok(event.known_outcome().unwrap_or(Ok(()))?)
    });
    ended
}

/// Has one of the library's threads call `callback(data)` once the command has ended, well or badly.
/// If this succeeds, that happens exactly once, perhaps before this returns, and in no order with other
/// callbacks or with waits.
///
/// It is for waking an event loop, so the callback must neither block nor unwind. It may call
/// `DPCTLEvent_GetResult` and any deleter. Unlike a host task, it holds back no command. Follow it with a
/// wait on a thread of your own, which makes shared memory current on the host.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLEvent_OnEnd(
    event: DPCTLSyclEventRef,
    callback: EventCallback,
    data: *mut c_void,
) -> bool {
    guard(|| {
        let callback = callback.ok_or(Failure::Null("callback"))?;
        let data = data.expose_provenance();
        // SAFETY: the caller asked for this call, with this pointer, on another thread.
        let call = move || unsafe { callback(std::ptr::with_exposed_provenance_mut(data)) };
        event.get()?.on_end(call)?;
        Ok(true)
    })
}

/// How far the command has got. This fails if the command did, so a polling loop should stop at
/// `DPCTL_UNKNOWN_STATUS` too.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_GetCommandExecutionStatus(
    event: DPCTLSyclEventRef,
) -> DPCTLSyclEventStatusType {
    guard(|| {
        Ok(match event.get()?.status()? {
            EventStatus::Submitted => DPCTLSyclEventStatusType::DPCTL_SUBMITTED,
            EventStatus::Running => DPCTLSyclEventStatusType::DPCTL_RUNNING,
            EventStatus::Complete => DPCTLSyclEventStatusType::DPCTL_COMPLETE,
        })
    })
}

/// Waits for the command, then says when it was submitted, in nanoseconds of the device's clock.
/// It fails unless the queue has `DPCTL_ENABLE_PROFILING`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_GetProfilingInfoSubmit(event: DPCTLSyclEventRef) -> u64 {
    guard(|| Ok(event.get()?.profile()?.submit))
}

/// Waits for the command, then says when it started, in nanoseconds of the device's clock. It
/// fails unless the queue has `DPCTL_ENABLE_PROFILING`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_GetProfilingInfoStart(event: DPCTLSyclEventRef) -> u64 {
    guard(|| Ok(event.get()?.profile()?.start))
}

/// Waits for the command, then says when it ended, in nanoseconds of the device's clock. It fails
/// unless the queue has `DPCTL_ENABLE_PROFILING`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_GetProfilingInfoEnd(event: DPCTLSyclEventRef) -> u64 {
    guard(|| Ok(event.get()?.profile()?.end))
}

/// The events that the command was told to wait for.
#[unsafe(no_mangle)]
extern "C" fn DPCTLEvent_GetWaitList(event: DPCTLSyclEventRef) -> DPCTLEventVectorRef {
    guard(|| give_vector(event.get()?.wait_list()))
}
