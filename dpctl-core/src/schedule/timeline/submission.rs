//! Enqueueing a command and recording it. Every native command passes through here.

use std::sync::Arc;

use super::{State, Timeline};
use crate::backend::Backend;
use crate::cl::{self, Enqueue, WaitList};
use crate::error::{Result, error};
use crate::recorder::{Time, Work};
use crate::schedule::command::Origin;
use crate::schedule::{Command, Dependencies, Label};
use crate::sync::{MutexGuard, Ordering};

/// Exclusive use of a [`Timeline`]. Nothing done through it blocks.
///
/// A command of another queue must have a [native event](Command::native_event) before it is given
/// here as a dependency, since making one would lock that queue too.
pub(crate) struct Submission<'a> {
    pub(super) timeline: &'a Arc<Timeline>,
    pub(super) state: MutexGuard<'a, State>,
    pub(super) is_traced: bool,
    /// What the next command [does](Self::describe), and when that was said.
    pub(super) description: Option<Box<(Work, Time)>>,
}

impl<'a> Submission<'a> {
    #[inline]
    pub(crate) fn backend(&self) -> &'a Backend {
        self.timeline.backend()
    }

    #[inline]
    pub(crate) fn timeline(&self) -> &'a Timeline {
        self.timeline
    }

    /// Enqueues what `command` does, or a no-op if a dependency is known to have failed.
    #[inline]
    pub(crate) fn enqueue(
        &mut self,
        label: Label,
        dependencies: Dependencies,
        command: impl FnOnce(Enqueue) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        if dependencies.failure().is_some() {
            return self.no_op(label, dependencies);
        }
        self.enqueue_behind(label, dependencies, &[], command)
    }

    /// Enqueues what `command` does, even after a failure. It also follows `earlier`, but does not
    /// share their failures.
    #[inline]
    pub(crate) fn enqueue_behind(
        &mut self,
        label: Label,
        dependencies: Dependencies,
        earlier: &[Arc<Command>],
        command: impl FnOnce(Enqueue) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        if self.can_close_burst(dependencies.commands.iter().chain(earlier)) {
            return self.close_burst_with(label, dependencies, command);
        }
        let event = self.call_driver(dependencies.commands.iter().chain(earlier), command)?;
        let follows = self.next_follows();
        Ok(self.record(label, Some(event), dependencies, follows))
    }

    /// The position after everything on the native queue, whoever put it there.
    pub(super) fn end(&mut self) -> Result<u64> {
        let timeline = self.timeline;
        if timeline.is_exported() {
            let marker = self.call_driver([], |next| next.marker())?;
            let follows = timeline.submitted();
            self.record(Label::Marker, Some(marker), Default::default(), follows);
        }
        self.seal_burst();
        Ok(timeline.submitted())
    }

    /// Has `command` enqueue behind `earlier`, and behind the last barrier if that is emulated.
    #[inline]
    pub(super) fn call_driver<'c>(
        &mut self,
        earlier: impl IntoIterator<Item = &'c Arc<Command>>,
        command: impl FnOnce(Enqueue) -> Result<cl::Event>,
    ) -> Result<cl::Event> {
        self.close_burst()?;
        let (timeline, mut wait) = (self.timeline, WaitList::default());
        let is_listed = |command: &Command| {
            // A gate stands in for a command of another context.
            !timeline.comes_after(command) && command.context() == timeline.backend().id()
        };
        let unmarked = || error!(Driver, "a dependency has no native event");
        let breaks_chains =
            timeline.is_in_order && timeline.backend().driver.workarounds.events_keep_wait_lists;
        for command in earlier.into_iter().filter(|command| is_listed(command)) {
            let event = command.existing_event().ok_or_else(unmarked)?;
            match breaks_chains && command.timeline().is_some() {
                true => self.wait_with_marker(event)?,
                false => wait.push(event),
            }
            self.note_wait(command);
        }
        if let Some(barrier) = self.emulated_barrier().filter(|barrier| is_listed(barrier)) {
            wait.push(barrier.existing_event().ok_or_else(unmarked)?);
        }
        let event = command(timeline.native().after(&wait)).inspect_err(|_| self.forget_waits())?;
        self.flush();
        Ok(event)
    }

    /// Puts all later commands of an in-order queue behind `event`, with none of their events naming it.
    #[cold]
    fn wait_with_marker(&self, event: &cl::Event) -> Result<()> {
        let mut wait = WaitList::default();
        wait.push(event);
        self.timeline.native().after(&wait).marker().map(drop)
    }

    /// Has the driver start what has been enqueued.
    #[inline]
    pub(super) fn flush(&self) {
        let timeline = self.timeline;
        if !timeline.backend().driver.tuning.skip_flush && !timeline.is_driven() {
            timeline.scheduler.flush(timeline.current());
        }
    }

    /// Adds a command that is in the native queue, after all those before the position `follows`.
    #[inline]
    pub(super) fn record(
        &mut self,
        label: Label,
        event: Option<cl::Event>,
        dependencies: Dependencies,
        follows: u64,
    ) -> Arc<Command> {
        let (timeline, position) = (self.timeline, self.timeline.submitted());
        let origin = Origin::Queue {
            timeline: Arc::clone(timeline),
            position,
            follows,
        };
        let traced = (self.is_traced).then(|| self.traced(&label, event.as_ref(), &dependencies));
        let command = Command::new(label, origin, event, dependencies);
        if let Some(Some(traced)) = traced {
            command.trace(traced);
        }
        self.list_for_fence();
        if timeline.is_exported() {
            self.list_for_waits();
        }
        self.state.in_flight.push_back(Arc::clone(&command));
        timeline.submitted.store(position + 1, Ordering::Release);
        command
    }

    #[inline]
    pub(super) fn list_for_fence(&mut self) {
        if !std::mem::replace(&mut self.state.is_listed_for_fence, true) {
            self.timeline.scheduler.activity.add(self.timeline);
        }
    }

    pub(in crate::schedule) fn list_for_waits(&mut self) {
        let timeline = self.timeline;
        if timeline.backend().has_two_copies()
            && !std::mem::replace(&mut self.state.is_listed_for_waits, true)
        {
            timeline.scheduler.note_exported_timeline(timeline);
        }
    }
}
