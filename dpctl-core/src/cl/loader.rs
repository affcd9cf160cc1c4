//! Opens the ICD loader at run time, on first use.

use std::error::Error as _;
use std::ffi::OsStr;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use libloading::Library;

use super::api::Api;
use super::unregistered;
use crate::error::{Result, bail};
use crate::{env, os};

pub(super) const LIBRARY_VARIABLE: &str = "DPCTL_OPENCL_LIBRARY";

/// The entry points, or why they cannot be called.
#[inline]
pub(crate) fn api() -> Result<&'static Api> {
    #[cfg(test)]
    return Ok(super::simulated::api());
    #[cfg(not(test))]
    loaded().map(|loaded| &loaded.api)
}

/// The newest version of OpenCL whose functions the library has. It may be older than a driver's:
/// Wine's library has those of 1.2, and passes on whatever version the system's driver reports.
pub(crate) fn exported_version() -> (u32, u32) {
    match api() {
        Ok(api) if api.clSVMAlloc.is_none() => (1, 2),
        Ok(api) if api.clCreateProgramWithIL.is_none() => (2, 0),
        Ok(api) if api.clSetProgramSpecializationConstant.is_none() => (2, 1),
        _ => (u32::MAX, 0),
    }
}

/// The name under which the OpenCL library was opened.
pub(crate) fn library_name() -> Result<&'static str> {
    loaded().map(|loaded| loaded.name.as_str())
}

struct Loaded {
    #[cfg_attr(test, expect(dead_code, reason = "unit tests call a simulated driver"))]
    api: Api,
    name: String,
}

#[inline]
fn loaded() -> Result<&'static Loaded> {
    static LOADED: OnceLock<Result<Loaded>> = OnceLock::new();
    os::check_not_forked()?;
    LOADED.get_or_init(load).as_ref().map_err(Clone::clone)
}

fn load() -> Result<Loaded> {
    super::settled_variables();
    let mut failures = Vec::new();
    let mut attempt = |name: &OsStr| {
        let loaded = load_named(name);
        loaded.map_err(|failure| failures.push(failure)).ok()
    };
    let loaded = match env::text(LIBRARY_VARIABLE) {
        Some(name) => attempt(&name),
        None => (os::OPENCL.loader_names.iter())
            .find_map(|name| attempt(name.as_ref()))
            .or_else(|| attempt(unregistered::intels_loader()?.as_os_str()))
            .or_else(|| {
                let (api, name) = unregistered::nvidia_without_loader()?;
                let name = name.to_owned();
                Some(Loaded { api, name })
            }),
    };
    let Some(loaded) = loaded else {
        bail!(NoDevice, "no OpenCL loader: {}", failures.join("; "));
    };
    os::watch_for_fork();
    Ok(loaded)
}

fn load_named(name: &OsStr) -> Result<Loaded, String> {
    let library = open(name)?;
    // SAFETY: it is an OpenCL library, and it stays loaded.
    let api = unsafe { Api::resolve(&library) };
    let name = name.to_string_lossy().into_owned();
    match api.clGetPlatformIDs {
        Some(_) => Ok(Loaded { api, name }),
        None => Err(format!("{name} is not an OpenCL library")),
    }
}

/// Why the driver library `name` cannot be loaded, if it cannot.
pub(crate) fn why_unloadable(name: &str) -> Option<String> {
    open(name.as_ref()).err()
}

/// Loads a library for good, since drivers do not survive being unloaded. The error names the
/// file: the message of `dlopen` does so already, and Windows' code does not.
pub(super) fn open(name: &OsStr) -> Result<ManuallyDrop<Library>, String> {
    // SAFETY: this runs the initialisers of an OpenCL loader or driver that the system or the
    // user has named as one.
    unsafe { Library::new(name) }
        .map(ManuallyDrop::new)
        .map_err(|failure| match failure.source() {
            Some(reason) => format!("{}: {reason}", name.to_string_lossy()),
            None => failure.to_string(),
        })
}
