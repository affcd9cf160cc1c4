//! Queues, and the commands that are submitted to them.
//!
//! A command starts without any wait or flush, and its function returns an event at once. Where a
//! function takes `events`, the command also waits for those `event_count` events. They may come
//! from any queue or context, and NULL entries are skipped. Ordinary host memory must stay valid
//! until the command that uses it has ended.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::time::Duration;

use dpctl_core::{ErrorKind, Queue, QueueOptions};

use crate::boundary::{Failure, guard};
use crate::enums::DPCTLQueuePropertyType::{DPCTL_ENABLE_PROFILING, DPCTL_IN_ORDER};
use crate::enums::{DPCTLErrorCode, DPCTLSyclBackendType};
use crate::error::{self, ErrorCallback};
use crate::error_object::{Handler, handler_with, result_of};
use crate::event::dependencies;
use crate::ffi::give;
use crate::types::*;
use crate::user_data::{Release, UserData};

fn options(handler: ErrorCallback, properties: c_int) -> QueueOptions {
    let (in_order, profiling) = (DPCTL_IN_ORDER as c_int, DPCTL_ENABLE_PROFILING as c_int);
    let unknown = properties & !(in_order | profiling);
    if unknown != 0 {
        log::warn!("the unknown queue properties {unknown:#x} are ignored");
    }
    QueueOptions {
        in_order: properties & in_order != 0,
        profiling: properties & profiling != 0,
        error_handler: error::handler(handler),
    }
}

/// A new queue on `device`, which must itself be one of the context's. `properties` is an OR of
/// `DPCTLQueuePropertyType` bits. `handler` may be NULL; see `DPCTLEvent_WaitAndThrow`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_Create(
    context: DPCTLSyclContextRef,
    device: DPCTLSyclDeviceRef,
    handler: ErrorCallback,
    properties: c_int,
) -> DPCTLSyclQueueRef {
    guard(|| {
        give(Queue::new(
            context.get()?,
            device.get()?,
            options(handler, properties),
        )?)
    })
}

/// Like `DPCTLQueue_Create`, in the platform's default context. A sub-device gets a new context.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_CreateForDevice(
    device: DPCTLSyclDeviceRef,
    handler: ErrorCallback,
    properties: c_int,
) -> DPCTLSyclQueueRef {
    guard(|| {
        give(Queue::for_device(
            device.get()?,
            options(handler, properties),
        )?)
    })
}

/// Like `DPCTLQueue_Create`, or with a NULL `context` like `DPCTLQueue_CreateForDevice`, for a handler
/// that gets the error and `data`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_CreateWithHandler(
    context: DPCTLSyclContextRef,
    device: DPCTLSyclDeviceRef,
    properties: c_int,
    handler: Handler,
    data: *mut c_void,
    release: Release,
) -> DPCTLSyclQueueRef {
    guard(|| {
        // After a failure, this reference releases the data, where no lock is held.
        let handler = handler_with(handler, UserData::new(data, release))?;
        let options = QueueOptions {
            error_handler: Some(Arc::clone(&handler)),
            ..options(None, properties)
        };
        give(match context.optional() {
            Some(context) => Queue::new(context, device.get()?, options),
            None => Queue::for_device(device.get()?, options),
        }?)
    })
}

/// Another handle to the same queue.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_Copy(queue: DPCTLSyclQueueRef) -> DPCTLSyclQueueRef {
    guard(|| queue.copy())
}

/// Deletes the handle. Submitted commands still run, and this does not wait for them.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_Delete(queue: DPCTLSyclQueueRef) {
    guard(|| queue.delete())
}

/// Whether two handles are to the same queue.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_AreEq(a: DPCTLSyclQueueRef, b: DPCTLSyclQueueRef) -> bool {
    guard(|| a.equals(&b))
}

/// A hash that equal queues share.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_Hash(queue: DPCTLSyclQueueRef) -> usize {
    guard(|| queue.hash())
}

/// The backend, which is always `DPCTL_OPENCL`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_GetBackend(queue: DPCTLSyclQueueRef) -> DPCTLSyclBackendType {
    guard(|| queue.get().map(|_| DPCTLSyclBackendType::DPCTL_OPENCL))
}

/// The queue's context.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_GetContext(queue: DPCTLSyclQueueRef) -> DPCTLSyclContextRef {
    guard(|| give(queue.get()?.context().clone()))
}

/// The queue's device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_GetDevice(queue: DPCTLSyclQueueRef) -> DPCTLSyclDeviceRef {
    guard(|| give(queue.get()?.device().clone()))
}

/// Whether each command waits for the one before it.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_IsInOrder(queue: DPCTLSyclQueueRef) -> bool {
    guard(|| Ok(queue.get()?.is_in_order()))
}

/// Whether events record when their commands ran.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_HasEnableProfiling(queue: DPCTLSyclQueueRef) -> bool {
    guard(|| Ok(queue.get()?.has_profiling()))
}

/// Blocks until everything submitted so far has ended. If a command failed, this sets the last
/// error.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_Wait(queue: DPCTLSyclQueueRef) {
    guard(|| Ok(queue.get()?.wait()?))
}

/// Waits up to `timeout_ns` nanoseconds, and says whether everything submitted so far has ended.
/// Work that ended badly gives true and sets the last error.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_WaitFor(queue: DPCTLSyclQueueRef, timeout_ns: u64) -> bool {
    let mut ended = false;
    guard(|| {
        let outcome = queue.get()?.wait_timeout(Duration::from_nanos(timeout_ns));
        ended = outcome
            .clone()
            .unwrap_or_else(|error| error.kind() == ErrorKind::CommandFailed);
        Ok(outcome.map(drop)?)
    });
    ended
}

/// Like `DPCTLEvent_WaitForResult`, for everything submitted so far. It reports the first failed command
/// that no wait has reported, and returns that error's code on failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_WaitForResult(
    queue: DPCTLSyclQueueRef,
    timeout_ns: u64,
    error: Option<&mut DPCTLErrorRef>,
) -> DPCTLErrorCode {
    let has_ended = guard(|| {
        let queue = queue.get()?;
        let has_ended = match timeout_ns {
            u64::MAX => queue.wait().map(|()| true),
            _ => queue.wait_timeout(Duration::from_nanos(timeout_ns)),
        };
        if !matches!(has_ended, Ok(false)) {
            queue.deliver_failures();
        }
        Ok(Some(has_ended?))
    });
    result_of(has_ended, error)
}

/// Submits a command that ends after all earlier ones, and holds back all later ones.
#[unsafe(no_mangle)]
extern "C" fn DPCTLQueue_SubmitBarrier(queue: DPCTLSyclQueueRef) -> DPCTLSyclEventRef {
    guard(|| give(queue.get()?.barrier(&[])?))
}

/// Like `DPCTLQueue_SubmitBarrier`, and the barrier also waits for `events`.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_SubmitBarrierForEvents(
    queue: DPCTLSyclQueueRef,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    guard(|| {
        // SAFETY: the list has `event_count` handles.
        let after = unsafe { dependencies(events, event_count) }?;
        give(queue.get()?.barrier(&after)?)
    })
}

/// Submits a command that does nothing. On an out-of-order queue it waits only for `events` and
/// for earlier barriers, so its profiling times tell when they ended.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_SubmitMarker(
    queue: DPCTLSyclQueueRef,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    guard(|| {
        // SAFETY: the list has `event_count` handles.
        let after = unsafe { dependencies(events, event_count) }?;
        give(queue.get()?.marker(&after)?)
    })
}

/// Submits `task(data)`, to run on one of the library's threads in the queue's order.
///
/// If this returns an event, the task is called exactly once, even after a dependency has failed,
/// so it may free `data`. A result other than 0 fails the event. The task may use this library,
/// but must not wait for its own queue.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_SubmitHostTask(
    queue: DPCTLSyclQueueRef,
    task: HostTask,
    data: *mut c_void,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    guard(|| {
        let task = task.ok_or(Failure::Null("task"))?;
        // SAFETY: the list has `event_count` handles.
        let after = unsafe { dependencies(events, event_count) }?;
        let data = data.expose_provenance();
        give(queue.get()?.host_task(&after, move |_| {
            // SAFETY: the caller asked for this call, with this pointer, on another thread.
            match unsafe { task(std::ptr::with_exposed_provenance_mut(data)) } {
                0 => Ok(()),
                code => Err(format!("it returned {code}").into()),
            }
        })?)
    })
}
