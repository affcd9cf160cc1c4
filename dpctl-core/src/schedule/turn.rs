//! Lets one thread at a time wait in a driver that cannot bear more.
//!
//! The waiting thread runs kernels too, so polling in its place would leave a core unused.

use crate::backend::Backend;
use crate::sync::{AtomicBool, Ordering};

/// One flag serves the process, since all contexts share the driver's threads.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Permission to block in the driver, for as long as it lives.
pub(super) struct Turn {
    is_exclusive: bool,
}

impl Turn {
    pub(super) fn is_free() -> bool {
        !IS_TAKEN.load(Ordering::Relaxed)
    }

    /// `None` if another thread has the turn. This never blocks.
    #[inline]
    pub(super) fn take(backend: &Backend) -> Option<Self> {
        let is_exclusive = backend.driver.workarounds.concurrent_waits_deadlock;
        let is_refused = is_exclusive && IS_TAKEN.swap(true, Ordering::Acquire);
        (!is_refused).then(|| Self { is_exclusive })
    }
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        if self.is_exclusive {
            IS_TAKEN.store(false, Ordering::Release);
        }
    }
}
