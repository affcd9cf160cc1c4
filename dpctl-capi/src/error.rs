//! Why the calling thread's last call failed.
//!
//! Like `errno`, every failing call sets it and a successful one leaves it alone.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char, c_int};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use dpctl_core::{Error, ErrorHandler, ErrorKind};

/// What C passes as an `error_handler_callback`.
pub(crate) type ErrorCallback = Option<extern "C" fn(c_int)>;

struct ClearOnDrop;

impl Drop for ClearOnDrop {
    fn drop(&mut self) {
        DPCTLError_Clear();
    }
}

// The state has no destructor of its own, so it still works in an `atexit` handler.
thread_local! {
    static CODE: Cell<c_int> = const { Cell::new(0) };
    static MESSAGE: RefCell<ManuallyDrop<Option<CString>>> = const { RefCell::new(ManuallyDrop::new(None)) };
    static CLEANUP: ClearOnDrop = const { ClearOnDrop };
}

pub(crate) fn set_last(error: &Error) {
    _ = CLEANUP.try_with(|_| ());
    CODE.set(code(error));
    MESSAGE.with_borrow_mut(|message| **message = Some(c_string(error)));
}

pub(crate) fn c_string(error: &Error) -> CString {
    CString::new(error.to_string().replace('\0', "")).unwrap_or_default()
}

/// The number of the `sycl::errc` that fits.
fn code(error: &Error) -> c_int {
    match error.kind() {
        ErrorKind::Range => 4,
        ErrorKind::KernelArgument => 6,
        ErrorKind::Build => 7,
        ErrorKind::InvalidSelector
        | ErrorKind::InvalidArgument
        | ErrorKind::InvalidPointer
        | ErrorKind::ContextMismatch
        | ErrorKind::KernelNotFound => 8,
        ErrorKind::OutOfMemory => 9,
        ErrorKind::Profiling => 11,
        ErrorKind::Unsupported => 12,
        _ => 1,
    }
}

/// Wraps a C callback, which finds the message in the last error.
pub(crate) fn handler(callback: ErrorCallback) -> Option<ErrorHandler> {
    let callback = callback?;
    Some(Arc::new(move |error: &Error| {
        set_last(error);
        callback(code(error));
    }))
}

/// The message of the last failure, or "" if there was none. After a failed build it holds the
/// compiler's log. It is borrowed until this thread's next failure or `DPCTLError_Clear`. This
/// cannot fail.
#[unsafe(no_mangle)]
pub(crate) extern "C" fn DPCTLError_GetLastMessage() -> *const c_char {
    MESSAGE.with_borrow(|message| message.as_deref().unwrap_or(c"").as_ptr())
}

/// The SYCL error number of the last failure, or 0 if there was none: 1 runtime, 4 range,
/// 6 kernel argument, 7 build, 8 invalid argument, 9 allocation, 11 profiling, 12 not supported.
/// This cannot fail.
#[unsafe(no_mangle)]
pub(crate) extern "C" fn DPCTLError_GetLastCode() -> c_int {
    CODE.get()
}

/// Forgets the last failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLError_Clear() {
    CODE.set(0);
    MESSAGE.with_borrow_mut(|message| **message = None);
}
