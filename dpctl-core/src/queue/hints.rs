//! Prefetches and advice. Both are hints: where a driver declines one, the command does nothing
//! but keep its place in the order.

use std::ffi::c_void;

use opencl_sys::{CL_INVALID_OPERATION, CL_INVALID_VALUE};

use super::Queue;
use crate::MemoryTier;
use crate::cl::{self, Slot};
use crate::error::{ErrorKind, Result};
use crate::event::Event;
use crate::memory::{Block, UsmKind};

impl Queue {
    /// Submits a move of shared memory to this queue's device, ahead of its use.
    pub fn prefetch(
        &self,
        pointer: *const c_void,
        bytes: usize,
        after: &[&Event],
    ) -> Result<Event> {
        cl::check_not_forked()?;
        let (address, backend) = (pointer.addr(), self.context().backend());
        if bytes == 0 && address != 0 {
            return self.marker(after);
        }
        let block = self
            .context()
            .operand(address, bytes, "the range to prefetch")?
            .block();
        let version = self
            .device()
            .info()
            .opencl_version
            .min(self.context().platform().opencl_version());
        let can_migrate = (backend.tier == MemoryTier::IntelUsm || version >= (2, 1))
            && !backend.quirks.migration_ignores_order;
        match block.filter(|block| block.kind != UsmKind::Device) {
            Some(block) if can_migrate && block.kind == UsmKind::Shared => {
                let usm = backend.usm()?;
                // SAFETY: the range lies in a live allocation, which the heap's fence protects.
                self.hint(&[block], after, |slot| unsafe {
                    usm.migrate(slot, address, bytes)
                })
            }
            // On the coarse tier, being handed to the device is the move.
            block => self.submit(self.resolve(after)?, block.as_slice(), |queue, after| {
                queue.no_op(after)
            }),
        }
    }

    /// Submits driver-specific `advice` about a range. Any range and any advice is accepted.
    pub fn mem_advise(
        &self,
        pointer: *const c_void,
        bytes: usize,
        advice: i32,
        after: &[&Event],
    ) -> Result<Event> {
        cl::check_not_forked()?;
        let (context, address) = (self.context(), pointer.addr());
        let applies = context.memory_tier() == MemoryTier::IntelUsm
            && bytes > 0
            && context.usm_operand(address, bytes, "the range").is_ok();
        if !applies {
            return self.marker(after);
        }
        let usm = context.backend().usm()?;
        // SAFETY: the range lies in a live allocation, which the heap's fence protects.
        self.hint(&[], after, |slot| unsafe {
            usm.advise(slot, address, bytes, advice.cast_unsigned())
        })
    }

    fn hint(
        &self,
        blocks: &[Block],
        after: &[&Event],
        hint: impl FnOnce(Slot) -> Result<cl::Event>,
    ) -> Result<Event> {
        self.submit(self.resolve(after)?, blocks, |queue, after| {
            queue.enqueue(after, |slot| {
                hint(slot).or_else(|error| {
                    let declined = error.kind() == ErrorKind::Unsupported
                        || matches!(
                            error.opencl_code(),
                            Some(CL_INVALID_VALUE | CL_INVALID_OPERATION)
                        );
                    if declined {
                        self.0.timeline.no_op(slot)
                    } else {
                        Err(error)
                    }
                })
            })
        })
    }
}
