//! Enqueueing and recording. Every command passes through here.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;

use super::{State, Timeline};
use crate::cl::{self, Slot, WaitList};
use crate::error::Result;
use crate::event::{Command, Commands, Dependencies, Origin};

/// Ended commands are looked for once in this many submissions.
const RETIRE_INTERVAL: u64 = 16;

/// Exclusive use of a [`Timeline`]. Nothing done through it blocks.
pub(crate) struct Submission<'a> {
    pub(super) timeline: &'a Arc<Timeline>,
    pub(super) state: MutexGuard<'a, State>,
}

impl Submission<'_> {
    /// Enqueues what `command` does, or a no-op if a dependency is known to have failed.
    #[inline]
    pub(crate) fn enqueue(
        &mut self,
        dependencies: Dependencies,
        command: impl FnOnce(Slot) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        let (timeline, skip) = (self.timeline, dependencies.failure().is_some());
        self.record(dependencies, |slot| {
            if skip {
                timeline.no_op(slot)
            } else {
                command(slot)
            }
        })
    }

    pub(crate) fn no_op(&mut self, dependencies: Dependencies) -> Result<Arc<Command>> {
        let timeline = self.timeline;
        self.record(dependencies, |slot| timeline.no_op(slot))
    }

    /// Enqueues a command that ends after everything on the native queue, whoever put it there.
    pub(crate) fn after_everything(&mut self) -> Result<Arc<Command>> {
        let timeline = self.timeline;
        self.record(Dependencies::default(), |_| timeline.marker())
    }

    /// Enqueues a command that follows all earlier ones and `dependencies`, and precedes all
    /// later ones.
    pub(crate) fn barrier(&mut self, dependencies: Dependencies) -> Result<Arc<Command>> {
        let timeline = self.timeline;
        if timeline.in_order {
            return self.no_op(dependencies);
        }
        let follows = std::mem::replace(&mut self.state.follows, timeline.submitted());
        let barrier = self
            .unordered_barrier(dependencies)
            .inspect_err(|_| self.state.follows = follows)?;
        self.state.follows = timeline.submitted();
        // One that has been retired already would never be let go.
        let is_in_flight = !self.state.in_flight.is_empty();
        self.state.barrier = is_in_flight.then(|| Arc::clone(&barrier));
        Ok(barrier)
    }

    fn unordered_barrier(&mut self, dependencies: Dependencies) -> Result<Arc<Command>> {
        let timeline = self.timeline;
        if timeline.emulates_barriers() {
            let previous = self
                .state
                .barrier
                .as_ref()
                .and_then(|barrier| barrier.position());
            let since = self
                .state
                .in_flight
                .iter()
                .rev()
                .take_while(|c| c.position() > previous);
            let earlier: Commands = since.filter(|command| !command.poll()).cloned().collect();
            self.record_after(dependencies, &earlier, |slot| timeline.no_op(slot))
        } else if dependencies.commands.is_empty() {
            self.record(dependencies, |slot| timeline.with_times(slot.barrier()?))
        } else {
            // With a wait list, a barrier waits for that list alone.
            let all = self.record(Dependencies::default(), |slot| slot.barrier())?;
            self.record_after(dependencies, &[all], |slot| {
                timeline.with_times(slot.barrier()?)
            })
        }
    }

    /// Enqueues what `command` does, even after a failed dependency.
    #[inline]
    pub(crate) fn record(
        &mut self,
        dependencies: Dependencies,
        command: impl FnOnce(Slot) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        self.record_after(dependencies, &[], command)
    }

    /// The command also follows `earlier`, but does not share their failures.
    #[inline]
    pub(crate) fn record_after(
        &mut self,
        dependencies: Dependencies,
        earlier: &[Arc<Command>],
        command: impl FnOnce(Slot) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        self.mark_last()?;
        let (timeline, state) = (self.timeline, &mut *self.state);
        let backend = timeline.backend();
        let barrier = state
            .barrier
            .as_ref()
            .filter(|_| timeline.emulates_barriers());
        let mut wait = WaitList::default();
        for command in dependencies.commands.iter().chain(earlier).chain(barrier) {
            if !command.is_settled()
                && command.context() == backend.id()
                && !timeline.implies(command)
            {
                wait.push(command.materialize()?);
            }
        }
        let native = command(timeline.native.after(&wait))?;
        drop(wait);
        if !backend.quirks.starts_unflushed
            && let Err(error) = timeline.native.flush()
        {
            // The command is in the queue all the same, and a wait will start it.
            log::warn!("{error}");
        }

        let position = timeline.submitted();
        let follows = if timeline.in_order {
            position
        } else {
            state.follows
        };
        let origin = Origin::Queue {
            timeline: Arc::clone(timeline),
            position,
            follows,
        };
        let command = Command::new(Some(native), backend.id(), origin, dependencies);
        if position == 0 {
            backend.activity.enlist(timeline);
        }
        if state.in_flight.is_empty() {
            backend.activity.enter();
        }
        state.in_flight.push_back(Arc::clone(&command));
        timeline.submitted.store(position + 1, Ordering::Release);
        if position % RETIRE_INTERVAL == RETIRE_INTERVAL - 1 {
            self.tidy();
        }
        Ok(command)
    }

    /// Keeps what we hold in proportion to what is in flight, though nobody ever waits.
    fn tidy(&mut self) {
        let (timeline, state) = (self.timeline, &mut *self.state);
        if timeline.in_order && timeline.backend.quirks.costly_events {
            let half = state.in_flight.len() / 2;
            if half > 0 && state.in_flight[half].has_succeeded_natively() {
                let ended = state
                    .in_flight
                    .iter()
                    .take(half + 1)
                    .take_while(|c| c.settle_as_run())
                    .count();
                state.in_flight.drain(..ended);
                timeline.note_retired(state);
            }
            return;
        }
        timeline.retire_locked(state);
        if !timeline.in_order && state.in_flight.len() > state.sweep_at {
            // The oldest stays: the front moves only with `note_retired`.
            let mut is_oldest = true;
            state
                .in_flight
                .retain(|command| std::mem::take(&mut is_oldest) || !command.poll());
            state.sweep_at = 2 * state.in_flight.len() + 64;
        }
    }
}
