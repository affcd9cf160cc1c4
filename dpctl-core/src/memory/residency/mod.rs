//! The coarse tier: moving shared and host blocks between the host's copy and the device's.
//!
//! [`place`] is the state machine of one block, and the rest decides when to drive it. A block goes
//! to the device ahead of the first command that uses it ([`for_command`]). It comes back by the
//! policy that its allocation chose: [`at_wait`], which may be [`put_off`], or [`on_request`].
//!
//! A map is enqueued only once it has nothing to wait for, on an in-order *service queue* of our own.
//! So no wait for memory is ever stuck behind another queue's work.

mod at_wait;
mod for_command;
mod on_request;
mod place;
mod put_off;
mod sanitize;
mod stay;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use self::place::{Goal, Purpose, TwoCopies};
pub use self::put_off::Migration;
use self::put_off::MissedReturn;
use self::stay::Stay;
use super::Block;
use crate::error::Result;
use crate::schedule::{Command, Commands, Scheduler, Timeline};
use crate::sync::{AtomicUsize, Mutex, Ordering};

/// When shared and host memory returns to the host on the coarse tier. On the other tiers the
/// host can always reach it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostAccess {
    /// From the start, and whenever the user can tell that its last command has ended.
    #[default]
    Automatic,
    /// Only when its owner asks for it.
    OnRequest,
}

pub(super) struct Residency {
    scheduler: Arc<Scheduler>,
    table: Mutex<Table>,
    itself: Weak<Self>,
    /// What [`Migration::Default`] stands for.
    default_migration: Migration,
    /// Set once the user has been warned of a block that keeps crossing.
    has_advised: OnceLock<()>,
}

/// Blocks are named by their addresses.
#[derive(Default)]
struct Table {
    /// A record outlives its allocation, since a freed block stays where it is.
    blocks: BTreeMap<usize, Record>,
    /// The first allocation makes it, so that bringing memory back cannot fail for want of it.
    service_queue: Option<Arc<Timeline>>,
    /// Blocks on the device that must be mapped back at the next wait.
    due: BTreeSet<usize>,
    /// The moves on the service queue that the next wait must see end, oldest first.
    arriving: VecDeque<(usize, Arc<Command>)>,
    /// The blocks that other code may have written through a view since they last came back for good.
    lent: BTreeSet<usize>,
    /// The unmaps that were enqueued for a command that was then refused.
    needless_moves: Commands,
}

struct Record {
    copies: TwoCopies,
    policy: HostAccess,
    /// Whether the block comes back at waits: it is automatic, and somebody may want its bytes.
    returns_at_waits: bool,
    migration: Migration,
    missed_return: Option<MissedReturn>,
    /// How often its allocation has come back under the default policy.
    returns: usize,
    /// The commands that have used the block since the device last got it.
    stay: Stay,
    /// The stays that cannot begin until a host task has had the block, each with its gate.
    later_stays: VecDeque<(Arc<Command>, Stay)>,
    /// How many buffer views of it are alive.
    views: Option<Arc<AtomicUsize>>,
}

impl Record {
    /// The stay that the next command would join.
    fn last_stay(&mut self) -> &mut Stay {
        let later = self.later_stays.back_mut();
        later.map_or(&mut self.stay, |(_, stay)| stay)
    }

    fn is_viewed(&self) -> bool {
        (self.views.as_ref()).is_some_and(|views| views.load(Ordering::Acquire) > 0)
    }

    /// Brings `copies` up to date with its last move.
    fn advance(&mut self) {
        let has_failed = self.copies.advance();
        // A pending host task may have been counting on that move. Keeping the block for it makes it
        // try the move itself, and so learn of the failure.
        if has_failed {
            self.stay.assume_task();
        }
    }

    /// See [`TwoCopies::move_toward`].
    fn move_toward(
        &mut self,
        goal: Goal,
        timeline: &Arc<Timeline>,
        earlier: &[Arc<Command>],
    ) -> Result<Option<Arc<Command>>> {
        self.advance();
        self.copies.move_toward(goal, timeline, earlier)
    }
}

impl Table {
    fn service_queue(&mut self, scheduler: &Arc<Scheduler>) -> Result<Arc<Timeline>> {
        if let Some(queue) = &self.service_queue {
            return Ok(Arc::clone(queue));
        }
        let device = &scheduler.backend().devices[0];
        let queue = Timeline::create(scheduler, device, true, false, None)?;
        queue.set_purpose("shared memory");
        Ok(Arc::clone(self.service_queue.insert(queue)))
    }

    /// Forgets the lent blocks that have no view left, once the device has all that other code wrote.
    fn end_loans(&mut self) {
        let is_lent = |r: &Record| r.is_viewed() || r.copies.purpose() == Some(Purpose::Mirror);
        (self.lent).retain(|block| self.blocks.get(block).is_some_and(is_lent));
    }
}

impl Residency {
    pub(super) fn new(scheduler: &Arc<Scheduler>, default_migration: Migration) -> Arc<Self> {
        Arc::new_cyclic(|itself| Self {
            scheduler: Arc::clone(scheduler),
            table: Mutex::default(),
            itself: itself.clone(),
            default_migration,
            has_advised: OnceLock::new(),
        })
    }

    /// Takes charge of a newly allocated block, whose contents do not matter.
    pub(super) fn admit(&self, block: &Block, policy: HostAccess) -> Result<()> {
        let mut table = self.table.lock();
        table.service_queue(&self.scheduler)?;
        let record = table.blocks.entry(block.address).or_insert_with(|| Record {
            copies: TwoCopies::new(block.locate(block.address), block.capacity),
            policy,
            returns_at_waits: false,
            migration: Migration::Default,
            missed_return: None,
            returns: 0,
            stay: Stay::default(),
            later_stays: VecDeque::new(),
            views: None,
        });
        record.policy = policy;
        record.returns_at_waits = policy == HostAccess::Automatic;
        drop(table);
        match policy {
            HostAccess::Automatic => self.fetch(block.address, Purpose::Overwrite),
            HostAccess::OnRequest => self.hide_from_host(block.address),
        }
    }

    /// The block's allocation is gone, so only a host task submitted before that may want its bytes.
    pub(super) fn abandon(&self, block: usize) {
        let mut table = self.table.lock();
        table.lent.remove(&block);
        if let Some(record) = table.blocks.get_mut(&block) {
            record.returns_at_waits &= !record.later_stays.is_empty() || record.stay.ends_in_task();
        }
    }

    /// Readies an abandoned block for reuse, now that its commands have ended. It returns false if
    /// the block is still being moved.
    pub(super) fn release(&self, block: usize) -> bool {
        let mut table = self.table.lock();
        let Some(record) = table.blocks.get_mut(&block) else {
            return true;
        };
        record.returns_at_waits = false;
        if record.copies.pending_move().is_some_and(|c| !c.poll()) {
            return false;
        }
        record.advance();
        record.copies.discard_changes();
        record.stay = Stay::default();
        (record.migration, record.missed_return, record.returns) = Default::default();
        true
    }

    /// These addresses are going back to the driver.
    pub(super) fn erase(&self, addresses: Range<usize>) {
        let blocks = &mut self.table.lock().blocks;
        while let Some((&block, _)) = blocks.range(addresses.clone()).next() {
            blocks.remove(&block);
        }
    }

    pub(super) fn has_views(&self) -> bool {
        !self.table.lock().lent.is_empty()
    }

    /// Has the block count as viewed until the result is dropped.
    pub(super) fn lend(&self, block: usize) -> Option<Loan> {
        let table = &mut *self.table.lock();
        // The owner of an on-request block may be using it on the host, so no unrelated command
        // may take it away.
        let record = table.blocks.get_mut(&block);
        let record = record.filter(|record| record.policy == HostAccess::Automatic)?;
        let views = record.views.get_or_insert_default();
        views.fetch_add(1, Ordering::Relaxed);
        table.lent.insert(block);
        Some(Loan(Arc::clone(views)))
    }

    /// Blocks until the host has `block` for `purpose`. No command may be writing it.
    fn fetch(&self, block: usize, purpose: Purpose) -> Result<()> {
        while let Some(step) = self.step_toward_host(block, purpose)? {
            step.wait();
            step.result()?;
        }
        Ok(())
    }

    /// The move that [`Self::fetch`] must wait for next, if any.
    fn step_toward_host(&self, block: usize, purpose: Purpose) -> Result<Option<Arc<Command>>> {
        let mut table = self.table.lock();
        let service_queue = table.service_queue(&self.scheduler)?;
        match table.blocks.get_mut(&block) {
            Some(record) => record.move_toward(Goal::Host(purpose), &service_queue, &[]),
            None => Ok(None),
        }
    }
}

/// One buffer view of a block. Dropping it takes no lock, so a driver's callback may.
pub(super) struct Loan(Arc<AtomicUsize>);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Release);
    }
}
