//! The test driver's counters and faults.
//!
//! They belong to the whole process, so use them inside [`isolated`](crate::isolated) with
//! [`Setup::test_driver`](crate::Setup::test_driver) or a [`Mode`]. Without the test driver they
//! panic.

use std::env;
use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::transmute_copy;
use std::path::PathBuf;
use std::ptr::null;
use std::time::Duration;

use crate::{Mode, built_library, cl};

pub(crate) const MODES_VARIABLE: &str = "DPCTL_TEST_DRIVER";

/// The test driver's library: `DPCTL_TEST_DRIVER_LIBRARY`, else the one beside the executable.
pub fn library_path() -> PathBuf {
    let named = env::var_os("DPCTL_TEST_DRIVER_LIBRARY").filter(|path| !path.is_empty());
    named.map_or_else(|| built_library("libdpctl_test_driver.so"), PathBuf::from)
}

/// Whether this process runs on the test driver, in this mode.
pub fn has_mode(mode: Mode) -> bool {
    let words = env::var(MODES_VARIABLE).unwrap_or_default();
    words.split(',').any(|word| word == mode.to_string()) && is_active()
}

/// Whether this process runs on the test driver.
pub fn is_active() -> bool {
    !cl::api().symbol(c"dpctl_test_driver_counter").is_null()
}

/// References that callers hold, by kind: created and retained, less released.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each field is an OpenCL object kind")]
pub struct References {
    pub sub_devices: i64,
    pub contexts: i64,
    pub queues: i64,
    pub buffers: i64,
    pub samplers: i64,
    pub programs: i64,
    pub kernels: i64,
    pub events: i64,
}

/// The counters at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    /// Calls of all functions so far.
    pub calls: u64,
    /// References held now.
    pub live: References,
    /// SVM and USM allocations alive now.
    pub allocations: u64,
    /// Their size.
    pub allocated_bytes: u64,
    /// Bytes that unmaps have been asked to move so far, in discrete mode.
    pub bytes_to_device: u64,
    /// Bytes that maps have been asked to move so far, in discrete mode.
    pub bytes_to_host: u64,
    /// Ranges that are mapped once the commands enqueued so far have run, in discrete mode.
    pub mappings: u64,
    /// Migration commands enqueued so far.
    pub migrations: u64,
}

/// Reads all counters.
pub fn counters() -> Counters {
    let total = |name| counter(name) as u64;
    Counters {
        calls: total("calls"),
        live: References {
            sub_devices: counter("sub_devices"),
            contexts: counter("contexts"),
            queues: counter("queues"),
            buffers: counter("buffers"),
            samplers: counter("samplers"),
            programs: counter("programs"),
            kernels: counter("kernels"),
            events: counter("events"),
        },
        allocations: total("allocations"),
        allocated_bytes: total("allocated_bytes"),
        bytes_to_device: total("bytes_to_device"),
        bytes_to_host: total("bytes_to_host"),
        mappings: total("mappings"),
        migrations: total("migrations"),
    }
}

/// How often a function, such as `"clSVMAlloc"`, has been called so far.
#[track_caller]
pub fn calls(function: &str) -> u64 {
    counter(function) as u64
}

/// A fault that waits for its turn. There is one at a time, and dropping it disarms it.
#[derive(Debug)]
#[must_use = "dropping a fault disarms it"]
pub struct Fault(());

impl Fault {
    /// The function whose call or command has been failed, if that has happened.
    pub fn fired(&self) -> Option<&'static str> {
        // SAFETY: this is its signature, and it returns null or a static string.
        unsafe {
            let name = control::<extern "C" fn() -> *const c_char>(c"dpctl_test_driver_fired")();
            (!name.is_null()).then(|| CStr::from_ptr(name).to_str().expect("names are ASCII"))
        }
    }

    /// Disarms the fault, and returns what [`fired`](Self::fired) then says.
    pub fn disarm(self) -> Option<&'static str> {
        disarm();
        self.fired()
    }
}

impl Drop for Fault {
    fn drop(&mut self) {
        disarm();
    }
}

fn disarm() {
    // SAFETY: this is its signature.
    unsafe { control::<extern "C" fn()>(c"dpctl_test_driver_disarm")() }
}

/// Fails the `nth` call from now (1 is the next), once, on whichever thread it comes.
///
/// The call does not reach the driver, except that a release or a free still happens. Functions
/// that cannot report a failure are not counted.
#[track_caller]
pub fn fail_call(nth: u64) -> Fault {
    arm_call(None, nth)
}

/// Like [`fail_call`], but counts the calls of one function.
#[track_caller]
pub fn fail_call_of(function: &str, nth: u64) -> Fault {
    arm_call(Some(&c_string(function)), nth)
}

#[track_caller]
fn arm_call(function: Option<&CStr>, nth: u64) -> Fault {
    type Arm = unsafe extern "C" fn(*const c_char, u64) -> c_int;
    let name = function.map_or(null(), CStr::as_ptr);
    // SAFETY: this is its signature, and the name is null or a string.
    let status = unsafe { control::<Arm>(c"dpctl_test_driver_fail_call")(name, nth) };
    assert_eq!(
        status, 0,
        "the test driver cannot fail call {nth} of {function:?}"
    );
    Fault(())
}

/// Like [`fail_call`], and the function that fails goes on failing for `duration`, or until the fault
/// is disarmed. With a `function`, only its calls are counted.
#[track_caller]
pub fn keep_failing(function: Option<&str>, nth: u64, duration: Duration) -> Fault {
    type Arm = unsafe extern "C" fn(*const c_char, u64, u64) -> c_int;
    let function = function.map(c_string);
    let name = function.as_deref().map_or(null(), CStr::as_ptr);
    let milliseconds = duration.as_millis().try_into().unwrap_or(u64::MAX);
    // SAFETY: this is its signature, and the name is null or a string.
    let status =
        unsafe { control::<Arm>(c"dpctl_test_driver_keep_failing")(name, nth, milliseconds) };
    assert_eq!(
        status, 0,
        "the test driver cannot fail call {nth} of {function:?}"
    );
    Fault(())
}

/// Loses the device at the `nth` call from now: every enqueue, wait, event query and allocation then
/// fails with `status`. Disarming the fault brings the device back, for new contexts.
///
/// The real driver still runs what it has been given.
#[track_caller]
pub fn lose_device(nth: u64, status: i32) -> Fault {
    type Arm = extern "C" fn(u64, c_int) -> c_int;
    // SAFETY: this is its signature.
    let armed = unsafe { control::<Arm>(c"dpctl_test_driver_lose_device")(nth, status) };
    assert_eq!(armed, 0, "calls are counted from 1");
    Fault(())
}

/// Fails the `nth` command from now (1 is the next) after its submission. Only commands that return
/// an event are counted.
///
/// Once the command ends, its status and its callbacks say `CL_OUT_OF_RESOURCES` and
/// `clWaitForEvents` gives -14. It does its work all the same, and its dependents run and succeed.
#[track_caller]
pub fn fail_command(nth: u64) -> Fault {
    // SAFETY: this is its signature.
    let status =
        unsafe { control::<extern "C" fn(u64) -> c_int>(c"dpctl_test_driver_fail_command")(nth) };
    assert_eq!(status, 0, "commands are counted from 1");
    Fault(())
}

/// Fails every allocation that would take [`Counters::allocated_bytes`] above `bytes`. `None`
/// lifts the limit.
pub fn set_budget(bytes: Option<u64>) {
    // SAFETY: this is its signature.
    unsafe {
        control::<extern "C" fn(u64)>(c"dpctl_test_driver_set_budget")(bytes.unwrap_or(u64::MAX))
    }
}

#[track_caller]
fn counter(name: &str) -> i64 {
    type Read = unsafe extern "C" fn(*const c_char) -> i64;
    // SAFETY: this is its signature, and the name is a string.
    let value = unsafe { control::<Read>(c"dpctl_test_driver_counter")(c_string(name).as_ptr()) };
    assert_ne!(value, i64::MIN, "the test driver does not count {name}");
    value
}

fn c_string(name: &str) -> CString {
    CString::new(name).expect("the name holds a NUL")
}

/// Looks up a control function, whose pointer type `F` must be.
#[track_caller]
unsafe fn control<F>(name: &CStr) -> F {
    let address = cl::api().symbol(name);
    assert!(
        !address.is_null(),
        "the test driver is off: use isolated(Setup::new().test_driver(), ..)"
    );
    // SAFETY: the caller names the function's type.
    unsafe { transmute_copy(&address) }
}
