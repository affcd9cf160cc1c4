//! Notices that the process is a fork.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Result, bail};

static FORKED: AtomicBool = AtomicBool::new(false);

/// Makes [`is_forked`] true in every child that is forked from now on.
pub(crate) fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }

    in_each_fork(in_child);
}

/// Has `handler` called in every child that is forked from now on. It must do no more than store to
/// atomics, since any lock may be held for ever there.
pub(crate) fn in_each_fork(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, and an `extern "C"` function cannot unwind.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Whether this process is a fork of one that had loaded OpenCL. The drivers' threads, and
/// ours, do not exist here, and any lock may be held for ever.
#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Fails in a process that was forked after OpenCL was first used.
#[inline]
pub fn check_not_forked() -> Result<()> {
    if is_forked() {
        bail!(
            Forked,
            "OpenCL cannot be used in a process forked after its first use; spawn a new process \
             instead (fork then exec, or the \"spawn\" start method in Python)"
        );
    }
    Ok(())
}
