//! Makes sure that a buffer view of Intel's USM is one.
//!
//! Nothing promises that a buffer made over USM is the same memory, and no query tells. A driver may give
//! it storage of its own, start it elsewhere in the allocation, or not migrate the memory under it.

use std::ffi::c_void;

use super::{Queue, QueueOptions};
use crate::arg::{Arg, UsmKind};
use crate::cl;
use crate::context::AllocationRequest;
use crate::device::MemoryTier;
use crate::error::{Error, Result, error};
use crate::kernel::KernelBundle;
use crate::range::{AxisOrder, Extents, NdRange};

const SOURCE: &str = "
    kernel void is_same(global const char *view, global const char *usm, global char *answer) {
        *answer = (size_t)view == (size_t)usm;
    }";

impl Queue {
    /// Calls `make` for a view that starts at `pointer`, and refuses the result unless it is that memory.
    pub(super) fn proven_view(
        &self,
        pointer: *const c_void,
        make: impl FnOnce() -> Result<cl::Mem>,
    ) -> Result<cl::Mem> {
        let backend = self.context().backend();
        let guarantees = &backend.driver.guarantees;
        let is_in_doubt = backend.tier == MemoryTier::IntelUsm && !guarantees.aliases_any_address;
        let block = is_in_doubt.then(|| self.context().memory().allocation_at(pointer.addr()));
        let Some(Some(block)) = block else {
            return make();
        };
        let refuse = |reason| self.cannot_view(block.kind, reason);
        match block.kind {
            _ if !backend.reaches(self.device(), block.place()) => {
                Err(refuse("it is another device's"))
            }
            UsmKind::Shared if !self.device().has_concurrent_usm(block.kind) => Err(refuse(
                "its driver may not migrate the memory for the buffer's commands",
            )),
            UsmKind::Device if !guarantees.knows_usm_under_buffers => {
                Err(refuse("its driver may take that for the host's memory"))
            }
            _ => {
                let view = make()?;
                let is_same = self.has_same_address(&view, pointer)?;
                (is_same.then_some(view))
                    .ok_or_else(|| refuse("its driver gives the buffer other storage"))
            }
        }
    }

    /// Asks a kernel, on a queue of its own so that it waits for no other work.
    fn has_same_address(&self, view: &cl::Mem, pointer: *const c_void) -> Result<bool> {
        let (context, device) = (self.context(), self.device());
        let kernel = KernelBundle::from_source(context, device, SOURCE, "")?.kernel("is_same")?;
        let queue = Self::new(context, device, QueueOptions::default())?;
        let answer = queue.allocate(AllocationRequest::new(UsmKind::Host, 1))?;
        let range = NdRange {
            global: Extents::new(&[1], AxisOrder::FastestFirst)?,
            local: None,
            offset: None,
        };
        let args = [
            Arg::Buffer(view.raw()),
            Arg::Pointer(pointer),
            Arg::Pointer(answer.as_ptr()),
        ];
        // SAFETY: the kernel touches only the answer, which is host memory and is read once it has ended.
        unsafe {
            queue.launch(&kernel, &range, &args, &[])?.wait()?;
            Ok(answer.as_ptr().cast::<u8>().read() == 1)
        }
    }

    fn cannot_view(&self, kind: UsmKind, reason: &str) -> Error {
        error!(
            Unsupported,
            "cannot view {kind} memory on {} without a copy: {reason}. With DPCTL_MEMORY_TIER=buffer, \
             every allocation has a buffer",
            self.device()
        )
    }
}
