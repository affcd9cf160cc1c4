//! Making queues.

use std::sync::Arc;

use dpctl_core::QueueOptions;

use crate::{Context, Device, Error, Queue, Result, Selector};

/// The settings of a new [`Queue`].
///
/// ```
/// let queue = dpctl::Queue::builder()
///     .select("gpu,cpu".parse()?)
///     .out_of_order(true)
///     .profiling(true)
///     .build()?;
/// # Ok::<(), dpctl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "there is no queue until `build` is called"]
pub struct QueueBuilder {
    choice: Choice,
    context: Option<Context>,
    options: QueueOptions,
}

#[derive(Clone, Debug)]
enum Choice {
    Device(Device),
    Best(Selector),
}

impl QueueBuilder {
    pub(super) fn new() -> Self {
        Self {
            choice: Choice::Best(Selector::default()),
            context: None,
            options: QueueOptions {
                in_order: true,
                ..QueueOptions::default()
            },
        }
    }

    /// Runs the commands on `device`.
    pub fn device(mut self, device: &Device) -> Self {
        self.choice = Choice::Device(device.clone());
        self
    }

    /// Runs the commands on the device that `selector` rates best, among those of the
    /// [`context`](Self::context) if there is one. The default is [`Selector::default`].
    pub fn select(mut self, selector: Selector) -> Self {
        self.choice = Choice::Best(selector);
        self
    }

    /// Puts the queue in `context`. The default is the platform's default context, or for a
    /// sub-device a new one.
    pub fn context(mut self, context: &Context) -> Self {
        self.context = Some(context.clone());
        self
    }

    /// Lets commands overlap unless a buffer or an event orders them. The default is in order.
    pub fn out_of_order(mut self, out_of_order: bool) -> Self {
        self.options.in_order = !out_of_order;
        self
    }

    /// Records when each command runs, for [`Event::profile`](crate::Event::profile) and
    /// [`Timer`](crate::Timer). The default is off.
    pub fn profiling(mut self, profiling: bool) -> Self {
        self.options.profiling = profiling;
        self
    }

    /// Sets what [`Queue::wait_and_throw`] calls with each command that failed after it was
    /// submitted. The default is the context's handler.
    pub fn error_handler(mut self, handler: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.options.error_handler = Some(Arc::new(handler));
        self
    }

    /// Makes the queue.
    pub fn build(&self) -> Result<Queue> {
        let device = match (&self.choice, &self.context) {
            (Choice::Device(device), _) => device.clone(),
            (Choice::Best(selector), None) => selector.select()?,
            (Choice::Best(selector), Some(context)) => selector.select_in(context)?,
        };
        let options = self.options.clone();
        let queue = match &self.context {
            Some(context) => dpctl_core::Queue::new(&context.0, &device.0, options),
            None => dpctl_core::Queue::for_device(&device.0, options),
        };
        queue.map(Queue::wrap)
    }
}
