//! Keeps a normal exit from ending in a crash when a driver unmaps live memory on the way out.
//!
//! Other threads keep running while `exit` calls the destructors of shared libraries. If one of
//! those frees memory that a thread is still reading, the thread faults, and the process dies of
//! `SIGSEGV` although it has done nothing wrong. So during the exit, a thread that faults in such
//! memory is put to sleep for good, as it would have been a moment later.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use rustix::thread::{Pid, gettid};

use super::touch::action_on_fault;

struct Guard {
    ranges: Vec<Range<usize>>,
    exiting_thread: Pid,
    earlier_handler: libc::sigaction,
}

static GUARD: OnceLock<Guard> = OnceLock::new();

/// From now on, any other thread that faults in `ranges` stops there. Call it once, from the thread
/// that is ending the process.
pub(crate) fn stop_threads_that_fault_in(ranges: Vec<Range<usize>>) {
    let earlier_handler = action_on_fault();
    let guard = Guard {
        ranges,
        exiting_thread: gettid(),
        earlier_handler,
    };
    if GUARD.set(guard).is_ok() {
        let ours = libc::sigaction {
            sa_sigaction: on_fault as *const () as usize,
            sa_flags: libc::SA_SIGINFO | libc::SA_ONSTACK,
            ..earlier_handler
        };
        // SAFETY: `on_fault` has the signature that `SA_SIGINFO` asks for, and is async-signal-safe.
        unsafe { libc::sigaction(libc::SIGSEGV, &ours, ptr::null_mut()) };
    }
}

extern "C" fn on_fault(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(guard) = GUARD.get() else { return };
    // SAFETY: the kernel passes a valid `siginfo_t`, which for this signal holds an address.
    let address = unsafe { (*info).si_addr() }.addr();
    if gettid() != guard.exiting_thread && guard.ranges.iter().any(|r| r.contains(&address)) {
        loop {
            // SAFETY: `pause` has no preconditions.
            unsafe { libc::pause() };
        }
    }
    // This fault is not ours. Returning repeats it, and the earlier handler then sees it.
    // SAFETY: the action is one that the system gave us.
    unsafe { libc::sigaction(libc::SIGSEGV, &guard.earlier_handler, ptr::null_mut()) };
}
