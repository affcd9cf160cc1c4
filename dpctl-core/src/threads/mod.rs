//! The library's own threads, and the work that the host does in a driver's place.

mod fill;
pub(crate) mod pool;
pub(crate) mod team;

use std::time::Duration;

pub(crate) use self::fill::fill;
use crate::sync;

/// How long a thread that waits for something stays awake.
pub(crate) const SPIN: Duration = Duration::from_micros(200);

/// Calls `done` until it returns true or `timeout` has passed, and says which. It asks without a
/// pause at first, and then sleeps for a small part of the time that it has waited.
#[inline]
pub(crate) fn poll_for(timeout: Duration, done: impl FnMut() -> bool) -> bool {
    poll_since(Duration::ZERO, timeout, done)
}

/// Like [`poll_for`], for a wait that has lasted `so_far` already.
pub(crate) fn poll_since(
    so_far: Duration,
    timeout: Duration,
    mut done: impl FnMut() -> bool,
) -> bool {
    const LONGEST_SLEEP: Duration = Duration::from_millis(1);

    if done() {
        return true;
    }
    let start = sync::now();
    loop {
        let waited = so_far + (sync::now() - start);
        if waited >= timeout {
            return false;
        }
        if waited < SPIN {
            sync::yield_now();
        } else {
            sync::sleep((waited / 16).min(LONGEST_SLEEP));
        }
        if done() {
            return true;
        }
    }
}
