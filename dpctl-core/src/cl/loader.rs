//! Opens the ICD loader at run time, on first use.

use std::error::Error as _;
use std::ffi::{OsStr, OsString};
use std::mem::ManuallyDrop;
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
    loaded().map(|loaded| &loaded.api)
}

/// The name under which the OpenCL library was opened.
pub(crate) fn library_name() -> Result<&'static str> {
    loaded().map(|loaded| loaded.name.as_str())
}

struct Loaded {
    api: Api,
    name: String,
}

#[inline]
fn loaded() -> Result<&'static Loaded> {
    static LOADED: OnceLock<Result<Loaded>> = OnceLock::new();
    check_not_forked()?;
    LOADED.get_or_init(load).as_ref().map_err(Clone::clone)
}

/// Whether this process is a fork of one that had loaded OpenCL. The drivers' threads, and
/// ours, do not exist here, and any lock may be held for ever.
#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Fails in a process that was forked after OpenCL was first used.
#[inline]
pub fn check_not_forked() -> Result<()> {
    if is_forked() {
        bail!(
            Forked,
            "OpenCL cannot be used in a process forked after its first use; spawn a new process \
             instead (fork then exec, or the \"spawn\" start method in Python)"
        );
    }
    Ok(())
}

fn load() -> Result<Loaded> {
    extern "C" fn note_fork() {
        FORKED.store(true, Ordering::Relaxed);
    }

    super::settled_variables();
    let names = match std::env::var_os(LIBRARY_VARIABLE) {
        Some(name) if !name.is_empty() => vec![name],
        _ => LIBRARY_NAMES.map(OsString::from).into(),
    };
    let mut failures = Vec::new();
    for name in &names {
        match open(name) {
            Ok(library) => {
                // SAFETY: it is an OpenCL library, and it stays loaded.
                let api = unsafe { Api::resolve(&library) };
                if api.clGetPlatformIDs.is_none() {
                    failures.push(format!("{} is not an OpenCL library", name.display()));
                    continue;
                }
                // SAFETY: the handler only stores to an atomic, which is async-signal-safe.
                unsafe { libc::pthread_atfork(None, None, Some(note_fork)) };
                let name = name.to_string_lossy().into_owned();
                return Ok(Loaded { api, name });
            }
            Err(failure) => failures.push(failure),
        }
    }
    Err(error!(
        NoDevice,
        "no OpenCL loader: {}",
        failures.join("; ")
    ))
}

/// Why the driver library `name` cannot be loaded, if it cannot.
pub(crate) fn why_unloadable(name: &str) -> Option<String> {
    open(name.as_ref()).err()
}

/// Loads a library for good, since drivers do not survive being unloaded. The error is the
/// dynamic linker's, which names the file.
fn open(name: &OsStr) -> Result<ManuallyDrop<Library>, String> {
    // SAFETY: this runs the initialisers of an OpenCL loader or driver that the system or the
    // user has named as one.
    unsafe { Library::new(name) }
        .map(ManuallyDrop::new)
        .map_err(|failure| match failure.source() {
            Some(reason) => reason.to_string(),
            None => format!("{}: {failure}", name.display()),
        })
}
