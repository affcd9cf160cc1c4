//! Moving bytes between host and device as a command of the real queue.
//!
//! A native kernel takes its place in the queue, honours a wait list and has an event with profiling
//! times, all without blocking the caller.

use std::ptr::{null, null_mut};

use dpctl_test_opencl::query::check;
use dpctl_test_opencl::*;

use super::memory::{Allocation, Direction, MEMORY};
use super::on_device;
use crate::config::CONFIG;
use crate::fatal;
use crate::layer::LOADER;

/// The parameters that every `clEnqueue*` function has.
pub(super) struct Command {
    pub(super) queue: cl_command_queue,
    pub(super) blocking: cl_bool,
    pub(super) num_waits: cl_uint,
    pub(super) waits: *const cl_event,
    pub(super) event_ret: *mut cl_event,
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) allocation: Allocation,
    pub(super) direction: Direction,
    /// The range's start in the allocation, as the caller knows it.
    pub(super) start: usize,
    /// The other end: the host's copy for a map or an unmap, else the caller's own memory.
    pub(super) host: usize,
    pub(super) length: usize,
    /// Whether the allocation is mapped afterwards, if this is a map or an unmap.
    pub(super) leaves_mapped: Option<bool>,
}

impl Transfer {
    /// The command must be valid, and `host` stay valid for `length` bytes until it ends.
    pub(super) unsafe fn enqueue(mut self, command: &Command) -> Result<(), cl_int> {
        let &Command {
            queue,
            blocking,
            num_waits,
            waits,
            event_ret,
        } = command;
        let mut event = null_mut();
        // SAFETY: the driver copies `self` for `run`, and the event is ours until we hand it on.
        unsafe {
            check(LOADER.clEnqueueNativeKernel(
                queue,
                Some(run),
                (&raw mut self).cast(),
                size_of::<Self>(),
                0,
                null(),
                null(),
                num_waits,
                waits,
                &mut event,
            ))?;
            let waited = if blocking == CL_FALSE {
                Ok(())
            } else {
                check(LOADER.clWaitForEvents(1, &event))
            };
            if event_ret.is_null() || waited.is_err() {
                LOADER.clReleaseEvent(event);
            } else {
                event_ret.write(event);
            }
            waited
        }
    }
}

unsafe extern "C" fn run(transfer: *mut c_void) {
    // SAFETY: this is the driver's copy of what `enqueue` passed.
    let Transfer {
        allocation,
        direction,
        start,
        host,
        length,
        leaves_mapped,
    } = unsafe { transfer.cast::<Transfer>().read_unaligned() };
    if length == 0 && !CONFIG.strict {
        return;
    }
    let memory = MEMORY.read();
    if memory
        .find(allocation.host)
        .is_none_or(|live| live.id != allocation.id)
    {
        fatal(format_args!(
            "SVM at {start:#x} was freed before a map, unmap or copy of it ran"
        ));
    }
    leaves_mapped.inspect(|&is_mapped| allocation.set_mapped(is_mapped));
    let (host, device) = (host as *mut u8, allocation.device_address(start) as *mut u8);
    let (target, source) = if direction == Direction::ToDevice {
        (device, host)
    } else {
        (host, device)
    };
    // SAFETY: the lock keeps the allocation alive, and the caller of `enqueue` vouched for `host`.
    unsafe { memory.transfer(target, source, length, direction) };
}

/// The emulated allocation that holds a range, `None` for other memory, or an error if the range
/// runs past the end.
pub(super) fn operand(start: *const c_void, length: usize) -> Result<Option<Allocation>, cl_int> {
    match MEMORY
        .read()
        .find(start as usize)
        .filter(Allocation::is_emulated)
    {
        Some(allocation) if !allocation.holds(start as usize, length) => Err(CL_INVALID_VALUE),
        found => Ok(found),
    }
}

/// `clEnqueueSVMMemcpy`, with its contract.
pub(super) unsafe fn copy(
    command: &Command,
    target: *mut c_void,
    source: *const c_void,
    length: usize,
) -> Result<(), cl_int> {
    if length == 0 || target.is_null() || source.is_null() {
        return Err(CL_INVALID_VALUE);
    }
    let &Command {
        queue,
        blocking,
        num_waits,
        waits,
        event_ret,
    } = command;
    let (allocation, direction, start, host) =
        match (operand(target, length)?, operand(source, length)?) {
            (Some(allocation), None) => (
                allocation,
                Direction::ToDevice,
                target as usize,
                source as usize,
            ),
            (None, Some(allocation)) => (
                allocation,
                Direction::ToHost,
                source as usize,
                target as usize,
            ),
            _ => {
                // SAFETY: the caller's command, with both operands on the same side.
                return check(unsafe {
                    LOADER.clEnqueueSVMMemcpy(
                        queue,
                        blocking,
                        on_device(target),
                        on_device(source),
                        length,
                        num_waits,
                        waits,
                        event_ret,
                    )
                });
            }
        };
    // SAFETY: the caller's command, and its memory.
    unsafe {
        Transfer {
            allocation,
            direction,
            start,
            host,
            length,
            leaves_mapped: None,
        }
        .enqueue(command)
    }
}
