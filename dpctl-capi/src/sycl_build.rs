//! The objects that a build takes. OpenCL cannot build SYCL C++, but programs written for Intel's
//! library fill in the objects for that before they find it out.

use std::ffi::{CStr, CString};

use dpctl_core::Source;
use parking_lot::Mutex;

use crate::boundary::Result;

/// Input for an OpenCL C build.
pub(crate) struct KernelSource(pub(crate) Mutex<Source<'static>>);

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
