//! When a context's blocks and regions come and go.
//!
//! A kernel can reach any allocation through a stored pointer, so a freed block waits behind a
//! fence for everything that was in flight in the context, not just for commands that named it.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::pool::{Block, Class, DRIVER_ALIGNMENT, Evicted, Layout, Lookup, Pool};
use super::region::{self, DriverMemory};
use crate::cl;
use crate::context::{Backend, Context};
use crate::error::{Result, bail, error};
use crate::host::{monitor, poll_for};
use crate::queue::Fence;

const LIMIT_VARIABLE: &str = "DPCTL_POOL_MAX_BYTES";
/// The pool's default limit is an eighth of the smallest device's memory, up to this.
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
}

pub(crate) struct Heap(Mutex<State>);

pub(crate) struct State {
    pub(super) pool: Pool,
    /// Freed blocks, oldest first. Later fences are never ahead of earlier ones.
    deferred: VecDeque<(Fence, usize)>,
    /// How many blocks have left `deferred`.
    collected: u64,
    /// Whether the monitor will look at `deferred`.
    reminder_set: bool,
    /// Live allocations keep their context alive: the host may still be using them.
    owner: Option<Context>,
    /// The allocations that every kernel is taken to use.
    pub(super) indirect: Vec<Block>,
    /// How many times regions have gone back to the driver, which may reuse their addresses.
    evictions: u64,
}

impl State {
    #[inline]
    pub(crate) fn lookup(&self, address: usize) -> Lookup {
        self.pool.lookup(address)
    }

    #[inline]
    pub(crate) fn indirect(&self) -> &[Block] {
        &self.indirect
    }

    /// The hold must not be dropped under this lock.
    pub(crate) fn hold(&mut self, context: &Context, block: &Block) -> Hold {
        self.pool.hold(block.address);
        Hold {
            context: context.clone(),
            block: block.address,
        }
    }

    /// While this stays the same, an address keeps meaning the same memory to the driver.
    #[inline]
    pub(crate) fn generation(&self) -> u64 {
        self.evictions
    }
}

impl Heap {
    pub(crate) fn new(backend: &Backend) -> Result<Self> {
        let sizes = backend.devices.iter().map(|d| d.info().global_mem_size);
        let memory = sizes.min().unwrap_or(0);
        let limit = crate::env::bytes(LIMIT_VARIABLE, std::env::var_os(LIMIT_VARIABLE))?
            .unwrap_or((memory / 8).min(MAX_DEFAULT_LIMIT));
        // Blocks are spaced so that each can be the start of a sub-buffer.
        let spacing = backend
            .sub_buffer_alignment()
            .clamp(DRIVER_ALIGNMENT, 4096)
            .next_power_of_two();
        Ok(Self(Mutex::new(State {
            pool: Pool::new(
                backend.devices.len(),
                spacing,
                limit.try_into().unwrap_or(usize::MAX),
            ),
            deferred: VecDeque::new(),
            collected: 0,
            reminder_set: false,
            owner: None,
            indirect: Vec::new(),
            evictions: 0,
        })))
    }

    /// No other lock is taken, and the driver is not called, while this one is held.
    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

impl Context {
    /// How much memory the context holds.
    pub fn pool_stats(&self) -> Result<PoolStats> {
        cl::check_not_forked()?;
        self.collect();
        let Pool {
            used,
            reserved,
            cached,
            limit,
            ..
        } = self.heap().lock().pool;
        Ok(PoolStats {
            used,
            reserved,
            cached,
            limit,
        })
    }

    /// Sets the most memory that is kept for reuse. Zero switches the pool off.
    pub fn set_pool_limit(&self, bytes: usize) -> Result<()> {
        cl::check_not_forked()?;
        self.heap().lock().pool.limit = bytes;
        self.shrink_to(bytes);
        Ok(())
    }

    /// Gives the memory that is kept for reuse back to the driver.
    pub fn trim_pool(&self) -> Result<()> {
        cl::check_not_forked()?;
        self.shrink_to(0);
        self.staging().trim();
        Ok(())
    }

    fn shrink_to(&self, bytes: usize) {
        self.collect();
        let mut evicted = Evicted::new();
        let mut state = self.heap().lock();
        state.pool.shrink_to(bytes, &mut evicted);
        self.dispose(state, evicted)
            .into_iter()
            .for_each(DriverMemory::release);
    }

    /// `padded` is `bytes` plus the room to align them, and within the device's limit.
    #[inline]
    pub(super) fn take_block(
        &self,
        class: Class,
        bytes: usize,
        padded: usize,
        alignment: usize,
    ) -> Result<Block> {
        let mut state = self.heap().lock();
        let mut block = state.pool.take(class, bytes, alignment);
        if block.is_none() && !state.deferred.is_empty() {
            MutexGuard::unlocked(&mut state, || self.collect());
            block = state.pool.take(class, bytes, alignment);
        }
        if block.is_none() {
            let (layout, reserved) = (state.pool.layout(class), state.pool.reserved);
            let exact = Layout::single(class.exactly(padded));
            let (memory, layout) =
                MutexGuard::unlocked(&mut state, || self.new_region(layout, exact, reserved))?;
            block = state.pool.grow(memory, layout, bytes, alignment);
        }
        state.owner.get_or_insert_with(|| self.clone());
        block.ok_or_else(|| error!(OutOfMemory, "a new region has no room"))
    }

    /// Allocates as `pooled` says or, once everything spare is given back, as `exact` does.
    #[cold]
    fn new_region(
        &self,
        pooled: Option<Layout>,
        exact: Layout,
        reserved: usize,
    ) -> Result<(DriverMemory, Layout)> {
        let Class { kind, device, .. } = exact.class;
        let info = self.devices()[device].info();
        let allocate = |layout: Layout| -> Result<_> {
            let memory = DriverMemory::allocate(self.backend(), device, kind, layout.bytes())?;
            if !memory.address.is_multiple_of(DRIVER_ALIGNMENT) {
                bail!(
                    Driver,
                    "the driver's memory is not aligned to {DRIVER_ALIGNMENT} bytes"
                );
            }
            Ok((memory, layout))
        };
        let layout = pooled
            .filter(|layout| layout.bytes() as u64 <= info.max_mem_alloc_size)
            .unwrap_or(exact);
        // Drivers overcommit, so do not wait for one to refuse before making room.
        let fits = reserved.saturating_add(layout.bytes()) as u64 <= info.global_mem_size;
        if fits && let Ok(region) = allocate(layout) {
            return Ok(region);
        }
        loop {
            // Look first: a block that another thread collects after the trim would stay cached.
            let oldest = self
                .heap()
                .lock()
                .deferred
                .front()
                .map(|(fence, _)| fence.clone());
            self.shrink_to(0);
            self.staging().trim();
            match oldest {
                Some(fence) if poll_for(PATIENCE, || fence.is_passed()) => {}
                _ => break,
            }
        }
        region::await_releases(PATIENCE);
        allocate(layout).or_else(|_| allocate(exact))
    }

    /// Ends the allocation that starts at `address`.
    #[inline]
    pub(super) fn free_block(&self, address: usize) -> Result<()> {
        cl::check_not_forked()?;
        let mut state = self.heap().lock();
        let block = match state.lookup(address) {
            Lookup::Inside(block) if block.start == address => block,
            other => {
                drop(state);
                return Err(self.cannot_free(address, other));
            }
        };
        state.pool.forget(&block);
        state
            .indirect
            .retain(|other| other.address != block.address);
        let _owner = if state.pool.used == 0 {
            state.owner.take()
        } else {
            None
        };
        self.unhold(state, block.address);
        Ok(())
    }

    #[inline]
    fn unhold(&self, mut state: MutexGuard<State>, block: usize) {
        if !state.pool.unhold(block) {
            return;
        }
        if let Some(residency) = self.residency() {
            MutexGuard::unlocked(&mut state, || residency.abandon(block));
        }
        let activity = &self.backend().activity;
        if !activity.is_quiet() {
            match MutexGuard::unlocked(&mut state, || {
                activity.fence().or_else(|_| activity.fence())
            }) {
                Ok(None) => {}
                Ok(Some(fence)) => {
                    state.deferred.push_back((fence, block));
                    return self.remind(state);
                }
                Err(error) => {
                    drop(state);
                    return log::warn!(
                        "a freed block is kept, since its users are unknown: {error}"
                    );
                }
            }
        }
        let mut evicted = Evicted::new();
        state.pool.recycle(block, &mut evicted);
        self.dispose(state, evicted);
    }

    /// Recycles the freed blocks whose fences have been passed.
    fn collect(&self) {
        let mut evicted = Evicted::new();
        let mut state = self.heap().lock();
        while let Some((fence, _)) = state.deferred.front().cloned() {
            let collected = state.collected;
            if !MutexGuard::unlocked(&mut state, || fence.is_passed()) {
                break;
            }
            // Unless another thread has taken that block meanwhile.
            if state.collected == collected
                && let Some((_, block)) = state.deferred.pop_front()
            {
                state.collected += 1;
                state.pool.recycle(block, &mut evicted);
            }
        }
        self.dispose(state, evicted);
    }

    /// Has freed blocks collected even if the user never calls again.
    fn remind(&self, mut state: MutexGuard<State>) {
        if state.deferred.is_empty() || std::mem::replace(&mut state.reminder_set, true) {
            return;
        }
        drop(state);
        let context = self.downgrade();
        monitor::later(move || {
            if let Some(context) = context() {
                context.collect();
                let mut state = context.heap().lock();
                state.reminder_set = false;
                context.remind(state);
            }
        });
    }

    /// Unlocks, and forgets all about `evicted`, which is the caller's to release or drop.
    #[inline]
    fn dispose(&self, mut state: MutexGuard<State>, evicted: Evicted) -> Evicted {
        state.evictions += evicted.len() as u64;
        drop(state);
        if let Some(residency) = self.residency() {
            evicted
                .iter()
                .for_each(|memory| residency.erase(memory.address..memory.address + memory.bytes));
        }
        evicted
    }
}

/// Keeps a block from reuse, though its allocation be freed, for a user that no fence covers.
pub(crate) struct Hold {
    context: Context,
    block: usize,
}

impl Hold {
    /// Fails if `block`'s allocation has been freed since it was looked up.
    pub(super) fn new(context: &Context, block: &Block) -> Result<Self> {
        let mut state = context.heap().lock();
        if !matches!(state.lookup(block.start), Lookup::Inside(live) if live == *block) {
            bail!(
                InvalidPointer,
                "{:#x} was freed by another thread during the call",
                block.start
            );
        }
        Ok(state.hold(context, block))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if !cl::is_forked() {
            self.context.unhold(self.context.heap().lock(), self.block);
        }
    }
}
