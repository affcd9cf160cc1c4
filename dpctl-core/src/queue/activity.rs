//! What is in flight on all the queues of one context.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Timeline;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Activity {
    /// One for each queue with commands in flight, and one for each shared queue.
    busy: AtomicUsize,
    /// The queues that have ever been busy.
    timelines: Mutex<Vec<Weak<Timeline>>>,
}

impl Activity {
    pub(super) fn enlist(&self, timeline: &Arc<Timeline>) {
        let mut timelines = self.timelines.lock();
        timelines.retain(|t| t.strong_count() > 0 && t.as_ptr() != Arc::as_ptr(timeline));
        timelines.push(Arc::downgrade(timeline));
    }

    #[inline]
    pub(super) fn enter(&self) {
        self.busy.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn leave(&self) {
        self.busy.fetch_sub(1, Ordering::Release);
    }

    #[inline]
    pub(crate) fn is_quiet(&self) -> bool {
        self.busy.load(Ordering::Acquire) == 0
    }

    pub(crate) fn timelines(&self) -> SmallVec<[Arc<Timeline>; 4]> {
        self.timelines
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }

    /// A fence behind everything submitted so far, or `None` if that has all ended.
    pub(crate) fn fence(&self) -> Result<Option<Fence>> {
        let mut ends = SmallVec::new();
        for timeline in self.timelines() {
            if timeline.is_shared() {
                timeline.lock().after_everything()?;
            }
            let end = timeline.end();
            if !timeline.has_reached(end) {
                ends.push((Arc::downgrade(&timeline), end));
            }
        }
        Ok((!ends.is_empty()).then_some(Fence(ends)))
    }
}

/// A position on each of some queues.
#[derive(Clone)]
pub(crate) struct Fence(SmallVec<[(Weak<Timeline>, u64); 2]>);

impl Fence {
    /// Whether every command before it has ended. Commands in flight keep their timeline alive.
    pub(crate) fn is_passed(&self) -> bool {
        self.0
            .iter()
            .all(|(timeline, end)| timeline.upgrade().is_none_or(|t| t.has_reached(*end)))
    }
}
