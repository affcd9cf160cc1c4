//! Queues.
//!
//! Each kind of command has a file that checks its input and makes an [`Op`](op::Op) of it.
//! [`submit`] takes it from there, to whichever [`engine`] does the work.

mod alias;
mod copy;
mod describe;
mod engine;
mod fill;
mod fill_plan;
mod hints;
mod host_task;
mod launch;
mod memory;
mod op;
mod readback;
mod relay;
mod sanitize;
mod strided;
mod submit;

use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use opencl_sys::cl_command_queue;

pub use self::host_task::TaskError;
pub(crate) use self::host_task::failure_of;
pub(crate) use self::sanitize::Declaration;
use crate::context::Context;
use crate::device::Device;
use crate::error::{ErrorKind, Result};
use crate::memory::{Ended, return_to_host};
use crate::registry::Registry;
use crate::schedule::{ErrorHandler, Timeline, exit, monitor};
use crate::sync::Mutex;
use crate::threads::pool;
use crate::{cl, os};

/// The queues whose native handle has crossed to or from other code.
static EXPORTED: Registry<Inner> = Registry::new();
/// The cached queues of sub-devices, by the native device.
static OF_SUB_DEVICES: Registry<Inner> = Registry::new();
/// The cached queues of root devices.
static OF_ROOT_DEVICES: LazyLock<Mutex<HashMap<Device, Queue>>> = LazyLock::new(Mutex::default);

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
    strided_kernels: strided::Kernels,
}

impl Queue {
    /// A new queue on `device`, which must itself be one of the context's.
    pub fn new(context: &Context, device: &Device, options: QueueOptions) -> Result<Self> {
        let QueueOptions {
            in_order,
            profiling,
            error_handler,
        } = options;
        context.check_usable()?;
        let index = context.index_of(device)?;
        let handler = error_handler.or_else(|| context.error_handler().cloned());
        let timeline = Timeline::create(context.scheduler(), device, in_order, profiling, handler)
            .map_err(|e| {
                let doing = format!("cannot make a queue on {device}");
                (context.scheduler()).explain(e.during(ErrorKind::Driver, doing))
            })?;
        exit::arm_thread();
        Ok(Self(Arc::new(Inner {
            timeline,
            context: context.clone(),
            device: device.clone(),
            device_index: index,
            in_order,
            strided_kernels: Default::default(),
        })))
    }

    /// A new queue in the platform's default context, or for a sub-device in a new context.
    pub fn for_device(device: &Device, options: QueueOptions) -> Result<Self> {
        if device.is_root() {
            Self::new(&Context::default_for(device.platform())?, device, options)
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
        os::check_not_forked()?;
        let make = || Self::for_device(device, QueueOptions::default());
        if !device.is_root() {
            let handle = device.handle().raw().addr();
            return (OF_SUB_DEVICES.get_or_make(handle, || Ok(make()?.0))).map(Self);
        }
        let mut queues = OF_ROOT_DEVICES.lock();
        if let Some(queue) = queues.get(device) {
            return Ok(queue.clone());
        }
        make().inspect(|queue| _ = queues.insert(device.clone(), queue.clone()))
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

    /// Whether each command waits for the one before it.
    pub fn is_in_order(&self) -> bool {
        self.0.in_order
    }

    /// Whether events record when their commands ran.
    pub fn has_profiling(&self) -> bool {
        self.0.timeline.is_profiling()
    }

    /// Blocks until everything submitted so far has ended, by other code too if the native
    /// queue has crossed over. Returns the first failure that no wait has returned yet.
    pub fn wait(&self) -> Result<()> {
        self.0.timeline.wait_until(self.end()?);
        self.observe()
    }

    /// Like [`Self::wait`], but gives up after `timeout` and returns whether the work ended.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let end = self.end()?;
        if !self.0.timeline.wait_until_or(end, timeout) {
            return Ok(false);
        }
        self.observe().map(|()| true)
    }

    /// Waits, then gives the undelivered failures to the error handler.
    pub fn wait_and_throw(&self) -> Result<()> {
        let result = self.wait();
        self.deliver_failures();
        result
    }

    /// Gives the failures that the error handler has not had to it, on this thread.
    pub fn deliver_failures(&self) {
        if !os::is_forked() {
            self.0.timeline.failures().deliver();
        }
    }

    /// The position after everything submitted so far.
    fn end(&self) -> Result<u64> {
        os::check_not_forked()?;
        let scheduler = self.context().scheduler();
        self.0.timeline.end().map_err(|e| scheduler.explain(e))
    }

    /// Does what must be done before the user learns that the queue's work has ended.
    fn observe(&self) -> Result<()> {
        let (failure, scheduler) = (
            self.0.timeline.failures().take(),
            self.context().scheduler(),
        );
        let returned = return_to_host(scheduler, Ended::AnyCommands);
        failure.and(returned).and(scheduler.check_device())
    }

    /// The OpenCL queue. With `retain`, the caller gets a reference of its own to release.
    /// From now on we assume that the queue holds commands that we do not know of.
    pub fn native(&self, retain: bool) -> Result<cl_command_queue> {
        os::check_not_forked()?;
        self.export()?;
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
        if let Some(inner) = EXPORTED.get(queue.addr()) {
            return Ok(Self(inner));
        }
        // SAFETY: a live queue's context and device are live.
        let (context, device) = unsafe {
            (
                Context::from_native(native.context()?)?,
                Device::from_native(native.device()?)?,
            )
        };
        let lists_roots = context.backend().driver.workarounds.lists_root_devices;
        let listed = (device.lineage().filter(|_| lists_roots))
            .find(|device| context.devices().contains(device));
        let device_index = context.index_of(listed.unwrap_or(&device))?;
        let handler = context.error_handler().cloned();
        let timeline = Timeline::adopt(context.scheduler(), &device, native, handler)?;
        let in_order = timeline.is_in_order();
        Self(Arc::new(Inner {
            timeline,
            context,
            device,
            device_index,
            in_order,
            strided_kernels: Default::default(),
        }))
        .export()
    }

    /// Returns the queue that stands for the native one, which is this unless it lost a race.
    fn export(&self) -> Result<Self> {
        self.context().backend().export();
        self.0.timeline.export()?;
        let handle = self.0.timeline.native().raw().addr();
        Ok(Self(EXPORTED.get_or_insert(handle, &self.0)))
    }
}

impl Drop for Inner {
    /// Sees to it that the queue's commands are settled, and keeps the context alive until then.
    fn drop(&mut self) {
        if os::is_forked() {
            return;
        }
        if self.timeline.is_exported() {
            if let Err(error) = self.timeline.end() {
                log::warn!("cannot follow other code's work on a dropped queue: {error}");
            }
            self.timeline.disown();
        }
        if !self.timeline.is_idle() {
            let context = self.context.clone();
            monitor::after(self.timeline.in_flight(), &pool::JOBS, move || {
                drop(context)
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
