//! Kernel launches.

use std::sync::atomic::{AtomicBool, Ordering};

/// The state of one native kernel's arguments.
#[derive(Default)]
pub(crate) struct Bindings {
    shared: AtomicBool,
}

impl Bindings {
    /// Notes that other code can set the arguments too.
    pub(crate) fn share(&self) {
        self.shared.store(true, Ordering::Relaxed);
    }
}
