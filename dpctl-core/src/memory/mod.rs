//! Unified shared memory.
//!
//! A *region* is one allocation of the driver's. The [`pool`] cuts regions into *blocks*, and each of
//! the user's allocations lies in one block. The [`heap`] decides when blocks and regions come and
//! go, and on the coarse and buffer tiers [`residency`] moves blocks between the host and the device.

mod class;
mod downloads;
mod heap;
mod pointer;
mod pool;
mod quarantine;
mod region;
mod residency;
mod sanitize;
mod staging;
mod uses;
mod view;

use std::sync::{Arc, OnceLock};

use self::downloads::Downloads;
use self::heap::Heap;
pub use self::heap::PoolStats;
pub(crate) use self::heap::{Hold, Owner};
pub(crate) use self::pointer::{Operand, Source};
pub(crate) use self::pool::Block;
use self::region::Region;
use self::residency::Residency;
pub use self::residency::{HostAccess, Migration};
use self::sanitize::Sanitizer;
pub(crate) use self::sanitize::{Reach, Usage};
pub(crate) use self::staging::PinnedBuffer;
use self::staging::Staging;
pub(crate) use self::uses::Uses;
use crate::backend::Backend;
use crate::error::Result;
use crate::os;
use crate::registry::Registry;
use crate::schedule::{
    Command, Dependencies, Scheduler, Timeline, Upstream, mark_as_preceding_a_task,
};

/// By [`Backend::id`].
static MEMORIES: Registry<Memory> = Registry::new();

/// The memory of one context.
pub(crate) struct Memory {
    scheduler: Arc<Scheduler>,
    heap: Heap,
    /// `Some` on the coarse and buffer tiers.
    residency: Option<Arc<Residency>>,
    staging: Staging,
    pub(crate) downloads: Downloads,
    /// Memory to name where a driver needs some, and there is none to name.
    placeholder: OnceLock<Region>,
    sanitizer: Option<Box<Sanitizer>>,
}

/// What a wait has shown to have ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ended {
    /// One of our commands, and its predecessors.
    OurCommands,
    /// Perhaps other code's commands too, which may have written through a buffer view.
    AnyCommands,
}

impl Memory {
    pub(crate) fn new(scheduler: &Arc<Scheduler>) -> Result<Arc<Self>> {
        let backend = scheduler.backend();
        let migration = Migration::from_environment()?;
        let memory = Arc::new(Self {
            scheduler: Arc::clone(scheduler),
            heap: Heap::new(backend)?,
            residency: backend
                .has_two_copies()
                .then(|| Residency::new(scheduler, migration)),
            staging: Staging::default(),
            downloads: Downloads::default(),
            placeholder: OnceLock::new(),
            sanitizer: Sanitizer::new(backend)?,
        });
        if memory.forbids_pool() {
            memory.set_pool_limit(0);
        }
        MEMORIES.set(backend.id(), &memory);
        Ok(memory)
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler> {
        &self.scheduler
    }

    #[inline]
    pub(crate) fn backend(&self) -> &Backend {
        self.scheduler.backend()
    }

    /// Gives `blocks` to the device, where the tier needs that, for the command that `enqueue` puts
    /// on `timeline`. After an error, call [`Self::undo_moves`] once no lock is held.
    #[inline]
    pub(crate) fn with_device_access(
        &self,
        timeline: &Arc<Timeline>,
        blocks: &[Block],
        dependencies: Dependencies,
        enqueue: impl FnOnce(Dependencies) -> Result<Arc<Command>>,
    ) -> Result<Arc<Command>> {
        match &self.residency {
            Some(residency) => {
                residency.with_device_access(timeline, blocks, dependencies, enqueue)
            }
            None => enqueue(dependencies),
        }
    }

    /// Sees to it that the host task that `enqueue` makes will find with the host every block whose
    /// commands all come before it. Later commands take such a block only once it has been back.
    pub(crate) fn with_host_access(
        &self,
        enqueue: impl FnOnce() -> Result<Arc<Command>>,
    ) -> Result<Arc<Command>> {
        let enqueue_and_mark = || -> Result<_> {
            let task = enqueue()?;
            let contexts = mark_as_preceding_a_task(&task.first_step());
            Ok((task, Upstream::of_all(contexts)))
        };
        let (task, contexts) = match &self.residency {
            Some(residency) => residency.add_task(enqueue_and_mark),
            None => enqueue_and_mark(),
        }?;
        for other in (contexts.schedulers()).filter(|s| !Arc::ptr_eq(s, &self.scheduler)) {
            with_residency(other, |residency| residency.add_task(|| ()));
        }
        Ok(task)
    }

    /// Brings back what went to the device for a command that was then refused, as far as that can
    /// be done promptly. The user will not wait for such a command.
    #[cold]
    pub(crate) fn undo_moves(&self) {
        if let Some(Err(error)) = self.residency.as_ref().map(|r| r.undo_moves()) {
            log::warn!("{error}");
        }
    }

    /// Whether other code may be using some block through a buffer view, on the coarse tier.
    pub(crate) fn has_viewed_blocks(&self) -> bool {
        self.residency.as_ref().is_some_and(|r| r.has_views())
    }

    /// Lets the host read and write a block of [`HostAccess::OnRequest`], once its commands have
    /// ended, and until the next command that uses it.
    pub(crate) fn bring_to_host(&self, block: &Block) -> Result<()> {
        self.on_request(|residency| residency.bring_to_host(block.address))
    }

    /// Lets the host read such a block until [`Self::hide_from_host`]. Commands may read it too.
    pub(crate) fn show_to_host(&self, block: &Block) -> Result<()> {
        self.on_request(|residency| residency.show_to_host(block.address))
    }

    /// Lets commands write the block again.
    pub(crate) fn hide_from_host(&self, block: &Block) -> Result<()> {
        self.on_request(|residency| residency.hide_from_host(block.address))
    }

    /// Updates what the host is shown, if a command has written the block after all.
    pub(crate) fn show_again_if_changed(&self, block: &Block) -> Result<()> {
        self.on_request(|residency| residency.show_again_if_changed(block.address))
    }

    /// Gives the block to the host, and makes it [`HostAccess::Automatic`].
    pub(crate) fn return_at_waits(&self, block: &Block) -> Result<()> {
        self.on_request(|residency| residency.return_at_waits(block.address))
    }

    /// Sets when the allocation that `address` lies in comes back to the host.
    pub(crate) fn set_migration(&self, address: usize, migration: Migration) -> Result<()> {
        let block = self.allocation_at(address);
        let block = block.ok_or_else(|| self.not_live(address, "the pointer"))?;
        self.on_request(|residency| residency.set_migration(block.address, migration))
    }

    /// Starts the next move of such a block to the host, which reads it or also `writes` it.
    pub(crate) fn start_move_to_host(
        &self,
        block: &Block,
        writes: bool,
    ) -> Result<Option<Arc<Command>>> {
        self.on_request(|residency| residency.start_move_to_host(block.address, writes))
    }

    fn on_request<T: Default>(&self, request: impl FnOnce(&Residency) -> Result<T>) -> Result<T> {
        os::check_not_forked()?;
        sanitize::host_may_use_all()?;
        let result = self.residency.as_deref().map_or(Ok(T::default()), request);
        result.map_err(|error| self.scheduler.explain(error))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !os::is_forked() {
            (self.residency.iter()).for_each(|residency| residency.forget_missed_returns());
            let sanitizer = self.sanitizer.take().inspect(|sanitizer| sanitizer.end());
            let regions = (self.heap.dismantle(), self.placeholder.take(), sanitizer);
            self.trace_usage();
            self.scheduler.when_idle(move || drop(regions));
        }
    }
}

/// Brings back the blocks whose commands have ended, in `scheduler`'s context and in those that its
/// commands have depended on. Call it before the user learns that one of those commands has ended.
#[inline]
pub(crate) fn return_to_host(scheduler: &Arc<Scheduler>, ended: Ended) -> Result<()> {
    let watched = sanitize::host_may_use_all();
    if !scheduler.may_have_notices() {
        return watched;
    }
    let return_in = |context: &Arc<Scheduler>| {
        let result = with_residency(context, |residency| residency.return_to_host(ended));
        result.unwrap_or(Ok(())).map_err(|e| context.explain(e))
    };
    let Some(upstream) = Upstream::of(scheduler) else {
        return watched.and(return_in(scheduler));
    };
    // One context's failure must not keep the others' memory from the host.
    let result = upstream
        .schedulers()
        .map(return_in)
        .fold(watched, Result::and);
    upstream.finish();
    result
}

fn with_residency<T>(context: &Scheduler, work: impl FnOnce(&Residency) -> T) -> Option<T> {
    let memory = MEMORIES.get(context.backend().id())?;
    memory.residency.as_deref().map(work)
}
