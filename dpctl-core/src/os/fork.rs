//! Notices that the process is a fork.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Result, bail};

static FORKED: AtomicBool = AtomicBool::new(false);

/// Makes [`is_forked`] true in every child that is forked from now on.
pub(crate) fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }

    // SAFETY: the handler only stores to an atomic, which is async-signal-safe.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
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
