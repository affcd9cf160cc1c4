//! Map and unmap: which ranges are mapped, and what each call moves.

use std::collections::BTreeMap;

use dpctl_test_opencl::query::check;
use dpctl_test_opencl::*;
use parking_lot::Mutex;

use super::memory::{Allocation, Direction, MEMORY};
use super::transfer::{Command, Transfer};
use crate::config::CONFIG;
use crate::counters::Counter;
use crate::layer::LOADER;

struct Mapping {
    start: usize,
    /// The bytes that its unmap moves.
    written: usize,
}

/// By the allocation's id, as of the commands enqueued so far.
static MAPPINGS: Mutex<BTreeMap<u64, Vec<Mapping>>> = Mutex::new(BTreeMap::new());

pub(super) fn forget(allocation: &Allocation) {
    let mappings = MAPPINGS.lock().remove(&allocation.id).unwrap_or_default();
    Counter::Mappings.add(-(mappings.len() as i64));
}

fn remember(allocation: &Allocation, mapping: Mapping) {
    Counter::Mappings.add(1);
    MAPPINGS
        .lock()
        .entry(allocation.id)
        .or_default()
        .push(mapping);
}

fn take(allocation: &Allocation, start: usize) -> Option<Mapping> {
    let mut all = MAPPINGS.lock();
    let mappings = all.get_mut(&allocation.id)?;
    let index = mappings
        .iter()
        .rposition(|mapping| mapping.start == start)?;
    Counter::Mappings.add(-1);
    Some(mappings.remove(index))
}

fn is_mapped(allocation: &Allocation) -> bool {
    (MAPPINGS.lock().get(&allocation.id)).is_some_and(|mappings| !mappings.is_empty())
}

/// The start and size of what moves for a mapped range. In strict mode that is the whole allocation.
fn moved(allocation: &Allocation, start: usize, size: usize) -> (usize, usize) {
    match CONFIG.strict && size > 0 {
        true => (allocation.host, allocation.size),
        false => (start, size),
    }
}

/// `clEnqueueSVMMap`, with its contract.
pub(super) unsafe fn map(
    command: &Command,
    flags: cl_map_flags,
    start: usize,
    size: usize,
) -> Result<(), cl_int> {
    let allocation = MEMORY.read().find(start).ok_or(CL_INVALID_VALUE)?;
    let invalidate = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    if size == 0
        || !allocation.holds(start, size)
        || !invalidate && flags & !(CL_MAP_READ | CL_MAP_WRITE) != 0
    {
        return Err(CL_INVALID_VALUE);
    }
    let (first, length) = match moved(&allocation, start, size) {
        range if invalidate && range == (start, size) => (start, 0),
        range => range,
    };
    let &Command {
        queue,
        blocking,
        num_waits,
        waits,
        event_ret,
    } = command;
    // SAFETY: the caller's command, on a range within the allocation.
    unsafe {
        if allocation.is_emulated() {
            Transfer {
                allocation,
                direction: Direction::ToHost,
                start: first,
                host: allocation.unprotected(first),
                length,
                leaves_mapped: Some(true),
            }
            .enqueue(command)?;
        } else {
            check(LOADER.clEnqueueSVMMap(
                queue, blocking, flags, start as _, size, num_waits, waits, event_ret,
            ))?;
        }
    }
    remember(
        &allocation,
        Mapping {
            start,
            written: if flags == CL_MAP_READ { 0 } else { size },
        },
    );
    Counter::BytesToHost.add(length as i64);
    Ok(())
}

/// `clEnqueueSVMUnmap`, with its contract.
pub(super) unsafe fn unmap(command: &Command, start: usize) -> Result<(), cl_int> {
    let allocation = MEMORY.read().find(start).ok_or(CL_INVALID_VALUE)?;
    let mapping = take(&allocation, start).ok_or(CL_INVALID_VALUE)?;
    let (first, length) = moved(&allocation, start, mapping.written);
    let &Command {
        queue,
        num_waits,
        waits,
        event_ret,
        ..
    } = command;
    // SAFETY: the caller's command, on a range that `map` checked.
    let enqueued = unsafe {
        if allocation.is_emulated() {
            Transfer {
                allocation,
                direction: Direction::ToDevice,
                start: first,
                host: allocation.unprotected(first),
                length,
                leaves_mapped: Some(is_mapped(&allocation)),
            }
            .enqueue(command)
        } else {
            check(LOADER.clEnqueueSVMUnmap(queue, start as _, num_waits, waits, event_ret))
        }
    };
    match enqueued {
        Ok(()) => Counter::BytesToDevice.add(length as i64),
        Err(_) => remember(&allocation, mapping),
    }
    enqueued
}
