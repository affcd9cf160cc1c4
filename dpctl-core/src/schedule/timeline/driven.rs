//! Running a queue's commands on a driver that has no threads of its own.
//!
//! Such a driver runs commands inside the call that flushes or waits, and that call spins for as long
//! as a user event holds one back. So we never flush. We wait for each command as it is enqueued,
//! unless something that it needs has not ended. Then it is held, with all that follows it, and one of
//! our threads looks again shortly.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use opencl_sys::CL_COMPLETE;

use super::Submission;
use crate::deque::pop_front_if;
use crate::schedule::{Command, Commands, monitor};

const LOOK_AGAIN: Duration = Duration::from_millis(1);

/// The part of an in-order queue that has not run yet.
#[derive(Default)]
pub(super) struct Backlog {
    /// The position of the first command that has not run.
    next: u64,
    /// The commands that wait for more than the queue's order: their positions, and what for.
    waits: VecDeque<(u64, Commands)>,
    has_reminder: bool,
}

impl Submission<'_> {
    /// Notes that the next command of a driven queue waits for `command`.
    #[inline]
    pub(super) fn note_wait(&mut self, command: &Arc<Command>) {
        let position = self.timeline.submitted();
        if let Some(backlog) = &mut self.state.backlog {
            match backlog.waits.back_mut() {
                Some((last, commands)) if *last == position => commands.push(Arc::clone(command)),
                _ => (backlog.waits)
                    .push_back((position, [Arc::clone(command)].into_iter().collect())),
            }
        }
    }

    /// Undoes [`Self::note_wait`] for a command that the driver has refused.
    #[cold]
    pub(super) fn forget_waits(&mut self) {
        let position = self.timeline.submitted();
        if let Some(backlog) = &mut self.state.backlog {
            backlog.waits.retain(|(at, _)| *at != position);
        }
    }

    /// Runs the commands of a driven queue, up to the first that must be held.
    pub(super) fn drive(&mut self) {
        let Some(mut backlog) = self.state.backlog.take() else {
            return;
        };
        let has_ended = |command: &Arc<Command>| {
            command.is_settled() || command.native_status().is_some_and(|s| s <= CL_COMPLETE)
        };
        let first = self.state.index_of(backlog.next);
        for command in self.state.in_flight.range(first..) {
            let position = command.position().unwrap_or_default();
            let is_met =
                |(at, waits): &mut (u64, Commands)| *at <= position && waits.iter().all(has_ended);
            while pop_front_if(&mut backlog.waits, is_met).is_some() {}
            if backlog.waits.front().is_some_and(|(at, _)| *at <= position) {
                break;
            }
            // A failure of the command itself shows in its status.
            let has_run = command.own_event().is_none_or(|event| event.run().is_ok());
            if !(has_run || has_ended(command)) {
                break;
            }
            backlog.next = position + 1;
        }
        let is_behind = self.state.index_of(backlog.next) < self.state.in_flight.len();
        let is_lost = self.timeline.scheduler.check_device().is_err();
        if is_behind && !is_lost && !std::mem::replace(&mut backlog.has_reminder, true) {
            let timeline = Arc::clone(self.timeline);
            monitor::later(LOOK_AGAIN, move || {
                timeline.submit(|queue| {
                    (queue.state.backlog.iter_mut()).for_each(|b| b.has_reminder = false);
                });
            });
        }
        self.state.backlog = Some(backlog);
    }
}
