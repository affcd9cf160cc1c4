//! Makes OpenCL calls take turns, for a driver that is not thread-safe.
//!
//! A call does not know its driver, so this applies to all of them, from the time that the process
//! first makes a context on such a driver. Waits are left out, since a wait on another driver could
//! be waiting for a thread that needs its turn.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

static IS_ON: AtomicBool = AtomicBool::new(false);
static TURN: Mutex<()> = Mutex::new(());

thread_local! {
    /// It has a destructor, so it is gone once the thread's have run.
    static ALIVE: Box<()> = Box::default();
}

/// There is no way back, since the driver's objects may outlive its contexts.
pub(crate) fn serialize_calls() {
    IS_ON.store(true, Ordering::SeqCst);
}

/// Keeps other threads out of the driver while the result lives, if calls are taking turns.
#[inline]
pub(super) fn take_turn() -> Option<MutexGuard<'static, ()>> {
    IS_ON.load(Ordering::Relaxed).then(|| {
        _ = ALIVE.try_with(|_| ());
        TURN.lock()
    })
}

/// Whether a handle is better leaked than released. Each of Oclgrind's calls writes to a thread-local
/// list, which is freed ahead of the program's exit handlers and static destructors.
#[inline]
pub(super) fn is_too_late_to_release() -> bool {
    IS_ON.load(Ordering::Relaxed) && ALIVE.try_with(|_| ()).is_err()
}
