//! Times a stretch of a queue's work.

use std::time::{Duration, Instant};

use crate::error::{Result, bail};
use crate::event::Event;
use crate::queue::Queue;

/// Measures the work that a queue is given between [`Timer::start`] and [`Timer::stop`].
#[derive(Debug)]
pub struct Timer {
    queue: Queue,
    host_start: Instant,
    device_start: Event,
}

/// What a [`Timer`] measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Elapsed {
    /// The time between the two calls.
    pub host: Duration,
    /// The time from the end of the earlier work to the end of the work in between.
    pub device: Duration,
}

impl Timer {
    /// Submits a barrier and starts the clock. The queue must have profiling on.
    pub fn start(queue: &Queue) -> Result<Self> {
        if !queue.has_profiling() {
            bail!(
                Profiling,
                "a timer needs a queue that was made with profiling"
            );
        }
        let device_start = queue.barrier(&[])?;
        Ok(Self {
            queue: queue.clone(),
            host_start: Instant::now(),
            device_start,
        })
    }

    /// Submits a barrier and waits for it.
    pub fn stop(self) -> Result<Elapsed> {
        let host = self.host_start.elapsed();
        let end = self.queue.barrier(&[])?.profile()?.start;
        let device = Duration::from_nanos(end.saturating_sub(self.device_start.profile()?.end));
        Ok(Elapsed { host, device })
    }
}
