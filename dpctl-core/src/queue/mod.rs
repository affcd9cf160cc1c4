//! Queues, and the one path that every command takes: check, resolve dependencies, enqueue,
//! record.

mod activity;
mod bindings;
mod copy;
mod failures;
mod fill;
mod hints;
mod host_task;
mod launch;
mod staging;
mod submit;
mod timeline;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};
use std::time::Duration;

pub(crate) use activity::{Activity, Fence};
pub(crate) use bindings::Bindings;
pub use failures::ErrorHandler;
pub use host_task::TaskError;
use opencl_sys::cl_command_queue;
use parking_lot::Mutex;
pub(crate) use staging::Staging;
pub(crate) use timeline::Timeline;

use crate::context::Context;
use crate::device::Device;
use crate::error::{ErrorKind, Result};
use crate::host::{exit, monitor, poll_for};
use crate::wrapped::Wrapped;
use crate::{cl, memory};

/// The queues whose native handle has crossed to or from other code.
static SHARED: Wrapped<Inner> = Wrapped::new();

/// How a queue behaves. The default is out of order, as in SYCL.
#[derive(Clone, Default)]
pub struct QueueOptions {
    /// Whether each command waits for the one before it.
    pub in_order: bool,
    /// Whether events record when their commands ran.
    pub profiling: bool,
    /// Takes the place of the context's handler.
    pub error_handler: Option<ErrorHandler>,
}

impl fmt::Debug for QueueOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueOptions")
            .field("in_order", &self.in_order)
            .field("profiling", &self.profiling)
            .finish_non_exhaustive()
    }
}

/// Runs commands on one device. Dropping it neither blocks nor cancels them.
#[derive(Clone)]
pub struct Queue(Arc<Inner>);

struct Inner {
    timeline: Arc<Timeline>,
    context: Context,
    device: Device,
    /// The context's device that memory is allocated on.
    device_index: usize,
    in_order: bool,
}

impl Queue {
    /// A new queue on `device`, which must itself be one of the context's.
    pub fn new(context: &Context, device: &Device, options: QueueOptions) -> Result<Self> {
        let QueueOptions {
            in_order,
            profiling,
            error_handler,
        } = options;
        let index = context.index_of(device)?;
        let handler = error_handler.or_else(|| context.error_handler().cloned());
        let timeline = Timeline::create(context.backend(), device, in_order, profiling, handler)
            .map_err(|e| {
                e.during(
                    ErrorKind::Driver,
                    format_args!("cannot make a queue on {device}"),
                )
            })?;
        exit::arm_thread();
        Ok(Self(Arc::new(Inner {
            timeline,
            context: context.clone(),
            device: device.clone(),
            device_index: index,
            in_order,
        })))
    }

    /// A new queue in the platform's default context, or for a sub-device in a new context.
    pub fn for_device(device: &Device, options: QueueOptions) -> Result<Self> {
        if device.is_root() {
            Self::new(&device.platform().default_context()?, device, options)
        } else {
            Self::new(
                &Context::new(std::slice::from_ref(device), None)?,
                device,
                options,
            )
        }
    }

    /// The process's one queue with default options for `device`. A root device's lasts for
    /// ever, and a sub-device's while it is in use.
    pub fn cached(device: &Device) -> Result<Self> {
        static CACHE: Mutex<Vec<Weak<Inner>>> = Mutex::new(Vec::new());
        static KEPT: Mutex<Vec<Queue>> = Mutex::new(Vec::new());

        cl::check_not_forked()?;
        let find = |cache: &[Weak<Inner>]| {
            cache
                .iter()
                .filter_map(Weak::upgrade)
                .map(Self)
                .find(|queue| queue.device() == device)
        };
        if let Some(queue) = find(&CACHE.lock()) {
            return Ok(queue);
        }
        let new = Self::for_device(device, QueueOptions::default())?;
        let mut cache = CACHE.lock();
        Ok(find(&cache).unwrap_or_else(|| {
            cache.retain(|queue| queue.strong_count() > 0);
            cache.push(Arc::downgrade(&new.0));
            if device.is_root() {
                KEPT.lock().push(new.clone());
            }
            new
        }))
    }

    /// The context that the queue's memory, kernels and events belong to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The device that runs the commands.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    #[inline]
    pub(crate) fn device_index(&self) -> usize {
        self.0.device_index
    }

    /// Whether each command waits for the one before it.
    pub fn is_in_order(&self) -> bool {
        self.0.in_order
    }

    /// Whether events record when their commands ran.
    pub fn has_profiling(&self) -> bool {
        self.0.timeline.is_profiling()
    }

    /// Blocks until everything submitted so far has ended, by other code too if the native
    /// queue is shared. Returns the first failure that no wait has returned yet.
    pub fn wait(&self) -> Result<()> {
        self.0.timeline.wait_until(self.end()?);
        self.observe()
    }

    /// Like [`Self::wait`], but gives up after `timeout` and returns whether the work ended.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let end = self.end()?;
        if !poll_for(timeout, || self.0.timeline.has_reached(end)) {
            return Ok(false);
        }
        self.observe().map(|()| true)
    }

    /// Waits, then gives the undelivered failures to the error handler.
    pub fn wait_and_throw(&self) -> Result<()> {
        cl::check_not_forked()?;
        let result = self.wait();
        self.0.timeline.failures().deliver();
        result
    }

    /// The position after everything submitted so far.
    fn end(&self) -> Result<u64> {
        cl::check_not_forked()?;
        if self.0.timeline.is_shared() {
            self.0.timeline.lock().after_everything()?;
        }
        Ok(self.0.timeline.end())
    }

    fn observe(&self) -> Result<()> {
        self.0
            .timeline
            .failures()
            .take()
            .and(memory::return_to_host(true))
    }

    /// The OpenCL queue. With `retain`, the caller gets a reference of its own to release.
    /// From now on we assume that the queue holds commands that we do not know of.
    pub fn native(&self, retain: bool) -> Result<cl_command_queue> {
        cl::check_not_forked()?;
        self.share()?;
        self.0.timeline.native().export(retain)
    }

    /// Wraps another library's queue, and retains it.
    ///
    /// # Safety
    ///
    /// `queue` must be null or a live `cl_command_queue`.
    pub unsafe fn from_native(queue: cl_command_queue) -> Result<Self> {
        // SAFETY: the caller's promise.
        let native = unsafe { cl::Queue::retain(queue) }?;
        if let Some(inner) = SHARED.get(queue) {
            return Ok(Self(inner));
        }
        // SAFETY: a live queue's context and device are live.
        let (context, device) = unsafe {
            (
                Context::from_native(native.context()?)?,
                Device::from_native(native.device()?)?,
            )
        };
        // PoCL lists only the root of a context's sub-devices.
        let mut lineage = std::iter::successors(Some(&device), |device| device.parent());
        let listed = lineage.find(|device| context.devices().contains(device));
        let device_index = context.index_of(listed.unwrap_or(&device))?;
        let (properties, handler) = (native.properties()?, context.error_handler().cloned());
        let timeline = Timeline::wrap(context.backend(), native, properties, handler);
        let in_order = timeline.is_in_order();
        Self(Arc::new(Inner {
            timeline,
            context,
            device,
            device_index,
            in_order,
        }))
        .share()
    }

    /// Returns the queue that stands for the native one, which is this unless it lost a race.
    fn share(&self) -> Result<Self> {
        self.context().backend().share();
        self.0.timeline.share()?;
        Ok(Self(SHARED.insert(self.0.timeline.native().raw(), &self.0)))
    }
}

impl Drop for Inner {
    /// Keeps the context, and so its memory, alive until the queue's work has ended.
    fn drop(&mut self) {
        if cl::is_forked() {
            return;
        }
        if self.timeline.is_shared() {
            if let Err(error) = self.timeline.lock().after_everything() {
                log::warn!("cannot follow other code's work on a dropped queue: {error}");
            }
            self.timeline.unshare();
        }
        if !self.timeline.is_idle() {
            let (timeline, context) = (Arc::clone(&self.timeline), self.context.clone());
            monitor::after(timeline.in_flight(0..u64::MAX), move || {
                timeline.retire();
                drop((timeline, context));
            });
        }
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Queue {}

impl Hash for Queue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("device", &self.device().name())
            .field("in_order", &self.is_in_order())
            .field("profiling", &self.has_profiling())
            .finish()
    }
}
