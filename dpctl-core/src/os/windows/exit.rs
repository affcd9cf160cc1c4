//! The end of a process.
//!
//! C's `exit` calls the program's handlers while all threads still run. `ExitProcess` then ends the
//! other threads, wherever they are, and only afterwards runs each DLL's handlers and the destructors
//! of thread-locals.

use std::ffi::c_int;
use std::ptr;

use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};

/// Whether `exit` drops its thread's thread-locals before it calls any handler.
pub(crate) const EXIT_DROPS_THREAD_LOCALS_FIRST: bool = false;

/// Has `handler` called at exit, before the handlers registered so far and before the destructors
/// of any DLL. If the program has another C runtime than ours, the call comes too late or never.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // In a DLL, `atexit` would add to the DLL's own handlers. These add to the program's.
    #[cfg(all(target_env = "gnu", not(target_abi = "llvm")))]
    #[link(name = "msvcrt", kind = "raw-dylib")]
    unsafe extern "C" {
        #[link_name = "_onexit"]
        fn register(handler: extern "C" fn()) -> c_int;
    }
    #[cfg(not(all(target_env = "gnu", not(target_abi = "llvm"))))]
    unsafe extern "C" {
        #[link_name = "_crt_atexit"]
        fn register(handler: extern "C" fn()) -> c_int;
    }
    // SAFETY: the handler is a plain function that cannot unwind, and its code stays loaded.
    unsafe { register(handler) };
}

/// Whether `ExitProcess` has ended all threads but this one.
#[inline]
pub(crate) fn exit_has_ended_threads() -> bool {
    #[link(name = "ntdll", kind = "raw-dylib")]
    unsafe extern "system" {
        safe fn RtlDllShutdownInProgress() -> u8;
    }
    RtlDllShutdownInProgress() != 0
}

/// Our threads, exit handlers and driver callbacks outlive a `FreeLibrary`, so the code must too.
pub(super) fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is only an address in the module, and is not read.
    unsafe { GetModuleHandleExW(flags, stay_loaded as *const u16, &mut ptr::null_mut()) };
}
