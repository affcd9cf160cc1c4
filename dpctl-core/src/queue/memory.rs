//! Memory for a queue's device.

use std::ffi::c_void;

use opencl_sys::cl_mem;

use super::Queue;
use crate::cl;
use crate::context::{Allocation, AllocationRequest};
use crate::error::Result;
use crate::schedule::Commands;

impl Queue {
    /// Allocates memory for this queue's device. It belongs to the context, not to the queue.
    #[inline]
    pub fn allocate(&self, request: AllocationRequest) -> Result<Allocation> {
        self.context().allocate(self.0.device_index, request)
    }

    /// Like [`Self::allocate`], but it may give device memory that commands of this queue are still
    /// using. Every use of it must follow those, which are returned too.
    pub(crate) fn allocate_in_order(
        &self,
        request: AllocationRequest,
    ) -> Result<(Allocation, Commands)> {
        (self.context()).allocate_in_order(&self.0.timeline, self.0.device_index, request)
    }

    /// Like [`Self::allocate`], for memory that lives, and keeps its context alive, until
    /// [`Context::free`](crate::context::Context::free).
    #[inline]
    pub fn allocate_raw(&self, request: AllocationRequest) -> Result<*mut c_void> {
        let block = self
            .context()
            .allocate_block(self.0.device_index, request)?;
        Ok(cl::pointer(block.start))
    }

    /// An OpenCL buffer over the same `bytes` as `pointer`, never a copy, which the caller must
    /// release. It keeps the allocation alive until then.
    ///
    /// On the coarse tier this gives the memory to the device, in this queue's order. Memory that
    /// moves only [on request](crate::memory::HostAccess::OnRequest) must be there already.
    pub fn buffer_view(&self, pointer: *const c_void, bytes: usize) -> Result<cl_mem> {
        self.view(pointer, bytes)?.export(true)
    }

    /// Calls `work` with a [`Self::buffer_view`], and releases that afterwards.
    pub fn with_buffer_view<R>(
        &self,
        pointer: *const c_void,
        bytes: usize,
        work: impl FnOnce(cl_mem) -> R,
    ) -> Result<R> {
        self.view(pointer, bytes).map(|view| work(view.raw()))
    }

    fn view(&self, pointer: *const c_void, bytes: usize) -> Result<cl::Mem> {
        let context = self.context();
        context.check_usable()?;
        let make = || (context.memory()).view(self.device(), pointer.addr(), bytes);
        let view = self.proven_view(pointer, make)?;
        if context.backend().has_two_copies() {
            let was_idle = self.0.timeline.is_idle();
            let is_on_device = self.barrier(&[])?;
            if was_idle {
                // The caller may well use the view on another queue.
                is_on_device.command().wait();
            }
        }
        Ok(view)
    }
}
