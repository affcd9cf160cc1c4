//! Setting a kernel's arguments, and enqueueing it.
//!
//! These are the only OpenCL calls that are not thread-safe. The caller of each must be the only
//! thread setting that kernel's arguments or enqueueing it: it must have *exclusive use*.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::*;

use super::{Enqueue, Event, Kernel, Queue, call, pointer};
use crate::error::Result;

impl Kernel {
    /// # Safety
    ///
    /// Needs exclusive use. If the parameter is a pointer, `value` must be a live `cl_mem`.
    #[inline]
    pub(crate) unsafe fn set_value(&self, index: u32, value: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise. The driver copies the bytes during the call.
        unsafe {
            call!(clSetKernelArg(
                self.raw(),
                index,
                value.len(),
                value.as_ptr().cast()
            ))
        }
    }

    /// # Safety
    ///
    /// Needs exclusive use.
    #[inline]
    pub(crate) unsafe fn set_local(&self, index: u32, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise. A local argument has no value.
        unsafe { call!(clSetKernelArg(self.raw(), index, bytes, ptr::null())) }
    }

    /// # Safety
    ///
    /// Needs exclusive use, and a platform with SVM.
    #[inline]
    pub(crate) unsafe fn set_svm(&self, index: u32, address: usize) -> Result<()> {
        // SAFETY: the caller's promise. The driver only records the address.
        unsafe {
            call!(clSetKernelArgSVMPointer(
                self.raw(),
                index,
                pointer(address)
            ))
        }
    }

    /// Names the SVM allocations that the kernel reaches other than through its arguments.
    ///
    /// # Safety
    ///
    /// Needs exclusive use, and each address must lie in live SVM.
    pub(crate) unsafe fn set_indirect_svm(&self, addresses: &[usize]) -> Result<()> {
        // SAFETY: the caller's promise. The list has the layout of a list of pointers.
        unsafe { self.set_exec_info(CL_KERNEL_EXEC_INFO_SVM_PTRS, addresses) }
    }

    /// Like [`Self::set_indirect_svm`], for Intel's USM.
    ///
    /// # Safety
    ///
    /// Needs exclusive use, and each address must lie in live USM.
    pub(crate) unsafe fn set_indirect_usm(&self, addresses: &[usize]) -> Result<()> {
        // SAFETY: as for SVM.
        unsafe { self.set_exec_info(CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, addresses) }
    }

    /// Lets the kernel reach any allocation made with Intel's USM extension.
    ///
    /// # Safety
    ///
    /// Needs exclusive use.
    pub(crate) unsafe fn allow_indirect_usm(&self) -> Result<()> {
        [
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
        ]
        .into_iter()
        // SAFETY: the caller's promise. Each of these takes one `cl_bool`.
        .try_for_each(|name| unsafe { self.set_exec_info(name, &[CL_TRUE]) })
    }

    /// # Safety
    ///
    /// Needs exclusive use, and `value` must be what `name` takes.
    unsafe fn set_exec_info<T>(&self, name: cl_kernel_exec_info, value: &[T]) -> Result<()> {
        let (size, value) = (size_of_val(value), value.as_ptr().cast::<c_void>());
        // SAFETY: the caller's promise.
        unsafe { call!(clSetKernelExecInfo(self.raw(), name, size, value)) }
    }
}

/// A kernel with its ranges.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) global: &'a [usize],
    pub(crate) local: Option<&'a [usize]>,
    pub(crate) offset: Option<&'a [usize]>,
}

impl Launch<'_> {
    /// # Safety
    ///
    /// Needs exclusive use, `local` and `offset` must be as long as `global`, and the kernel must be
    /// sound to run with the arguments that are set.
    #[inline]
    pub(crate) unsafe fn enqueue(self, next: Enqueue) -> Result<Event> {
        // SAFETY: the caller's promise, and `call` passes valid parameters.
        next.call(|q, n, wait, out| unsafe { self.call(q, n, wait, out) })
    }

    /// # Safety
    ///
    /// As for [`Self::enqueue`].
    #[inline]
    pub(crate) unsafe fn enqueue_without_event(self, queue: &Queue) -> Result<()> {
        // SAFETY: the caller's promise. The wait list and the event are optional.
        unsafe { self.call(queue.raw(), 0, ptr::null(), ptr::null_mut()) }
    }

    /// # Safety
    ///
    /// As for [`Self::enqueue`], and the parameters must be valid for a `clEnqueue*` function.
    #[inline]
    unsafe fn call(
        self,
        queue: cl_command_queue,
        waits: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            call!(clEnqueueNDRangeKernel(
                queue,
                self.kernel.raw(),
                self.global.len() as cl_uint,
                self.offset.map_or(ptr::null(), <[_]>::as_ptr),
                self.global.as_ptr(),
                self.local.map_or(ptr::null(), <[_]>::as_ptr),
                waits,
                wait_list,
                event
            ))
        }
    }
}
