//! Which commands come before a host task, and which after.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::command::Origin;
use super::{Command, Scheduler};
use crate::error::{Result, bail};
use crate::sync::{Mutex, Ordering};

thread_local! {
    /// The gate of the host task that this thread is running.
    static RUNNING_TASK: RefCell<Option<Arc<Command>>> = const { RefCell::new(None) };
}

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

/// Calls `task`, which must not panic, as the work that `gate` stands for.
pub(crate) fn run_as_task<T>(gate: &Arc<Command>, task: impl FnOnce() -> T) -> T {
    RUNNING_TASK.set(Some(Arc::clone(gate)));
    let result = task();
    RUNNING_TASK.set(None);
    result
}

/// Fails if this thread is running a host task that any of `commands` must wait for.
#[inline]
pub(crate) fn check_task_can_wait(commands: impl FnOnce() -> Vec<Arc<Command>>) -> Result<()> {
    if let Ok(Some(task)) = RUNNING_TASK.try_with(|task| task.borrow().clone()) {
        if any_follows(commands(), &task) {
            bail!(
                InvalidArgument,
                "a host task cannot wait for a command that comes after it, as it would wait for ever: \
             give the task its buffers as arguments"
            );
        }
    }
    Ok(())
}

fn any_follows(mut unvisited: Vec<Arc<Command>>, earlier: &Arc<Command>) -> bool {
    // The visited commands are kept, so that no other can get the address of one.
    let (mut visited, mut kept) = (HashSet::new(), Vec::new());
    let mut searched_to = HashMap::new();
    while let Some(command) = unvisited.pop() {
        if Arc::ptr_eq(&command, earlier) {
            return true;
        }
        if command.is_settled() || !visited.insert(Arc::as_ptr(&command)) {
            continue;
        }
        unvisited.extend(command.dependencies().commands);
        if let Origin::Queue {
            timeline, follows, ..
        } = &command.origin
        {
            let start = searched_to.entry(Arc::as_ptr(timeline)).or_insert(0);
            let end = (*follows).max(*start);
            unvisited.extend(timeline.in_flight_at(*start..end));
            *start = end;
        }
        kept.push(command);
    }
    false
}
