//! A command that ends when the host says so.

use std::sync::{Arc, OnceLock};

use super::{Command, Dependencies, Origin};
use crate::cl;
use crate::context::Backend;
use crate::error::{Result, bail, error};
use crate::host::monitor;

/// Holds back the device's commands that depend on it. Dropping it unopened opens it as failed,
/// so nothing waits for ever.
pub(crate) struct Gate(Arc<Command>);

impl Gate {
    /// Also starts the monitor, so that arranging to open the gate cannot fail later.
    pub(crate) fn new(backend: &Backend) -> Result<Self> {
        if backend.quirks.user_events_block {
            bail!(
                Unsupported,
                "this driver cannot make a queue wait for a host task or for another context"
            );
        }
        monitor::start()?;
        let native = cl::Event::user(&backend.handle)?;
        Ok(Self(Command::new(
            Some(native),
            backend.id(),
            Origin::Host {
                opened: OnceLock::new(),
            },
            Dependencies::default(),
        )))
    }

    /// Stands in, on `backend`'s context, for a command of another context.
    pub(crate) fn bridge(backend: &Backend, remote: &Arc<Command>) -> Result<Arc<Command>> {
        let gate = Self::new(backend)?;
        let local = Arc::clone(gate.command());
        // The dependent lists `remote` too, and learns of a failure from there.
        monitor::after([Arc::clone(remote)], move || gate.open(Ok(())));
        Ok(local)
    }

    pub(crate) fn command(&self) -> &Arc<Command> {
        &self.0
    }

    pub(crate) fn open(self, outcome: Result<()>) {
        self.0.settle(outcome);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        if !self.0.is_settled() {
            self.0
                .settle(Err(error!(CommandFailed, "a host task was abandoned")));
        }
        // A queue stays stuck until this succeeds, so a refusal is worth a second try.
        if let Some(native) = self.0.native()
            && let Err(error) = native.complete().or_else(|_| native.complete())
        {
            log::error!("cannot release the commands that wait for the host: {error}");
        }
        if let Origin::Host { opened } = self.0.origin() {
            opened.get_or_init(|| ());
        }
    }
}
