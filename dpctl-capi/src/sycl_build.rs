//! The objects that a build takes.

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

    /// A copy of the strings. A list that is NULL has none.
    pub(crate) fn strings(list: Option<&Self>) -> Vec<CString> {
        list.map(|list| list.0.lock().clone()).unwrap_or_default()
    }
}

/// The messages of a SYCL C++ build.
#[derive(Default)]
pub(crate) struct BuildLog(pub(crate) Mutex<CString>);
