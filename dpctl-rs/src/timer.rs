//! Timing a stretch of a queue's work.

use crate::{Elapsed, Queue, Result};

/// Measures the work that a queue is given between [`start`](Self::start) and
/// [`stop`](Self::stop).
///
/// ```
/// let queue = dpctl::Queue::builder().profiling(true).build()?;
/// let mut buffer = dpctl::DeviceBuffer::zeroed(&queue, 1 << 20)?;
/// let timer = dpctl::Timer::start(&queue)?;
/// queue.fill(&mut buffer, 1.0f32)?;
/// println!("{:?} on the device", timer.stop()?.device);
/// # Ok::<(), dpctl::Error>(())
/// ```
#[must_use = "a timer says nothing until it is stopped"]
pub struct Timer(dpctl_core::Timer);

impl Timer {
    /// Submits a barrier and starts the clock. The queue must have profiling on.
    pub fn start(queue: &Queue) -> Result<Self> {
        dpctl_core::Timer::start(queue.core()).map(Self)
    }

    /// Submits a barrier and waits for it.
    pub fn stop(self) -> Result<Elapsed> {
        self.0.stop()
    }
}

debug_as_core!(Timer);
