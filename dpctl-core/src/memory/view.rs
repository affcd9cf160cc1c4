//! OpenCL buffers over USM, for other libraries.

use std::sync::Arc;

use super::{Block, Hold, Memory};
use crate::cl;
use crate::device::{Device, MemoryTier};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::os;
use crate::threads::pool;

impl Memory {
    /// A buffer over the same `bytes` as `address`, which keeps their allocation alive. Where memory
    /// has two copies, every command from now on gives that allocation to the device.
    pub(crate) fn view(
        self: &Arc<Self>,
        device: &Device,
        address: usize,
        bytes: usize,
    ) -> Result<cl::Mem> {
        if bytes == 0 {
            bail!(InvalidArgument, "a buffer view cannot be empty");
        }
        let block = self.own_range(address, bytes, "the view's range")?;
        let hold = Hold::new(self, &block)?;
        let refusal = |error: Error| {
            let doing = format!("cannot view USM on {device} without a copy");
            error.during(ErrorKind::Unsupported, doing)
        };
        let view = self.alias(&block, address, bytes).map_err(refusal)?;
        self.backend().export();
        let loan = (self.residency_of(&block)).and_then(|residency| residency.lend(block.address));
        self.on_request(|residency| residency.catch_up(block.address))?;
        // Wine's OpenCL library takes no callbacks, so it refuses this.
        view.on_destroy(move || {
            drop(loan);
            if !os::is_forked() {
                pool::JOBS.spawn(Box::new(move || drop(hold)));
            }
        })
        .map_err(refusal)?;
        Ok(view)
    }

    /// The caller must hold `block` for as long as the buffer lives.
    fn alias(&self, block: &Block, address: usize, bytes: usize) -> Result<cl::Mem> {
        let backend = self.backend();
        let (offset, alignment) = (address - block.region, backend.sub_buffer_alignment());
        let is_aligned = offset % alignment == 0;
        let can_start_there = match backend.buffers() {
            Some(_) => backend.may_start_sub_buffer(offset),
            None => is_aligned || backend.driver.guarantees.aliases_any_address,
        };
        if !can_start_there {
            bail!(
                Unsupported,
                "its driver needs a view to start a multiple of {alignment} bytes into the allocation, not {}",
                address - block.start
            );
        }
        if let Some(buffers) = backend.buffers() {
            let location = block.locate(address);
            return buffers.with_buffer(location, |buffer, offset, _| buffer.part(offset, bytes));
        }
        // Only a buffer over the start of the driver's own allocation is promised to alias it.
        let is_direct = backend.memory_is_ordinary || !is_aligned;
        let (start, len) = if is_direct {
            (address, bytes)
        } else {
            (block.region, self.heap.lock().pool.region_bytes(block.id))
        };
        // SAFETY: the caller keeps the block, and so its region, alive.
        let buffer = unsafe { cl::Mem::over(&backend.handle, start, len) }?;
        let is_svm = backend.tier != MemoryTier::IntelUsm;
        if is_svm && !backend.memory_is_ordinary && !buffer.aliases_svm()? {
            bail!(
                Unsupported,
                "its driver would give the buffer storage of its own"
            );
        }
        if is_direct {
            Ok(buffer)
        } else {
            buffer.part(offset, bytes)
        }
    }
}
