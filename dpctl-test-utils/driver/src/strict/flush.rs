//! Holds a queue's commands back until it is flushed.
//!
//! The first command after a flush finds a barrier ahead of it, which waits for a user event of ours.
//! The next flush completes that event. A blocking command, a wait and a release flush their own queue.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ptr::{null, null_mut};

use dpctl_test_opencl::*;
use parking_lot::Mutex;

use super::place_of;
use crate::function::Function;
use crate::layer::{Below, LOADER, Layer};
use crate::reply::array;

/// The user event of each queue that has had commands since its last flush.
static GATES: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// The queue must be alive.
unsafe fn hold_back(queue: cl_command_queue) {
    let mut gates = GATES.lock();
    // SAFETY: the queue is alive, and keeps its context alive.
    unsafe {
        if let Entry::Vacant(entry) = gates.entry(queue as usize) {
            if let Ok((context, _)) = place_of(queue) {
                let gate = LOADER.clCreateUserEvent(context, null_mut());
                LOADER.clEnqueueBarrierWithWaitList(queue, 1, &gate, null_mut());
                entry.insert(gate as usize);
            }
        }
    }
}

fn flush(queue: cl_command_queue) {
    let gate = GATES.lock().remove(&(queue as usize));
    if let Some(gate) = gate {
        // SAFETY: we made this user event, and have just taken its only record.
        unsafe {
            LOADER.clSetUserEventStatus(gate as cl_event, CL_COMPLETE);
            LOADER.clReleaseEvent(gate as cl_event);
        }
    }
}

/// The parameters that bear on flushing, of whichever function has them.
struct Call {
    queue: cl_command_queue,
    blocking: cl_bool,
    num_events: cl_uint,
    event_list: *const cl_event,
}

macro_rules! note {
    ($call:ident, queue, $value:ident) => {
        $call.queue = $value
    };
    ($call:ident, num_events, $value:ident) => {
        $call.num_events = $value
    };
    ($call:ident, event_list, $value:ident) => {
        $call.event_list = $value
    };
    ($call:ident, blocking, $value:ident) => {
        $call.blocking = $value
    };
    ($call:ident, blocking_copy, $value:ident) => {
        $call.blocking = $value
    };
    ($call:ident, blocking_map, $value:ident) => {
        $call.blocking = $value
    };
    ($call:ident, blocking_read, $value:ident) => {
        $call.blocking = $value
    };
    ($call:ident, blocking_write, $value:ident) => {
        $call.blocking = $value
    };
    ($call:ident, $other:ident, $value:ident) => {};
}

impl Call {
    fn new() -> Self {
        Self {
            queue: null_mut(),
            blocking: CL_FALSE,
            num_events: 0,
            event_list: null(),
        }
    }

    /// The parameters must be valid for `function`.
    unsafe fn apply_rule(&self, function: Function) {
        use Function::*;

        // SAFETY: the caller vouches for the queue and the events.
        unsafe {
            match function {
                clFlush | clFinish | clReleaseCommandQueue => flush(self.queue),
                clWaitForEvents => {
                    for &event in array(self.event_list, self.num_events as usize) {
                        let queue =
                            info!(value, LOADER.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE));
                        queue.into_iter().for_each(flush);
                    }
                }
                _ if self.blocking != CL_FALSE => flush(self.queue),
                _ if function.name().to_bytes().starts_with(b"clEnqueue") => hold_back(self.queue),
                _ => {}
            }
        }
    }
}

pub(crate) struct FlushRule(pub(crate) Below);

macro_rules! define_flush_rule {
    ($($origin:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        impl Layer for FlushRule {
            fn below(&self) -> Below {
                self.0
            }

            $(unsafe fn $name(&self, $($argument: $type),*) -> $result {
                let call = &mut Call::new();
                $(note!(call, $argument, $argument);)*
                // SAFETY: the caller's arguments.
                unsafe {
                    call.apply_rule(Function::$name);
                    self.0.$name($($argument),*)
                }
            })*
        }
    };
}
for_all_functions!(define_flush_rule);
