//! What the C interface needs of the C library.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The path that a C string names. Windows takes only UTF-8, and other systems any bytes.
pub fn path(text: &CStr) -> Option<&Path> {
    Some(OsStr::from_bytes(text.to_bytes()).as_ref())
}

/// Writes out what C has buffered for standard output.
pub fn flush_stdout() {
    unsafe extern "C" {
        #[cfg_attr(target_os = "macos", link_name = "__stdoutp")]
        static stdout: *mut libc::FILE;
    }
    // SAFETY: this is the C library's own stream.
    unsafe { libc::fflush(stdout) };
}
