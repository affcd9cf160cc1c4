//! The commands that may still be using some memory, and what the next one must wait for.
//!
//! No lock is held between finding a command's dependencies and recording it. So a command replaces
//! only those that were recorded before it looked, and another thread's later one stays beside it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::event::Event;
use crate::queue::Queue;
use crate::schedule::Command;

pub(super) type Events = SmallVec<[Event; 16]>;

/// What a command does with some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads them.
    Read,
    /// It is meant only to read them, but nothing keeps it from writing. It is ordered like a write,
    /// and yet its failure does not spoil them, and the host may go on reading them.
    DoubtfulRead,
    /// It may read them and write them.
    Modify,
    /// It writes all of them and reads none, so it does not care if an earlier write failed.
    Overwrite,
}

impl Access {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Modify | Self::Overwrite)
    }
}

/// How many uses had been recorded at some moment.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mark(u64);

/// A command, and the mark at which it was recorded.
type User = (Arc<Command>, Mark);

/// Oldest first.
#[derive(Clone, Default)]
struct Users(SmallVec<[User; 1]>);

impl Users {
    #[inline]
    fn commands(&self) -> impl Iterator<Item = &Arc<Command>> {
        self.0.iter().map(|(command, _)| command)
    }

    #[inline]
    fn add(&mut self, user: User, is_spent: fn(&Command) -> bool) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|(command, _)| !is_spent(command));
            // Room for as many again keeps the cost of this scan constant for each command.
            self.0.reserve(self.0.len());
        }
        self.0.push(user);
    }

    #[inline]
    fn forget_before(&mut self, mark: Mark) {
        match self.0.last() {
            Some((_, newest)) if *newest < mark => self.0.clear(),
            Some(_) => self.0.retain(|(_, recorded)| *recorded >= mark),
            None => {}
        }
    }

    /// Forgets the newest as far as they are spent, and returns whether none is left.
    #[inline]
    fn trim(&mut self, is_spent: fn(&Command) -> bool) -> bool {
        while self.0.last().is_some_and(|(command, _)| is_spent(command)) {
            self.0.pop();
        }
        self.0.is_empty()
    }
}

/// A stretch of bytes that the same commands use.
#[derive(Clone, Default)]
struct Segment {
    end: usize,
    /// The last command to write it, or several if they came at once. A failed one stays until it is
    /// reported or overwritten, so that nothing computes with what it left.
    writers: Users,
    /// The last doubtful read since then.
    doubtful_readers: Users,
    /// The reads since then.
    readers: Users,
}

impl Segment {
    /// Whether no command is left that matters.
    fn is_spent(&mut self) -> bool {
        self.writers.trim(Command::has_succeeded)
            & self.doubtful_readers.trim(Command::is_settled)
            & self.readers.trim(Command::is_settled)
    }

    /// Adds a command that follows those recorded before `mark`, as far as `access` demands.
    #[inline]
    fn add(&mut self, queue: &Queue, access: Access, mark: Mark, user: User) {
        if access == Access::Read {
            let mut recent = self.readers.0.iter().enumerate().rev().take(4);
            let implied =
                recent.find(|(_, (reader, at))| *at < mark && queue.already_follows(reader));
            if let Some((index, _)) = implied {
                self.readers.0.remove(index);
            }
            return self.readers.add(user, Command::is_settled);
        }
        self.readers.forget_before(mark);
        self.doubtful_readers.forget_before(mark);
        if access.writes() {
            self.writers.forget_before(mark);
            self.writers.add(user, Command::has_succeeded);
        } else {
            self.doubtful_readers.add(user, Command::is_settled);
        }
    }
}

/// A command costs time only for the segments that its bytes overlap.
#[derive(Default)]
pub(super) struct History {
    /// Disjoint, by their first byte. Bytes that no command is using may be in none.
    segments: BTreeMap<usize, Segment>,
    now: Mark,
    /// The number of segments at which those of ended commands are next removed.
    prune_at: usize,
}

impl History {
    /// Adds to `after` what a command on `queue` must wait for, and returns a mark for
    /// [`Self::record`].
    #[inline]
    pub(super) fn dependencies(
        &mut self,
        queue: &Queue,
        bytes: &Range<usize>,
        access: Access,
        after: &mut Events,
    ) -> Mark {
        let candidates = self.segments.range_mut(..bytes.end).rev().map(|(_, s)| s);
        for segment in candidates.take_while(|s| s.end > bytes.start && !bytes.is_empty()) {
            // Releasing an event later, while the new command starts, would contend with the driver.
            segment.writers.trim(Command::has_succeeded);
            let mut follow = |earlier: &Arc<Command>| {
                if !queue.already_follows(earlier) && !earlier.is_settled() {
                    after.push(Event::order_only(earlier));
                }
            };
            segment.doubtful_readers.commands().for_each(&mut follow);
            if access != Access::Read {
                segment.readers.commands().for_each(&mut follow);
            }
            if access == Access::Overwrite {
                segment.writers.commands().for_each(follow);
                continue;
            }
            // Data flows from a writer, so its failure must too, even if the order is implied.
            for writer in segment.writers.commands() {
                // Arguments often come from the same command, and then sit next to each other.
                let is_writer = |event: &Event| Arc::ptr_eq(event.command(), writer);
                if !(after.last()).is_some_and(|last| is_writer(last) && last.passes_failure()) {
                    after.push(Event::implicit(writer));
                }
            }
        }
        self.now
    }

    /// Notes the command that was submitted after [`Self::dependencies`] gave `mark`. The default mark
    /// is for a command that waited for nothing.
    #[inline]
    pub(super) fn record(
        &mut self,
        queue: &Queue,
        bytes: &Range<usize>,
        access: Access,
        mark: Mark,
        command: &Arc<Command>,
    ) {
        if bytes.is_empty() {
            return;
        }
        let recorded = self.now;
        self.now.0 += 1;
        let update = |segment: &mut Segment| {
            segment.add(queue, access, mark, (Arc::clone(command), recorded))
        };
        // Most commands use the same bytes as the one before.
        if let Some(same) = (self.segments.get_mut(&bytes.start)).filter(|s| s.end == bytes.end) {
            return update(same);
        }
        if self.segments.len() >= self.prune_at {
            self.segments.retain(|_, segment| !segment.is_spent());
            self.prune_at = 2 * self.segments.len() + 2;
        }
        self.forget(bytes, |segment| {
            if access.writes() {
                let Segment {
                    writers,
                    doubtful_readers,
                    readers,
                    ..
                } = segment;
                for users in [writers, doubtful_readers, readers] {
                    users.forget_before(mark);
                }
            }
        });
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

    /// Makes both ends of `bytes` boundaries, has `forget` thin out each segment between them, and
    /// removes those that are then spent.
    fn forget(&mut self, bytes: &Range<usize>, mut forget: impl FnMut(&mut Segment)) {
        for boundary in [bytes.start, bytes.end] {
            let last = self.segments.range_mut(..boundary).next_back();
            if let Some((_, first_part)) = last.filter(|(_, segment)| segment.end > boundary) {
                let second_part = first_part.clone();
                first_part.end = boundary;
                self.segments.insert(boundary, second_part);
            }
        }
        let mut spent = SmallVec::<[usize; 4]>::new();
        for (&start, segment) in self.segments.range_mut(bytes.clone()) {
            forget(segment);
            if segment.is_spent() {
                spent.push(start);
            }
        }
        for start in spent {
            self.segments.remove(&start);
        }
    }

    /// Forgets the ended writes to `bytes` whose failures the user `has_heard_of`.
    pub(super) fn forget_ended_writers(
        &mut self,
        bytes: &Range<usize>,
        has_heard_of: impl Fn(&Arc<Command>, Mark) -> bool,
    ) {
        let stays = |(writer, at): &mut User| !(writer.is_settled() && has_heard_of(writer, *at));
        self.forget(bytes, |segment| segment.writers.0.retain(stays));
    }

    pub(super) fn now(&self) -> Mark {
        self.now
    }

    /// What the host must wait for before it uses all the memory. Only writers pass on their failure.
    pub(super) fn before_host(&self, writes: bool) -> Events {
        let mut events = Events::new();
        for segment in self.segments.values() {
            events.extend(segment.writers.commands().map(Event::implicit));
            let readers = (segment.readers.commands()).take_while(|_| writes);
            let others = segment.doubtful_readers.commands().chain(readers);
            events.extend(others.map(Event::order_only));
        }
        events
    }
}
