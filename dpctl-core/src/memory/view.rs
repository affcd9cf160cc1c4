//! OpenCL buffers over USM, for other libraries.

use std::ffi::c_void;

use opencl_sys::cl_mem;

use super::{Block, Hold};
use crate::error::{ErrorKind, Result, bail};
use crate::host::workers;
use crate::{Queue, cl};

impl Queue {
    /// An OpenCL buffer over the same `bytes` as `pointer`, never a copy, which the caller must
    /// release. It keeps the allocation alive until then.
    ///
    /// On the coarse tier this gives the memory to the device, in this queue's order. Memory that
    /// moves only [on request](super::HostAccess::OnRequest) must be there already.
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
        cl::check_not_forked()?;
        let (context, address) = (self.context(), pointer.addr());
        if bytes == 0 {
            bail!(InvalidArgument, "a buffer view cannot be empty");
        }
        let block = context.usm_operand(address, bytes, "the view's range")?;
        let hold = Hold::new(context, &block)?;
        let view = self.alias(&block, address, bytes).map_err(|error| {
            error.during(
                ErrorKind::Unsupported,
                format_args!("cannot view USM on {} without a copy", self.device()),
            )
        })?;
        context.backend().share();
        let loan = context
            .residency()
            .and_then(|residency| residency.lend(block.address));
        if context.residency().is_some() {
            let was_idle = self.is_idle();
            let handed_over = self.barrier(&[])?;
            if was_idle {
                // The caller may well use the view on another queue.
                handed_over.command().wait();
            }
        }
        view.on_destroy(move || {
            drop(loan);
            if !cl::is_forked() {
                workers::spawn(Box::new(move || drop(hold)));
            }
        })?;
        Ok(view)
    }

    /// The caller must keep `block` alive for as long as the buffer.
    fn alias(&self, block: &Block, address: usize, bytes: usize) -> Result<cl::Mem> {
        let (context, backend) = (self.context(), self.context().backend());
        let Some((base, region_bytes)) = context.heap().lock().pool.region_of(block.address) else {
            bail!(InvalidPointer, "the memory has been freed");
        };
        let alignment = backend.sub_buffer_alignment();
        let is_aligned = (address - base).is_multiple_of(alignment);
        if !is_aligned && !backend.quirks.aliases_any_address {
            bail!(
                Unsupported,
                "its driver needs a view to start a multiple of {alignment} bytes into the allocation, not {}",
                address - block.start
            );
        }
        // Only a buffer over the start of the driver's own allocation is promised to alias it.
        let is_direct = backend.plain_memory || !is_aligned;
        let (start, len) = if is_direct {
            (address, bytes)
        } else {
            (base, region_bytes)
        };
        // SAFETY: the caller keeps the block, and so its region, alive.
        let buffer = unsafe { cl::Mem::over(&backend.handle, start, len) }?;
        let is_svm = matches!(backend.usm, Some(cl::Usm::Svm { .. }));
        if is_svm && !backend.plain_memory && !buffer.aliases_svm()? {
            bail!(
                Unsupported,
                "its driver would give the buffer storage of its own"
            );
        }
        if is_direct {
            Ok(buffer)
        } else {
            buffer.part(address - base, bytes)
        }
    }
}
