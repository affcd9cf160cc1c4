//! Flushing native queues: at once, or together a little later where each flush is costly.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::{Command, Scheduler, monitor};
use crate::cl;

/// The longest that a command goes without a flush if nobody waits for it or asks about it.
const MAX_DELAY: Duration = Duration::from_millis(1);

/// The flushes that a context has put off.
#[derive(Default)]
pub(super) struct Deferred {
    queues: Vec<Arc<cl::Queue>>,
    /// Whether the monitor is going to make them.
    has_reminder: bool,
}

impl Scheduler {
    /// Sees to it that the driver starts what has been enqueued on `queue`.
    pub(super) fn flush(self: &Arc<Self>, queue: &Arc<cl::Queue>) {
        if !self.backend.driver.tuning.defer_flushes || monitor::start().is_err() {
            return self.flush_now(Arc::clone(queue));
        }
        let mut deferred = self.deferred_flushes.lock();
        if !deferred
            .queues
            .iter()
            .any(|known| Arc::ptr_eq(known, queue))
        {
            deferred.queues.push(Arc::clone(queue));
        }
        if !mem::replace(&mut deferred.has_reminder, true) {
            drop(deferred);
            let scheduler = Arc::clone(self);
            monitor::later(MAX_DELAY, move || {
                scheduler.deferred_flushes.lock().has_reminder = false;
                scheduler.flush_deferred();
            });
        }
    }

    fn flush_deferred(self: &Arc<Self>) {
        let queues = mem::take(&mut self.deferred_flushes.lock().queues);
        queues.into_iter().for_each(|queue| self.flush_now(queue));
    }

    fn flush_now(self: &Arc<Self>, queue: Arc<cl::Queue>) {
        self.retry_until_done(move || queue.flush(), || {});
    }
}

impl Command {
    /// Makes the flushes that its context has put off, since it may depend on any of those queues.
    #[inline]
    pub(crate) fn hurry(&self) {
        if let Some(scheduler) = self.own_scheduler() {
            if scheduler.backend.driver.tuning.defer_flushes && !self.is_settled() {
                scheduler.flush_deferred();
            }
        }
    }
}
