//! Locks, atomics, threads and the clock.
//!
//! The rest of the crate takes them from here, so that its unit tests can swap in versions that a
//! model checker schedules.

#[cfg(test)]
pub(crate) mod model;

pub(crate) use std::sync::atomic::Ordering;

#[cfg(test)]
pub(crate) use self::model::*;
#[cfg(not(test))]
pub(crate) use self::real::*;

#[cfg(not(test))]
mod real {
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
    use std::sync::mpsc::{Receiver, RecvTimeoutError};
    pub(crate) use std::thread::{sleep, yield_now};
    use std::time::{Duration, Instant};

    pub(crate) use parking_lot::{Condvar, Mutex, MutexGuard, RwLock};

    pub(crate) fn now() -> Instant {
        Instant::now()
    }

    /// Starts a thread that nobody joins.
    pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        // Intel's CPU driver runs kernels on a thread that waits, and counts on a large stack there.
        const STACK_BYTES: usize = 16 << 20;

        let builder = std::thread::Builder::new().name(name.to_owned());
        builder.stack_size(STACK_BYTES).spawn(work).map(drop)
    }

    pub(crate) fn receive<T>(
        channel: &Receiver<T>,
        timeout: Duration,
    ) -> Result<T, RecvTimeoutError> {
        channel.recv_timeout(timeout)
    }
}
