//! Owned OpenCL handles, and their reference counts.

use std::ffi::c_void;
use std::ptr::NonNull;

use opencl_sys::cl_platform_id;

use super::call;
use super::serial::is_too_late_to_release;
use crate::error::{Result, error};
use crate::os::is_forked;

/// A platform. Platforms have no reference count and live as long as the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Platform(pub(super) cl_platform_id);

// SAFETY: a platform id is an opaque token that any thread may use.
unsafe impl Send for Platform {}
// SAFETY: as above.
unsafe impl Sync for Platform {}

impl Platform {
    pub(crate) fn raw(self) -> cl_platform_id {
        self.0
    }
}

macro_rules! handle {
    ($name:ident, $what:literal, $retain:ident, $release:ident) => {
        #[doc = concat!("One reference to a `", $what, "`.")]
        #[derive(Debug, PartialEq, Eq, Hash)]
        pub(crate) struct $name(NonNull<c_void>);

        // SAFETY: every OpenCL call is thread-safe, except those that set a kernel's arguments,
        // and our wrappers for them are `unsafe`.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl $name {
            /// Takes over the caller's reference.
            ///
            /// # Safety
            ///
            #[doc = concat!("`raw` is null or a `", $what, "` that the caller has a reference to.")]
            pub(super) unsafe fn own(raw: *mut c_void) -> Result<Self> {
                NonNull::new(raw)
                    .map(Self)
                    .ok_or_else(|| error!(Driver, concat!("the driver gave a null ", $what)))
            }

            /// Takes a new reference, and leaves the caller's alone.
            ///
            /// # Safety
            ///
            #[doc = concat!("`raw` is null or a live `", $what, "`.")]
            #[allow(
                dead_code,
                reason = "not every kind of handle is taken from other code"
            )]
            pub(crate) unsafe fn retain(raw: *mut c_void) -> Result<Self> {
                if raw.is_null() {
                    return Err(error!(InvalidArgument, concat!("the ", $what, " is null")));
                }
                // SAFETY: the caller vouches for the handle, and the new reference is ours.
                unsafe { call!($retain(raw)).and_then(|()| Self::own(raw)) }
            }

            /// The handle, valid while `self` lives.
            pub(crate) fn raw(&self) -> *mut c_void {
                self.0.as_ptr()
            }

            /// The handle; with `retain`, also a reference that the caller must release.
            pub(crate) fn export(&self, retain: bool) -> Result<*mut c_void> {
                if retain {
                    // SAFETY: our reference keeps the handle live.
                    unsafe { call!($retain(self.raw())) }?;
                }
                Ok(self.raw())
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                if is_forked() || is_too_late_to_release() {
                    return;
                }
                // SAFETY: we own this reference and never use it again.
                if let Err(error) = unsafe { call!($release(self.raw())) } {
                    log::warn!("{error}");
                }
            }
        }
    };
}

handle! { Device, "cl_device_id", clRetainDevice, clReleaseDevice }
handle! { Context, "cl_context", clRetainContext, clReleaseContext }
handle! { Queue, "cl_command_queue", clRetainCommandQueue, clReleaseCommandQueue }
handle! { Event, "cl_event", clRetainEvent, clReleaseEvent }
handle! { Mem, "cl_mem", clRetainMemObject, clReleaseMemObject }
handle! { Program, "cl_program", clRetainProgram, clReleaseProgram }
handle! { Kernel, "cl_kernel", clRetainKernel, clReleaseKernel }
