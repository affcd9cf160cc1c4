//! Allocating and freeing: when a context's blocks and regions come and go.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::class::{Class, MIN_ALIGNMENT};
use super::pool::{Block, Evicted, Layout, Lookup, Pool};
use super::quarantine::Quarantine;
use super::region::{self, Region};
use super::{HostAccess, Memory};
use crate::arg::UsmKind;
use crate::backend::Backend;
use crate::device::MemoryTier;
use crate::error::{Result, bail, error};
use crate::recorder::{self, Record};
use crate::schedule::{Commands, Timeline};
use crate::sync::{Mutex, MutexGuard};
use crate::threads::poll_for;
use crate::{env, os};

const LIMIT_VARIABLE: &str = "DPCTL_POOL_MAX_BYTES";
/// The pool's default limit, and the quarantine's, is an eighth of the smallest device's memory,
/// up to this.
const MAX_DEFAULT_LIMIT: u64 = 1 << 30;
/// How long an allocation that would otherwise fail waits for the next freed block.
const PATIENCE: Duration = Duration::from_secs(10);

/// A context's memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// In live allocations.
    pub used: usize,
    /// Held from the driver, in use or not.
    pub reserved: usize,
    /// Held from the driver only for reuse. Trimming gives this back.
    pub cached: usize,
    /// The most that may be cached.
    pub limit: usize,
    /// Freed, but not yet reusable, since commands that may use it are in flight.
    pub deferred: usize,
}

/// Whatever must stay alive while a context has allocations.
pub(crate) type Owner = Arc<dyn Any + Send + Sync>;

pub(super) struct Heap {
    /// No other lock is taken, and the driver is not called, while this one is held.
    state: Mutex<State>,
    /// Held while blocks leave the quarantine, so that they do so on one thread at a time.
    pub(super) collecting: Mutex<()>,
}

pub(super) struct State {
    pub(super) pool: Pool,
    pub(super) quarantine: Quarantine,
    /// The allocations that every kernel is taken to use, by their blocks' addresses.
    pub(super) indirect: BTreeMap<usize, Block>,
    /// How many regions have gone back to the driver, which may reuse their addresses. While this
    /// stays the same, an address keeps meaning the same memory to the driver.
    pub(super) evictions: u64,
    /// How many blocks have a live allocation or another hold.
    held_blocks: usize,
    /// Kept for as long as there are any, since the host may still be using them.
    owner: Option<Owner>,
}

impl State {
    #[inline(always)]
    fn count_block(&mut self, owner: impl FnOnce() -> Owner) {
        self.held_blocks += 1;
        self.owner.get_or_insert_with(owner);
    }
}

impl Heap {
    pub(super) fn new(backend: &Backend) -> Result<Self> {
        let sizes = backend.devices.iter().map(|d| d.info().global_mem_size);
        let default_limit = (sizes.min().unwrap_or(0) / 8).min(MAX_DEFAULT_LIMIT);
        let limit = env::bytes(LIMIT_VARIABLE)?.unwrap_or(default_limit);
        // Blocks are spaced so that each can be the start of a sub-buffer.
        let alignment = backend.sub_buffer_alignment();
        let spacing = alignment.clamp(MIN_ALIGNMENT, 4096).next_power_of_two();
        let spacing = |kind| backend.may_pack(kind).then_some(spacing);
        let limit = limit.try_into().unwrap_or(usize::MAX);
        let state = State {
            pool: Pool::new(backend.devices.len(), spacing, limit),
            quarantine: Quarantine::new(default_limit as usize),
            indirect: BTreeMap::new(),
            evictions: 0,
            held_blocks: 0,
            owner: None,
        };
        Ok(Self {
            state: Mutex::new(state),
            collecting: Mutex::new(()),
        })
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(super) fn dismantle(&mut self) -> Vec<Region> {
        self.state.get_mut().pool.dismantle()
    }
}

impl Memory {
    pub(crate) fn stats(&self) -> PoolStats {
        self.collect();
        let state = self.heap.lock();
        PoolStats {
            used: state.pool.used,
            reserved: state.pool.reserved,
            cached: state.pool.cached,
            limit: state.pool.limit,
            deferred: state.quarantine.bytes(),
        }
    }

    /// Updates the counters of a trace. The heap must not be locked.
    #[inline(always)]
    pub(super) fn trace_usage(&self) {
        if recorder::is_on() {
            self.record_usage();
        }
    }

    #[cold]
    fn record_usage(&self) {
        let state = self.heap.lock();
        let record = Record::Memory {
            time: recorder::now(),
            context: self.backend().id(),
            used: state.pool.used,
            reserved: state.pool.reserved,
        };
        drop(state);
        recorder::add(record);
    }

    pub(crate) fn set_pool_limit(&self, bytes: usize) {
        let bytes = if self.forbids_pool() { 0 } else { bytes };
        self.heap.lock().pool.limit = bytes;
        self.shrink_to(bytes);
    }

    /// Gives all that is kept for reuse back to the driver.
    pub(crate) fn trim(self: &Arc<Self>) {
        self.release_freed();
        self.shrink_to(0);
        self.staging.trim();
    }

    fn shrink_to(&self, bytes: usize) {
        self.collect();
        let mut evicted = Evicted::new();
        let mut state = self.heap.lock();
        state.pool.shrink_to(bytes, &mut evicted);
        let evicted = self.forget_regions(state, evicted);
        evicted.into_iter().for_each(Region::free_now);
    }

    /// The bytes that an allocation needs in order to be aligned within its block.
    #[inline]
    pub(crate) fn padded_size(&self, bytes: usize, alignment: usize) -> usize {
        bytes.saturating_add(alignment.max(MIN_ALIGNMENT) - self.backend().driver_alignment)
    }

    /// Allocates for the context's `device`. `alignment` is zero or a power of two, and the
    /// [padded size](Self::padded_size) is positive and within the device's limit.
    #[inline(always)]
    pub(crate) fn allocate(
        self: &Arc<Self>,
        (kind, device): (UsmKind, usize),
        (bytes, alignment): (usize, usize),
        access: HostAccess,
        owner: impl FnOnce() -> Owner,
    ) -> Result<Block> {
        let (place, size) = ((kind, device), (bytes, alignment));
        match &self.sanitizer {
            Some(sanitizer) => self.allocate_guarded(sanitizer, place, size, access, owner),
            None => self.allocate_unguarded(place, size, access, owner),
        }
    }

    #[inline(always)]
    pub(super) fn allocate_unguarded(
        self: &Arc<Self>,
        (kind, device): (UsmKind, usize),
        (bytes, alignment): (usize, usize),
        access: HostAccess,
        owner: impl FnOnce() -> Owner,
    ) -> Result<Block> {
        let padded = self.padded_size(bytes, alignment);
        // Host memory belongs to no device in particular.
        let device = if kind == UsmKind::Host { 0 } else { device };
        let (class, alignment) = (
            Class::of(kind, device, padded),
            alignment.max(MIN_ALIGNMENT),
        );

        let mut state = self.heap.lock();
        let block = match state.pool.take(class, bytes, alignment) {
            Some(block) => block,
            None => self.make_room(&mut state, class, bytes, alignment)?,
        };
        state.count_block(owner);
        drop(state);
        self.trace_usage();

        if let Some(residency) = self.residency_of(&block) {
            if let Err(error) = residency.admit(&block, access) {
                self.free(block.start)?;
                return Err(error);
            }
        }
        Ok(block)
    }

    /// Allocates device memory from a freed block that only commands of `timeline` are still using,
    /// unless the pool has one to spare. A loop over temporaries then needs one block, and no events.
    pub(crate) fn take_over(
        &self,
        timeline: &Timeline,
        device: usize,
        (bytes, alignment): (usize, usize),
        owner: impl FnOnce() -> Owner,
    ) -> Option<(Block, Commands)> {
        // Those commands could be waiting for the host or for other code, and that for the new memory.
        if self.scheduler.has_closed_gates() || self.backend().is_exported() {
            return None;
        }
        let class = Class::of(UsmKind::Device, device, self.padded_size(bytes, alignment));
        let mut state = self.heap.lock();
        if state.pool.has_vacant(class) || state.pool.layout(class).is_none() {
            return None;
        }
        let (users, freed) = state.quarantine.take_recent(|users, block| {
            (block.kind, block.device, block.capacity) == (class.kind, device, class.capacity)
                && (users.iter()).all(|user| timeline.comes_after(user))
        })?;
        state.count_block(owner);
        let block = state
            .pool
            .move_in(freed.id, bytes, alignment.max(MIN_ALIGNMENT));
        drop(state);
        self.trace_usage();
        Some((block, users))
    }

    /// Gets a block when the pool has none to spare: from the quarantine, or else from the driver.
    /// It unlocks `state` meanwhile.
    #[cold]
    fn make_room(
        self: &Arc<Self>,
        state: &mut MutexGuard<State>,
        class: Class,
        bytes: usize,
        alignment: usize,
    ) -> Result<Block> {
        let mut is_worth_collecting = state.quarantine.bytes() > 0;
        while is_worth_collecting {
            is_worth_collecting = MutexGuard::unlocked(state, || self.collect_with_back_pressure());
            if let Some(block) = state.pool.take(class, bytes, alignment) {
                return Ok(block);
            }
        }
        let (pooled, reserved) = (state.pool.layout(class), state.pool.reserved);
        let exact = Layout::single(class.exactly(self.padded_size(bytes, alignment)));
        let (region, layout) =
            MutexGuard::unlocked(state, || self.new_region(pooled, exact, reserved))?;
        let block = state.pool.grow(region, layout, bytes, alignment);
        block.ok_or_else(|| error!(OutOfMemory, "a new region has no room"))
    }

    /// Allocates as `pooled` says or, once everything spare is given back, as `exact` does.
    #[cold]
    fn new_region(
        self: &Arc<Self>,
        pooled: Option<Layout>,
        exact: Layout,
        reserved: usize,
    ) -> Result<(Region, Layout)> {
        let Class { kind, device, .. } = exact.class;
        let info = self.backend().devices[device].info();
        let allocate = |layout: Layout| -> Result<_> {
            let region = Region::allocate(self, device, kind, layout.bytes())?;
            let alignment = self.backend().driver_alignment;
            if region.address % alignment.max(1) != 0 {
                bail!(
                    Driver,
                    "the driver's memory is not aligned to {alignment} bytes"
                );
            }
            Ok((region, layout))
        };
        let layout = pooled
            .filter(|layout| layout.bytes() as u64 <= info.max_mem_alloc_size)
            .unwrap_or(exact);
        // Drivers overcommit, so do not wait for one to refuse before making room.
        let fits = reserved.saturating_add(layout.bytes()) as u64 <= info.global_mem_size;
        if fits {
            if let Ok(region) = allocate(layout) {
                return Ok(region);
            }
        }
        loop {
            self.scheduler.check_device()?;
            // Look first: a block that another thread collects after the trim would stay cached.
            let progress = self.heap.lock().quarantine.progress();
            self.trim();
            let has_more =
                |at| self.has_recycled_since(at) || self.scheduler.check_device().is_err();
            if !progress.is_some_and(|at| poll_for(PATIENCE, || has_more(at))) {
                break;
            }
        }
        region::await_frees(PATIENCE);
        allocate(layout).or_else(|error| match layout.bytes() > exact.bytes() {
            true => allocate(exact),
            false => Err(error),
        })
    }

    /// Ends the allocation that starts at `address`.
    #[inline]
    pub(crate) fn free(self: &Arc<Self>, address: usize) -> Result<()> {
        self.free_after(address, None)
    }

    /// Like [`Self::free`]. With `users`, which are of this context, no other command can touch it.
    #[inline(always)]
    pub(crate) fn free_after(
        self: &Arc<Self>,
        address: usize,
        users: Option<Commands>,
    ) -> Result<()> {
        os::check_not_forked()?;
        let mut state = self.heap.lock();
        let block = match state.pool.lookup(address) {
            Lookup::Inside(block) if block.start == address => block,
            other => {
                drop(state);
                return Err(self.cannot_free(address, other));
            }
        };
        state.pool.end_allocation(&block);
        state.indirect.remove(&block.address);
        self.release_hold(state, &block, users);
        self.trace_usage();
        Ok(())
    }

    #[inline(always)]
    fn release_hold(
        self: &Arc<Self>,
        mut state: MutexGuard<State>,
        block: &Block,
        users: Option<Commands>,
    ) {
        if !state.pool.release_hold(block.id) {
            return drop(state);
        }
        state.held_blocks -= 1;
        let is_last = state.held_blocks == 0;
        // This may be the last reference to the context, so each branch unlocks before it goes.
        let _owner = state.owner.take_if(|_| is_last);
        if let Some(sanitizer) = &self.sanitizer {
            drop(state);
            self.retire(sanitizer, block);
        } else if self.scheduler.is_quiet() && self.residency_of(block).is_none() {
            let mut evicted = Evicted::new();
            state.pool.recycle(block.id, &mut evicted);
            match evicted.is_empty() {
                true => drop(state),
                false => drop(self.forget_regions(state, evicted)),
            }
        } else {
            drop(state);
            self.quarantine(block, users);
        }
    }

    /// Unlocks, and forgets all about `evicted`, which is the caller's to free or drop.
    #[inline]
    pub(super) fn forget_regions(&self, mut state: MutexGuard<State>, evicted: Evicted) -> Evicted {
        state.evictions += evicted.len() as u64;
        drop(state);
        if !evicted.is_empty() {
            self.trace_usage();
        }
        if let Some(residency) = &self.residency {
            for region in &evicted {
                residency.erase(region.address..region.address + region.bytes);
            }
        }
        evicted
    }

    /// What moves `block` between the host and the device, if anything does.
    #[inline]
    pub(super) fn residency_of(&self, block: &Block) -> Option<&super::Residency> {
        (self.residency.as_deref()).filter(|_| block.kind != UsmKind::Device)
    }

    /// The address of a little memory that lives as long as the context, and that nothing uses.
    pub(crate) fn placeholder(self: &Arc<Self>) -> Result<usize> {
        if let Some(region) = self.placeholder.get() {
            return Ok(region.address);
        }
        // Of Intel's USM, only host memory is for every device.
        let kind = match self.backend().tier {
            MemoryTier::IntelUsm => UsmKind::Host,
            _ => UsmKind::Device,
        };
        let made = Region::allocate(self, 0, kind, 1)?;
        Ok(self.placeholder.get_or_init(|| made).address)
    }
}

/// Keeps a block from reuse, even if its allocation is freed, for a user that no fence covers.
pub(crate) struct Hold {
    pub(super) memory: Arc<Memory>,
    pub(super) block: Block,
}

impl Hold {
    /// Fails if `block`'s allocation has been freed since it was looked up.
    pub(super) fn new(memory: &Arc<Memory>, block: &Block) -> Result<Self> {
        let mut state = memory.heap.lock();
        if !matches!(state.pool.lookup(block.start), Lookup::Inside(live) if live == *block) {
            bail!(
                InvalidPointer,
                "{:#x} was freed by another thread during the call",
                block.start
            );
        }
        Ok(Self::under_lock(memory, &mut state, block))
    }

    /// `block` must have been looked up under this lock, and the hold must not be dropped under it.
    pub(super) fn under_lock(memory: &Arc<Memory>, state: &mut State, block: &Block) -> Self {
        state.pool.hold(block.id);
        Self {
            memory: Arc::clone(memory),
            block: *block,
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if !os::is_forked() {
            (self.memory).release_hold(self.memory.heap.lock(), &self.block, None);
        }
    }
}
