//! Host tasks that are given tracked memory.
//!
//! A task works on the memory itself where the host can reach it at any time. Elsewhere it gets a copy,
//! since a command on another part of the allocation could take all of it to the device meanwhile.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::sync::Arc;

use super::{Access, Use, submit};
use crate::arg::UsmKind;
use crate::cl;
use crate::error::{Result, bail, error};
use crate::event::Event;
use crate::queue::{Queue, TaskError};

/// Submits `task` behind `explicit` and whatever `uses` demand. It is given an address for each use,
/// which is aligned to `alignment` if the use is, and where it may do what the use says until it
/// returns. After a failure among its inputs it is dropped without being called.
///
/// The event ends once the memory has what the task wrote.
pub fn host_task(
    queue: &Queue,
    explicit: &[&Event],
    uses: &[Use<'_>],
    alignment: usize,
    task: impl FnOnce(&[*mut c_void]) -> Result<(), TaskError> + Send + 'static,
) -> Result<Event> {
    refuse_overlapping_writes(uses)?;
    let (mut addresses, mut in_place, mut copied) = (Vec::new(), Vec::new(), Vec::new());
    for used in uses {
        used.check_context(queue)?;
        let is_reachable =
            used.memory.kind() != UsmKind::Device && !queue.context().backend().has_two_copies();
        if is_reachable || used.bytes.is_empty() {
            addresses.push(used.as_ptr().expose_provenance());
            in_place.push(used.clone());
        } else {
            let copy = HostCopy::new(used.bytes.len(), alignment)?;
            addresses.push(copy.start().expose_provenance());
            copied.push((used, copy));
        }
    }
    let transfer = |used: &Use, copy: &HostCopy, (to, from), after: &[&Event]| {
        // SAFETY: both sides have that many bytes. `submit` orders the memory's other uses, and `after`
        // those of the copy, which is kept until this command has ended.
        unsafe { queue.copy(to, from, used.bytes.len(), after) }
            .inspect(|event| event.keep_until_end(copy.clone()))
    };

    // A download runs even after a failure, which goes straight to the task. If that is then skipped,
    // its uploads write back what the memory held.
    let mut inputs = Vec::new();
    for (used, copy) in &copied {
        let read = [Use::new(used.memory, used.bytes.clone(), Access::Read)];
        let download = submit(queue, explicit, &read, |after| {
            let writers = after[explicit.len()..]
                .iter()
                .filter(|e| e.passes_failure());
            inputs.extend(writers.map(|&writer| writer.clone()));
            let order = Vec::from_iter(after.iter().map(|e| Event::order_only(e.command())));
            transfer(
                used,
                copy,
                (copy.start(), used.as_ptr()),
                &Vec::from_iter(&order),
            )
        })?;
        inputs.push(download);
    }
    let after: Vec<_> = explicit.iter().copied().chain(&inputs).collect();
    let copies: Vec<_> = copied.iter().map(|(_, copy)| copy.clone()).collect();
    let run = move |inputs: Result<()>| {
        let _kept = copies;
        let addresses: Vec<_> = addresses.into_iter().map(cl::pointer).collect();
        inputs.map_or(Ok(()), |()| task(&addresses))
    };
    let ran = submit(queue, &after, &in_place, |after| {
        queue.host_task(after, run)
    })?;

    let written = copied.iter().filter(|(used, _)| used.access.writes());
    let uploads = written.map(|(used, copy)| {
        let write = [Use::new(used.memory, used.bytes.clone(), Access::Overwrite)];
        submit(queue, &[&ran], &write, |after| {
            transfer(used, copy, (used.as_ptr(), copy.start()), after)
        })
    });
    let last = uploads
        .collect::<Result<Vec<_>>>()
        .and_then(|uploads| match &uploads[..] {
            [] => Ok(ran.clone()),
            [only] => Ok(only.clone()),
            several => queue.marker(&Vec::from_iter(several)),
        });
    // The task will run all the same, so the caller needs an event to wait for.
    last.or_else(|refusal| ran.command().fail_when_ended(refusal).map(|()| ran))
}

/// Each use may get a copy of its own, and one would then undo the writes to another.
fn refuse_overlapping_writes(uses: &[Use<'_>]) -> Result<()> {
    for (index, used) in uses.iter().enumerate() {
        let conflicts = |other: &Use| {
            used.memory.as_ptr() == other.memory.as_ptr()
                && used.bytes.start.max(other.bytes.start) < used.bytes.end.min(other.bytes.end)
                && (used.access.writes() || other.access.writes())
        };
        if let Some(earlier) = uses[..index].iter().position(conflicts) {
            bail!(
                InvalidArgument,
                "a host task's buffers {earlier} and {index} overlap, and it may write one of them"
            );
        }
    }
    Ok(())
}

/// Ordinary memory that a download, a task and an upload use in turn. A clone is the same memory.
#[derive(Clone)]
struct HostCopy {
    bytes: Arc<SharedBytes>,
    offset: usize,
}

struct SharedBytes(Box<[UnsafeCell<u8>]>);

// SAFETY: the bytes are reached only by address, in commands that follow one another.
unsafe impl Sync for SharedBytes {}

impl HostCopy {
    /// It starts as zeros, since an upload may run even if the download fails.
    fn new(len: usize, alignment: usize) -> Result<Self> {
        let bytes = bytemuck::try_zeroed_slice_box::<UnsafeCell<u8>>(len.saturating_add(alignment))
            .map_err(|()| error!(OutOfMemory, "the host has no room for {len} bytes"))?;
        Ok(Self {
            offset: bytes.as_ptr().align_offset(alignment),
            bytes: Arc::new(SharedBytes(bytes)),
        })
    }

    fn start(&self) -> *mut c_void {
        UnsafeCell::raw_get(self.bytes.0.as_ptr().wrapping_add(self.offset)).cast()
    }
}
