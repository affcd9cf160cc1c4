//! macOS.

use std::ffi::CStr;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr;

use super::OpenCl;
pub(crate) use super::absent::*;
pub(crate) use super::last_call::after_exit_handlers;
pub use super::unix::*;

pub(crate) const OPENCL: OpenCl = OpenCl {
    // The framework has OpenCL 1.2 and Apple's own drivers, and loads no others.
    loader_names: &["/System/Library/Frameworks/OpenCL.framework/OpenCL"],
    vendors_folder: None,
    nvidia_library: None,
    advice_for_loader: "unset DPCTL_OPENCL_LIBRARY to use Apple's OpenCL framework, or set it to the path of an OpenCL loader",
    advice_for_cpu: "for the CPU, install PoCL and a loader (Homebrew: brew install pocl), and set DPCTL_OPENCL_LIBRARY to the path of libOpenCL.dylib",
    advice_for_gpu: "the GPU is reached through Apple's OpenCL framework, which is used unless DPCTL_OPENCL_LIBRARY is set; a virtual machine may have none",
};

/// The processor's model, which tells its instruction set extensions. Empty if the system does not say.
pub(crate) fn cpu_features() -> String {
    text_from(|buffer, mut len| {
        let name = c"machdep.cpu.brand_string".as_ptr();
        // SAFETY: the name is terminated, and the buffer has `len` bytes.
        unsafe { libc::sysctlbyname(name, buffer.cast(), &mut len, ptr::null_mut(), 0) };
    })
}

/// The word at `address`, or `None` if that is not readable memory. An error means that the system
/// does not let us find out.
pub(crate) fn peek(address: usize) -> io::Result<Option<usize>> {
    let (reader, writer) = rustix::pipe::pipe()?;
    let mut word = [0; size_of::<usize>()];
    // SAFETY: the kernel checks the address. An empty pipe has room for a word.
    match unsafe {
        libc::write(
            writer.as_raw_fd(),
            ptr::without_provenance(address),
            word.len(),
        )
    } {
        -1 => match io::Error::last_os_error() {
            error if error.raw_os_error() == Some(libc::EFAULT) => Ok(None),
            error => Err(error),
        },
        _ => {
            let is_whole = rustix::io::read(reader, &mut word)? == word.len();
            Ok(is_whole.then(|| usize::from_ne_bytes(word)))
        }
    }
}

pub(crate) fn is_main_thread() -> bool {
    // SAFETY: this has no preconditions.
    unsafe { libc::pthread_main_np() == 1 }
}

/// The system's name for the calling thread, which may be cut short.
pub(crate) fn thread_name() -> String {
    text_from(|buffer, len| {
        // SAFETY: the thread is this one, and the buffer has `len` bytes.
        unsafe { libc::pthread_getname_np(libc::pthread_self(), buffer.cast(), len) };
    })
}

/// The C string that `fill` puts in a buffer of the given length.
fn text_from(fill: impl FnOnce(*mut u8, usize)) -> String {
    let mut buffer = [0; 128];
    fill(buffer.as_mut_ptr(), buffer.len());
    let text = CStr::from_bytes_until_nul(&buffer).unwrap_or_default();
    text.to_string_lossy().into_owned()
}
