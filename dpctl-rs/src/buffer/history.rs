//! The commands that may still be using a buffer, and what the next one must wait for.
//!
//! The borrow rules keep a write from being submitted at the same time as any other use of its
//! bytes, so no lock is held between finding a command's dependencies and recording it.

use std::ops::Range;

use dpctl_core::{Event, Queue};
use smallvec::SmallVec;

pub(crate) type Events = SmallVec<[Event; 16]>;

/// What a command does with some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// It may read them and write them.
    Modify,
    /// It writes all of them and reads none, so it does not care if an earlier write failed.
    Overwrite,
}

struct Use {
    bytes: Range<usize>,
    event: Event,
    /// How many uses were recorded before this one.
    serial: u64,
}

impl Use {
    fn overlaps(&self, bytes: &Range<usize>) -> bool {
        self.bytes.start < bytes.end && bytes.start < self.bytes.end
    }

    fn lies_within(&self, bytes: &Range<usize>) -> bool {
        bytes.start <= self.bytes.start && self.bytes.end <= bytes.end
    }

    fn has_ended(&self) -> bool {
        self.event.known_outcome().is_some()
    }
}

/// A use is forgotten once it has ended or a later one stands in for it. A failed write stays
/// until it is reported or overwritten, so that nothing computes with what it left.
#[derive(Default)]
pub(super) struct History {
    writers: SmallVec<[Use; 1]>,
    readers: SmallVec<[Use; 2]>,
    recorded: u64,
    /// The number of readers at which the ended ones are next swept out.
    sweep_at: usize,
}

impl History {
    /// Adds to `after` what a command on `queue` must depend on, and returns a mark for
    /// [`Self::record`].
    #[inline]
    pub(super) fn dependencies(
        &mut self,
        queue: &Queue,
        bytes: &Range<usize>,
        access: Access,
        after: &mut Events,
    ) -> u64 {
        // Arguments often come from the same command, and then sit next to each other.
        let mut add = |event: &Event| {
            if after.last() != Some(event) {
                after.push(event.clone());
            }
        };
        // Asking the driver keeps an ended command's failure from a command that only follows it.
        let must_order =
            |earlier: &Use| !queue.already_follows(&earlier.event) && !earlier.event.has_ended();
        self.writers.retain(|writer| {
            let succeeded = matches!(writer.event.known_outcome(), Some(Ok(())));
            // Data flows from a writer, so its failure must too, even if the order is implied.
            if !succeeded
                && writer.overlaps(bytes)
                && (access != Access::Overwrite || must_order(writer))
            {
                add(&writer.event);
            }
            !succeeded
        });
        if access != Access::Read {
            let readers = self.readers.iter().filter(|reader| reader.overlaps(bytes));
            readers
                .filter(|reader| must_order(reader))
                .for_each(|reader| add(&reader.event));
        }
        self.recorded
    }

    /// Notes the command that was submitted after [`Self::dependencies`] gave `mark`.
    #[inline]
    pub(super) fn record(
        &mut self,
        queue: &Queue,
        bytes: Range<usize>,
        access: Access,
        mark: u64,
        event: &Event,
    ) {
        let new = Use {
            bytes,
            event: event.clone(),
            serial: self.recorded,
        };
        self.recorded += 1;
        if access != Access::Read {
            self.writers
                .retain(|earlier| !earlier.lies_within(&new.bytes));
            self.readers
                .retain(|earlier| !earlier.lies_within(&new.bytes));
            return self.writers.push(new);
        }
        // A read recorded since the mark is another thread's, and may be behind ours in the queue.
        let mut recent = self.readers.iter_mut().rev().take(4);
        if let Some(earlier) = recent.find(|earlier| {
            earlier.serial < mark
                && earlier.lies_within(&new.bytes)
                && queue.already_follows(&earlier.event)
        }) {
            *earlier = new;
            return;
        }
        if self.readers.len() >= self.sweep_at {
            self.readers.retain(|reader| !reader.has_ended());
            self.sweep_at = 2 * self.readers.len() + 2;
        }
        self.readers.push(new);
    }

    pub(super) fn writers(&self) -> Events {
        self.writers
            .iter()
            .map(|writer| writer.event.clone())
            .collect()
    }

    pub(super) fn take_readers(&mut self) -> Events {
        self.readers.drain(..).map(|reader| reader.event).collect()
    }

    /// Forgets the ended writes to `bytes`, whose failures the user is about to be told of.
    pub(super) fn forget_ended_writers(&mut self, bytes: &Range<usize>) {
        self.writers
            .retain(|writer| !(writer.overlaps(bytes) && writer.has_ended()));
    }
}
