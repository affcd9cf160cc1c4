//! Downloads in flight.

use std::ops::Range;
use std::pin::Pin;
use std::task::{self, Poll, ready};
use std::{fmt, mem};

use dpctl_core::tracked::{TrackedMemory, Use};

use crate::event::Ended;
use crate::{Event, Result};

/// A copy to the host that is under way, from [`Queue::download_async`](crate::Queue::download_async).
/// `.await` it on any executor, or [`wait`](Self::wait) for it. Dropping it neither waits nor cancels.
#[must_use = "the copy runs anyway, but nobody gets its elements"]
pub struct Download<T: Send + 'static> {
    event: Event,
    ended: Ended,
    /// The device's until the event has ended.
    data: Vec<T>,
    source: (TrackedMemory, Range<usize>),
}

impl<T: Send + 'static> Download<T> {
    pub(super) fn new(event: Event, data: Vec<T>, source: &Use<'_>) -> Self {
        Self {
            ended: Ended::new(event.0.clone()),
            event,
            data,
            source: (source.memory.clone(), source.bytes.clone()),
        }
    }

    /// The copy's event.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the copy has ended, and gives the elements.
    pub fn wait(mut self) -> Result<Vec<T>> {
        self.finish()
    }

    fn finish(&mut self) -> Result<Vec<T>> {
        let (memory, bytes) = &self.source;
        (self.event.wait()).inspect_err(|_| memory.clear_failure_behind(bytes, &self.event.0))?;
        Ok(mem::take(&mut self.data))
    }
}

impl<T: Send + 'static> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.ended).poll(context))?;
        Poll::Ready(self.finish())
    }
}

// The elements are on the heap, and are never pinned.
impl<T: Send + 'static> Unpin for Download<T> {}

impl<T: Send + 'static> Drop for Download<T> {
    fn drop(&mut self) {
        self.event.0.keep_until_end(mem::take(&mut self.data));
    }
}

impl<T: Send + 'static> fmt::Debug for Download<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Download").field(&self.event).finish()
    }
}
