//! Advice on what makes a program slow. It goes to the log, and is kept for a language binding that has
//! warnings of its own.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

static LATEST: Mutex<Option<String>> = Mutex::new(None);
/// Spares the lock to a binding that asks after every wait.
static IS_WAITING: AtomicBool = AtomicBool::new(false);

pub(crate) fn give(advice: String) {
    log::warn!("{advice}");
    *LATEST.lock() = Some(advice);
    IS_WAITING.store(true, Ordering::Release);
}

/// The latest advice, unless it has been taken.
#[inline]
pub fn take_advice() -> Option<String> {
    let is_waiting =
        IS_WAITING.load(Ordering::Relaxed) && IS_WAITING.swap(false, Ordering::Acquire);
    is_waiting.then(|| LATEST.lock().take())?
}
