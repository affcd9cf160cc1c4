//! A queue's failed commands, kept until someone has been told.

use std::collections::HashMap;
use std::sync::Arc;
use std::{iter, mem};

use crate::error::{Error, Result, WeakError, error};
use crate::os;
use crate::sync::Mutex;
use crate::threads::pool;

/// Receives the failures of commands that had been accepted.
pub type ErrorHandler = Arc<dyn Fn(&Error) + Send + Sync>;

/// How many failures are kept whole. Later ones keep their message only while an event does.
const MAX_KEPT: usize = 256;

pub(crate) struct Failures {
    handler: Option<ErrorHandler>,
    untold: Mutex<Untold>,
}

#[derive(Default)]
struct Untold {
    waiter: Backlog,
    handler: Backlog,
}

impl Failures {
    pub(super) fn new(handler: Option<ErrorHandler>) -> Self {
        Self {
            handler,
            untold: Mutex::default(),
        }
    }

    pub(super) fn report(&self, error: &Error) {
        let mut untold = self.untold.lock();
        untold.waiter.add(error);
        if self.handler.is_some() {
            untold.handler.add(error);
        }
    }

    /// A wait on an event has returned `error`, so a wait on the queue need not.
    pub(crate) fn acknowledge(&self, error: &Error) {
        self.untold.lock().waiter.remove(error);
    }

    /// The first failure that no wait has returned. The rest are logged and forgotten.
    #[inline]
    pub(crate) fn take(&self) -> Result<()> {
        let mut untold = self.untold.lock();
        if untold.waiter.is_empty() {
            return Ok(());
        }
        let mut errors = mem::take(&mut untold.waiter).into_errors();
        drop(untold);
        let first = errors.next();
        (errors.take(MAX_KEPT)).for_each(|error| log::warn!("{error}"));
        first.map_or(Ok(()), Err)
    }

    /// Calls the handler, on this thread, with each failure that it has not had.
    pub(crate) fn deliver(&self) {
        if let Some(handler) = &self.handler {
            let backlog = mem::take(&mut self.untold.lock().handler);
            backlog.into_errors().for_each(|error| handler(&error));
        }
    }
}

impl Drop for Failures {
    fn drop(&mut self) {
        // What the handler owns may call this library as it goes, and we may be under the lock of
        // another queue whose command depended on this one's.
        if let Some(handler) = self.handler.take().filter(|_| !os::is_forked()) {
            pool::TASKS.spawn(Box::new(move || drop(handler)));
        }
        for error in &self.untold.get_mut().waiter.kept {
            log::warn!("nobody waited for this failure: {error}");
        }
    }
}

/// Any number of failures, in bounded memory. One that several commands inherit counts once.
#[derive(Default)]
struct Backlog {
    /// The oldest.
    kept: Vec<Error>,
    /// The later ones that may still be inherited or acknowledged, by their ids.
    overflow: HashMap<usize, WeakError>,
    /// How many more there were, which nothing refers to any longer.
    forgotten: usize,
    /// The size at which `overflow` is next searched for such.
    prune_at: usize,
}

impl Backlog {
    fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.overflow.is_empty() && self.forgotten == 0
    }

    fn add(&mut self, error: &Error) {
        let id = error.id();
        if self.overflow.contains_key(&id) || self.kept.iter().any(|kept| kept.id() == id) {
            return;
        }
        if self.kept.len() < MAX_KEPT {
            return self.kept.push(error.clone());
        }
        let before = self.overflow.len();
        if before >= self.prune_at {
            self.overflow.retain(|_, error| error.upgrade().is_some());
            self.forgotten += before - self.overflow.len();
            self.prune_at = 2 * self.overflow.len() + MAX_KEPT;
        }
        self.overflow.insert(id, error.downgrade());
    }

    fn remove(&mut self, error: &Error) {
        self.kept.retain(|kept| kept.id() != error.id());
        self.overflow.remove(&error.id());
    }

    fn into_errors(self) -> impl Iterator<Item = Error> {
        let overflow = self.overflow.into_values().map(|error| error.upgrade());
        let later = overflow.chain(iter::repeat_n(None, self.forgotten));
        self.kept.into_iter().chain(later.map(|error| {
            error.unwrap_or_else(|| {
                error!(
                    CommandFailed,
                    "a command failed, and its message was not kept, since {MAX_KEPT} earlier \
                     failures of its queue had not been reported"
                )
            })
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_counts_every_failure_once_and_stays_small() {
        let mut backlog = Backlog::default();
        for number in 0..100_000 {
            let error = error!(CommandFailed, "number {number}");
            backlog.add(&error);
            backlog.add(&error);
        }
        assert!(backlog.kept.len() + backlog.overflow.len() <= 2 * MAX_KEPT);
        let messages: Vec<_> = backlog.into_errors().map(|e| e.to_string()).collect();
        assert_eq!(
            (messages.len(), messages[1].as_str()),
            (100_000, "number 1")
        );
    }

    #[test]
    fn acknowledging_the_first_failures_leaves_the_later_ones() {
        let errors: Vec<_> = (0..1000).map(|n| error!(CommandFailed, "{n}")).collect();
        let mut backlog = Backlog::default();
        errors.iter().for_each(|error| backlog.add(error));
        errors[..999].iter().for_each(|error| backlog.remove(error));
        let left: Vec<_> = backlog.into_errors().map(|e| e.to_string()).collect();
        assert_eq!(left, ["999"]);
    }
}
