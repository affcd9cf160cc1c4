//! Users' code that runs on the host, in the queue's order.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, mem};

use super::Queue;
use super::op::Op;
use crate::error::{Error, Result, error};
use crate::event::Event;
use crate::os;
use crate::threads::pool;

/// Why a host task failed.
pub type TaskError = Box<dyn std::error::Error + Send + Sync>;

/// Takes the outcome of the task's dependencies, and gives the task's own. It never panics.
pub(super) type Task = Box<dyn FnOnce(Result<()>) -> Result<()> + Send>;

impl Queue {
    /// Submits `task` to run on one of our threads, in the queue's order and after `after`.
    ///
    /// If this returns an event, the task is called exactly once, with the outcome of its
    /// dependencies. Its event fails if they did, or if it returns an error or panics. It may
    /// use this library, but waiting for its own queue would be waiting for itself.
    pub fn host_task(
        &self,
        after: &[&Event],
        task: impl FnOnce(Result<()>) -> Result<(), TaskError> + Send + 'static,
    ) -> Result<Event> {
        // The user's error is printed by the user's code too.
        let task = |inputs| task(inputs).map_err(|why| failure_of("a host task", why));
        let task = |inputs| {
            catch_unwind(AssertUnwindSafe(|| task(inputs))).unwrap_or_else(|panic| {
                Err(error!(
                    CommandFailed,
                    "a host task panicked: {}",
                    describe(&*panic)
                ))
            })
        };
        self.submit(Op::HostTask(Box::new(task)), after)
    }
}

/// The failure of `what`, for a reason of the user's own.
pub(crate) fn failure_of(what: &str, why: TaskError) -> Error {
    error!(CommandFailed, "{what} failed: {why}").with_source(Cause(why))
}

/// A task's error, which the failure of its command keeps.
struct Cause(TaskError);

impl AsRef<dyn std::error::Error> for Cause {
    fn as_ref(&self) -> &(dyn std::error::Error + 'static) {
        &*self.0
    }
}

impl Drop for Cause {
    /// What the error owns may call this library as it goes, and we may be under a queue's lock.
    fn drop(&mut self) {
        let error = mem::replace(&mut self.0, Box::new(fmt::Error));
        match os::is_forked() {
            true => mem::forget(error),
            false => pool::TASKS.spawn(Box::new(move || drop(error))),
        }
    }
}

fn describe(panic: &(dyn Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal
        .or_else(|| panic.downcast_ref::<String>().map(String::as_str))
        .unwrap_or("no message")
}
