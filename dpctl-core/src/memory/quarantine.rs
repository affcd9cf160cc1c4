//! Freed blocks that commands may still be using.
//!
//! A kernel can reach any allocation through a stored pointer, so a freed block waits behind a
//! fence for everything that was in flight in the context, not just for commands that named it.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::Memory;
use super::pool::{Block, Evicted};
use crate::schedule::{Fence, exit, monitor};

/// How often the quarantine is looked at if the user never calls again.
const COLLECT_EVERY: Duration = Duration::from_millis(50);

pub(super) struct Quarantine {
    /// Oldest first.
    blocks: VecDeque<(Fence, Block)>,
    bytes: usize,
    /// With more bytes than this here, an allocation waits for them in place of taking new memory.
    limit: usize,
    /// What applies in place of `limit`. It is higher after such a wait has been given up.
    threshold: usize,
    /// Whether one of our threads will collect in a while.
    has_reminder: bool,
}

impl Quarantine {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            blocks: VecDeque::new(),
            bytes: 0,
            limit,
            threshold: limit,
            has_reminder: false,
        }
    }

    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn oldest_fence(&self) -> Option<Fence> {
        self.blocks.front().map(|(fence, _)| *fence)
    }

    fn remove_oldest(&mut self) {
        self.bytes -= self.blocks.pop_front().map_or(0, |(_, b)| b.capacity);
        if self.bytes <= self.limit {
            self.threshold = self.limit;
        }
    }
}

impl Memory {
    /// Has `block`, which has no holds, reused once the commands now in flight have ended.
    pub(super) fn quarantine(self: &Arc<Self>, block: &Block) {
        if let Some(residency) = self.residency_of(block) {
            residency.abandon(block.address);
        }
        let fence = self.scheduler.fence();
        let mut state = self.heap.lock();
        state.quarantine.blocks.push_back((fence, *block));
        state.quarantine.bytes += block.capacity;
        drop(state);
        self.collect_now_and_later();
    }

    /// Recycles the blocks whose fences have been passed. On a lost device, none is.
    pub(super) fn collect(&self) {
        let collecting = self.heap.collecting.lock();
        let mut evicted = Evicted::new();
        let mut state = self.heap.lock();
        while let Some(&(fence, block)) = state.quarantine.blocks.front() {
            drop(state);
            let is_unused = self.scheduler.has_passed(fence)
                && self.scheduler.check_device().is_ok()
                && (self.residency_of(&block)).is_none_or(|r| r.release(block.address));
            state = self.heap.lock();
            if !is_unused {
                break;
            }
            state.quarantine.remove_oldest();
            state.pool.recycle(block.id, &mut evicted);
        }
        let evicted = self.forget_regions(state, evicted);
        drop((collecting, evicted));
    }

    /// Collects, after waiting for the oldest block if there are too many. Returns whether it waited,
    /// so that another call may bring more.
    ///
    /// Without this back-pressure, a loop that allocates, launches and frees would run ahead of the
    /// device until memory ran out.
    pub(super) fn collect_with_back_pressure(&self) -> bool {
        self.collect();
        let state = self.heap.lock();
        let is_too_full = state.quarantine.bytes > state.quarantine.threshold;
        let oldest = state.quarantine.oldest_fence().filter(|_| is_too_full);
        drop(state);
        let Some(fence) = oldest.filter(|_| self.scheduler.check_device().is_ok()) else {
            return false;
        };
        if self.scheduler.wait_patiently(fence) {
            self.collect();
            return true;
        }
        // The commands may be waiting for this very thread, so let it get on for a while.
        let quarantine = &mut self.heap.lock().quarantine;
        quarantine.threshold = quarantine.bytes.saturating_add(quarantine.limit);
        false
    }

    fn collect_now_and_later(self: &Arc<Self>) {
        self.collect();
        let mut state = self.heap.lock();
        if state.quarantine.blocks.is_empty()
            || self.scheduler.check_device().is_err()
            || mem::replace(&mut state.quarantine.has_reminder, true)
        {
            return;
        }
        drop(state);
        let memory = Arc::downgrade(self);
        monitor::later(COLLECT_EVERY, move || {
            // The driver's own exit handlers may be running.
            if !exit::has_begun()
                && let Some(memory) = memory.upgrade()
            {
                memory.heap.lock().quarantine.has_reminder = false;
                memory.collect_now_and_later();
            }
        });
    }
}
