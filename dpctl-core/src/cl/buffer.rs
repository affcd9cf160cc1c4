//! Calls on a `cl_mem`.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::*;

use super::memory::pointer;
use super::{Context, Enqueue, Event, Mem, call, create, info};
use crate::error::Result;

impl Mem {
    /// A buffer in page-locked host memory.
    pub(crate) fn pinned(context: &Context, bytes: usize) -> Result<Self> {
        Self::new(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)
    }

    pub(super) fn new(context: &Context, flags: cl_mem_flags, bytes: usize) -> Result<Self> {
        // SAFETY: the handle is live, no memory is passed, and the new reference is ours.
        unsafe {
            Self::own(create!(clCreateBuffer(
                context.raw(),
                flags,
                bytes,
                ptr::null_mut()
            ))?)
        }
    }

    /// A buffer whose storage is the range at `address`. A driver may keep a second copy.
    ///
    /// # Safety
    ///
    /// The range must outlive the buffer.
    pub(crate) unsafe fn over(context: &Context, address: usize, bytes: usize) -> Result<Self> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
        // SAFETY: the caller's promise, and the new reference is ours.
        unsafe {
            Self::own(create!(clCreateBuffer(
                context.raw(),
                flags,
                bytes,
                pointer(address)
            ))?)
        }
    }

    /// A part of this buffer, which keeps the whole alive.
    pub(crate) fn part(&self, origin: usize, size: usize) -> Result<Self> {
        let region = cl_buffer_region { origin, size };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: `region` is what `kind` takes, and the new reference is ours.
        unsafe { Self::own(create!(clCreateSubBuffer(self.raw(), 0, kind, region))?) }
    }

    /// Whether the driver says that the buffer's storage is SVM. Needs OpenCL 2.0.
    pub(crate) fn aliases_svm(&self) -> Result<bool> {
        Ok(self.info::<cl_bool>(CL_MEM_USES_SVM_POINTER)? != CL_FALSE)
    }

    /// Calls `action` when the buffer is destroyed, on any thread. It must not block, panic or
    /// call OpenCL.
    pub(crate) fn on_destroy<F: FnOnce() + Send + 'static>(&self, action: F) -> Result<()> {
        unsafe extern "C" fn destroyed<F: FnOnce()>(_: cl_mem, action: *mut c_void) {
            // SAFETY: this is the box leaked below, and the driver calls back once.
            (unsafe { Box::from_raw(action.cast::<F>()) })();
        }
        let action = Box::into_raw(Box::new(action));
        // SAFETY: the callback takes what it is given as an `F`. If the driver refuses, it never
        // will, and the box is ours again.
        unsafe {
            call!(clSetMemObjectDestructorCallback(
                self.raw(),
                Some(destroyed::<F>),
                action.cast()
            ))
            .inspect_err(|_| drop(Box::from_raw(action)))
        }
    }

    fn info<T: bytemuck::Pod>(&self, name: cl_mem_info) -> Result<T> {
        // SAFETY: `info` passes a buffer of `size` bytes.
        info::value(|size, value, needed| unsafe {
            call!(clGetMemObjectInfo(self.raw(), name, size, value, needed))
        })
    }
}

impl Enqueue<'_> {
    /// Maps the first `bytes` of a buffer for the host, waits, and returns their address.
    pub(crate) fn map_buffer(self, buffer: &Mem, bytes: usize) -> Result<usize> {
        let (flags, mut address) = (CL_MAP_READ | CL_MAP_WRITE, 0);
        self.call(|q, n, wait, out| {
            // SAFETY: the handle is live, and the driver checks the range.
            let mapped = unsafe {
                create!(clEnqueueMapBuffer(
                    q,
                    buffer.raw(),
                    CL_TRUE,
                    flags,
                    0,
                    bytes,
                    n,
                    wait,
                    out
                ))
            }?;
            address = mapped.expose_provenance();
            Ok(())
        })?;
        Ok(address)
    }

    /// # Safety
    ///
    /// `address` came from [`Self::map_buffer`] on `buffer`, and will not be used again.
    pub(crate) unsafe fn unmap_buffer(self, buffer: &Mem, address: usize) -> Result<Event> {
        // SAFETY: the caller's promise.
        self.call(|q, n, wait, out| unsafe {
            call!(clEnqueueUnmapMemObject(
                q,
                buffer.raw(),
                pointer(address),
                n,
                wait,
                out
            ))
        })
    }
}
