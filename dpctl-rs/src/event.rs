//! Events, and awaiting them.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker, ready};
use std::time::Duration;

use parking_lot::Mutex;

use crate::{EventStatus, Profile, Result};

/// A submitted command. Dropping its event neither waits for it nor cancels it.
///
/// Buffers order their own commands, so events are for timing, for ordering that no buffer
/// implies ([`Queue::after`](crate::Queue::after)), and for waiting. An event can be `.await`ed on
/// any executor.
///
/// ```
/// # let queue = dpctl::Queue::new()?;
/// # let mut buffer = queue.upload(&[0u8; 64])?;
/// pollster::block_on(async {
///     queue.fill(&mut buffer, 7)?.await
/// })?;
/// # Ok::<(), dpctl::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Event(pub(crate) dpctl_core::Event);

impl Event {
    /// An event that is already complete.
    pub fn completed() -> Self {
        Self(dpctl_core::Event::completed())
    }

    /// Blocks until the command has ended. Fails if it did, or if one that it depends on did.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        self.0.wait()
    }

    /// Like [`wait`](Self::wait), but gives up after `timeout`. Returns whether the command ended.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.0.wait_timeout(timeout)
    }

    /// Waits, then gives the failures on the command's queue to its error handler.
    pub fn wait_and_throw(&self) -> Result<()> {
        self.0.wait_and_throw()
    }

    /// How far the command has got, or its failure. Never waits for it.
    pub fn status(&self) -> Result<EventStatus> {
        self.0.status()
    }

    /// Waits, then says when the command ran. Its queue must have
    /// [`profiling`](crate::QueueBuilder::profiling) on.
    pub fn profile(&self) -> Result<Profile> {
        self.0.profile()
    }

    /// The commands that this one was submitted to wait for. It may leave out those that a buffer
    /// implied and that had already ended.
    pub fn wait_list(&self) -> Vec<Self> {
        self.0.wait_list().into_iter().map(Self).collect()
    }
}

debug_as_core!(Event);

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture(Ended::new(self.0))
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        self.clone().into_future()
    }
}

/// What `.await` makes of an [`Event`]. It gives what [`Event::wait`] would.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct EventFuture(Ended);

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        ready!(Pin::new(&mut self.0).poll(context))?;
        Poll::Ready(self.0.event.wait())
    }
}

/// Is ready once a command has ended, and leaves its failure for a wait to report.
#[derive(Debug)]
pub(crate) struct Ended {
    event: dpctl_core::Event,
    /// Whom to wake. Made by the first poll that finds the command unfinished.
    signal: Option<Arc<Mutex<Option<Waker>>>>,
}

impl Ended {
    pub(crate) fn new(event: dpctl_core::Event) -> Self {
        Self {
            event,
            signal: None,
        }
    }
}

impl Future for Ended {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        dpctl_core::check_not_forked()?;
        // The waker is stored before the status is read, so an end in between still wakes it.
        if let Some(signal) = &self.signal {
            *signal.lock() = Some(context.waker().clone());
        }
        if self.event.has_ended() {
            return Poll::Ready(Ok(()));
        }
        if self.signal.is_none() {
            let signal = Arc::new(Mutex::new(Some(context.waker().clone())));
            let listener = Arc::downgrade(&signal);
            self.event.on_end(move || {
                if let Some(waker) = listener.upgrade().and_then(|signal| signal.lock().take()) {
                    waker.wake();
                }
            })?;
            self.signal = Some(signal);
        }
        Poll::Pending
    }
}
