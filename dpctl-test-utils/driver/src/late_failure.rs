//! Commands that fail after submission.
//!
//! The failure is only reported. A real one would take a failed user event, after which drivers
//! hang or lose callbacks, each in its own way.

use dpctl_test_opencl::*;
use parking_lot::RwLock;

use crate::layer::{Below, LOADER, Layer};
use crate::reply::array;

const FAILURE: cl_int = CL_OUT_OF_RESOURCES;

static DOOMED: RwLock<Vec<usize>> = RwLock::new(Vec::new());

/// Makes a live event report failure once it ends.
pub(crate) unsafe fn doom(event: cl_event) {
    // SAFETY: the event is alive. It is never released, so no other event gets its address.
    unsafe { LOADER.clRetainEvent(event) };
    DOOMED.write().push(event as usize);
}

fn is_doomed(event: cl_event) -> bool {
    DOOMED.read().contains(&(event as usize))
}

struct Callback {
    notify: unsafe extern "C" fn(cl_event, cl_int, *mut c_void),
    user_data: *mut c_void,
}

unsafe extern "C" fn notify_failure(event: cl_event, _: cl_int, callback: *mut c_void) {
    // SAFETY: this is the box that `clSetEventCallback` registered, and a callback runs once.
    unsafe {
        let callback = Box::from_raw(callback.cast::<Callback>());
        (callback.notify)(event, FAILURE, callback.user_data);
    }
}

pub(crate) struct LateFailure(pub(crate) Below);

impl Layer for LateFailure {
    fn below(&self) -> Below {
        self.0
    }

    unsafe fn clGetEventInfo(
        &self,
        event: cl_event,
        name: cl_event_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        // SAFETY: the caller's arguments. After a success, `value` holds the status.
        unsafe {
            let status = self.0.clGetEventInfo(event, name, size, value, size_ret);
            let answer = value.cast::<cl_int>();
            if status == CL_SUCCESS
                && name == CL_EVENT_COMMAND_EXECUTION_STATUS
                && !answer.is_null()
                && answer.read_unaligned() == CL_COMPLETE
                && is_doomed(event)
            {
                answer.write_unaligned(FAILURE);
            }
            status
        }
    }

    unsafe fn clWaitForEvents(&self, count: cl_uint, events: *const cl_event) -> cl_int {
        // SAFETY: the caller's arguments.
        let (status, events) = unsafe {
            (
                self.0.clWaitForEvents(count, events),
                array(events, count as usize),
            )
        };
        if status == CL_SUCCESS && events.iter().copied().any(is_doomed) {
            return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        }
        status
    }

    unsafe fn clSetEventCallback(
        &self,
        event: cl_event,
        when: cl_int,
        notify: EventNotify,
        user_data: *mut c_void,
    ) -> cl_int {
        let Some(notify) = notify.filter(|_| when == CL_COMPLETE && is_doomed(event)) else {
            // SAFETY: the caller's arguments.
            return unsafe { self.0.clSetEventCallback(event, when, notify, user_data) };
        };
        let callback = Box::into_raw(Box::new(Callback { notify, user_data }));
        // SAFETY: `notify_failure` takes the box over, unless the driver refuses it.
        unsafe {
            let status =
                self.0
                    .clSetEventCallback(event, when, Some(notify_failure), callback.cast());
            if status != CL_SUCCESS {
                drop(Box::from_raw(callback));
            }
            status
        }
    }
}
