//! Launches without a native event, for drivers whose events are costly.
//!
//! Most programs drop the events of a stream of launches. Once the user has dropped the event of a
//! queue's last command, the next launch starts a *burst*: one command that stands for as many
//! launches as follow in the same way. When somebody asks about it, or another command is to follow
//! it, a marker closes it and serves as its event. So only a queue's last command ever lacks an
//! event, and a marker never waits for later work than the command that it marks.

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
        let timeline = self.timeline;
        timeline.backend().driver.tuning.few_events
            && timeline.is_in_order
            && !timeline.is_profiling
            && !timeline.is_exported()
            && dependencies.commands.is_empty()
            && self.state.burst != Burst::Sealed
            && (self.state.in_flight.back()).is_some_and(|last| !last.has_events())
    }

    /// Records what `launch` enqueues without an event, which [`Self::can_burst`] must allow.
    #[inline]
    pub(crate) fn burst(
        &mut self,
        label: Label,
        launch: impl FnOnce(&cl::Queue) -> Result<()>,
    ) -> Result<Arc<Command>> {
        launch(&self.timeline.native)?;
        self.flush();
        if self.state.burst == Burst::Open
            && let Some(burst) = self.state.in_flight.back()
        {
            burst.add_to_burst(&label);
            burst.add_event();
            return Ok(Arc::clone(burst));
        }
        self.state.burst = Burst::Open;
        let follows = self.next_follows();
        Ok(self.record(label, None, Dependencies::default(), follows))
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
        let marker = self.timeline.native.after(&WaitList::default()).marker()?;
        self.flush();
        if let Some(burst) = self.state.in_flight.back() {
            burst.stand_in.get_or_init(|| marker);
        }
        self.state.burst = Burst::None;
        Ok(())
    }
}
