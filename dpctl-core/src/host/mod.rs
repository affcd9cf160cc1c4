//! Our own threads, and what they and the drivers need when the process exits.
//!
//! Nothing of ours runs inside a driver's callback but a wake-up: drivers call back on their
//! compute threads, where a slow or blocking call stalls the device.

pub(crate) mod exit;
mod fill;
pub(crate) mod monitor;
pub(crate) mod team;
pub(crate) mod workers;

use std::thread;
use std::time::{Duration, Instant};

pub(crate) use self::fill::fill;

/// Calls `done` until it says so or `timeout` has passed: eagerly at first, then less often.
pub(crate) fn poll_for(timeout: Duration, mut done: impl FnMut() -> bool) -> bool {
    const EAGER: Duration = Duration::from_micros(200);
    const LONGEST_NAP: Duration = Duration::from_millis(1);

    if done() {
        return true;
    }
    let start = Instant::now();
    loop {
        let waited = start.elapsed();
        if waited >= timeout {
            return false;
        }
        if waited < EAGER {
            thread::yield_now();
        } else {
            thread::sleep((waited / 16).min(LONGEST_NAP));
        }
        if done() {
            return true;
        }
    }
}
