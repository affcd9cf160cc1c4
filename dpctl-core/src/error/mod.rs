//! The one error type.

mod status;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};

pub(crate) use self::status::Status;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs. [`Error`]'s message says it for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No device matches the request, or there is no OpenCL loader or driver.
    NoDevice,
    /// A filter string or `ONEAPI_DEVICE_SELECTOR` is malformed.
    InvalidSelector,
    /// An argument is wrong in a way that no other kind describes.
    InvalidArgument,
    /// An address range is null, freed, out of bounds or overlapping.
    InvalidPointer,
    /// Objects or memory of different contexts were used together.
    ContextMismatch,
    /// The device or its driver cannot do this.
    Unsupported,
    /// Memory could not be allocated.
    OutOfMemory,
    /// Source or SPIR-V did not build. The message holds the compiler's log.
    Build,
    /// The bundle has no kernel of that name.
    KernelNotFound,
    /// A launch's arguments do not fit the kernel's parameters.
    KernelArgument,
    /// A launch's range does not fit the kernel or the device.
    Range,
    /// The event has no profiling times.
    Profiling,
    /// A command, or one it depends on, failed after it was submitted.
    CommandFailed,
    /// The process was forked after OpenCL was first used.
    Forked,
    /// The driver or the operating system refused a call.
    Driver,
}

/// Why a call failed.
#[derive(Clone)]
pub struct Error(Arc<Details>);

/// An error of the user's own. It is only read, so a panic cannot leave it broken.
type Source = AssertUnwindSafe<Box<dyn AsRef<dyn std::error::Error> + Send + Sync>>;

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    status: Option<Status>,
    build_log: Option<String>,
    source: Option<Arc<Source>>,
}

impl Error {
    /// An error whose `message` names the cause.
    #[cold]
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details {
            kind,
            message: message.into(),
            status: None,
            build_log: None,
            source: None,
        }))
    }

    /// The OpenCL function `call` returned `status`.
    #[cold]
    pub(crate) fn driver(call: &str, status: Status) -> Self {
        Self::new(ErrorKind::Driver, format!("{call} failed with {status}")).with_status(status)
    }

    pub(crate) fn with_status(mut self, status: Status) -> Self {
        Arc::make_mut(&mut self.0).status = Some(status);
        self
    }

    pub(crate) fn with_source(
        mut self,
        source: impl AsRef<dyn std::error::Error> + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.0).source = Some(Arc::new(AssertUnwindSafe(Box::new(source))));
        self
    }

    /// Attaches the compiler's log, and appends it to the message.
    pub(crate) fn with_build_log(mut self, log: String) -> Self {
        let details = Arc::make_mut(&mut self.0);
        if !log.is_empty() {
            details.message = format!("{}\n{log}", details.message);
        }
        details.build_log = Some(log);
        self
    }

    /// Restates this error as the cause of a failure of `kind` while `doing` something.
    #[cold]
    pub(crate) fn during(mut self, kind: ErrorKind, doing: impl fmt::Display) -> Self {
        let details = Arc::make_mut(&mut self.0);
        if details.kind != ErrorKind::Forked {
            details.kind = kind;
        }
        details.message = format!("{doing}: {}", details.message);
        self
    }

    /// A number that the clones of this error share, and no other error that is referred to.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn downgrade(&self) -> WeakError {
        WeakError(Arc::downgrade(&self.0))
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The OpenCL error code behind the failure, if the driver gave one.
    pub fn opencl_code(&self) -> Option<i32> {
        self.0.status.map(|status| status.0)
    }

    /// The compiler's log, if this is a failed build.
    pub fn build_log(&self) -> Option<&str> {
        self.0.build_log.as_deref()
    }
}

/// A reference to an [`Error`] that does not keep its message alive.
pub(crate) struct WeakError(Weak<Details>);

impl WeakError {
    pub(crate) fn upgrade(&self) -> Option<Error> {
        self.0.upgrade().map(Error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    /// The error that a host task returned, if that is what failed.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| (*source.0).as_ref())
    }
}

// `unwrap` and a `main` that returns `Err` print this form, so it stays readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

/// Builds an [`Error`] from a kind's name and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns early with an [`error!`].
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+))
    };
}

pub(crate) use {bail, error};
