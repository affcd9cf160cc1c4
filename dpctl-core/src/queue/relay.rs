//! Commands on memory that the queue's device cannot reach, because it is another device's USM.
//!
//! A copy or a fill keeps its place in the queue, and one of our threads has the memory's own device do
//! it. A strided one goes to a queue on that device. A hint does nothing, and a launch is refused.

use std::sync::Arc;

use super::copy::Copy;
use super::op::Op;
use super::{Queue, QueueOptions};
use crate::arg::{Arg, UsmKind};
use crate::cl::Location;
use crate::device::Device;
use crate::error::{Result, bail};
use crate::event::Event;
use crate::kernel::Kernel;
use crate::memory::{Block, Operand};
use crate::schedule::{Command, Dependencies, Label, Scheduler, Submission, Timeline};

/// The most that the host holds at a time of a copy between two devices.
const CHUNK_BYTES: usize = 16 << 20;

impl Queue {
    pub(super) fn reaches(&self, block: &Block) -> bool {
        self.context()
            .backend()
            .reaches(self.device(), block.place())
    }

    /// Refuses a launch if an argument points into memory that the device cannot reach.
    pub(super) fn check_reach(&self, kernel: &Kernel, args: &[Arg]) -> Result<()> {
        let (context, own) = (self.context(), self.device());
        for (index, arg) in args.iter().enumerate() {
            if let Arg::Pointer(pointer) = arg {
                if let Some(block) = context.memory().allocation_at(pointer.addr()) {
                    if !self.reaches(&block) {
                        let owner = &context.devices()[block.device];
                        bail!(
                            ContextMismatch,
                            "the argument for {} is {} memory of {owner} ({}), which the queue's device {own} \
                     ({}) cannot reach: copy it to memory of that device, or use host memory",
                            kernel.describe_parameter(index),
                            block.kind,
                            owner.label(),
                            own.label()
                        );
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_out_of_reach(&self, op: &Op) -> bool {
        let blocks = match op {
            Op::Copy(copy) => [copy.to.block(), copy.from.block()],
            Op::Fill(fill) => [fill.to.block(), None],
            Op::Move(hint) => [Some(hint.block), None],
            _ => [None; 2],
        };
        blocks.iter().flatten().any(|block| !self.reaches(block))
    }

    /// The device that `side` belongs to, if the queue's own cannot reach it.
    pub(super) fn other_owner(&self, side: &Operand) -> Option<&Device> {
        let block = side.block().filter(|block| !self.reaches(block))?;
        Some(&self.context().devices()[block.device])
    }

    /// Has `submit` put a command on a queue of `owner`, and gives that command its place in this queue.
    #[cold]
    pub(super) fn delegate(
        &self,
        owner: &Device,
        after: &[&Event],
        submit: impl FnOnce(&Self, &[&Event]) -> Result<Event>,
    ) -> Result<Event> {
        let queue = Self::new(self.context(), owner, QueueOptions::default())?;
        let start = self.marker(after)?;
        let work = submit(&queue, &[&start])?;
        match self.marker(&[&work]) {
            Ok(end) => {
                end.command().set_first_step(start.command().first_step());
                Ok(end)
            }
            // The work is under way, so the caller needs an event to wait for.
            Err(refusal) => (work.command().fail_when_ended(refusal)).map(|()| work.clone()),
        }
    }

    /// Submits an `op` that [is out of reach](Self::is_out_of_reach).
    #[cold]
    pub(super) fn relay(&self, op: Op, after: Dependencies) -> Result<Arc<Command>> {
        let (scheduler, own) = (Arc::clone(self.context().scheduler()), self.0.device_index);
        match op {
            Op::Copy(copy @ Copy { bytes, .. }) => {
                let (to, from) = (copy.to.clone(), copy.from.clone());
                // SAFETY: the ranges are checked, and the job runs in the command's turn.
                self.give_to_worker((copy.label(), copy.describe()), after, move || unsafe {
                    copy_on_owners(&scheduler, own, &to, &from, bytes)
                })
            }
            Op::Fill(fill) => {
                let (names, fill) = ((fill.label(), fill.describe()), fill.clone());
                self.give_to_worker(names, after, move || {
                    let owner = queue_on(&scheduler, owner_of(&fill.to).unwrap_or(own))?;
                    run(&owner, |queue| {
                        fill.enqueue(queue, &fill.label(), None, Default::default())
                    })
                })
            }
            _ => self.enqueue_marker(after),
        }
    }
}

/// The index of the device that `side` belongs to, unless it is for all.
fn owner_of(side: &Operand) -> Option<usize> {
    (side.block().filter(|block| block.kind != UsmKind::Host)).map(|block| block.device)
}

/// # Safety
///
/// Both ranges must be valid, and nothing else may touch the destination or write the source.
unsafe fn copy_on_owners(
    scheduler: &Arc<Scheduler>,
    own: usize,
    to: &Operand,
    from: &Operand,
    bytes: usize,
) -> Result<()> {
    let copy = |timeline: &Arc<Timeline>, to, from, bytes| {
        run(timeline, |queue| {
            // SAFETY: the caller's promise, and the chunk outlives the wait.
            queue.enqueue(Label::Copy { bytes }, Default::default(), |next| unsafe {
                timeline.copy(next, to, from, bytes)
            })
        })
    };
    let (writer, reader) = match (owner_of(to), owner_of(from)) {
        (Some(a), Some(b)) if a != b => (queue_on(scheduler, a)?, queue_on(scheduler, b)?),
        (a, b) => {
            let owner = queue_on(scheduler, a.or(b).unwrap_or(own))?;
            return copy(&owner, to.location, from.location, bytes);
        }
    };
    let mut chunk = Vec::<u8>::with_capacity(bytes.min(CHUNK_BYTES));
    let on_host = Location::Elsewhere(chunk.as_mut_ptr().expose_provenance());
    for offset in (0..bytes).step_by(CHUNK_BYTES) {
        let len = CHUNK_BYTES.min(bytes - offset);
        copy(&reader, on_host, from.location.skip(offset), len)?;
        copy(&writer, to.location.skip(offset), on_host, len)?;
    }
    Ok(())
}

fn queue_on(scheduler: &Arc<Scheduler>, device: usize) -> Result<Arc<Timeline>> {
    let device = &scheduler.backend().devices[device];
    Timeline::create(scheduler, device, true, false, None)
}

fn run(
    timeline: &Arc<Timeline>,
    enqueue: impl FnOnce(&mut Submission) -> Result<Arc<Command>>,
) -> Result<()> {
    let command = timeline.submit(|queue| {
        queue.leave_out_of_trace();
        enqueue(queue)
    })?;
    command.wait();
    command.result()
}
