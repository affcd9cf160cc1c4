//! Opens the ICD loader at run time, on first use.

use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use libloading::Library;

use super::api::Api;
use crate::error::{Result, bail, error};

const LIBRARY_VARIABLE: &str = "DPCTL_OPENCL_LIBRARY";
const LIBRARY_NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];

static FORKED: AtomicBool = AtomicBool::new(false);

/// The entry points, or why they cannot be called.
#[inline]
pub(crate) fn api() -> Result<&'static Api> {
    static API: OnceLock<Result<Api>> = OnceLock::new();
    check_not_forked()?;
    API.get_or_init(load).as_ref().map_err(Clone::clone)
}

/// Whether this process is a fork of one that had loaded OpenCL. The drivers' threads, and
/// ours, do not exist here, and any lock may be held for ever.
#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

#[inline]
pub(crate) fn check_not_forked() -> Result<()> {
    if is_forked() {
        bail!(
            Forked,
            "OpenCL cannot be used in a process forked after its first use; spawn a new process \
             instead (fork then exec, or the \"spawn\" start method in Python)"
        );
    }
    Ok(())
}

fn load() -> Result<Api> {
    extern "C" fn note_fork() {
        FORKED.store(true, Ordering::Relaxed);
    }

    let names = match std::env::var_os(LIBRARY_VARIABLE) {
        Some(name) if !name.is_empty() => vec![name],
        _ => LIBRARY_NAMES.map(OsString::from).into(),
    };
    let mut failures = Vec::new();
    for name in &names {
        // SAFETY: this runs the initialisers of the system's OpenCL loader, or of the library
        // that the user named in its place.
        match unsafe { Library::new(name) } {
            Ok(library) => {
                // SAFETY: it is an OpenCL library, and leaking it keeps it loaded.
                let api = unsafe { Api::resolve(Box::leak(Box::new(library))) };
                // SAFETY: the handler only stores to an atomic, which is async-signal-safe.
                unsafe { libc::pthread_atfork(None, None, Some(note_fork)) };
                return Ok(api);
            }
            Err(failure) => failures.push(format!("{}: {failure}", name.display())),
        }
    }
    Err(error!(
        NoDevice,
        "no OpenCL loader: {}",
        failures.join("; ")
    ))
}
