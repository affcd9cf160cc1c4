//! Everything that is specific to the operating system.
//!
//! Each of `linux`, `macos` and `windows` defines the names that are re-exported here. The first two
//! share `unix`, and the last two share `absent`.

#[cfg(not(target_os = "linux"))]
mod absent;
mod fork;
#[cfg(not(target_os = "linux"))]
mod last_call;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
compile_error!("dpctl-rs supports Linux, macOS and Windows");

pub use self::fork::check_not_forked;
pub(crate) use self::fork::{is_forked, watch_for_fork};
#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(target_os = "macos")]
use self::macos as system;
pub(crate) use self::system::{
    EXIT_DROPS_THREAD_LOCALS_FIRST, OPENCL, Pages, Protection, after_exit_handlers, at_exit,
    cpu_features, create_private_folder, drivers_in_registry, exit_has_ended_threads,
    file_size_limit, first_process_with, freed_at_exit, has_nvidia_gpu, in_each_fork,
    intel_cpu_library, is_main_thread, link_folder, open_private_file, path_for_compiler, peek,
    private_temp_folder, thread_name, try_lock, write_at,
};
pub use self::system::{c_runtime, process};
#[cfg(windows)]
use self::windows as system;

/// How a system provides OpenCL.
pub(crate) struct OpenCl {
    /// The names under which the loader may be installed, best first.
    pub(crate) loader_names: &'static [&'static str],
    /// Where drivers register with the loader, if they do so with vendor files.
    pub(crate) vendors_folder: Option<&'static str>,
    /// The library of NVIDIA's driver, if it is ever installed without being registered.
    pub(crate) nvidia_library: Option<&'static str>,
    /// What to do about having no loader, no CPU device, and no GPU.
    pub(crate) advice_for_loader: &'static str,
    pub(crate) advice_for_cpu: &'static str,
    pub(crate) advice_for_gpu: &'static str,
}
