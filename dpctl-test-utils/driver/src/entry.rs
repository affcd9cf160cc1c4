//! The exported functions, and what happens around every call.

use std::ffi::CStr;
use std::ptr::null_mut;

use dpctl_test_opencl::*;

use crate::config::CONFIG;
use crate::counters::{self, Counter};
use crate::function::Function;
use crate::layer::STACK;
use crate::{faults, late_failure};

/// Shows a `Call` the two parameters that it cares about.
macro_rules! note {
    ($call:ident, errcode_ret, $value:ident) => {
        $call.errcode_ret = $value
    };
    ($call:ident, event_ret, $value:ident) => {
        $call.event_ret = $value
    };
    ($call:ident, $other:ident, $value:ident) => {};
}

macro_rules! define_exports {
    ($($origin:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            let call = &mut Call::new(Function::$name);
            $(note!(call, $argument, $argument);)*
            // SAFETY: the caller keeps the specification's contract.
            unsafe { call.run(|| STACK.$name($($argument),*)) }
        })*

        /// Our export of that name, if there is one.
        pub(crate) fn address(name: &CStr) -> Option<*mut c_void> {
            Some(match Function::named(name.to_str().ok()?)? {
                $(Function::$name => $name as *mut c_void,)*
            })
        }
    };
}
for_all_functions!(define_exports);

struct Call {
    function: Function,
    errcode_ret: *mut cl_int,
    event_ret: *mut cl_event,
}

impl Call {
    fn new(function: Function) -> Self {
        Self {
            function,
            errcode_ret: null_mut(),
            event_ret: null_mut(),
        }
    }

    /// The two pointers must be null or writable.
    unsafe fn run<R: Outcome>(&self, forward: impl FnOnce() -> R) -> R {
        let function = self.function;
        counters::count_call(function);
        faults::hang_or_crash(function);
        let too_new = CONFIG.opencl_1_2 && function.is_newer_than_1_2();
        let failure = if too_new {
            Some(CL_INVALID_OPERATION)
        } else {
            faults::for_call(function)
        };
        // SAFETY: the caller vouches for both pointers.
        unsafe {
            let Some(status) = failure else {
                return self.account(forward);
            };
            // A lost device's gates still open, so that the real driver is not left with stuck queues.
            let opens_gate = function == Function::clSetUserEventStatus && faults::is_device_lost();
            if function.releases() || opens_gate {
                self.account(forward);
            }
            if !self.errcode_ret.is_null() {
                self.errcode_ret.write(status);
            }
            R::failure(status)
        }
    }

    unsafe fn account<R: Outcome>(&self, forward: impl FnOnce() -> R) -> R {
        if !self.event_ret.is_null() {
            // Intel's driver reports success for an empty fill without writing an event.
            // SAFETY: the caller vouches for the pointer.
            unsafe { self.event_ret.write(null_mut()) };
        }
        let outcome = forward();
        if !outcome.succeeded() {
            return outcome;
        }
        if let Some((counter, change)) = self.function.references() {
            counter.add(change);
        }
        if self.function.migrates() {
            Counter::Migrations.add(1);
        }
        // SAFETY: the pointer is null or was initialised above.
        if let Some(&event) = unsafe { self.event_ret.as_ref() }.filter(|event| !event.is_null()) {
            Counter::Events.add(1);
            if faults::for_command(self.function) {
                // SAFETY: the driver has just made the event.
                unsafe { late_failure::doom(event) };
            }
        }
        outcome
    }
}

/// The three ways in which OpenCL functions end.
trait Outcome {
    fn failure(status: cl_int) -> Self;
    fn succeeded(&self) -> bool;
}

impl Outcome for cl_int {
    fn failure(status: cl_int) -> Self {
        status
    }
    fn succeeded(&self) -> bool {
        *self == CL_SUCCESS
    }
}

impl Outcome for *mut c_void {
    fn failure(_: cl_int) -> Self {
        null_mut()
    }
    fn succeeded(&self) -> bool {
        !self.is_null()
    }
}

impl Outcome for () {
    fn failure(_: cl_int) -> Self {}
    fn succeeded(&self) -> bool {
        true
    }
}
