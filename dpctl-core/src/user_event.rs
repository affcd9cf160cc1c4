//! Events that the user's code ends.

use std::fmt;
use std::sync::Arc;

use crate::context::Context;
use crate::error::Result;
use crate::event::Event;
use crate::os;
use crate::queue::{TaskError, failure_of};
use crate::schedule::{Gate, Label};
use crate::sync::Mutex;

/// The power to end one event, which commands of any queue can depend on. Dropping it first fails the
/// event, so that nothing waits for ever.
pub struct UserEvent {
    event: Event,
    /// `None` once the event has been ended.
    gate: Mutex<Option<Gate>>,
}

impl UserEvent {
    /// An event of `context` that has not ended.
    pub fn new(context: &Context) -> Result<Self> {
        context.check_usable()?;
        let gate = Gate::new(context.scheduler(), Label::Marker)?;
        Ok(Self {
            event: Event::another(Arc::clone(gate.command())),
            gate: Mutex::new(Some(gate)),
        })
    }

    /// The event, to wait for or to depend on.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Ends the event with `outcome`. Returns false, and changes nothing, if it has been ended before.
    pub fn end(&self, outcome: Result<(), TaskError>) -> Result<bool> {
        os::check_not_forked()?;
        let Some(gate) = self.gate.lock().take() else {
            return Ok(false);
        };
        gate.open(outcome.map_err(|why| failure_of("a user event", why)));
        Ok(true)
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        // Ending fails only in a forked process, where dropping the gate would call the driver.
        if (self.end(Err("it was deleted before it was completed".into()))).is_err() {
            std::mem::forget(self.gate.get_mut().take());
        }
    }
}

impl fmt::Debug for UserEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("UserEvent").field(&self.event).finish()
    }
}
