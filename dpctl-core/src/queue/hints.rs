//! Prefetches and advice. Both are hints: where a driver declines one, the command does nothing
//! but keep its place in the order.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::{CL_INVALID_OPERATION, CL_INVALID_VALUE};

use super::Queue;
use super::op::Op;
use crate::arg::UsmKind;
use crate::device::MemoryTier;
use crate::error::{ErrorKind, Result};
use crate::event::Event;
use crate::memory::Block;
use crate::os;
use crate::recorder::Work;
use crate::schedule::{Command, Dependencies, Label, Submission};

/// A checked hint about where a range of one of the context's allocations should be.
pub(super) struct Move {
    pub(super) block: Block,
    address: usize,
    pub(super) bytes: usize,
    hint: Hint,
}

#[derive(Clone, Copy)]
enum Hint {
    /// Only give the block to the device, which on the coarse tier is the whole move.
    Unmap,
    Migrate,
    Advise(u32),
}

impl Queue {
    /// Submits a move of shared memory to this queue's device, ahead of its use.
    pub fn prefetch(
        &self,
        pointer: *const c_void,
        bytes: usize,
        after: &[&Event],
    ) -> Result<Event> {
        os::check_not_forked()?;
        let (address, backend) = (pointer.addr(), self.context().backend());
        if bytes == 0 && address != 0 {
            return self.marker(after);
        }
        let memory = self.context().memory();
        let block = memory
            .operand(address, bytes, "the range to prefetch")?
            .block();
        let Some(block) = block.filter(|block| block.kind != UsmKind::Device) else {
            return self.marker(after);
        };
        let can_migrate = block.kind == UsmKind::Shared
            && (backend.tier == MemoryTier::IntelUsm || self.device().usable_version() >= (2, 1))
            && !backend.driver.workarounds.migration_ignores_order;
        let hint = if can_migrate {
            Hint::Migrate
        } else {
            Hint::Unmap
        };
        let prefetch = Move {
            block,
            address,
            bytes,
            hint,
        };
        self.submit(Op::Move(prefetch), after)
    }

    /// Submits driver-specific `advice` about a range. Any range and any advice is accepted.
    pub fn mem_advise(
        &self,
        pointer: *const c_void,
        bytes: usize,
        advice: i32,
        after: &[&Event],
    ) -> Result<Event> {
        os::check_not_forked()?;
        let (context, address) = (self.context(), pointer.addr());
        let applies = context.memory_tier() == MemoryTier::IntelUsm && bytes > 0;
        let range = applies.then(|| context.memory().own_range(address, bytes, "the range"));
        let Some(Ok(block)) = range else {
            return self.marker(after);
        };
        let advice = Move {
            block,
            address,
            bytes,
            hint: Hint::Advise(advice as u32),
        };
        self.submit(Op::Move(advice), after)
    }
}

impl Move {
    pub(super) fn enqueue(
        &self,
        queue: &mut Submission,
        label: Label,
        dependencies: Dependencies,
    ) -> Result<Arc<Command>> {
        let (usm, start, bytes) = (
            queue.backend().usm()?,
            self.block.locate(self.address),
            self.bytes,
        );
        let moves_bytes = matches!(self.hint, Hint::Migrate)
            && queue.backend().tier == MemoryTier::IntelUsm
            && !queue.backend().memory_is_ordinary;
        queue.describe(|| match moves_bytes {
            true => Work::transfer("prefetch", bytes),
            false => Work::Sync("hint"),
        });
        let (name, copy) = (label.clone(), dependencies.clone());
        // SAFETY: the range lies in a live allocation, which is not reused before the command ends.
        let hinted = unsafe {
            match self.hint {
                Hint::Unmap => return queue.no_op(label, dependencies),
                Hint::Migrate => queue.enqueue(name, copy, |next| usm.migrate(next, start, bytes)),
                Hint::Advise(advice) => {
                    queue.enqueue(name, copy, |next| usm.advise(next, start, bytes, advice))
                }
            }
        };
        hinted.or_else(|error| {
            let is_declined = error.kind() == ErrorKind::Unsupported
                || matches!(
                    error.opencl_code(),
                    Some(CL_INVALID_VALUE | CL_INVALID_OPERATION)
                );
            match is_declined {
                true => queue.no_op(label, dependencies),
                false => Err(error),
            }
        })
    }
}
