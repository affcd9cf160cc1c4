//! Allocations that the host has written, and that a lazy driver would not have uploaded yet.
//!
//! The discrete mode uploads at the unmap. Where the lazy driver would lose those bytes, we overwrite them.

use std::collections::BTreeSet;
use std::ptr::null_mut;

use dpctl_test_opencl::*;
use parking_lot::Mutex;

use super::Quirk;
use crate::config::CONFIG;
use crate::discrete::allocation_at;
use crate::layer::Below;

/// By their starts, as of the commands enqueued so far.
static UNSENT: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

pub(super) fn note_host_write(pointer: *const c_void) {
    if CONFIG.has(Quirk::PartialWritesDropTheRest) {
        (UNSENT.lock()).extend(allocation_at(pointer).map(|allocation| allocation.start));
    }
}

/// Returns whether the allocation at `pointer` was unsent.
pub(super) fn send(pointer: *const c_void) -> bool {
    allocation_at(pointer).is_some_and(|allocation| UNSENT.lock().remove(&allocation.start))
}

/// A kernel may use any allocation, for all that we know.
pub(super) fn send_all() {
    UNSENT.lock().clear();
}

/// Spoils an unsent allocation ahead of a write to it. The queue and the wait list are the write's.
pub(super) unsafe fn drop_before_write(
    below: Below,
    queue: cl_command_queue,
    target: *const c_void,
    (num_waits, waits): (cl_uint, *const cl_event),
) {
    if let Some(allocation) = allocation_at(target).filter(|_| send(target)) {
        let (start, junk) = (allocation.start as _, c"\xD5".as_ptr().cast());
        // SAFETY: the caller's queue and wait list, and the range is one allocation.
        unsafe {
            below.clEnqueueSVMMemFill(
                queue,
                start,
                junk,
                1,
                allocation.len(),
                num_waits,
                waits,
                null_mut(),
            )
        };
    }
}
