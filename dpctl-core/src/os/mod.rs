//! Everything that is specific to the operating system.

mod files;
mod fork;
pub(crate) mod freed_at_exit;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

pub(crate) use self::files::{create_private_folder, file_size_limit, open_private_file};
pub use self::fork::check_not_forked;
pub(crate) use self::fork::{is_forked, watch_for_fork};

/// The names under which the OpenCL loader may be installed, best first.
pub(crate) const LOADER_NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];
/// Where drivers register with the loader.
pub(crate) const VENDORS_FOLDER: &str = "/etc/OpenCL/vendors";
/// The library of NVIDIA's OpenCL driver.
pub(crate) const NVIDIA_LIBRARY: &str = "libnvidia-opencl.so.1";

/// Whether NVIDIA's kernel module is loaded, whatever the OpenCL loader has been told.
pub(crate) fn has_nvidia_gpu() -> bool {
    Path::new("/dev/nvidiactl").exists()
}

/// The processor's instruction set extensions, as text. Empty if the system does not say.
pub(crate) fn cpu_features() -> String {
    let features = File::open("/proc/cpuinfo").ok().and_then(|file| {
        let mut lines = BufReader::new(file).lines().map_while(Result::ok);
        lines.find(|line| line.starts_with("flags") || line.starts_with("Features"))
    });
    features.unwrap_or_default()
}

pub(crate) fn is_main_thread() -> bool {
    rustix::thread::gettid() == rustix::process::getpid()
}

/// Has `handler` called at exit, before the handlers registered so far and before the destructors
/// of any shared library.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, and an `extern "C"` function cannot unwind.
    unsafe { libc::atexit(handler) };
}
