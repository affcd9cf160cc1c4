//! Notices that the process has lost its other threads.
//!
//! On Unix that happens in a fork. Windows has no fork, but ends all other threads before it runs the
//! destructors of DLLs at exit. The dangers are the same, so that counts as a fork here.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Result, bail};

static FORKED: AtomicBool = AtomicBool::new(false);

/// Makes [`is_forked`] true in every child that is forked from now on.
pub(crate) fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }

    super::in_each_fork(in_child);
}

/// Whether this process is a fork of one that had loaded OpenCL. The drivers' threads, and
/// ours, do not exist here, and any lock may be held for ever.
#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed) || super::exit_has_ended_threads()
}

/// Fails in a process that was forked after OpenCL was first used.
#[inline]
pub fn check_not_forked() -> Result<()> {
    if super::exit_has_ended_threads() {
        bail!(
            Forked,
            "OpenCL cannot be used once the exit has ended the drivers' threads, as in a DLL's \
             destructor; finish with it before `main` returns"
        );
    }
    if is_forked() {
        bail!(
            Forked,
            "OpenCL cannot be used in a process forked after its first use; spawn a new process \
             instead (fork then exec, or the \"spawn\" start method in Python)"
        );
    }
    Ok(())
}
