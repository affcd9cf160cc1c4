//! Calls on a `cl_event`.

use std::ffi::c_void;

use opencl_sys::*;

use super::{Context, Event, call, create, info};
use crate::error::Result;

/// A function for the driver to call back, on a thread of its own, with a number we chose.
/// It must not block, panic or call OpenCL.
pub(crate) trait Callback {
    fn call(token: usize);
}

impl Event {
    /// A user event, which stays pending until [`Self::complete`].
    pub(crate) fn user(context: &Context) -> Result<Self> {
        // SAFETY: the handle is live, and the new reference is ours.
        unsafe { Self::own(create!(clCreateUserEvent(context.raw()))?) }
    }

    /// Completes a user event. There is no way to fail one: drivers then hang, or run or skip
    /// its dependents, each in its own way.
    pub(crate) fn complete(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(clSetUserEventStatus(self.raw(), CL_COMPLETE)) }
    }

    /// A user event that is already complete.
    pub(crate) fn completed(context: &Context) -> Result<Self> {
        let event = Self::user(context)?;
        event.complete()?;
        Ok(event)
    }

    /// `CL_QUEUED` down to `CL_COMPLETE`, or a negative error code.
    #[inline]
    pub(crate) fn status(&self) -> Result<cl_int> {
        self.info(CL_EVENT_COMMAND_EXECUTION_STATUS)
    }

    #[inline]
    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: the list is one live handle.
        unsafe { call!(waiting clWaitForEvents(1, &self.raw())) }
    }

    /// Has a driver with no threads of its own run the command, which must have nothing to wait for.
    pub(crate) fn run(&self) -> Result<()> {
        // SAFETY: the list is one live handle.
        unsafe { call!(clWaitForEvents(1, &self.raw())) }
    }

    /// The event's context, valid while the event lives.
    pub(crate) fn context(&self) -> Result<cl_context> {
        Ok(self.info::<usize>(CL_EVENT_CONTEXT)? as cl_context)
    }

    /// One of the `CL_PROFILING_COMMAND_*` times, in nanoseconds.
    pub(crate) fn time(&self, name: cl_profiling_info) -> Result<u64> {
        // SAFETY: `info` passes a buffer of `size` bytes.
        info::value(|size, value, needed| unsafe {
            call!(clGetEventProfilingInfo(
                self.raw(),
                name,
                size,
                value,
                needed
            ))
        })
    }

    /// Asks for `C::call(token)` when the event ends. It may run inside this call, and some
    /// drivers never make it for a failed event.
    pub(crate) fn on_end<C: Callback>(&self, token: usize) -> Result<()> {
        unsafe extern "C" fn ended<C: Callback>(_: cl_event, _: cl_int, token: *mut c_void) {
            C::call(token.addr());
        }
        let token = std::ptr::without_provenance_mut(token);
        // SAFETY: the handle is live, and the callback dereferences nothing.
        unsafe {
            call!(clSetEventCallback(
                self.raw(),
                CL_COMPLETE,
                Some(ended::<C>),
                token
            ))
        }
    }

    #[inline]
    fn info<T: bytemuck::Pod>(&self, name: cl_event_info) -> Result<T> {
        // SAFETY: `info` passes a buffer of `size` bytes.
        info::value(|size, value, needed| unsafe {
            call!(clGetEventInfo(self.raw(), name, size, value, needed))
        })
    }
}
