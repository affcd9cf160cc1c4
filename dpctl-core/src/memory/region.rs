//! One allocation of the driver's.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::UsmKind;
use crate::cl;
use crate::context::Backend;
use crate::error::Result;
use crate::host::{poll_for, workers};

/// How many regions are on their way back to the driver, on any thread.
static RELEASING: AtomicUsize = AtomicUsize::new(0);

/// Counts as one in [`RELEASING`] while it lives.
struct Releasing(());

impl Releasing {
    fn begin() -> Self {
        RELEASING.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Releasing {
    fn drop(&mut self) {
        RELEASING.fetch_sub(1, Ordering::Release);
    }
}

/// Keeps an allocation and a free from overlapping, where the driver cannot bear that.
fn take_turn(backend: &Backend) -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    backend
        .quirks
        .free_races_with_allocation
        .then(|| TURN.lock())
}

/// Waits until the driver has all evicted and dropped regions back.
pub(super) fn await_releases(timeout: Duration) {
    poll_for(timeout, || RELEASING.load(Ordering::Acquire) == 0);
}

/// Whoever drops or releases it must know that no command can touch it any more.
pub(super) struct DriverMemory {
    /// `None` once released.
    backend: Option<Arc<Backend>>,
    pub(super) address: usize,
    pub(super) bytes: usize,
    releasing: Option<Releasing>,
}

impl DriverMemory {
    pub(super) fn allocate(
        backend: &Arc<Backend>,
        device: usize,
        kind: UsmKind,
        bytes: usize,
    ) -> Result<Self> {
        let device = backend.devices[device].handle();
        let _turn = take_turn(backend);
        let address = backend
            .usm()?
            .allocate(&backend.handle, device, kind, bytes)?;
        Ok(Self {
            backend: Some(Arc::clone(backend)),
            address,
            bytes,
            releasing: None,
        })
    }

    /// Has [`await_releases`] wait for this memory from now on.
    pub(super) fn announce_release(&mut self) {
        self.releasing.get_or_insert_with(Releasing::begin);
    }

    /// Gives the memory back on this thread, even if the driver makes it wait.
    pub(super) fn release(mut self) {
        if let Some(backend) = self.backend.take() {
            free(&backend, self.address);
        }
    }
}

impl Drop for DriverMemory {
    fn drop(&mut self) {
        let address = self.address;
        match self.backend.take().filter(|_| !cl::is_forked()) {
            Some(backend) if backend.quirks.free_may_block => {
                let releasing = self.releasing.take().unwrap_or_else(Releasing::begin);
                workers::spawn(Box::new(move || {
                    free(&backend, address);
                    drop(releasing);
                }));
            }
            Some(backend) => free(&backend, address),
            None => {}
        }
    }
}

fn free(backend: &Backend, address: usize) {
    let Some(usm) = &backend.usm else { return };
    let _turn = take_turn(backend);
    // SAFETY: both callers took `backend` out of the `DriverMemory` that owned this address, so
    // it is freed once, and its owner saw to it that no command can touch it.
    if let Err(error) = unsafe { usm.free(&backend.handle, address) } {
        log::warn!("{error}");
    }
}
