//! What the C interface needs of the C library.

use std::ffi::CStr;
use std::path::Path;
use std::ptr;

/// The path that a C string names. Windows takes only UTF-8, and other systems any bytes.
pub fn path(text: &CStr) -> Option<&Path> {
    text.to_str().ok().map(Path::new)
}

/// Writes out what C has buffered for standard output.
pub fn flush_stdout() {
    // Each C runtime names that stream in its own way, so this flushes all.
    // SAFETY: `fflush` takes a null pointer.
    unsafe { libc::fflush(ptr::null_mut()) };
}
