//! Users' code that runs on the host, in the queue's order.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Queue;
use super::op::Op;
use crate::error::{Result, error};
use crate::event::Event;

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
        let task = |inputs| match catch_unwind(AssertUnwindSafe(|| task(inputs))) {
            Ok(result) => result.map_err(|why| error!(CommandFailed, "a host task failed: {why}")),
            Err(panic) => Err(error!(
                CommandFailed,
                "a host task panicked: {}",
                describe(&*panic)
            )),
        };
        self.submit(Op::HostTask(Box::new(task)), after)
    }
}

fn describe(panic: &(dyn Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal
        .or_else(|| panic.downcast_ref::<String>().map(String::as_str))
        .unwrap_or("no message")
}
