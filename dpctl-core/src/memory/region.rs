//! One allocation of the driver's, and the table that finds the context of any address.

use std::collections::BTreeMap;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use super::Memory;
use crate::arg::UsmKind;
use crate::backend::Backend;
use crate::error::Result;
use crate::os;
use crate::recorder::{self, Work};
use crate::schedule::Scheduler;
use crate::sync::{AtomicUsize, Mutex, MutexGuard, Ordering, RwLock};
use crate::threads::{poll_for, pool};

/// A region's size and owner, by its address and its context's id.
type Regions = BTreeMap<(usize, usize), (usize, Weak<Memory>)>;

/// Every region in the process.
static REGIONS: RwLock<Regions> = RwLock::new(BTreeMap::new());

/// How many regions are on their way back to the driver, on any thread.
static FREES_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// The memory of the context that has a region at `address`.
#[inline]
pub(super) fn owner_of(address: usize) -> Option<Arc<Memory>> {
    let regions = REGIONS.read();
    let ((start, _), (bytes, owner)) = regions.range(..=(address, usize::MAX)).next_back()?;
    (address - start < *bytes).then(|| owner.upgrade())?
}

/// Waits until the driver has all evicted and dropped regions back.
pub(super) fn await_frees(timeout: Duration) {
    poll_for(timeout, || FREES_UNDER_WAY.load(Ordering::Acquire) == 0);
}

/// Whoever drops or frees a region must know that no command can touch it any more.
pub(super) struct Region {
    /// `None` once it has been freed.
    scheduler: Option<Arc<Scheduler>>,
    pub(super) address: usize,
    pub(super) bytes: usize,
    announcement: Option<FreeUnderWay>,
}

impl Region {
    pub(super) fn allocate(
        owner: &Arc<Memory>,
        device: usize,
        kind: UsmKind,
        bytes: usize,
    ) -> Result<Self> {
        let backend = owner.backend();
        let (usm, device) = (backend.usm()?, backend.devices[device].handle());
        let name = match kind {
            UsmKind::Device => "allocate device memory",
            UsmKind::Shared => "allocate shared memory",
            _ => "allocate host memory",
        };
        let _traced = recorder::start(|| Work::Allocation { name, bytes });
        let lock = lock_out_other_calls(backend);
        let address = usm.allocate(&backend.handle, device, kind, bytes)?;
        drop(lock);
        let entry = (bytes, Arc::downgrade(owner));
        REGIONS.write().insert((address, backend.id()), entry);
        if backend.driver.workarounds.frees_memory_at_exit {
            static REGISTER: Once = Once::new();
            REGISTER.call_once(|| os::at_exit(guard_live_regions));
        }
        Ok(Self {
            scheduler: Some(Arc::clone(&owner.scheduler)),
            address,
            bytes,
            announcement: None,
        })
    }

    /// Has [`await_frees`] wait for this region from now on.
    pub(super) fn announce_free(&mut self) {
        self.announcement.get_or_insert_with(FreeUnderWay::new);
    }

    /// Gives the memory back on this thread, even if the driver makes it wait.
    pub(super) fn free_now(mut self) {
        if let Some(scheduler) = self.scheduler.take() {
            free(&scheduler, self.address);
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let Some(scheduler) = self.scheduler.take().filter(|_| !os::is_forked()) else {
            return;
        };
        let address = self.address;
        if scheduler.backend().driver.guarantees.free_never_blocks {
            return free(&scheduler, address);
        }
        let announcement = self.announcement.take().unwrap_or_else(FreeUnderWay::new);
        pool::FREES.spawn(Box::new(move || {
            free(&scheduler, address);
            drop(announcement);
        }));
    }
}

fn free(scheduler: &Scheduler, address: usize) {
    let backend = scheduler.backend();
    let region = REGIONS.write().remove(&(address, backend.id()));
    let (name, bytes) = ("free", region.map_or(0, |(bytes, _)| bytes));
    let _traced = recorder::start(|| Work::Allocation { name, bytes });
    // Nobody has seen the commands of a lost device end, so its memory goes only with its context.
    let Ok(usm) = scheduler.check_device().and_then(|()| backend.usm()) else {
        return;
    };
    let _lock = lock_out_other_calls(backend);
    // SAFETY: both callers took `scheduler` out of the region that owned this address, so it is
    // freed once, and its owner saw to it that no command can touch it.
    if let Err(error) = unsafe { usm.free(&backend.handle, address) } {
        log::warn!("{error}");
    }
}

/// Keeps an allocation and a free from overlapping, where the driver cannot bear that.
fn lock_out_other_calls(backend: &Backend) -> Option<MutexGuard<'static, ()>> {
    static LOCK: Mutex<()> = Mutex::new(());
    let can_race = backend.driver.workarounds.free_races_with_allocation;
    can_race.then(|| LOCK.lock())
}

extern "C" fn guard_live_regions() {
    if !os::is_forked() {
        let regions = REGIONS.read();
        let ranges = (regions.iter()).map(|(&(start, _), &(bytes, _))| start..start + bytes);
        os::freed_at_exit::stop_threads_that_fault_in(ranges.collect());
    }
}

/// Counts as one in [`FREES_UNDER_WAY`] while it lives.
struct FreeUnderWay(());

impl FreeUnderWay {
    fn new() -> Self {
        FREES_UNDER_WAY.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for FreeUnderWay {
    fn drop(&mut self) {
        FREES_UNDER_WAY.fetch_sub(1, Ordering::Release);
    }
}
