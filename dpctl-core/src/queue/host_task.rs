//! Commands that run on the host, in the queue's order.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Queue;
use super::timeline::Submission;
use crate::error::{Result, error};
use crate::event::{Command, Commands, Dependencies, Event, Gate};
use crate::host::monitor;
use crate::memory::{self, Block};

/// Why a host task failed.
pub type TaskError = Box<dyn std::error::Error + Send + Sync>;

/// A command on the queue whose work is done by the host: a no-op that ends when the work may
/// start, and a second that waits for a gate.
struct HostCommand {
    start: Arc<Command>,
    end: Arc<Command>,
}

impl HostCommand {
    fn enqueue(queue: &mut Submission, mut after: Dependencies, gate: &Gate) -> Result<Self> {
        let start = queue.no_op(Dependencies::hidden(after.commands.iter().cloned()))?;
        after
            .commands
            .extend([Arc::clone(&start), Arc::clone(gate.command())]);
        let end = queue.no_op(after)?;
        end.set_first_step(Arc::clone(&start));
        Ok(Self { start, end })
    }
}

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
        let mut dependencies = self.resolve(after)?;
        let listed = Dependencies {
            commands: dependencies.commands.clone(),
            ..dependencies
        };
        // Other code may reach viewed memory at any point in the queue, so the device gets it
        // before the task, which brings it back up to date, and again straight after.
        let lends = self
            .context()
            .residency()
            .is_some_and(|residency| residency.has_views());
        if lends {
            let before = self.submit_no_op(Dependencies::hidden(dependencies.commands))?;
            dependencies = Dependencies::hidden([Arc::clone(before.command())]);
        }

        let gate = Gate::new(self.context().backend())?;
        let timeline = &self.0.timeline;
        let (HostCommand { start, end }, mut ready) =
            memory::with_host_access(self.context(), timeline, dependencies, |after| {
                HostCommand::enqueue(&mut timeline.lock(), after, &gate)
            })?;
        ready.push(Arc::clone(&start));
        monitor::after(ready.clone(), move || {
            let inputs = ready.iter().rev().try_for_each(|command| command.result());
            let outcome = match catch_unwind(AssertUnwindSafe(|| task(inputs.clone()))) {
                Ok(result) => {
                    result.map_err(|why| error!(CommandFailed, "a host task failed: {why}"))
                }
                Err(panic) => Err(error!(
                    CommandFailed,
                    "a host task panicked: {}",
                    describe(&*panic)
                )),
            };
            gate.open(inputs.and(outcome));
        });
        if !lends {
            return Ok(Event::first(end));
        }
        let mut after = listed;
        after.commands.push(Arc::clone(&end));
        // The task is under way, so this call must not fail.
        Ok(self.submit_no_op(after).unwrap_or_else(|error| {
            log::warn!("cannot give viewed memory back to the device after a host task: {error}");
            Event::first(end)
        }))
    }

    /// Submits work of our own that one of our threads does. It is skipped after a failure.
    pub(super) fn submit_host_work(
        &self,
        dependencies: Dependencies,
        blocks: &[Block],
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<Event> {
        let gate = Gate::new(self.context().backend())?;
        let mut ready = Commands::new();
        let event = self.submit(dependencies, blocks, |queue, after| {
            let HostCommand { start, end } = HostCommand::enqueue(queue, after, &gate)?;
            ready.push(start);
            Ok(end)
        })?;
        monitor::after(ready.clone(), move || {
            gate.open(
                ready
                    .iter()
                    .try_for_each(|start| start.result())
                    .and_then(|()| work()),
            );
        });
        Ok(event)
    }
}

fn describe(panic: &(dyn Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal
        .or_else(|| panic.downcast_ref::<String>().map(String::as_str))
        .unwrap_or("no message")
}
