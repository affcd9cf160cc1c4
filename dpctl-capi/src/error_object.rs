//! Errors as handles, and the callbacks and waits that hand them over.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use dpctl_core::{Error, ErrorHandler};

use crate::boundary::{Failure, Result, guard, guard_or};
use crate::enums::DPCTLErrorCode::{self, *};
use crate::error::{self, Payload, Report};
use crate::ffi::{Handle, Text, give};
use crate::types::*;
use crate::user_data::{Release, UserData};

/// What C passes as a `DPCTLErrorHandlerFn`.
pub(crate) type Handler = Option<extern "C" fn(DPCTLErrorRef, *mut c_void)>;

/// Wraps a C handler, which keeps `data` for as long as it lives.
pub(crate) fn handler_with(handler: Handler, data: UserData) -> Result<ErrorHandler> {
    let handler = handler.ok_or(Failure::Null("handler"))?;
    Ok(Arc::new(move |error: &Error| {
        Handle::lend(error.into(), |error| handler(error, data.as_ptr()));
    }))
}

/// Turns what a guarded wait gave into its result: `None` after a failure, or else whether the work
/// has ended. It stores the failure, or NULL, in `error`.
pub(crate) fn result_of(
    has_ended: Option<bool>,
    error: Option<&mut DPCTLErrorRef>,
) -> DPCTLErrorCode {
    if let Some(error) = error {
        let report = has_ended.map_or_else(error::hand_over_last, |_| None);
        *error = report.map(Handle::new).unwrap_or_default();
    }
    match has_ended {
        Some(true) => DPCTL_SUCCESS,
        Some(false) => DPCTL_PENDING,
        None => error::last_code(),
    }
}

/// Moves this thread's last error into a handle, and so clears it. Gives NULL if there is none. This
/// cannot fail.
#[unsafe(no_mangle)]
extern "C" fn DPCTLError_TakeLast() -> DPCTLErrorRef {
    error::replace_last(None)
        .map(Handle::new)
        .unwrap_or_default()
}

/// An error with a copy of `message`, to fail a host task or a user event with.
///
/// `payload` is any object, such as an exception, that should reach whoever waits, and `kind` is a name
/// for its type. Without a payload, all of the last three may be NULL.
#[unsafe(no_mangle)]
extern "C" fn DPCTLError_Create(
    message: Text,
    kind: Text,
    payload: *mut c_void,
    release: Release,
) -> DPCTLErrorRef {
    guard(|| {
        let data = UserData::new(payload, release);
        let message = message.get("message")?.to_owned();
        let payload = match payload.is_null() {
            true => None,
            false => Some(Arc::new(Payload {
                kind: kind.get("payload's kind")?.to_owned(),
                data,
            })),
        };
        give(Report {
            code: DPCTL_ERROR_RUNTIME,
            message,
            payload,
        })
    })
}

/// Deletes the error.
#[unsafe(no_mangle)]
extern "C" fn DPCTLError_Delete(error: DPCTLErrorRef) {
    guard(|| error.delete())
}

/// The error's code. Returns `DPCTL_ERROR_INVALID` on failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLError_GetCode(error: DPCTLErrorRef) -> DPCTLErrorCode {
    guard_or(DPCTL_ERROR_INVALID, || Ok(error.get()?.code))
}

/// The error's message, which is borrowed for as long as the handle lives.
#[unsafe(no_mangle)]
extern "C" fn DPCTLError_GetMessage(error: DPCTLErrorRef) -> *const c_char {
    guard_or(null(), || Ok(error.get()?.message.as_ptr()))
}

/// The payload of the host task's or user event's error that caused this one, or NULL unless there is
/// one of that `kind`. It is borrowed for as long as the handle lives.
#[unsafe(no_mangle)]
extern "C" fn DPCTLError_GetPayload(error: DPCTLErrorRef, kind: Text) -> *mut c_void {
    guard_or(null_mut(), || {
        let (payload, kind) = (&error.get()?.payload, kind.get("payload's kind")?);
        let payload = payload.as_ref().filter(|payload| *payload.kind == *kind);
        Ok(payload.map_or(null_mut(), |payload| payload.data.as_ptr()))
    })
}
