//! A command that ends when the host says so.

use std::mem;
use std::sync::Arc;

use super::command::Origin;
use super::{Command, Dependencies, Label, Scheduler, monitor};
use crate::cl;
use crate::error::{Result, error};
use crate::sync::{Condvar, Mutex, Ordering};
use crate::threads::pool;

/// Holds back the device's commands that depend on it. Dropping it unopened opens it as failed,
/// so nothing waits for ever.
pub(crate) struct Gate {
    command: Arc<Command>,
    outcome: Option<Result<()>>,
}

impl Gate {
    /// This also starts the monitor, so that arranging to open the gate cannot fail later.
    pub(crate) fn new(scheduler: &Arc<Scheduler>, label: Label) -> Result<Self> {
        monitor::start()?;
        let event = cl::Event::user(&scheduler.backend.handle)?;
        scheduler.closed_gates.fetch_add(1, Ordering::Relaxed);
        let origin = Origin::Gate {
            scheduler: Arc::clone(scheduler),
            opened: Signal::default(),
        };
        Ok(Self {
            command: Command::new(label, origin, Some(event), Dependencies::default()),
            outcome: None,
        })
    }

    /// A command of `scheduler`'s context that ends once the host has seen `remote` end, which may be of
    /// any context.
    pub(crate) fn bridge(
        scheduler: &Arc<Scheduler>,
        remote: &Arc<Command>,
    ) -> Result<Arc<Command>> {
        let gate = Self::new(scheduler, Label::Marker)?;
        let local = Arc::clone(gate.command());
        // The dependent lists `remote` too, and learns of a failure from there.
        monitor::after([Arc::clone(remote)], &pool::JOBS, move || gate.open(Ok(())));
        Ok(local)
    }

    pub(crate) fn command(&self) -> &Arc<Command> {
        &self.command
    }

    pub(crate) fn open(mut self, outcome: Result<()>) {
        self.outcome = Some(outcome);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        let Some(scheduler) = self.command.own_scheduler() else {
            return;
        };
        let abandoned = || Err(error!(CommandFailed, "work on the host was abandoned"));
        let outcome = mem::take(&mut self.outcome).unwrap_or_else(abandoned);
        let [gate, command] = [(); 2].map(|()| Arc::clone(&self.command));
        // The native event always succeeds, and the failure stays in the command.
        let complete = move || gate.native_event()?.complete();
        scheduler.retry_until_done(complete, move || {
            command.settle(outcome);
            if let Origin::Gate { scheduler, opened } = &command.origin {
                scheduler.closed_gates.fetch_sub(1, Ordering::Release);
                opened.set();
            }
        });
    }
}

/// A flag that threads can sleep on.
#[derive(Default)]
pub(super) struct Signal {
    is_set: Mutex<bool>,
    was_set: Condvar,
}

impl Signal {
    fn set(&self) {
        *self.is_set.lock() = true;
        self.was_set.notify_all();
    }

    pub(super) fn wait(&self) {
        let mut is_set = self.is_set.lock();
        while !*is_set {
            self.was_set.wait(&mut is_set);
        }
    }
}
