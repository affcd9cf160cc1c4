//! What Linux and macOS have in common.

pub mod c_runtime;
mod files;
mod pages;
pub mod process;

pub(crate) use self::files::{
    create_private_folder, file_size_limit, link_folder, open_private_file, path_for_compiler,
    private_temp_folder, try_lock, write_at,
};
pub(crate) use self::pages::Pages;

/// Whether `exit` drops its thread's thread-locals before it calls any handler.
pub(crate) const EXIT_DROPS_THREAD_LOCALS_FIRST: bool = true;

/// Has `handler` called at exit, before the handlers registered so far and before the destructors
/// of any shared library.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, and an `extern "C"` function cannot unwind.
    unsafe { libc::atexit(handler) };
}

/// Other threads run until the process is gone.
#[inline]
pub(crate) fn exit_has_ended_threads() -> bool {
    false
}

/// Has `handler` called in every child that is forked from now on. It must do no more than store to
/// atomics, since any lock may be held for ever there.
pub(crate) fn in_each_fork(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, and an `extern "C"` function cannot unwind.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Only Windows has a registry.
pub(crate) fn drivers_in_registry() -> Vec<String> {
    Vec::new()
}
