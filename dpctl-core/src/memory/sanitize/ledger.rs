//! The process's live allocations.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::inspector::{Answer, Probe};
use super::usage::Writers;
use super::{Pattern, count_bytes, describe_bytes};
use crate::memory::Block;
use crate::os;
use crate::sanitize::report;
use crate::schedule::Scheduler;

/// The id of a block's context, and the block's address.
pub(super) type Key = (usize, usize);

static LIVE: Mutex<BTreeMap<Key, Arc<Record>>> = Mutex::new(BTreeMap::new());

/// What the sanitizer knows of an allocation. It prints as "an allocation of 64 bytes of host memory".
pub(super) struct Record {
    pub(super) key: Key,
    pub(super) block: Block,
    pub(super) pattern: Pattern,
    pub(super) scheduler: Weak<Scheduler>,
    guard_bytes: usize,
    /// The parameter that it was last given to, by which a user can tell which one it is.
    pub(super) last_parameter: Mutex<Option<String>>,
    pub(super) writers: Mutex<Writers>,
}

impl Record {
    pub(super) fn new(scheduler: &Arc<Scheduler>, block: Block, guard_bytes: usize) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);

        Self {
            key: (scheduler.backend().id(), block.address),
            block,
            pattern: Pattern::of_allocation(COUNT.fetch_add(1, Ordering::Relaxed)),
            scheduler: Arc::downgrade(scheduler),
            guard_bytes,
            last_parameter: Mutex::default(),
            writers: Mutex::default(),
        }
    }

    /// The addresses of the user's bytes.
    pub(super) fn bytes(&self) -> Range<usize> {
        self.block.start..self.block.start + self.block.len
    }

    /// The addresses of the guard before them, and of the one after.
    pub(super) fn guards(&self) -> [Range<usize>; 2] {
        let Range { start, end } = self.bytes();
        [start - self.guard_bytes..start, end..end + self.guard_bytes]
    }

    /// A probe for each guard, if it has any.
    pub(super) fn guard_probes(&self) -> impl Iterator<Item = Probe> {
        let guards = self.guards().into_iter().filter(|guard| !guard.is_empty());
        guards.map(|guard| Probe::of_pattern(&self.block, guard, self.pattern))
    }

    /// Words for the bytes of a guard that `probe` has found changed, if any. A write may leave some of
    /// its bytes as they were, so they are rounded out to whole scalars of `scalar_bytes`.
    pub(super) fn describe_overrun(
        &self,
        probe: &Probe,
        answer: Answer,
        scalar_bytes: usize,
    ) -> Option<String> {
        let (changed, bytes) = (probe.changed(answer)?, self.bytes());
        let mut guards = self.guards().into_iter();
        let guard = guards.find(|guard| guard.contains(&changed.start))?;
        let start = changed.start - changed.start % scalar_bytes;
        let end = changed.end.next_multiple_of(scalar_bytes);
        let changed = start.max(guard.start)..end.min(guard.end);
        let (distance, side) = match changed.start < bytes.start {
            true => (bytes.start - changed.start, "before its start"),
            false => (changed.end - bytes.end, "past its end"),
        };
        // A write that reaches the last word of a guard may have gone beyond it.
        let bound = match distance + 4 > self.guard_bytes {
            true => "at least",
            false => "up to",
        };
        let (changed, distance) = (self.describe_part(changed), count_bytes(distance));
        Some(format!("{changed}, {bound} {distance} {side}"))
    }

    /// Words like "bytes 4 to 7 of an allocation of 64 bytes of host memory".
    pub(super) fn describe_part(&self, addresses: Range<usize>) -> String {
        let offset = |address: usize| address.wrapping_sub(self.block.start) as isize;
        let bytes = describe_bytes(offset(addresses.start), offset(addresses.end - 1));
        format!("{bytes} of {self}")
    }

    /// A sentence to end a report with, which may be empty.
    pub(super) fn describe_last_use(&self) -> String {
        let parameter = self.last_parameter.lock();
        let sentence = |parameter| format!(". It was last given to {parameter}");
        parameter.as_ref().map(sentence).unwrap_or_default()
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, kind) = (count_bytes(self.block.len), self.block.kind);
        write!(f, "an allocation of {size} of {kind} memory")
    }
}

pub(super) fn add(record: Record) {
    LIVE.lock().insert(record.key, Arc::new(record));
}

pub(super) fn find(key: Key) -> Option<Arc<Record>> {
    LIVE.lock().get(&key).cloned()
}

pub(super) fn remove(key: Key) -> Option<Arc<Record>> {
    LIVE.lock().remove(&key)
}

/// Reports what is still allocated, the largest first, and those that are alike together.
pub(super) fn report_leaks() {
    if os::is_forked() {
        return;
    }
    let mut leaks = BTreeMap::new();
    for record in LIVE.lock().values() {
        let description = (record.to_string(), record.describe_last_use());
        *leaks.entry((record.block.len, description)).or_insert(0) += 1;
    }
    for ((_, (allocation, last_use)), count) in leaks.into_iter().rev() {
        let times = (count > 1).then(|| format!(", {count} times over"));
        let times = times.unwrap_or_default();
        report(format!(
            "leak: {allocation} was never freed{times}{last_use}"
        ));
    }
}
