//! Tells the memory layer which of its blocks have seen a command end.
//!
//! Where the host and the device have separate copies of memory, a wait must bring back what the
//! commands before it used. A command posts a key for each such block as it is settled, so a wait
//! reads the keys and never searches the blocks. The quarantine learns in the same way which freed
//! blocks to look at.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::{Arc, Weak};

use super::{Command, Dependencies, Scheduler, Timeline};
use crate::sync::{AtomicBool, Mutex, Ordering};

/// A key, and who is to read it.
#[derive(Clone, Copy)]
pub(crate) enum Notice {
    /// For residency: the address of a block that the command used.
    UsedBlock(usize),
    /// For the quarantine: its number for a block that waits for the command.
    FreedBlock(usize),
}

#[derive(Default)]
struct Posted {
    used_blocks: BTreeSet<usize>,
    freed_blocks: BTreeSet<usize>,
}

#[derive(Default)]
pub(super) struct Notices {
    posted: Mutex<Posted>,
    upstream: Mutex<UpstreamLinks>,
    /// Whether `upstream` has any links.
    has_upstream: AtomicBool,
    exported: Mutex<Exported>,
    /// Whether a command that may have followed other code's has been settled since `exported` was polled.
    has_followed_other_code: AtomicBool,
    /// Timelines on their way into `exported`, whose lock they cannot take under their own.
    newly_busy: Mutex<Vec<Weak<Timeline>>>,
}

/// The other contexts that our settled commands depended on, until a wait has read their notices.
#[derive(Default)]
struct UpstreamLinks {
    /// By context, with the value that `renewals` had when the link was last made.
    contexts: BTreeMap<usize, (Weak<Scheduler>, u64)>,
    renewals: u64,
}

/// What other code's commands can wait for without our knowing.
#[derive(Default)]
struct Exported {
    timelines: Vec<Weak<Timeline>>,
    /// Only those of out-of-order queues. An in-order queue is listed in place of its commands.
    commands: Vec<Weak<Command>>,
}

impl Notices {
    /// Posts `notices`, and calls `publish` before any reader can see them.
    pub(super) fn post(&self, notices: impl IntoIterator<Item = Notice>, publish: impl FnOnce()) {
        let mut posted = self.posted.lock();
        for notice in notices {
            match notice {
                Notice::UsedBlock(key) => posted.used_blocks.insert(key),
                Notice::FreedBlock(key) => posted.freed_blocks.insert(key),
            };
        }
        publish();
    }
}

impl Scheduler {
    /// Whether a wait in this context may have memory to bring back, here or upstream.
    #[inline]
    pub(crate) fn may_have_notices(&self) -> bool {
        self.backend.has_two_copies() || self.notices.has_upstream.load(Ordering::Acquire)
    }

    pub(crate) fn post(&self, notice: Notice) {
        self.notices.post([notice], || {});
    }

    /// The keys of [`Notice::UsedBlock`] that have been posted since the last call.
    pub(crate) fn take_used_blocks(&self) -> BTreeSet<usize> {
        mem::take(&mut self.notices.posted.lock().used_blocks)
    }

    /// The same for [`Notice::FreedBlock`].
    pub(crate) fn take_freed_blocks(&self) -> BTreeSet<usize> {
        mem::take(&mut self.notices.posted.lock().freed_blocks)
    }

    /// Remembers the other contexts among the `dependencies` of a command that is being settled.
    #[inline]
    pub(super) fn note_upstream(&self, dependencies: &Dependencies) {
        let is_remote = |command: &&Arc<Command>| command.context() != self.backend.id();
        let remote = dependencies.commands.iter().filter(is_remote);
        for other in remote.filter_map(|command| command.scheduler()) {
            if other.may_have_notices() {
                let mut links = self.notices.upstream.lock();
                links.renewals += 1;
                let link = (Arc::downgrade(&other), links.renewals);
                links.contexts.insert(other.backend.id(), link);
                self.notices.has_upstream.store(true, Ordering::Release);
            }
        }
    }

    /// Other code can wait for `timeline`, which has commands in flight.
    pub(super) fn note_exported_timeline(&self, timeline: &Arc<Timeline>) {
        push_weak(&mut self.notices.newly_busy.lock(), timeline);
    }

    /// Other code has the native event of `command`.
    pub(crate) fn note_exported_command(&self, command: &Arc<Command>) {
        if !self.backend.has_two_copies() || command.is_settled() {
            return;
        }
        match command.timeline().filter(|timeline| timeline.is_in_order()) {
            Some(timeline) => timeline.submit(|queue| queue.list_for_waits()),
            None => push_weak(&mut self.notices.exported.lock().commands, command),
        }
    }

    /// A command of other code is being settled, or one that shares a queue with such commands.
    pub(super) fn note_other_code(&self) {
        (self.notices.has_followed_other_code).store(true, Ordering::Release);
    }

    /// Settles those of our ended commands that other code's may have waited for. The user can tell
    /// from the end of those that ours have ended too.
    fn poll_exported(&self) {
        let mut exported = self.notices.exported.lock();
        if !(self.notices.has_followed_other_code).swap(false, Ordering::AcqRel) {
            return;
        }
        (exported.timelines).append(&mut self.notices.newly_busy.lock());
        (exported.commands).retain(|command| command.upgrade().is_some_and(|c| !c.poll()));
        let is_busy = |timeline: Arc<Timeline>| timeline.poll_as_exported();
        (exported.timelines).retain(|timeline| timeline.upgrade().is_some_and(is_busy));
    }
}

/// Adds `item` to `list`, and now and then removes those that are gone.
fn push_weak<T>(list: &mut Vec<Weak<T>>, item: &Arc<T>) {
    if list.len() == list.capacity() {
        list.retain(|other| other.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(Arc::downgrade(item));
}

/// The contexts whose memory a wait must bring back: its own, and those that it depended on.
#[derive(Default)]
pub(crate) struct Upstream {
    by_context: BTreeMap<usize, Arc<Scheduler>>,
    /// The links that were followed: from which context, to which, and as renewed when.
    followed: Vec<(usize, usize, u64)>,
}

impl Upstream {
    /// `None` if that is just `scheduler`'s own context, which is usual.
    #[inline]
    pub(crate) fn of(scheduler: &Arc<Scheduler>) -> Option<Self> {
        scheduler.poll_exported();
        let has_upstream = scheduler.notices.has_upstream.load(Ordering::Acquire);
        has_upstream.then(|| Self::of_all(vec![Arc::clone(scheduler)]))
    }

    pub(crate) fn of_all(mut unvisited: Vec<Arc<Scheduler>>) -> Self {
        let mut found = Self::default();
        while let Some(scheduler) = unvisited.pop() {
            let from = scheduler.backend.id();
            if !scheduler.may_have_notices() || found.by_context.contains_key(&from) {
                continue;
            }
            scheduler.poll_exported();
            for (&to, (other, renewal)) in &scheduler.notices.upstream.lock().contexts {
                found.followed.push((from, to, *renewal));
                unvisited.extend(other.upgrade());
            }
            found.by_context.insert(from, scheduler);
        }
        found
    }

    pub(crate) fn schedulers(&self) -> impl Iterator<Item = &Arc<Scheduler>> {
        self.by_context.values()
    }

    /// Removes the links that were followed, now that the memory behind them is back. Until now,
    /// another thread's wait had to follow them too.
    pub(crate) fn finish(self) {
        for (from, to, renewal) in self.followed {
            let notices = &self.by_context[&from].notices;
            let contexts = &mut notices.upstream.lock().contexts;
            if contexts.get(&to).is_some_and(|link| link.1 == renewal) {
                contexts.remove(&to);
            }
            (notices.has_upstream).store(!contexts.is_empty(), Ordering::Release);
        }
    }
}
