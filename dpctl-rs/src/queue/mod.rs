//! Queues.

mod builder;
mod download;
mod launch;
mod regions;
mod tasks;
mod transfer;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::time::Duration;

use dpctl_core::tracked::{self, Use};
use smallvec::SmallVec;

pub use self::builder::QueueBuilder;
pub use self::download::Download;
pub use self::tasks::TaskBuffers;
use crate::{Context, Device, Error, ErrorKind, Event, KernelBundle, Result};

/// Runs commands on one device.
///
/// A command starts as soon as it may, and the call that submits it does not wait. A command that
/// is refused changes nothing, and the queue stays usable. A clone is the same queue, and dropping
/// the last one neither blocks nor cancels anything.
#[derive(Clone)]
pub struct Queue {
    core: dpctl_core::Queue,
    /// What every command submitted through this handle waits for.
    after: SmallVec<[dpctl_core::Event; 2]>,
}

impl Queue {
    /// A new in-order queue on the default device: a GPU if there is one.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts a queue with other settings.
    pub fn builder() -> QueueBuilder {
        QueueBuilder::new()
    }

    /// The process's one shared queue for `device`, which is out of order.
    pub fn cached(device: &Device) -> Result<Self> {
        dpctl_core::Queue::cached(&device.0).map(Self::wrap)
    }

    pub(crate) fn wrap(core: dpctl_core::Queue) -> Self {
        Self {
            core,
            after: SmallVec::new(),
        }
    }

    #[inline]
    pub(crate) fn core(&self) -> &dpctl_core::Queue {
        &self.core
    }

    /// The queue, for a holder that would lose what [`Self::after`] has added.
    pub(crate) fn plain(&self) -> Result<&dpctl_core::Queue> {
        if self.after.is_empty() {
            return Ok(&self.core);
        }
        let message = "the manager cannot keep the events of a handle from `Queue::after`: \
                       pass the queue itself";
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    /// The device that runs the commands.
    pub fn device(&self) -> Device {
        Device(self.core.device().clone())
    }

    /// The context whose buffers and kernels the queue can use.
    pub fn context(&self) -> Context {
        Context(self.core.context().clone())
    }

    /// Whether each command waits for the one before it.
    pub fn is_in_order(&self) -> bool {
        self.core.is_in_order()
    }

    /// Whether events record when their commands ran.
    pub fn has_profiling(&self) -> bool {
        self.core.has_profiling()
    }

    /// Builds OpenCL C for the queue's device. [`KernelBundle`] has builds with options.
    pub fn compile(&self, source: &str) -> Result<KernelBundle> {
        KernelBundle::from_source(source).build(self)
    }

    /// A handle to this queue whose commands also wait for `events`, and fail if one of those does.
    /// The events may be of any queue or context. The handle equals this queue, and the
    /// [manager](crate::manager) refuses it.
    ///
    /// ```
    /// # let queue = dpctl::Queue::builder().out_of_order(true).build()?;
    /// # let mut buffer = queue.upload(&[0u8; 64])?;
    /// let ready = queue.host_task(|| println!("first"))?;
    /// queue.after([&ready]).fill(&mut buffer, 1)?.wait()?;
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    #[must_use = "only the commands submitted through the result wait"]
    pub fn after<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut queue = self.clone();
        queue
            .after
            .extend(events.into_iter().map(|event| event.0.clone()));
        queue
    }

    /// Submits a command that ends after all earlier ones, and holds back all later ones.
    pub fn barrier(&self) -> Result<Event> {
        self.submit(&[], |after| self.core.barrier(after))
    }

    /// Submits a command that does nothing. With [`after`](Self::after), it joins events into one.
    pub fn marker(&self) -> Result<Event> {
        self.submit(&[], |after| self.core.marker(after))
    }

    /// Blocks until everything submitted so far has ended. Returns the first failure that no wait
    /// has returned yet.
    pub fn wait(&self) -> Result<()> {
        self.core.wait()
    }

    /// Like [`wait`](Self::wait), but gives up after `timeout`. Returns whether the work ended.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.core.wait_timeout(timeout)
    }

    /// Waits, then gives each failure to the [error handler](QueueBuilder::error_handler).
    pub fn wait_and_throw(&self) -> Result<()> {
        self.core.wait_and_throw()
    }

    /// Submits `command` behind the handle's events and whatever `uses` demand.
    #[inline]
    pub(crate) fn submit(
        &self,
        uses: &[Use<'_>],
        command: impl FnOnce(&[&dpctl_core::Event]) -> Result<dpctl_core::Event>,
    ) -> Result<Event> {
        tracked::submit(&self.core, &self.explicit(), uses, command).map(Event)
    }

    /// Fails in a host task that would wait for ever for a command with these `uses`.
    #[inline]
    fn check_can_wait(&self, uses: &[Use<'_>]) -> Result<()> {
        tracked::check_can_wait(&self.core, &self.explicit(), uses)
    }

    #[inline]
    fn explicit(&self) -> SmallVec<[&dpctl_core::Event; 2]> {
        self.after.iter().collect()
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        self.core == other.core
    }
}

impl Eq for Queue {}

impl Hash for Queue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.core.hash(state);
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.core.fmt(f)
    }
}
