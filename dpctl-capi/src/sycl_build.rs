//! The objects that a SYCL C++ build takes. OpenCL cannot do such a build, but programs written for
//! Intel's library fill these in before they find that out.

use std::ffi::{CStr, CString};

use parking_lot::Mutex;

use crate::boundary::Result;

/// Input for a SYCL C++ build.
#[derive(Default)]
pub(crate) struct StringList(Mutex<Vec<CString>>);

impl StringList {
    pub(crate) fn append(&self, strings: &[&CStr]) -> Result<()> {
        self.0
            .lock()
            .extend(strings.iter().map(|&string| string.to_owned()));
        Ok(())
    }
}

/// The messages of a SYCL C++ build.
#[derive(Default)]
pub(crate) struct BuildLog(pub(crate) Mutex<CString>);
