//! The commands that may still be using a buffer, and what the next one must wait for.
//!
//! The borrow rules keep a write from being submitted at the same time as any other use of its
//! bytes, so no lock is held between finding a command's dependencies and recording it.

use std::collections::BTreeMap;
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

/// A stretch of bytes that the same commands use.
#[derive(Clone, Default)]
struct Segment {
    end: usize,
    /// The last command to write it. A failed one stays until it is reported or overwritten, so that
    /// nothing computes with what it left.
    writer: Option<Event>,
    /// The commands that have read it since, each with the value that [`History::recorded`] had.
    readers: SmallVec<[(Event, u64); 2]>,
}

impl Segment {
    /// Forgets the commands that no longer matter, and returns whether any is left.
    fn prune(&mut self) -> bool {
        self.writer.take_if(|writer| has_succeeded(writer));
        self.readers.retain(|(reader, _)| !is_settled(reader));
        self.writer.is_some() || !self.readers.is_empty()
    }

    /// Whether no command is left that matters. Unlike [`Self::prune`], this stops at one that does.
    fn is_spent(&mut self) -> bool {
        self.writer.take_if(|writer| has_succeeded(writer));
        while (self.readers.last()).is_some_and(|(reader, _)| is_settled(reader)) {
            self.readers.pop();
        }
        self.writer.is_none() && self.readers.is_empty()
    }

    fn add_reader(&mut self, queue: &Queue, mark: u64, new: (Event, u64)) {
        // A read recorded since the mark is another thread's, and may be behind ours in the queue.
        let mut recent = self.readers.iter_mut().rev().take(4);
        match recent.find(|(earlier, serial)| *serial < mark && queue.already_follows(earlier)) {
            Some(earlier) => *earlier = new,
            None => {
                if self.readers.len() == self.readers.capacity() {
                    self.prune();
                    // Room for as many again keeps the cost of pruning constant for each command.
                    self.readers.reserve(self.readers.len());
                }
                self.readers.push(new);
            }
        }
    }
}

/// A command costs time only for the segments that its bytes overlap.
#[derive(Default)]
pub(super) struct History {
    /// Disjoint, by their first byte. Bytes that no command is using may be in none.
    segments: BTreeMap<usize, Segment>,
    /// How many uses have been recorded.
    recorded: u64,
    /// The number of segments at which those of ended commands are next removed.
    prune_at: usize,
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
        let must_order = |earlier: &Event| !queue.already_follows(earlier) && !earlier.has_ended();
        let candidates = self.segments.range_mut(..bytes.end).rev().map(|(_, s)| s);
        for segment in candidates.take_while(|s| s.end > bytes.start && !bytes.is_empty()) {
            // Releasing its event later, while the new command starts, would contend with the driver.
            segment.writer.take_if(|writer| has_succeeded(writer));
            // Data flows from a writer, so its failure must too, even if the order is implied.
            if let Some(writer) = &segment.writer
                && (access != Access::Overwrite || must_order(writer))
            {
                add(writer);
            }
            if access != Access::Read {
                let readers = segment.readers.iter().map(|(reader, _)| reader);
                readers
                    .filter(|reader| must_order(reader))
                    .for_each(&mut add);
            }
        }
        self.recorded
    }

    /// Notes the command that was submitted after [`Self::dependencies`] gave `mark`. `bytes` must
    /// not be empty.
    #[inline]
    pub(super) fn record(
        &mut self,
        queue: &Queue,
        bytes: Range<usize>,
        access: Access,
        mark: u64,
        event: &Event,
    ) {
        let serial = self.recorded;
        self.recorded += 1;
        let update = |segment: &mut Segment| match access {
            Access::Read => segment.add_reader(queue, mark, (event.clone(), serial)),
            Access::Modify | Access::Overwrite => {
                segment.writer = Some(event.clone());
                segment.readers.clear();
            }
        };
        // Most commands use the same bytes as the one before.
        if let Some(same) = (self.segments.get_mut(&bytes.start)).filter(|s| s.end == bytes.end) {
            return update(same);
        }
        if self.segments.len() >= self.prune_at {
            self.segments.retain(|_, segment| segment.prune());
            self.prune_at = 2 * self.segments.len() + 2;
        }
        self.split_at(bytes.start);
        self.split_at(bytes.end);
        let is_obsolete = |_: &usize, old: &mut Segment| access != Access::Read || old.is_spent();
        (self.segments.extract_if(bytes.clone(), is_obsolete)).for_each(drop);
        let mut start = bytes.start;
        while start < bytes.end {
            let next = self.segments.range(start..bytes.end).next();
            let end = next.map_or(bytes.end, |(&next, _)| next);
            let gap = || Segment {
                end,
                ..Segment::default()
            };
            let segment = self.segments.entry(start).or_insert_with(gap);
            update(segment);
            start = segment.end;
        }
    }

    /// Makes `offset` a boundary between segments.
    fn split_at(&mut self, offset: usize) {
        let last = self.segments.range_mut(..offset).next_back();
        if let Some((_, first_part)) = last.filter(|(_, segment)| segment.end > offset) {
            let second_part = first_part.clone();
            first_part.end = offset;
            self.segments.insert(offset, second_part);
        }
    }

    pub(super) fn writers(&self) -> Events {
        let segments = self.segments.values();
        segments.filter_map(|s| s.writer.clone()).collect()
    }

    pub(super) fn take_readers(&mut self) -> Events {
        let readers = self.segments.values_mut().flat_map(|s| s.readers.drain(..));
        readers.map(|(reader, _)| reader).collect()
    }

    /// Forgets the ended writes to `bytes`, whose failures the user is about to be told of.
    pub(super) fn forget_ended_writers(&mut self, bytes: &Range<usize>) {
        let candidates = self.segments.range_mut(..bytes.end).rev().map(|(_, s)| s);
        for segment in candidates.take_while(|segment| segment.end > bytes.start) {
            segment.writer.take_if(|writer| is_settled(writer));
        }
        (self.segments.extract_if(bytes.clone(), |_, s| s.is_spent())).for_each(drop);
    }
}

fn is_settled(event: &Event) -> bool {
    event.known_outcome().is_some()
}

fn has_succeeded(event: &Event) -> bool {
    matches!(event.known_outcome(), Some(Ok(())))
}
