//! Why a call failed.
//!
//! Each thread has a last error. Like `errno`, every failing call sets it and a successful one leaves
//! it alone. A `DPCTLErrorRef` is an error that belongs to no thread.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::{self, ManuallyDrop};
use std::sync::Arc;
use std::{error, fmt};

use dpctl_core::{Error, ErrorHandler, ErrorKind};

use crate::enums::DPCTLErrorCode::{self, *};
use crate::user_data::UserData;

/// What C passes as a `DPCTLErrorCallbackFn`.
pub(crate) type ErrorCallback = Option<extern "C" fn(c_int)>;

/// An error as C sees it.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub(crate) code: DPCTLErrorCode,
    pub(crate) message: CString,
    pub(crate) payload: Option<Arc<Payload>>,
}

/// An object of the caller's, such as an exception, that travels with an error.
#[derive(Debug)]
pub(crate) struct Payload {
    /// Names the object's type, since several bindings may share a process.
    pub(crate) kind: CString,
    pub(crate) data: UserData,
}

impl From<&Error> for Report {
    fn from(error: &Error) -> Self {
        let cause = error::Error::source(error).and_then(|cause| cause.downcast_ref::<Self>());
        Self {
            code: code(error),
            message: c_string(error),
            payload: cause.and_then(|cause| cause.payload.clone()),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message.to_string_lossy())
    }
}

impl error::Error for Report {}

struct ClearOnDrop;

impl Drop for ClearOnDrop {
    fn drop(&mut self) {
        DPCTLError_Clear();
    }
}

// The state has no destructor of its own, so it still works in an `atexit` handler.
thread_local! {
    static LAST: RefCell<ManuallyDrop<Option<Report>>> = const { RefCell::new(ManuallyDrop::new(None)) };
    static CLEANUP: ClearOnDrop = const { ClearOnDrop };
}

/// Gives the earlier one. Dropping that may run the caller's code, so it is not done under the borrow.
pub(crate) fn replace_last(report: Option<Report>) -> Option<Report> {
    LAST.with_borrow_mut(|last| mem::replace(&mut **last, report))
}

pub(crate) fn set_last(error: &Error) {
    _ = CLEANUP.try_with(|_| ());
    // Releasing the earlier payload may fail a call, so it must come first.
    DPCTLError_Clear();
    replace_last(Some(error.into()));
}

/// A copy of the last error, which takes the payload with it.
pub(crate) fn hand_over_last() -> Option<Report> {
    LAST.with_borrow_mut(|last| {
        let last = last.as_mut()?;
        let payload = last.payload.take();
        Some(Report {
            payload,
            ..last.clone()
        })
    })
}

pub(crate) fn last_code() -> DPCTLErrorCode {
    LAST.with_borrow(|last| last.as_ref().map_or(DPCTL_SUCCESS, |last| last.code))
}

pub(crate) fn c_string(error: &Error) -> CString {
    CString::new(error.to_string().replace('\0', "")).unwrap_or_default()
}

fn code(error: &Error) -> DPCTLErrorCode {
    match error.kind() {
        ErrorKind::Range => DPCTL_ERROR_ND_RANGE,
        ErrorKind::KernelArgument => DPCTL_ERROR_KERNEL_ARGUMENT,
        ErrorKind::Build => DPCTL_ERROR_BUILD,
        ErrorKind::InvalidSelector
        | ErrorKind::InvalidArgument
        | ErrorKind::InvalidPointer
        | ErrorKind::ContextMismatch
        | ErrorKind::KernelNotFound => DPCTL_ERROR_INVALID,
        ErrorKind::OutOfMemory => DPCTL_ERROR_MEMORY_ALLOCATION,
        ErrorKind::Profiling => DPCTL_ERROR_PROFILING,
        ErrorKind::Unsupported => DPCTL_ERROR_FEATURE_NOT_SUPPORTED,
        _ => DPCTL_ERROR_RUNTIME,
    }
}

/// Wraps a C callback, which finds the message in the last error.
pub(crate) fn handler(callback: ErrorCallback) -> Option<ErrorHandler> {
    let callback = callback?;
    Some(Arc::new(move |error: &Error| {
        set_last(error);
        callback(code(error) as c_int);
    }))
}

/// The message of the last failure, or "" if there was none. After a failed build it holds the
/// compiler's log. It is borrowed until this thread's last error changes. This cannot fail.
#[unsafe(no_mangle)]
pub(crate) extern "C" fn DPCTLError_GetLastMessage() -> *const c_char {
    LAST.with_borrow(|last| {
        let message = last.as_ref().map_or(c"", |last| &last.message);
        CStr::as_ptr(message)
    })
}

/// The `DPCTLErrorCode` of the last failure, or 0 if there was none. This cannot fail.
#[unsafe(no_mangle)]
pub(crate) extern "C" fn DPCTLError_GetLastCode() -> c_int {
    last_code() as c_int
}

/// Forgets the last failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLError_Clear() {
    while replace_last(None).is_some() {}
}
