//! Queues.

mod builder;
mod launch;
mod transfer;

use std::hash::{Hash, Hasher};
use std::time::Duration;
use std::{error, fmt};

use smallvec::SmallVec;

pub use self::builder::QueueBuilder;
use crate::buffer::{self, Region};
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

    /// Submits `task` to run on one of this library's threads, in the queue's order.
    ///
    /// A panic fails its event. After a failed dependency it is dropped without being called. It
    /// may use this library, but waiting for its own queue would be waiting for itself.
    pub fn host_task(&self, task: impl FnOnce() + Send + 'static) -> Result<Event> {
        self.try_host_task(move || {
            task();
            Ok(())
        })
    }

    /// Like [`host_task`](Self::host_task), for a task whose error fails its event.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let task = queue.try_host_task(|| Err("out of paper".into()))?;
    /// assert!(task.wait().unwrap_err().to_string().contains("out of paper"));
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    pub fn try_host_task(
        &self,
        task: impl FnOnce() -> Result<(), Box<dyn error::Error + Send + Sync>> + Send + 'static,
    ) -> Result<Event> {
        self.submit(&[], |after| {
            self.core
                .host_task(after, |inputs| if inputs.is_ok() { task() } else { Ok(()) })
        })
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

    /// Every command goes through here.
    #[inline]
    pub(crate) fn submit(
        &self,
        regions: &[Region<'_>],
        command: impl FnOnce(&[&dpctl_core::Event]) -> Result<dpctl_core::Event>,
    ) -> Result<Event> {
        buffer::submit(&self.core, &self.after, regions, command).map(Event)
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
