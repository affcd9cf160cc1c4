//! What macOS and Windows do in place of the features that only Linux has.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::error::Result;

/// Pages are never protected here, so memory that would move on touch moves at waits.
pub(crate) enum Protection {}

impl Protection {
    /// # Safety
    ///
    /// As on Linux.
    pub(crate) unsafe fn new(_: Range<usize>, _: impl Fn() -> Result<()>) -> io::Result<Self> {
        Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "only Linux reports the host's touches to us",
        ))
    }
}

pub(crate) mod freed_at_exit {
    /// Windows ends other threads before a driver's destructors run. Intel's CPU driver, which frees
    /// live memory in those, does not exist for macOS.
    pub(crate) fn stop_threads_that_fault_in(_: Vec<std::ops::Range<usize>>) {}
}

/// Names this process, since we do not read the environment of its ancestors.
pub(crate) fn first_process_with(_variable: &str) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("{}-{}", std::process::id(), now.as_micros())
}

/// The Python package, which this driver comes with, is for Linux.
pub(crate) fn intel_cpu_library() -> Option<PathBuf> {
    None
}

/// We look for the GPU only where its driver may be left unregistered.
pub(crate) fn has_nvidia_gpu() -> bool {
    false
}
