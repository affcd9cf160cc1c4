//! Freed blocks that commands may still be using.
//!
//! A kernel can reach any allocation through a stored pointer, so a freed block waits behind a
//! fence for everything that was in flight in the context, not just for commands that named it.
//! Only a block whose address never left the library waits for its own commands alone.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::Memory;
use super::pool::{Block, Evicted};
use crate::schedule::{Command, Commands, Fence, Notice, exit, monitor};

/// How often the quarantine is looked at if the user never calls again.
const COLLECT_EVERY: Duration = Duration::from_millis(50);
/// How many freed blocks an allocation looks at, for one that it can take over.
const MAX_CANDIDATES: usize = 8;

pub(super) struct Quarantine {
    /// Oldest first.
    behind_fences: VecDeque<(Fence, Block)>,
    /// By a number that counts up. The last of a block's commands posts that number when it is settled.
    behind_commands: BTreeMap<usize, (Commands, Block)>,
    last_number: usize,
    /// The number from which to look for the next block whose turn it is to be polled.
    next_to_poll: usize,
    bytes: usize,
    /// How many blocks have left.
    recycled: u64,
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
            behind_fences: VecDeque::new(),
            behind_commands: BTreeMap::new(),
            last_number: 0,
            next_to_poll: 0,
            bytes: 0,
            recycled: 0,
            limit,
            threshold: limit,
            has_reminder: false,
        }
    }

    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// A value for [`Memory::has_recycled_since`], unless there is no block to wait for.
    pub(super) fn progress(&self) -> Option<u64> {
        (self.bytes > 0).then_some(self.recycled)
    }

    /// Removes one of the last few blocks to be freed behind their own commands, if one `suits`.
    pub(super) fn take_recent(
        &mut self,
        suits: impl Fn(&Commands, &Block) -> bool,
    ) -> Option<(Commands, Block)> {
        let mut recent = self.behind_commands.iter().rev().take(MAX_CANDIDATES);
        let (&number, _) = recent.find(|(_, (users, block))| suits(users, block))?;
        (self.behind_commands.remove(&number)).inspect(|(_, block)| self.note_recycled(block))
    }

    fn note_recycled(&mut self, block: &Block) {
        self.bytes -= block.capacity;
        self.recycled += 1;
        if self.bytes <= self.limit {
            self.threshold = self.limit;
        }
    }

    /// The command that the oldest block waits for, and that of one other in turn, in case the oldest
    /// is stuck.
    fn commands_to_poll(&mut self) -> [Option<Arc<Command>>; 2] {
        let oldest = self.behind_commands.first_key_value();
        let next = self.behind_commands.range(self.next_to_poll..).nth(1);
        self.next_to_poll = next.map_or(0, |(&number, _)| number);
        [oldest, next].map(|entry| entry?.1.0.last().cloned())
    }
}

impl Memory {
    /// Has `block`, which has no holds, reused once `users` have ended, or else all the commands now
    /// in flight.
    pub(super) fn quarantine(self: &Arc<Self>, block: &Block, users: Option<Commands>) {
        if let Some(residency) = self.residency_of(block) {
            residency.abandon(block.address);
        }
        let is_busy = users.iter().flatten().any(|user| !user.is_settled());
        let fence = users.is_none().then(|| self.scheduler.fence());
        let mut state = self.heap.lock();
        let quarantine = &mut state.quarantine;
        quarantine.bytes += block.capacity;
        quarantine
            .behind_fences
            .extend(fence.map(|fence| (fence, *block)));
        let number = users.map(|users| {
            quarantine.last_number += 1;
            (quarantine.behind_commands).insert(quarantine.last_number, (users, *block));
            quarantine.last_number
        });
        drop(state);
        number.inspect(|&number| self.scheduler.post(Notice::FreedBlock(number)));
        // Asking about its commands would cost an event, which an allocation may save by taking it over.
        if !is_busy {
            self.collect();
        }
        self.collect_later();
    }

    /// Recycles the blocks that no command can touch any more. On a lost device, there are none.
    pub(super) fn collect(&self) {
        let collecting = self.heap.collecting.lock();
        let mut evicted = Evicted::new();
        self.collect_behind_commands(&mut evicted);
        let mut state = self.heap.lock();
        while let Some(&(fence, block)) = state.quarantine.behind_fences.front() {
            drop(state);
            let is_unused = self.scheduler.has_passed(fence) && self.release(&block);
            state = self.heap.lock();
            if !is_unused {
                break;
            }
            state.quarantine.behind_fences.pop_front();
            state.quarantine.note_recycled(&block);
            state.pool.recycle(block.id, &mut evicted);
        }
        let evicted = self.forget_regions(state, evicted);
        drop((collecting, evicted));
    }

    fn collect_behind_commands(&self, evicted: &mut Evicted) {
        loop {
            let commands = self.heap.lock().quarantine.commands_to_poll();
            commands
                .iter()
                .flatten()
                .for_each(|command| _ = command.poll());
            let numbers = self.scheduler.take_freed_blocks();
            if numbers.is_empty() {
                return;
            }
            numbers
                .into_iter()
                .for_each(|number| self.look_at(number, evicted));
        }
    }

    /// Recycles the block with this number, or has it wait for the next of its commands.
    fn look_at(&self, number: usize, evicted: &mut Evicted) {
        let entry = self.heap.lock().quarantine.behind_commands.remove(&number);
        let Some((mut users, block)) = entry else {
            return;
        };
        while users.last().is_some_and(|user| user.is_settled()) {
            users.pop();
        }
        if let Some(user) = users.last() {
            user.post_when_settled(Notice::FreedBlock(number));
            let quarantine = &mut self.heap.lock().quarantine;
            quarantine.behind_commands.insert(number, (users, block));
        } else if self.release(&block) {
            let mut state = self.heap.lock();
            state.quarantine.note_recycled(&block);
            state.pool.recycle(block.id, evicted);
        } else {
            let entry = (self.scheduler.fence(), block);
            self.heap.lock().quarantine.behind_fences.push_back(entry);
        }
    }

    /// Readies a block whose commands have ended for reuse, and returns whether it may be reused.
    pub(super) fn release(&self, block: &Block) -> bool {
        self.scheduler.check_device().is_ok()
            && (self.residency_of(block)).is_none_or(|residency| residency.release(block.address))
    }

    /// Collects, and returns whether any block has left since [`Quarantine::progress`] gave `progress`.
    pub(super) fn has_recycled_since(&self, progress: u64) -> bool {
        self.collect();
        self.heap.lock().quarantine.recycled > progress
    }

    /// Collects, and waits for a block if there are still too many. Returns whether it got one that
    /// way, so that another call may bring more.
    ///
    /// Without this back-pressure, a loop that allocates, launches and frees would run ahead of the
    /// device until memory ran out.
    pub(super) fn collect_with_back_pressure(&self) -> bool {
        self.collect();
        let state = self.heap.lock();
        let is_too_full = state.quarantine.bytes > state.quarantine.threshold;
        let progress = state.quarantine.progress().filter(|_| is_too_full);
        drop(state);
        let Some(progress) = progress.filter(|_| self.scheduler.check_device().is_ok()) else {
            return false;
        };
        let is_over =
            || self.has_recycled_since(progress) || self.scheduler.check_device().is_err();
        if self.scheduler.wait_patiently(is_over) {
            return true;
        }
        // The commands may be waiting for this very thread, so let it get on for a while.
        let quarantine = &mut self.heap.lock().quarantine;
        quarantine.threshold = quarantine.bytes.saturating_add(quarantine.limit);
        false
    }

    fn collect_later(self: &Arc<Self>) {
        let mut state = self.heap.lock();
        if state.quarantine.bytes == 0
            || self.scheduler.check_device().is_err()
            || mem::replace(&mut state.quarantine.has_reminder, true)
        {
            return;
        }
        drop(state);
        let memory = Arc::downgrade(self);
        monitor::later(COLLECT_EVERY, move || {
            // The driver's own exit handlers may be running.
            if !exit::has_begun() {
                if let Some(memory) = memory.upgrade() {
                    memory.heap.lock().quarantine.has_reminder = false;
                    memory.collect();
                    memory.collect_later();
                }
            }
        });
    }
}
