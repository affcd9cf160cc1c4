//! A pointer of the caller's that the library keeps.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;

/// What C passes as a `DPCTLReleaseFn`.
pub(crate) type Release = Option<extern "C" fn(*mut c_void)>;

/// Dropping it releases the pointer. An export makes it before any check, so that a refused call
/// releases the pointer too.
#[derive(Debug)]
pub(crate) struct UserData {
    address: usize,
    release: Release,
}

impl UserData {
    pub(crate) fn new(data: *mut c_void, release: Release) -> Self {
        Self {
            address: data.expose_provenance(),
            release,
        }
    }

    pub(crate) fn as_ptr(&self) -> *mut c_void {
        with_exposed_provenance_mut(self.address)
    }
}

impl Drop for UserData {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            release(self.as_ptr());
        }
    }
}
