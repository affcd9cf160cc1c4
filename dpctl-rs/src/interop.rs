//! Sharing devices, queues, events and memory with other OpenCL code.
//!
//! [`Native`] converts objects to and from native handles. [`lend`] shows a buffer to other code
//! as a `cl_mem`, and [`Mem`] passes other code's `cl_mem` to a kernel.
//!
//! ```
//! use dpctl::Queue;
//! use dpctl::interop::Native;
//!
//! let queue = Queue::new()?;
//! let native = queue.as_native()?;
//! // SAFETY: `queue` keeps the handle live.
//! assert_eq!(unsafe { Queue::from_native(native) }?, queue);
//! # Ok::<(), dpctl::Error>(())
//! ```

use std::ffi::c_void;

use dpctl_core::tracked::Use;

use crate::args::Collected;
use crate::{BufferArg, Context, Device, Event, Kernel, KernelBundle, Platform, Queue, Result};

/// An OpenCL handle, such as a `cl_context`, as the `opencl-sys`, `opencl3` and `ocl` crates have it.
pub type Handle = *mut c_void;

mod private {
    pub trait Sealed: Sized {}
}

/// An object that wraps an OpenCL handle. Either side may release its references first.
pub trait Native: private::Sealed {
    /// The handle, which is live while `self` is.
    fn as_native(&self) -> Result<Handle>;

    /// The handle, with a new reference that the caller must release.
    fn retain_native(&self) -> Result<Handle>;

    /// Wraps a handle of other code, which keeps its own reference. Wrapping the same handle
    /// twice gives equal objects. Null is an error.
    ///
    /// # Safety
    ///
    /// `handle` is null or a live handle of the type that `Self` wraps. A program must not be
    /// built again while it is wrapped, and other code must not use a kernel during our launches.
    unsafe fn from_native(handle: Handle) -> Result<Self>;
}

macro_rules! native {
    ($type:ident, $handle:literal, $wrap:expr, |$this:ident, $retain:pat_param| $native:expr) => {
        impl private::Sealed for $type {}

        #[doc = concat!("The handle is a `", $handle, "`.")]
        impl Native for $type {
            fn as_native(&self) -> Result<Handle> {
                let ($this, $retain) = (self, false);
                $native
            }

            fn retain_native(&self) -> Result<Handle> {
                let ($this, $retain) = (self, true);
                $native
            }

            unsafe fn from_native(handle: Handle) -> Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { dpctl_core::$type::from_native(handle) }.map($wrap)
            }
        }
    };
}

native!(Platform, "cl_platform_id", Self, |this, _| Ok(this
    .0
    .native()));
native!(Device, "cl_device_id", Self, |this, retain| this
    .0
    .native(retain));
native!(Context, "cl_context", Self, |this, retain| this
    .0
    .native(retain));
native!(Queue, "cl_command_queue", Self::wrap, |this, retain| this
    .core()
    .native(retain));
native!(Event, "cl_event", Self, |this, retain| this
    .0
    .native(retain));
native!(KernelBundle, "cl_program", Self, |this, retain| this
    .0
    .native(retain));
native!(Kernel, "cl_kernel", Self, |this, retain| this
    .0
    .native(retain));

/// A `cl_mem` of the queue's context, as a kernel's argument. Nothing orders its uses but the
/// queue and [`Queue::after`].
#[derive(Clone, Copy, Debug)]
pub struct Mem(pub Handle);

/// Gives `work` a `cl_mem` over the very bytes of a buffer or view, never a copy.
///
/// `work` enqueues other code's commands on the [native](Native::as_native) `queue`, and need not
/// wait for them. They follow the buffer's earlier commands and precede its later ones, as a
/// kernel's would. They may write only if `buffer` is borrowed mutably. Nest calls to lend several
/// buffers.
///
/// The `cl_mem` is released when `work` returns. Some drivers refuse a view that does not start at a
/// multiple of [`mem_base_addr_align`](crate::DeviceInfo::mem_base_addr_align).
///
/// ```
/// # use dpctl::interop::{self, Mem};
/// # let queue = dpctl::Queue::new()?;
/// # let set = queue.compile("kernel void set(global int *out) { *out = 42; }")?.kernel("set")?;
/// let mut buffer = dpctl::SharedBuffer::<i32>::zeroed(&queue, 1)?;
/// interop::lend(&queue, &mut buffer, |mem| {
///     // SAFETY: the kernel writes one element.
///     unsafe { queue.launch(&set, 1, (Mem(mem),)) }
/// })??;
/// assert_eq!(buffer.read()?, [42]);
/// # Ok::<(), dpctl::Error>(())
/// ```
pub fn lend<R>(queue: &Queue, buffer: impl BufferArg, work: impl FnOnce(Handle) -> R) -> Result<R> {
    let mut collected = Collected::default();
    buffer.collect(&mut collected);
    let (uses, core) = (&collected.uses, queue.core());
    let (start, bytes) = (uses[0].as_ptr(), uses[0].bytes.len());
    // Other code may keep the `cl_mem`.
    uses[0].memory.give_out_address();
    // From here on, the queue's barriers cover other code's commands too.
    core.native(false)?;
    let on_device = queue.submit(uses, |after| {
        // Our own commands would be skipped after a failure, but other code's cannot be.
        let mut ended = after.iter().filter(|event| event.has_ended());
        ended.try_for_each(|event| event.known_outcome().unwrap_or(Ok(())))?;
        core.prefetch(start, bytes, after)
    })?;
    let ready = core.barrier(&[&on_device.0])?;
    let mut loan = Loan {
        queue: queue.after([&Event(ready)]),
        uses,
        is_over: false,
    };
    core.with_buffer_view(start, bytes, |view| {
        let result = work(view);
        loan.end().map(|()| result)
    })?
}

/// Records other code's commands in the buffer's history, even if `work` panics.
struct Loan<'a> {
    queue: Queue,
    uses: &'a [Use<'a>],
    is_over: bool,
}

impl Loan<'_> {
    fn end(&mut self) -> Result<()> {
        self.is_over = true;
        let core = self.queue.core();
        let barrier = self.queue.submit(self.uses, |after| core.barrier(after));
        // With nothing to stand for those commands, the borrow must outlast them.
        barrier.map(drop).or_else(|_| core.wait())
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            let _ = self.end();
        }
    }
}
