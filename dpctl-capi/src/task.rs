//! Host tasks that are given tracked memory, and fail with an error of their own.

use std::ffi::c_void;

use dpctl_core::tracked;

use crate::boundary::{Failure, Result, guard};
use crate::event::dependencies;
use crate::ffi::{give, list};
use crate::tracked_memory::DPCTLTrackedRange;
use crate::types::*;
use crate::user_data::{Release, UserData};

/// What C passes as a `DPCTLTaskFn`.
type Task = Option<unsafe extern "C" fn(*mut c_void, *mut *mut c_void) -> DPCTLErrorRef>;

/// That of every allocation, so a copy suits whatever the memory itself holds.
const ALIGNMENT: usize = 128;

/// Tracked memory for a host task.
#[repr(C)]
pub(crate) struct DPCTLTaskOperandTy {
    /// The bytes.
    range: DPCTLTrackedRange,
    /// Whether the task may change them.
    writes: bool,
}

/// Tracked memory for a host task.
pub(crate) type DPCTLTaskOperand = DPCTLTaskOperandTy;

/// Submits `task(data, addresses)`, to run on one of the library's threads. It is ordered like a kernel
/// with `operands` as its arguments, and gets an address for each, valid until it returns. Memory that
/// the host cannot reach in place is copied down before the task, and up after it if it `writes`.
///
/// An operand that it writes must not overlap another.
///
/// Unlike with `DPCTLQueue_SubmitHostTask`, the task is not called after a dependency has failed, and
/// its own error reaches whoever waits. It may use this library, but must not wait for its own queue.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_SubmitTask(
    queue: DPCTLSyclQueueRef,
    task: Task,
    data: *mut c_void,
    release: Release,
    operands: *const DPCTLTaskOperand,
    operand_count: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    guard(|| {
        let data = UserData::new(data, release);
        let (queue, task) = (queue.get()?, task.ok_or(Failure::Null("task"))?);
        // SAFETY: each list is as long as its count says.
        let (operands, after) = unsafe {
            (
                list(operands, operand_count, "list of operands")?,
                dependencies(events, event_count)?,
            )
        };
        let uses = operands.iter().map(|it| it.range.as_use(it.writes));
        let uses = uses.collect::<Result<Vec<_>>>()?;
        let run = move |addresses: &[*mut c_void]| {
            // SAFETY: the caller asked for this call, with this pointer, on another thread.
            let error = unsafe { task(data.as_ptr(), addresses.to_vec().as_mut_ptr()) };
            error.take().map_or(Ok(()), |why| Err(why as _))
        };
        give(tracked::host_task(queue, &after, &uses, ALIGNMENT, run)?)
    })
}
