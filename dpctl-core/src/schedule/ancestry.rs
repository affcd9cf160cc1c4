//! Marks the commands that come before a host task.

use std::borrow::Cow;
use std::sync::Arc;

use super::command::Origin;
use super::{Command, Scheduler};
use crate::sync::{Mutex, Ordering};

/// Sets [`Command::precedes_task`] on `start` and on all its unsettled predecessors, however
/// distant, and returns the schedulers of the contexts that it met, some of them more than once.
///
/// It stops at a command that is marked already, so each is visited once however many tasks follow.
pub(crate) fn mark_as_preceding_a_task(start: &Arc<Command>) -> Vec<Arc<Scheduler>> {
    // Another thread must not stop at a marked command whose predecessors are not marked yet.
    static WALKING: Mutex<()> = Mutex::new(());

    let _walking = WALKING.lock();
    let mut schedulers = Vec::<Arc<Scheduler>>::new();
    let mut unvisited = vec![Arc::clone(start)];
    while let Some(command) = unvisited.pop() {
        if schedulers.last().map(|last| last.backend.id()) != Some(command.context()) {
            schedulers.extend(command.scheduler().map(Cow::into_owned));
        }
        if command.is_settled() || command.precedes_task.swap(true, Ordering::AcqRel) {
            continue;
        }
        unvisited.extend(command.dependencies().commands);
        if let Origin::Queue {
            timeline, follows, ..
        } = &command.origin
        {
            unvisited.extend(timeline.take_unmarked_before(*follows));
        }
    }
    schedulers
}
