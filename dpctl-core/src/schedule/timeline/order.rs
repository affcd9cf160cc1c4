//! How a queue keeps its commands in order, and so what its no-op and its barrier are.

use std::sync::Arc;

use opencl_sys::CL_COMPLETE;

use super::{Submission, Timeline};
use crate::cl::{self, Enqueue, WaitList};
use crate::driver::Driver;
use crate::error::Result;
use crate::schedule::{Command, Commands, Dependencies, Label};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// Each command follows the one before, so a marker is both a no-op and a barrier.
    Serial,
    /// Out of order, with the driver's barriers.
    NativeBarriers,
    /// Out of order. A barrier is a no-op that waits for every command since the last one, and every
    /// later command waits for it.
    EmulatedBarriers,
}

impl Order {
    pub(super) fn of(is_in_order: bool, driver: &Driver) -> Self {
        match (is_in_order, driver.workarounds.unreliable_barriers) {
            (true, _) => Self::Serial,
            (false, false) => Self::NativeBarriers,
            (false, true) => Self::EmulatedBarriers,
        }
    }

    /// Enqueues a command with no effect, which waits for no more than it must.
    fn no_op(self, timeline: &Timeline, next: Enqueue) -> Result<cl::Event> {
        let backend = timeline.backend();
        let event = match self {
            Self::Serial if next.wait.is_empty() => return next.marker(),
            Self::Serial => next.marker(),
            // An exported queue has native barriers, but its markers are no better for that.
            Self::NativeBarriers | Self::EmulatedBarriers => {
                let is_unreliable = backend.driver.workarounds.unreliable_barriers;
                match is_unreliable.then(|| backend.usm()) {
                    Some(Ok(usm)) => usm.empty_copy(next),
                    _ if next.wait.is_empty() => marker_after_nothing(timeline),
                    _ => next.marker(),
                }
            }
        };
        with_times(timeline, event?)
    }
}

impl Submission<'_> {
    /// Enqueues a command that has no effect.
    pub(crate) fn no_op(
        &mut self,
        label: Label,
        dependencies: Dependencies,
    ) -> Result<Arc<Command>> {
        let (timeline, order) = (self.timeline, self.state.order);
        self.enqueue_behind(label, dependencies, &[], |next| order.no_op(timeline, next))
    }

    /// Enqueues a command that follows all earlier ones and `dependencies`, and precedes all
    /// later ones.
    pub(crate) fn barrier(&mut self, dependencies: Dependencies) -> Result<Arc<Command>> {
        let (timeline, order) = (self.timeline, self.state.order);
        let listed = &dependencies.commands;
        let event = match order {
            Order::Serial => return self.no_op(Label::Barrier, dependencies),
            Order::EmulatedBarriers => {
                let since_last = self.state.index_of(self.state.after_barrier)..;
                // An ended command may have failed, and must then be in no wait list.
                let is_pending = |command: &&Arc<Command>| {
                    !command.is_settled() && command.native_status().is_none_or(|s| s > CL_COMPLETE)
                };
                let pending = self.state.in_flight.range(since_last).filter(is_pending);
                let earlier: Commands = pending.cloned().collect();
                self.call_driver(listed.iter().chain(&earlier), |n| order.no_op(timeline, n))?
            }
            Order::NativeBarriers => {
                // With a wait list, a native barrier waits for that list alone.
                let all = (!listed.is_empty()).then(|| self.barrier(Dependencies::default()));
                let earlier = all.transpose()?;
                let barrier = |next: Enqueue| with_times(timeline, next.barrier()?);
                self.call_driver(listed.iter().chain(&earlier), barrier)?
            }
        };
        let position = timeline.submitted();
        self.state.after_barrier = position + 1;
        Ok(self.record(Label::Barrier, Some(event), dependencies, position))
    }

    /// Stops emulating barriers, which other code's commands would know nothing of.
    pub(super) fn use_native_barriers(&mut self) -> Result<()> {
        if self.emulated_barrier().is_some() {
            self.enqueue_behind(Label::Barrier, Default::default(), &[], |next| {
                next.barrier()
            })?;
        }
        if self.state.order == Order::EmulatedBarriers {
            self.state.order = Order::NativeBarriers;
        }
        Ok(())
    }

    /// The barrier that the next command must name in its wait list, if there is one.
    #[inline]
    pub(super) fn emulated_barrier(&self) -> Option<&Command> {
        if self.state.order != Order::EmulatedBarriers {
            return None;
        }
        let position = self.state.after_barrier.checked_sub(1)?;
        let found = self.state.in_flight.get(self.state.index_of(position))?;
        (found.position() == Some(position)).then_some(found)
    }

    /// The queue's order puts the next command after all those before this position.
    #[inline]
    pub(super) fn next_follows(&self) -> u64 {
        match self.state.order {
            Order::Serial => self.timeline.submitted(),
            Order::NativeBarriers | Order::EmulatedBarriers => self.state.after_barrier,
        }
    }
}

/// On an out-of-order queue, it waits only for earlier barriers.
pub(super) fn marker_after_nothing(timeline: &Timeline) -> Result<cl::Event> {
    let completed = match timeline.completed_event.get() {
        Some(completed) => completed,
        None => {
            let made = cl::Event::completed(&timeline.backend().handle)?;
            timeline.completed_event.get_or_init(|| made)
        }
    };
    let mut wait = WaitList::default();
    wait.push(completed);
    timeline.native().after(&wait).marker()
}

/// Makes up for the profiling times that the marker or barrier just enqueued may lack.
fn with_times(timeline: &Timeline, event: cl::Event) -> Result<cl::Event> {
    let workarounds = &timeline.backend().driver.workarounds;
    if timeline.is_profiling && workarounds.only_plain_markers_have_times {
        return timeline.native().after(&WaitList::default()).marker();
    }
    Ok(event)
}
