//! The functions through which a test, in any language, reads counters and arms faults.
//!
//! `dpctl_test_utils::test_driver` wraps them and documents their effects. They are not counted as
//! calls, and they start no driver.

use std::ffi::{CStr, c_char, c_int};
use std::num::NonZeroU64;
use std::ptr::null;
use std::time::Duration;

use crate::faults::{self, Plan, Sequel, Target};
use crate::function::Function;
use crate::{counters, ledger};

/// Reads a counter or, given a function's name, its number of calls. `INT64_MIN` if it is neither.
///
/// # Safety
///
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dpctl_test_driver_counter(name: *const c_char) -> i64 {
    // SAFETY: the caller passes a C string.
    counters::read(&unsafe { CStr::from_ptr(name) }.to_string_lossy()).unwrap_or(i64::MIN)
}

/// Fails the `nth` call from now, of `function` or, if that is null, of any. Returns 0, or -1 if
/// `nth` is 0 or the function is unknown or cannot report a failure.
///
/// # Safety
///
/// `function` must be null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dpctl_test_driver_fail_call(function: *const c_char, nth: u64) -> c_int {
    // SAFETY: the caller's promise.
    arm(unsafe { calls_of(function) }, nth, Sequel::Nothing)
}

/// Like `dpctl_test_driver_fail_call`, and the function that fails goes on failing for that many
/// `milliseconds`, or until the fault is disarmed.
///
/// # Safety
///
/// `function` must be null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dpctl_test_driver_keep_failing(
    function: *const c_char,
    nth: u64,
    milliseconds: u64,
) -> c_int {
    let sequel = Sequel::Lasts(Duration::from_millis(milliseconds));
    // SAFETY: the caller's promise.
    arm(unsafe { calls_of(function) }, nth, sequel)
}

/// From the `nth` call from now, every call that needs a device fails with `status`, until the fault
/// is disarmed. Returns 0, or -1 if `nth` is 0.
#[unsafe(no_mangle)]
pub extern "C" fn dpctl_test_driver_lose_device(nth: u64, status: c_int) -> c_int {
    arm(Some(Target::AnyCall), nth, Sequel::DeviceIsLost(status))
}

/// `function` must be null, for any, or a C string.
unsafe fn calls_of(function: *const c_char) -> Option<Target> {
    if function.is_null() {
        return Some(Target::AnyCall);
    }
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(function) }.to_string_lossy();
    Function::named(&name).and_then(Target::call_of)
}

/// Fails the `nth` command from now after its submission. Returns 0, or -1 if `nth` is 0.
#[unsafe(no_mangle)]
pub extern "C" fn dpctl_test_driver_fail_command(nth: u64) -> c_int {
    arm(Some(Target::Command), nth, Sequel::Nothing)
}

fn arm(target: Option<Target>, nth: u64, sequel: Sequel) -> c_int {
    let Some((target, nth)) = target.zip(NonZeroU64::new(nth)) else {
        return -1;
    };
    faults::arm(Plan::new(target, nth, sequel));
    0
}

/// The name of the function that the last armed fault hit, or null if it has not fired.
#[unsafe(no_mangle)]
pub extern "C" fn dpctl_test_driver_fired() -> *const c_char {
    faults::fired().map_or(null(), |function| function.name().as_ptr())
}

/// Withdraws a fault that has not fired, and ends one that lasts.
#[unsafe(no_mangle)]
pub extern "C" fn dpctl_test_driver_disarm() {
    faults::disarm();
}

/// Limits the bytes of live SVM and USM allocations. `UINT64_MAX` lifts the limit.
#[unsafe(no_mangle)]
pub extern "C" fn dpctl_test_driver_set_budget(bytes: u64) {
    ledger::set_budget(bytes);
}
