//! Finds the drivers that are installed, but that no vendor file tells the loader of.
//!
//! We ask such a driver for its platforms as a loader would. The loader can still make all other
//! calls, since every OpenCL object starts with a pointer to its own driver's table of functions.

use std::ffi::CStr;
use std::path::PathBuf;
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;
use opencl_sys::cl_function_types::clGetExtensionFunctionAddress_t;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{
    CL_PLATFORM_NAME, CL_PLATFORM_VERSION, clIcdGetPlatformIDsKHR_t,
    clIcdSetPlatformDispatchDataKHR_t,
};

use super::api::{Api, present};
use super::loader::{LIBRARY_VARIABLE, open};
use super::{Platform, call, info};
use crate::error::{Result, Status, bail, error};
use crate::{env, os};

/// The switch for all of this.
pub(crate) const SEARCH_VARIABLE: &str = "DPCTL_FIND_DRIVERS";

/// Whoever sets one of these has chosen the drivers, and gets no others.
const CHOOSING_VARIABLES: [&str; 4] = [
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
    "OPENCL_VENDOR_PATH",
    LIBRARY_VARIABLE,
];

/// A driver that we found.
pub(crate) struct Unregistered {
    pub(crate) library: String,
    pub(crate) platforms: Result<Vec<Platform>>,
}

static FOUND: OnceLock<Vec<Unregistered>> = OnceLock::new();

/// The drivers that [`search`] has found so far.
pub(crate) fn found() -> &'static [Unregistered] {
    FOUND.get().map_or(&[], Vec::as_slice)
}

/// The platforms of all those drivers.
pub(super) fn platforms() -> impl Iterator<Item = Platform> {
    let working = found().iter().flat_map(|driver| &driver.platforms);
    working.flatten().copied()
}

/// Looks, once, for the drivers that are not among the loader's `listed` platforms.
pub(super) fn search(listed: &[Platform]) {
    let is_listed = |name: &str| {
        (listed.iter()).any(|one| one.string(CL_PLATFORM_NAME).is_ok_and(|own| own == name))
    };
    FOUND.get_or_init(|| {
        // Another copy of a listed driver would show its devices twice.
        let missing = candidates().filter(|(name, _)| !is_listed(name));
        missing
            .filter_map(|(_, path)| {
                let library = open(path.as_os_str());
                // A library that is only known by name may simply not be installed.
                if library.is_err() && !path.is_absolute() {
                    return None;
                }
                let platforms = match library {
                    Ok(library) => start(&library, listed),
                    Err(failure) => Err(error!(Driver, "{failure}")),
                };
                let library = path.to_string_lossy().into_owned();
                Some(Unregistered { library, platforms })
            })
            .collect()
    });
}

/// Whether we may add drivers to the loader's.
pub(crate) fn is_searching() -> bool {
    let is_chosen = (CHOOSING_VARIABLES.iter()).any(|variable| env::text(variable).is_some());
    // Unit tests have a simulated loader, which cannot call a real driver.
    is_switched_on() && !is_chosen && !cfg!(test)
}

fn is_switched_on() -> bool {
    env::is_on(SEARCH_VARIABLE).unwrap_or(false)
}

/// The name of each driver's platform, and its library.
fn candidates() -> impl Iterator<Item = (&'static str, PathBuf)> {
    let intel = os::intel_cpu_library().filter(|path| path.exists());
    let nvidia = (os::OPENCL.nvidia_library).map(|name| ("NVIDIA CUDA", PathBuf::from(name)));
    let all = intel.map(|path| ("Intel(R) OpenCL", path)).into_iter();
    all.chain(nvidia).filter(|_| is_searching())
}

/// The loader that comes with Intel's driver, ready to be opened.
pub(super) fn intels_loader() -> Option<PathBuf> {
    let driver = os::intel_cpu_library().filter(|path| is_switched_on() && path.exists())?;
    // The loader cannot find the libraries that it needs. The driver can, and needs them too. If
    // it fails, so will the loader, and that is reported.
    _ = open(driver.as_os_str());
    Some(driver.with_file_name(os::OPENCL.loader_names[0]))
}

/// NVIDIA's own entry points and library, for a container that was given the driver and has no loader.
pub(super) fn nvidia_without_loader() -> Option<(Api, &'static str)> {
    let name = os::OPENCL.nvidia_library.filter(|_| is_searching())?;
    let library = open(name.as_ref()).ok()?;
    let platforms = start(&library, &[]);
    let api = (platforms.as_deref().ok()).and_then(|all| own_api(&library, *all.first()?));
    let library = name.to_owned();
    // No other driver can be called through that table, so this ends the search.
    FOUND.get_or_init(|| vec![Unregistered { library, platforms }]);
    Some((api?, name))
}

/// The entry points in the table of `platform`, if it is of OpenCL 3.0. Older tables are shorter.
fn own_api(library: &Library, platform: Platform) -> Option<Api> {
    let table = table_of(platform);
    // SAFETY: every table has this entry. The platform is live, and `string` passes a buffer of
    // the stated size.
    let version = info::string(|size, value, needed| unsafe {
        let query = present((*table).clGetPlatformInfo, "clGetPlatformInfo")?;
        Status(query(platform.0, CL_PLATFORM_VERSION, size, value, needed))
            .check("clGetPlatformInfo")
    });
    if version.ok()?.as_str() < "OpenCL 3" {
        return None;
    }
    // SAFETY: a table of that version is whole, and its driver is never unloaded.
    let mut api = unsafe { Api::from_table(table) };
    api.clGetPlatformIDs = Icd::of(library).ok()?.clIcdGetPlatformIDsKHR;
    Some(api)
}

/// Starts a driver, and gives those of its platforms that are not `listed`.
fn start(library: &Library, listed: &[Platform]) -> Result<Vec<Platform>> {
    let icd = Icd::of(library)?;
    // SAFETY: `ids` passes a buffer of the stated length.
    let ids =
        info::ids(|len, ids, count| unsafe { call!(icd.clIcdGetPlatformIDsKHR(len, ids, count)) });
    let mut platforms = Vec::from_iter(ids?.into_iter().map(Platform));
    platforms.retain(|platform| !listed.contains(platform));
    if icd.clIcdSetPlatformDispatchDataKHR.is_some() {
        for &platform in &platforms {
            // With version 2 of the ICD extension, a loader calls through the table that it has
            // given the driver, and would crash on an object that has none.
            // SAFETY: the platform is live, and its own table serves it as long as the process lives.
            unsafe {
                let table = table_of(platform).cast_mut().cast();
                call!(icd.clIcdSetPlatformDispatchDataKHR(platform.0, table))
            }?;
        }
    }
    Ok(platforms)
}

fn table_of(platform: Platform) -> *const cl_icd_dispatch {
    // SAFETY: the ICD extension, which listed the platform, puts this pointer at its start.
    unsafe { ptr::read(platform.0.cast()) }
}

/// The functions that a driver has for loaders.
#[allow(non_snake_case)]
struct Icd {
    clIcdGetPlatformIDsKHR: clIcdGetPlatformIDsKHR_t,
    clIcdSetPlatformDispatchDataKHR: clIcdSetPlatformDispatchDataKHR_t,
}

impl Icd {
    fn of(library: &Library) -> Result<Self> {
        // SAFETY: an OpenCL driver gives this name this type.
        let symbol = unsafe {
            library.get::<clGetExtensionFunctionAddress_t>(b"clGetExtensionFunctionAddress")
        };
        let Some(lookup) = symbol.ok().and_then(|symbol| *symbol) else {
            bail!(Driver, "it is not an OpenCL driver");
        };
        // SAFETY: the name is terminated.
        let address = |name: &CStr| unsafe { lookup(name.as_ptr()) };
        // SAFETY: each address is null or that of the function of this name, whose type the field has.
        Ok(unsafe {
            Self {
                clIcdGetPlatformIDsKHR: std::mem::transmute_copy(&address(
                    c"clIcdGetPlatformIDsKHR",
                )),
                clIcdSetPlatformDispatchDataKHR: std::mem::transmute_copy(&address(
                    c"clIcdSetPlatformDispatchDataKHR",
                )),
            }
        })
    }
}
