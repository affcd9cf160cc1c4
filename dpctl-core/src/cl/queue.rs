//! Calls on a `cl_command_queue` that move no data.

use std::marker::PhantomData;
use std::ptr;

use opencl_sys::*;
use smallvec::SmallVec;

use super::{Context, Device, Event, Queue, call, create, info};
use crate::error::Result;

/// The events that a command waits for, borrowed.
#[derive(Default)]
pub(crate) struct WaitList<'a>(SmallVec<[cl_event; 16]>, PhantomData<&'a Event>);

impl<'a> WaitList<'a> {
    #[inline]
    pub(crate) fn push(&mut self, event: &'a Event) {
        self.0.push(event.raw());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Where the next command goes: a queue, and the events that it waits for.
#[derive(Clone, Copy)]
pub(crate) struct Enqueue<'a> {
    pub(crate) queue: &'a Queue,
    pub(crate) wait: &'a WaitList<'a>,
}

impl Enqueue<'_> {
    /// Gives `enqueue` the parameters that every `clEnqueue*` function shares: the queue, the
    /// wait list's length and address, and where to store the event.
    #[inline]
    pub(super) fn call(
        self,
        enqueue: impl FnOnce(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> Result<()>,
    ) -> Result<Event> {
        let wait = &self.wait.0;
        let list = if wait.is_empty() {
            ptr::null()
        } else {
            wait.as_ptr()
        };
        let mut event = ptr::null_mut();
        enqueue(self.queue.raw(), wait.len() as cl_uint, list, &mut event)?;
        // SAFETY: a successful call stores a new reference, or leaves the null.
        unsafe { Event::own(event) }
    }

    /// With an empty wait list, a marker waits for all earlier commands.
    pub(crate) fn marker(self) -> Result<Event> {
        // SAFETY: `call` passes valid parameters.
        self.call(|q, n, wait, out| unsafe { call!(clEnqueueMarkerWithWaitList(q, n, wait, out)) })
    }

    /// A marker that also holds back all later commands.
    pub(crate) fn barrier(self) -> Result<Event> {
        // SAFETY: `call` passes valid parameters.
        self.call(|q, n, wait, out| unsafe { call!(clEnqueueBarrierWithWaitList(q, n, wait, out)) })
    }
}

impl Queue {
    pub(crate) fn new(
        context: &Context,
        device: &Device,
        properties: cl_command_queue_properties,
    ) -> Result<Self> {
        // SAFETY: both handles are live, and the new reference is ours.
        unsafe {
            Self::own(create!(clCreateCommandQueue(
                context.raw(),
                device.raw(),
                properties
            ))?)
        }
    }

    pub(crate) fn after<'a>(&'a self, wait: &'a WaitList<'a>) -> Enqueue<'a> {
        Enqueue { queue: self, wait }
    }

    pub(crate) fn flush(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(clFlush(self.raw())) }
    }

    pub(crate) fn finish(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(waiting clFinish(self.raw())) }
    }

    /// The queue's context, valid while the queue lives.
    pub(crate) fn context(&self) -> Result<cl_context> {
        Ok(self.info::<usize>(CL_QUEUE_CONTEXT)? as cl_context)
    }

    /// The queue's device, valid while the queue lives.
    pub(crate) fn device(&self) -> Result<cl_device_id> {
        Ok(self.info::<usize>(CL_QUEUE_DEVICE)? as cl_device_id)
    }

    pub(crate) fn properties(&self) -> Result<cl_command_queue_properties> {
        self.info(CL_QUEUE_PROPERTIES)
    }

    fn info<T: bytemuck::Pod>(&self, name: cl_command_queue_info) -> Result<T> {
        // SAFETY: `info` passes a buffer of `size` bytes.
        info::value(|size, value, needed| unsafe {
            call!(clGetCommandQueueInfo(self.raw(), name, size, value, needed))
        })
    }
}
