//! Launches without a native event, for drivers whose events are costly.
//!
//! Most programs drop the events of a stream of launches. Once the user has dropped the event of a
//! queue's last command, the next launch starts a *burst*: one command that stands for as many
//! launches as follow in the same way. When somebody asks about it, a marker closes it and serves as
//! its event. So does the next command, if that waits for nothing outside the queue. Only a queue's
//! last command ever lacks an event, and a burst never waits for work that could be held back.
//!
//! Its launches share one outcome. So a launch joins only if nothing could fail it alone.

use std::sync::Arc;

use super::{Submission, Timeline};
use crate::cl::{self, WaitList};
use crate::error::Result;
use crate::schedule::{Command, Dependencies, Label};

/// Whether a queue's last command is a burst that has no marker yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Burst {
    None,
    /// The next launch may join it.
    Open,
    /// Somebody waits for it, so no launch may join it.
    Sealed,
}

impl Timeline {
    /// Gives the last command its marker, if it is a burst.
    pub(in crate::schedule) fn close_burst(self: &Arc<Self>) -> Result<()> {
        self.submit(|queue| queue.close_burst())
    }
}

impl Submission<'_> {
    /// Whether a launch with these dependencies may go without an event.
    #[inline]
    pub(crate) fn can_burst(&self, dependencies: &Dependencies) -> bool {
        let (timeline, state) = (self.timeline, &self.state);
        let is_harmless = |earlier: &Arc<Command>| {
            earlier.fails_only_with_device() && timeline.comes_after(earlier)
        };
        timeline.backend().driver.tuning.few_events
            && timeline.is_in_order
            && !(timeline.is_profiling || self.is_traced)
            && !timeline.is_exported()
            && dependencies.explicit == 0
            && dependencies.commands.iter().all(is_harmless)
            && state.burst != Burst::Sealed
            && (state.in_flight.back()).map_or(state.drops_events, |last| !last.has_events())
    }

    /// Records what `launch` enqueues without an event, which [`Self::can_burst`] must allow.
    #[inline]
    pub(crate) fn burst(
        &mut self,
        label: Label,
        Dependencies { commands, .. }: Dependencies,
        launch: impl FnOnce(&cl::Queue) -> Result<()>,
    ) -> Result<Arc<Command>> {
        if self
            .open_burst()
            .is_some_and(|burst| !burst.has_room_for(&commands))
        {
            self.close_burst()?;
        }
        launch(self.timeline.native())?;
        self.flush();
        if let Some(burst) = self.open_burst() {
            burst.add_to_burst(&label, commands);
            burst.add_event();
            return Ok(Arc::clone(burst));
        }
        self.state.burst = Burst::Open;
        let follows = self.next_follows();
        Ok(self.record(label, None, Dependencies::hidden(commands), follows))
    }

    #[inline]
    fn open_burst(&self) -> Option<&Arc<Command>> {
        (self.state.in_flight.back()).filter(|_| self.state.burst == Burst::Open)
    }

    /// Whether a command that waits for `earlier` may close a burst with its own event.
    #[inline]
    pub(super) fn can_close_burst<'c>(
        &self,
        mut earlier: impl Iterator<Item = &'c Arc<Command>>,
    ) -> bool {
        self.open_burst().is_some_and(|burst| !burst.has_events())
            && earlier.all(|command| self.timeline.comes_after(command))
    }

    /// Enqueues and records `command`, which [`Self::can_close_burst`] must allow.
    pub(super) fn close_burst_with(
        &mut self,
        label: Label,
        dependencies: Dependencies,
        command: impl FnOnce(cl::Enqueue) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        let event = Arc::new(command(self.timeline.native().after(&WaitList::default()))?);
        self.give_burst_its_event(Arc::clone(&event));
        let follows = self.next_follows();
        let command = self.record(label, None, dependencies, follows);
        command.stand_in.get_or_init(|| event);
        Ok(command)
    }

    pub(super) fn seal_burst(&mut self) {
        if self.state.burst == Burst::Open {
            self.state.burst = Burst::Sealed;
        }
    }

    /// Nothing else may be enqueued before this has succeeded.
    #[inline]
    pub(super) fn close_burst(&mut self) -> Result<()> {
        if self.state.burst == Burst::None {
            return Ok(());
        }
        self.seal_burst();
        let marker = self
            .timeline
            .native()
            .after(&WaitList::default())
            .marker()?;
        self.give_burst_its_event(marker.into());
        Ok(())
    }

    fn give_burst_its_event(&mut self, event: Arc<cl::Event>) {
        self.flush();
        if let Some(burst) = self.state.in_flight.back() {
            burst.stand_in.get_or_init(|| event);
        }
        self.state.burst = Burst::None;
    }
}
