//! Linux.

mod ancestors;
pub(crate) mod freed_at_exit;
mod installation;
mod last_call;
mod touch;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

pub(crate) use self::ancestors::first_process_with;
pub(crate) use self::installation::intel_cpu_library;
pub(crate) use self::last_call::after_exit_handlers;
pub(crate) use self::touch::Protection;
use super::OpenCl;
pub use super::unix::*;

pub(crate) const OPENCL: OpenCl = OpenCl {
    loader_names: &["libOpenCL.so.1", "libOpenCL.so"],
    vendors_folder: Some("/etc/OpenCL/vendors"),
    nvidia_library: Some("libnvidia-opencl.so.1"),
    advice_for_loader: "install an OpenCL loader (Debian and Ubuntu: apt install ocl-icd-libopencl1), or set DPCTL_OPENCL_LIBRARY to the path of one",
    advice_for_cpu: "for the CPU, install PoCL (Debian and Ubuntu: apt install pocl-opencl-icd)",
    advice_for_gpu: "for a GPU, install its maker's OpenCL driver (Debian: nvidia-opencl-icd, intel-opencl-icd or rocm-opencl-icd)",
};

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

/// The word at `address`, or `None` if that is not readable memory. An error means that the system
/// does not let us find out.
pub(crate) fn peek(address: usize) -> std::io::Result<Option<usize>> {
    let mut word = 0usize;
    let range = |iov_base| libc::iovec {
        iov_base,
        iov_len: size_of::<usize>(),
    };
    let (to, from) = (
        range((&raw mut word).cast()),
        range(std::ptr::without_provenance_mut(address)),
    );
    // SAFETY: `to` is a word of ours, and the kernel checks `from`.
    match unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) } {
        -1 => match std::io::Error::last_os_error() {
            error if error.raw_os_error() == Some(libc::EFAULT) => Ok(None),
            error => Err(error),
        },
        read => Ok((read as usize == size_of::<usize>()).then_some(word)),
    }
}

pub(crate) fn is_main_thread() -> bool {
    rustix::thread::gettid() == rustix::process::getpid()
}

/// The system's name for the calling thread, which may be cut short.
pub(crate) fn thread_name() -> String {
    let name = rustix::thread::name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
