//! One allocation of the driver's, and the buffers that alias it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use opencl_sys::cl_mem;
use parking_lot::Mutex;

use super::{Block, UsmKind};
use crate::cl;
use crate::context::Backend;
use crate::error::{Result, bail};
use crate::host::{poll_for, workers};

/// How many dropped regions the workers have yet to give back.
static RELEASING: AtomicUsize = AtomicUsize::new(0);

/// Waits until the driver has all dropped regions back.
pub(super) fn await_releases(timeout: Duration) {
    poll_for(timeout, || RELEASING.load(Ordering::Acquire) == 0);
}

/// Whoever drops or releases it must know that no command can touch it any more.
pub(super) struct DriverMemory {
    /// `None` once released.
    backend: Option<Arc<Backend>>,
    pub(super) address: usize,
    pub(super) bytes: usize,
    pub(super) aliases: Arc<Aliases>,
}

impl DriverMemory {
    pub(super) fn allocate(
        backend: &Arc<Backend>,
        device: usize,
        kind: UsmKind,
        bytes: usize,
    ) -> Result<Self> {
        let device = backend.devices[device].handle();
        let address = backend
            .usm()?
            .allocate(&backend.handle, device, kind, bytes)?;
        let aliases = Arc::new(Aliases {
            address,
            bytes,
            buffers: Mutex::default(),
        });
        Ok(Self {
            backend: Some(Arc::clone(backend)),
            address,
            bytes,
            aliases,
        })
    }

    /// Gives the memory back on this thread, even if the driver makes it wait.
    pub(super) fn release(mut self) {
        if let Some(backend) = self.backend.take() {
            free(&backend, &self.aliases);
        }
    }
}

impl Drop for DriverMemory {
    fn drop(&mut self) {
        match self.backend.take().filter(|_| !cl::is_forked()) {
            Some(backend) if backend.quirks.free_may_block => {
                let aliases = Arc::clone(&self.aliases);
                RELEASING.fetch_add(1, Ordering::Relaxed);
                workers::spawn(Box::new(move || {
                    free(&backend, &aliases);
                    RELEASING.fetch_sub(1, Ordering::Release);
                }));
            }
            Some(backend) => free(&backend, &self.aliases),
            None => {}
        }
    }
}

fn free(backend: &Backend, aliases: &Aliases) {
    let buffers = std::mem::take(&mut *aliases.buffers.lock());
    drop(buffers);
    let Some(usm) = &backend.usm else { return };
    // SAFETY: both callers took `backend` out of the `DriverMemory` that owned this address, so
    // it is freed once, and its owner saw to it that no command can touch it.
    if let Err(error) = unsafe { usm.free(&backend.handle, aliases.address) } {
        log::warn!("{error}");
    }
}

/// Buffers whose storage is a region, made when first needed and released with it.
pub(crate) struct Aliases {
    pub(super) address: usize,
    bytes: usize,
    buffers: Mutex<Buffers>,
}

#[derive(Default)]
struct Buffers {
    /// By the block's address.
    blocks: BTreeMap<usize, cl::Mem>,
    whole: Option<cl::Mem>,
}

impl Aliases {
    /// A new buffer over a range of the region, which must start where a sub-buffer may.
    ///
    /// # Safety
    ///
    /// The range must stay allocated for as long as the buffer is used.
    pub(super) unsafe fn part(
        &self,
        backend: &Backend,
        address: usize,
        bytes: usize,
    ) -> Result<cl::Mem> {
        self.new_part(&mut self.buffers.lock().whole, backend, address, bytes)
    }

    /// The region's own buffer over `block`, valid while the block is allocated.
    pub(crate) fn of_block(&self, backend: &Backend, block: &Block) -> Result<cl_mem> {
        let Buffers { blocks, whole } = &mut *self.buffers.lock();
        Ok(match blocks.entry(block.address) {
            Entry::Occupied(buffer) => buffer.get().raw(),
            Entry::Vacant(place) => place
                .insert(self.new_part(whole, backend, block.address, block.capacity)?)
                .raw(),
        })
    }

    /// Only a buffer over the start of the driver's allocation is promised to alias it, so every
    /// other is a part of that one.
    fn new_part(
        &self,
        whole: &mut Option<cl::Mem>,
        backend: &Backend,
        address: usize,
        bytes: usize,
    ) -> Result<cl::Mem> {
        let whole = match whole {
            Some(whole) => whole,
            None => {
                // SAFETY: `free` releases this buffer before the region.
                let new = unsafe { cl::Mem::over(&backend.handle, self.address, self.bytes) }?;
                if matches!(backend.usm, Some(cl::Usm::Svm { .. })) && !new.aliases_svm()? {
                    bail!(
                        Unsupported,
                        "its driver would give the buffer storage of its own"
                    );
                }
                whole.insert(new)
            }
        };
        whole.part(address - self.address, bytes)
    }
}
