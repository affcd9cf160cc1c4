//! Copies.

use std::ffi::c_void;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Queue;
use crate::cl;
use crate::error::{Result, bail};
use crate::event::Event;
use crate::host::{monitor, team};
use crate::memory::Operand;

/// Up to this size, the calling thread does a copy or fill sooner than a driver can start one.
pub(super) const MAX_INLINE_BYTES: usize = 32 << 10;

impl Queue {
    /// Submits a copy of `bytes`. Either side may be USM or ordinary host memory.
    ///
    /// # Safety
    ///
    /// A side that is not USM must be valid for `bytes` until the event ends. Until then nothing
    /// else may touch the destination or write the source.
    pub unsafe fn copy(
        &self,
        to: *mut c_void,
        from: *const c_void,
        bytes: usize,
        after: &[&Event],
    ) -> Result<Event> {
        cl::check_not_forked()?;
        if bytes == 0 {
            return self.marker(after);
        }
        let (context, backend) = (self.context(), self.context().backend());
        let usm = backend.usm()?;
        let (destination, source) = (to.expose_provenance(), from.expose_provenance());
        let operands = [
            context.operand(destination, bytes, "the copy's destination")?,
            context.operand(source, bytes, "the copy's source")?,
        ];
        if destination.abs_diff(source) < bytes {
            bail!(
                InvalidPointer,
                "the copy's source ({from:p}) and destination ({to:p}) overlap: it is {bytes} bytes long"
            );
        }
        let dependencies = self.resolve(after)?;

        if bytes <= MAX_INLINE_BYTES && backend.plain_memory && self.can_run_inline(&dependencies) {
            // SAFETY: the host can reach all of this context's memory, the ranges are checked or
            // vouched for, they are disjoint, and everything ordered before the copy has ended.
            unsafe { std::ptr::copy_nonoverlapping(from.cast::<u8>(), to.cast::<u8>(), bytes) };
            return Ok(self.ran_inline(dependencies));
        }
        if let Some(size) = self.team_for(bytes) {
            let event = self.submit_host_work(dependencies, &[], move || {
                team::share(size, bytes, 1, |offset, bytes| {
                    let (to, from) = (
                        cl::pointer(destination + offset),
                        cl::pointer(source + offset),
                    );
                    // SAFETY: as above, and each piece goes to one thread.
                    unsafe { to.copy_from_nonoverlapping(from, bytes) }
                })
            })?;
            keep_borrowed(&event, operands);
            return Ok(event);
        }
        let blocks: SmallVec<[_; 2]> = operands.iter().filter_map(Operand::block).collect();
        // SAFETY: the caller's promise covers what the checks above could not.
        let event = match unsafe { self.staged_copy(&operands, destination, source, bytes) } {
            Some(work) => self.submit_host_work(dependencies, &blocks, work),
            None => self.submit(dependencies, &blocks, |queue, after| {
                // SAFETY: as above.
                queue.enqueue(after, |slot| unsafe {
                    usm.copy(slot, destination, source, bytes)
                })
            }),
        }?;
        keep_borrowed(&event, operands);
        Ok(event)
    }

    /// How many of the host's threads should copy or fill `bytes` in the driver's place, if any.
    /// CPU drivers use one core, which moves half of what two do.
    #[inline]
    pub(super) fn team_for(&self, bytes: usize) -> Option<usize> {
        if !self.context().backend().plain_memory {
            return None;
        }
        let units = self.device().info().max_compute_units as usize;
        Some(team::size_for(bytes).min(units)).filter(|&size| size > 1)
    }
}

/// Holds other contexts' memory until `event` ends, since their fences do not cover this queue.
pub(super) fn keep_borrowed(event: &Event, operands: impl IntoIterator<Item = Operand>) {
    for operand in operands {
        if let Operand::Borrowed(hold) = operand {
            monitor::after([Arc::clone(event.command())], move || drop(hold));
        }
    }
}
