//! A queue's failed commands, kept until someone has been told.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::cl;
use crate::error::{Error, Result};
use crate::host::workers;

/// Receives the failures of commands that had been accepted.
pub type ErrorHandler = Arc<dyn Fn(&Error) + Send + Sync>;

/// Later failures are mostly echoes of the first, and still reach whoever waits on their events.
const MAX_KEPT: usize = 64;

pub(crate) struct Failures {
    handler: Option<ErrorHandler>,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    for_waiter: Vec<Error>,
    for_handler: Vec<Error>,
}

impl Failures {
    pub(super) fn new(handler: Option<ErrorHandler>) -> Self {
        Self {
            handler,
            pending: Mutex::default(),
        }
    }

    /// A failure that several commands inherit counts once.
    pub(crate) fn report(&self, error: &Error) {
        let keep = |list: &mut Vec<Error>| {
            if list.len() < MAX_KEPT && !list.iter().any(|kept| kept.is(error)) {
                list.push(error.clone());
            }
        };
        let mut pending = self.pending.lock();
        keep(&mut pending.for_waiter);
        if self.handler.is_some() {
            keep(&mut pending.for_handler);
        }
    }

    /// A wait on an event has returned `error`, so a wait on the queue need not.
    pub(crate) fn acknowledge(&self, error: &Error) {
        self.pending
            .lock()
            .for_waiter
            .retain(|kept| !kept.is(error));
    }

    /// The first failure that no wait has returned. The rest are logged and forgotten.
    pub(super) fn take(&self) -> Result<()> {
        let mut errors = mem::take(&mut self.pending.lock().for_waiter).into_iter();
        let first = errors.next();
        errors.for_each(|error| log::warn!("{error}"));
        first.map_or(Ok(()), Err)
    }

    /// Calls the handler, on this thread, with each failure that it has not had.
    pub(crate) fn deliver(&self) {
        if let Some(handler) = &self.handler {
            let errors = mem::take(&mut self.pending.lock().for_handler);
            errors.iter().for_each(|error| handler(error));
        }
    }
}

impl Drop for Failures {
    fn drop(&mut self) {
        // What the handler owns may call this library as it goes, and we may be under the lock of
        // another queue whose command depended on this one's.
        if let Some(handler) = self.handler.take().filter(|_| !cl::is_forked()) {
            workers::spawn(Box::new(move || drop(handler)));
        }
        for error in &self.pending.get_mut().for_waiter {
            log::warn!("nobody waited for this failure: {error}");
        }
    }
}
