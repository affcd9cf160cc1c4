//! Sees to it that nothing reads tracked memory before all of it has been written once.

use super::commands::submit_in_order;
use super::{Access, TrackedMemory, Use};
use crate::error::{Result, bail};
use crate::event::Event;
use crate::queue::Queue;
use crate::sync::{AtomicBool, Mutex, Ordering};

/// What new memory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initially {
    /// Whatever was there before.
    Unspecified,
    /// Zeros.
    Zeros,
    /// Zeros, which are written at its first use, and not at all if that use overwrites all of it.
    ZerosOnDemand,
}

pub(super) struct Contents {
    /// Once this is set, `first_write` no longer matters.
    is_defined: AtomicBool,
    /// The command that gives every byte its first value. Unlike a later write, it leaves nothing to
    /// fall back on if it fails.
    first_write: Mutex<Option<Event>>,
}

impl Contents {
    pub(super) fn new(initially: Initially) -> Self {
        Self {
            is_defined: AtomicBool::new(initially == Initially::Unspecified),
            first_write: Mutex::new(None),
        }
    }

    #[inline]
    pub(super) fn is_defined(&self) -> bool {
        self.is_defined.load(Ordering::Acquire)
    }

    /// `event` writes every byte, or fails.
    pub(super) fn note_whole_write(&self, event: &Event) {
        *self.first_write.lock() = Some(Event::implicit(event.command()));
    }

    /// Calls `zero` unless there has been a first write. It returns its command, if it makes one.
    pub(super) fn define(&self, zero: impl FnOnce() -> Result<Option<Event>>) -> Result<()> {
        let mut first_write = self.first_write.lock();
        if first_write.is_none() && !self.is_defined() {
            *first_write = zero()?;
        }
        // A write that is skipped after a failure has no outcome until its turn has come.
        let outcome = |write: &Event| {
            let skipped = write.command().dependencies().failure().cloned();
            skipped.map(Err).or_else(|| write.known_outcome())
        };
        match first_write.as_ref().map_or(Some(Ok(())), outcome) {
            Some(Err(error)) => bail!(
                CommandFailed,
                "a buffer is unusable until all of it is overwritten, since zeroing it or its \
                 first write failed: {error}"
            ),
            Some(Ok(())) => {
                *first_write = None;
                self.is_defined.store(true, Ordering::Release);
            }
            None => {}
        }
        Ok(())
    }

    pub(super) fn is_known_to_be_written(&self) -> bool {
        let first_write = self.first_write.lock();
        (first_write.as_ref()).is_some_and(|write| matches!(write.known_outcome(), Some(Ok(()))))
    }
}

impl TrackedMemory {
    /// Has `queue` zero the memory, unless it has been written.
    pub(super) fn define_for_command(&self, queue: &Queue) -> Result<()> {
        self.0.contents.define(|| {
            let uses = [Use::new(self, 0..self.size(), Access::Overwrite)];
            // SAFETY: the memory has that many bytes, and its other uses are ordered.
            let fill =
                |after: &[&Event]| unsafe { queue.fill(self.as_ptr(), &[0], self.size(), after) };
            submit_in_order(queue, &[], &uses, fill).map(Some)
        })
    }
}
