//! What every export does around its body: catch panics, record and log the failure, and give
//! the failure value.

use std::any::{Any, type_name};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};

use dpctl_core::{Error, ErrorKind};
use log::Level;

use crate::{error, logger};

/// Why an export failed.
pub(crate) enum Failure {
    /// The thing named is a null pointer.
    Null(&'static str),
    Error(Error),
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    #[inline]
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

#[cold]
pub(crate) fn invalid<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, message).into())
}

/// The failure of a SYCL feature that OpenCL does not have.
#[cold]
pub(crate) fn unavailable<T>(feature: &str) -> Result<T> {
    let message = format!("{feature} is not available: OpenCL has no counterpart");
    Err(Error::new(ErrorKind::Unsupported, message).into())
}

/// Runs an export's `body`. On failure the result is null, zero, false or "unknown".
#[inline(always)]
#[track_caller]
pub(crate) fn guard<T: Default>(body: impl FnOnce() -> Result<T>) -> T {
    run(T::default, body)
}

/// Like [`guard`], for an export with another failure value.
#[inline(always)]
#[track_caller]
pub(crate) fn guard_or<T: Copy>(failure: T, body: impl FnOnce() -> Result<T>) -> T {
    run(|| failure, body)
}

#[inline(always)]
#[track_caller]
fn run<T, F: FnOnce() -> Result<T>>(failure_value: impl Fn() -> T, body: F) -> T {
    logger::install();
    let location = Location::caller();
    let fail = |failure| {
        report(failure, type_name::<F>(), location);
        failure_value()
    };
    // Passing the bare value out of the closure keeps it in a register.
    catch_unwind(AssertUnwindSafe(|| body().unwrap_or_else(fail)))
        .unwrap_or_else(|panic| fail(from_panic(panic)))
}

#[cold]
fn from_panic(panic: Box<dyn Any + Send>) -> Failure {
    let literal = panic.downcast_ref::<&str>().copied();
    let message = literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    let message = format!("a bug in dpctl-rs: {}", message.unwrap_or("it panicked"));
    Error::new(ErrorKind::Driver, message).into()
}

/// `body` is the type name of the export's closure, which has the export's name in its path.
#[cold]
#[inline(never)]
fn report(failure: Failure, body: &str, location: &Location<'_>) {
    let function = body
        .rsplit("::")
        .find(|part| !part.starts_with('{'))
        .unwrap_or(body);
    let (level, error) = match failure {
        Failure::Null(what) => (
            Level::Warn,
            Error::new(
                ErrorKind::InvalidArgument,
                format!("{function}: the {what} is NULL"),
            ),
        ),
        Failure::Error(error) => match error.kind() {
            ErrorKind::Build | ErrorKind::KernelNotFound | ErrorKind::Unsupported => {
                (Level::Warn, error)
            }
            _ => (Level::Error, error),
        },
    };
    error::set_last(&error);
    logger::write(level, &error, function, location.file(), location.line());
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_the_failure_value_and_the_last_error() {
        assert_eq!(guard_or(-1, || panic!("lost {}", 7)), -1);
        assert_eq!(error::DPCTLError_GetLastCode(), 1);
        // SAFETY: the message lives until this thread's next failure.
        let message = unsafe { CStr::from_ptr(error::DPCTLError_GetLastMessage()) };
        assert_eq!(message, c"a bug in dpctl-rs: lost 7");
    }
}
