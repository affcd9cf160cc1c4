//! Launches without a native event, for drivers whose events are costly.
//!
//! Most programs drop the events of a stream of launches. Once nobody can ask when a queue's last
//! command ends, the next launch takes over its position and stands for both. That launch gets no
//! event either, unless somebody asks about it or another command is to follow it: a marker then
//! serves as its event. So only a queue's last command ever lacks one, and a marker never waits
//! for later work than the command that it marks.

use std::sync::Arc;

use super::Submission;
use crate::cl;
use crate::error::Result;
use crate::event::{Command, Dependencies, Origin};

/// Leave to replace a queue's last command.
pub(crate) struct Burst<'a> {
    queue: &'a cl::Queue,
    last: &'a mut Arc<Command>,
    origin: Origin,
}

impl Submission<'_> {
    /// The burst that a command with these dependencies may join, if there is one.
    #[inline]
    pub(crate) fn burst(&mut self, dependencies: &Dependencies) -> Option<Burst<'_>> {
        let (timeline, awaited) = (self.timeline, self.state.awaited);
        let quirks = &timeline.backend.quirks;
        let is_allowed = quirks.costly_events
            && quirks.starts_unflushed
            && timeline.in_order
            && !timeline.profiling
            && !timeline.is_shared()
            && dependencies.commands.is_empty();
        if !is_allowed {
            return None;
        }
        let last = self.state.in_flight.back_mut()?;
        let position = last.position().filter(|&position| position >= awaited)?;
        // With no other reference, it can be found only under our lock or by its native event,
        // and then it needs no marker. A dependency's failure would be lost with it.
        if Arc::strong_count(last) > 1 || last.has_dependencies() {
            return None;
        }
        Some(Burst {
            queue: &timeline.native,
            last,
            origin: Origin::Queue {
                timeline: Arc::clone(timeline),
                position,
                follows: position,
            },
        })
    }

    /// Ends any burst. Nothing else may be enqueued before this has succeeded.
    #[inline]
    pub(super) fn mark_last(&self) -> Result<()> {
        let last = self.state.in_flight.back();
        last.map_or(Ok(()), |last| last.materialize().map(drop))
    }
}

impl Burst<'_> {
    /// Records what `command` enqueues without an event.
    #[inline]
    pub(crate) fn join(
        self,
        command: impl FnOnce(&cl::Queue) -> Result<()>,
    ) -> Result<Arc<Command>> {
        command(self.queue)?;
        let context = self.last.context();
        *self.last = Command::new(None, context, self.origin, Dependencies::default());
        Ok(Arc::clone(self.last))
    }
}
