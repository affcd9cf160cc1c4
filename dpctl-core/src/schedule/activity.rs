//! What is in flight on all the queues of one context.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::{Scheduler, Timeline, monitor};
use crate::sync::{AtomicUsize, Mutex, Ordering};
use crate::threads::{poll_for, pool};

/// How long [`wait_patiently`] waits for work that is held up by the host, which may never come.
pub(super) const HOST_PATIENCE: Duration = Duration::from_secs(1);
/// It waits this many times as long for a device.
const DEVICE_PATIENCE_FACTOR: usize = 10;

/// A point in time in one context. It is passed once every command before it has ended.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fence(u64);

/// A fence records only the queues that have had commands since the one before, and is passed only
/// after that one. So making it costs nothing for a queue that is idle or stuck.
#[derive(Default)]
pub(super) struct Activity {
    /// The length of both lists together.
    entries: AtomicUsize,
    recent: Mutex<Recent>,
    fences: Mutex<Fences>,
}

/// The queues that have had commands since the last fence, or that other code may use at any time.
#[derive(Default)]
struct Recent {
    timelines: Vec<Weak<Timeline>>,
    /// The length at which dropped queues are next removed.
    prune_at: usize,
}

#[derive(Default)]
struct Fences {
    /// Oldest first.
    positions: VecDeque<Position>,
    last: Fence,
}

/// How far one queue must get for a fence to be passed.
struct Position {
    fence: Fence,
    /// Commands in flight keep their timeline alive, so one that is gone has got there.
    timeline: Weak<Timeline>,
    /// `None` for as long as the driver refuses the marker that follows other code's commands.
    end: Option<u64>,
}

impl Activity {
    /// Has the next fence look at `timeline`.
    pub(super) fn add(&self, timeline: &Arc<Timeline>) {
        let mut recent = self.recent.lock();
        self.entries.fetch_add(1, Ordering::Relaxed);
        let before = recent.timelines.len();
        if before >= recent.prune_at {
            recent.timelines.retain(|other| other.strong_count() > 0);
            recent.prune_at = 2 * recent.timelines.len();
            (self.entries).fetch_sub(before - recent.timelines.len(), Ordering::Release);
        }
        recent.timelines.push(Arc::downgrade(timeline));
    }
}

impl Scheduler {
    /// Whether every command is known to have ended. This asks neither the driver nor a queue.
    #[inline]
    pub(crate) fn is_quiet(&self) -> bool {
        self.activity.entries.load(Ordering::Acquire) == 0
    }

    /// A fence behind everything submitted so far.
    pub(crate) fn fence(&self) -> Fence {
        let mut fences = self.activity.fences.lock();
        fences.last.0 += 1;
        let (fence, recent) = (fences.last, mem::take(&mut *self.activity.recent.lock()));
        for timeline in recent.timelines {
            let end = timeline.upgrade().and_then(|live| live.end_for_fence());
            fences.positions.push_back(Position {
                fence,
                timeline,
                end,
            });
        }
        fence
    }

    /// Whether every command before `fence` has ended. This never blocks.
    pub(crate) fn has_passed(&self, fence: Fence) -> bool {
        let positions = &mut self.activity.fences.lock().positions;
        while let Some(next) = positions.front_mut().filter(|next| next.fence.0 <= fence.0) {
            if let Some(timeline) = next.timeline.upgrade() {
                next.end = next.end.or_else(|| timeline.end_for_fence());
                if !next.end.is_some_and(|end| timeline.has_reached(end)) {
                    return false;
                }
            }
            positions.pop_front();
            self.activity.entries.fetch_sub(1, Ordering::Release);
        }
        true
    }

    /// Waits until `done`, unless it seems that this context may never get there, and says which.
    pub(crate) fn wait_patiently(&self, done: impl FnMut() -> bool) -> bool {
        wait_patiently(done, || self.busy_timelines())
    }

    /// Runs `job` once the commands now in flight have ended: here if they have, or else on one of
    /// our threads.
    pub(crate) fn when_idle(&self, job: impl FnOnce() + Send + 'static) {
        let mut busy = self.busy_timelines();
        busy.retain(|timeline| !timeline.is_idle());
        if busy.is_empty() {
            return job();
        }
        monitor::after(busy.iter().flat_map(|t| t.in_flight()), &pool::JOBS, job);
    }

    /// The queues with commands that are not settled yet.
    pub(super) fn busy_timelines(&self) -> Vec<Arc<Timeline>> {
        let fences = self.activity.fences.lock();
        let recent = self.activity.recent.lock().timelines.clone();
        let fenced = fences.positions.iter().map(|position| &position.timeline);
        let by_address: BTreeMap<_, _> = (fenced.chain(&recent))
            .filter_map(|timeline| Some((timeline.as_ptr(), timeline.upgrade()?)))
            .collect();
        let timelines = by_address.into_values();
        timelines.filter(|t| t.has_commands_in_flight()).collect()
    }
}

/// Waits until `done`, and says whether that came. It gives up after ten seconds, or after one if a
/// `busy` queue waits for the host, since the caller itself may be what that queue waits for.
pub(super) fn wait_patiently(
    mut done: impl FnMut() -> bool,
    busy: impl Fn() -> Vec<Arc<Timeline>>,
) -> bool {
    for _ in 0..DEVICE_PATIENCE_FACTOR {
        if poll_for(HOST_PATIENCE, &mut done) {
            return true;
        }
        if busy().iter().any(|timeline| timeline.waits_for_host()) {
            break;
        }
    }
    false
}
