//! Windows.

pub mod c_runtime;
mod exit;
mod files;
mod pages;
pub mod process;

use std::sync::atomic::{AtomicU32, Ordering};
use std::{io, ptr};

use windows_sys::Win32::Foundation::{ERROR_NOACCESS, ERROR_PARTIAL_COPY, LocalFree};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetCurrentThreadId, GetThreadDescription,
};

pub(crate) use self::exit::{EXIT_DROPS_THREAD_LOCALS_FIRST, at_exit, exit_has_ended_threads};
pub(crate) use self::files::{
    create_private_folder, file_size_limit, link_folder, open_private_file, path_for_compiler,
    private_temp_folder, try_lock, write_at,
};
pub(crate) use self::pages::Pages;
use super::OpenCl;
pub(crate) use super::absent::*;
pub(crate) use super::last_call::after_exit_handlers;

pub(crate) const OPENCL: OpenCl = OpenCl {
    loader_names: &["OpenCL.dll"],
    vendors_folder: None,
    nvidia_library: None,
    advice_for_loader: "install a graphics driver from the GPU's maker, which brings OpenCL.dll, or set DPCTL_OPENCL_LIBRARY to the path of an OpenCL loader",
    advice_for_cpu: "for the CPU, install the Intel CPU Runtime for OpenCL Applications",
    advice_for_gpu: "for a GPU, install the graphics driver from its maker (NVIDIA, AMD or Intel), which includes OpenCL",
};

static MAIN_THREAD: AtomicU32 = AtomicU32::new(0);

/// This is called before `main`, or as the DLL is loaded.
pub(super) fn on_load() {
    // SAFETY: this has no preconditions.
    MAIN_THREAD.store(unsafe { GetCurrentThreadId() }, Ordering::Relaxed);
    exit::stay_loaded();
}

/// Windows has no main thread, so the one that loaded this code stands for it.
pub(crate) fn is_main_thread() -> bool {
    // SAFETY: this has no preconditions.
    MAIN_THREAD.load(Ordering::Relaxed) == unsafe { GetCurrentThreadId() }
}

/// The system's name for the calling thread.
pub(crate) fn thread_name() -> String {
    let mut name = ptr::null_mut();
    // SAFETY: on success the name is a terminated string, which is ours to free.
    unsafe {
        if GetThreadDescription(GetCurrentThread(), &mut name) < 0 {
            return String::new();
        }
        let text = String::from_utf16_lossy(std::slice::from_raw_parts(name, libc::wcslen(name)));
        LocalFree(name.cast());
        text
    }
}

/// Windows has no fork.
pub(crate) fn in_each_fork(_: extern "C" fn()) {}

/// The libraries of the drivers that are enabled in the loader's registry key. A graphics driver may
/// register with its adapter instead, and is then not among these.
pub(crate) fn drivers_in_registry() -> Vec<String> {
    let key = windows_registry::LOCAL_MACHINE.open(r"SOFTWARE\Khronos\OpenCL\Vendors");
    let values = key.iter().flat_map(|key| key.values()).flatten();
    let enabled =
        values.filter_map(|(library, flag)| (u32::try_from(flag) == Ok(0)).then_some(library));
    enabled.collect()
}

/// The processor's instruction set extensions, as text. Empty if the system does not say.
pub(crate) fn cpu_features() -> String {
    #[cfg(target_arch = "x86_64")]
    {
        #[allow(
            unused_unsafe,
            reason = "the function is safe in newer versions of Rust"
        )]
        // SAFETY: every x86-64 processor has this instruction.
        let [old, new] = [1, 7].map(|leaf| unsafe { std::arch::x86_64::__cpuid(leaf) });
        format!("{:x?}", [old.ecx, old.edx, new.ebx, new.ecx, new.edx])
    }
    #[cfg(not(target_arch = "x86_64"))]
    String::new()
}

/// The word at `address`, or `None` if that is not readable memory. An error means that the system
/// does not let us find out.
pub(crate) fn peek(address: usize) -> io::Result<Option<usize>> {
    let mut word = 0usize;
    let (from, to) = (ptr::without_provenance(address), (&raw mut word).cast());
    // SAFETY: `to` is a word of ours, and the kernel checks `from`.
    if unsafe {
        ReadProcessMemory(
            GetCurrentProcess(),
            from,
            to,
            size_of::<usize>(),
            ptr::null_mut(),
        )
    } != 0
    {
        return Ok(Some(word));
    }
    let error = io::Error::last_os_error();
    match error.raw_os_error().map(|code| code as u32) {
        Some(ERROR_NOACCESS | ERROR_PARTIAL_COPY) => Ok(None),
        _ => Err(error),
    }
}
