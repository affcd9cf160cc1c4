//! A timeline's part in a trace.
//!
//! A trace needs the driver's times, and profiling can only be chosen when a native queue is made. So
//! while something is traced, a timeline without profiling enqueues on a *twin* that has it. It changes
//! over only when it is idle, so that no order between the two needs keeping, and never once other code
//! has its native queue.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use opencl_sys::CL_QUEUE_PROFILING_ENABLE;

use super::{Submission, Timeline};
use crate::cl;
use crate::device::Device;
use crate::error::Result;
use crate::recorder::{self, QueueTrack, Work};
use crate::schedule::traced::Traced;
use crate::schedule::{Dependencies, Label};

pub(super) struct Tracing {
    pub(super) twin: OnceLock<Arc<cl::Queue>>,
    /// It changes only under the timeline's lock.
    is_on_twin: AtomicBool,
    /// What the library uses the queue for. `None` if it is the user's.
    purpose: OnceLock<&'static str>,
    track: OnceLock<Arc<QueueTrack>>,
    device: Device,
}

impl Tracing {
    pub(super) fn new(device: &Device) -> Self {
        Self {
            twin: OnceLock::new(),
            is_on_twin: AtomicBool::new(false),
            purpose: OnceLock::new(),
            track: OnceLock::new(),
            device: device.clone(),
        }
    }

    #[inline]
    fn is_on_twin(&self) -> bool {
        self.is_on_twin.load(Ordering::Acquire)
    }
}

impl Timeline {
    /// The native queue that the next command goes to.
    #[inline]
    pub(super) fn current(&self) -> &Arc<cl::Queue> {
        let twin = self.tracing.is_on_twin().then(|| self.tracing.twin.get());
        twin.flatten().unwrap_or(&self.native)
    }

    /// Names the track of a queue that is the library's own.
    pub(crate) fn set_purpose(&self, purpose: &'static str) {
        self.tracing.purpose.get_or_init(|| purpose);
    }

    /// Whether the driver will know when the next command ran. One without a timer makes times up.
    pub(in crate::schedule) fn has_device_times(&self) -> bool {
        (self.is_profiling || self.tracing.is_on_twin())
            && self.tracing.device.info().profiling_timer_resolution > 0
    }

    /// Whether the next command helps to align the device's clock with the host's. That takes one more
    /// query, and on a busy queue NVIDIA's driver takes over a microsecond for each.
    pub(in crate::schedule) fn next_aligns_clocks(&self) -> bool {
        /// A prime, so that it does not keep step with a program's loop.
        const INTERVAL: u64 = 31;

        !self.has_commands_in_flight() || self.submitted() % INTERVAL == 0
    }

    pub(in crate::schedule) fn track(&self) -> Arc<QueueTrack> {
        static USERS_QUEUES: AtomicUsize = AtomicUsize::new(0);

        let Tracing { device, .. } = &self.tracing;
        let name = || match self.tracing.purpose.get() {
            Some(&purpose) => purpose.to_owned(),
            None => format!("queue {}", USERS_QUEUES.fetch_add(1, Ordering::Relaxed) + 1),
        };
        Arc::clone(self.tracing.track.get_or_init(|| {
            Arc::new(QueueTrack {
                id: recorder::new_id(),
                name: name(),
                device: device.name().to_owned(),
                is_in_order: self.is_in_order,
                clock: (self.backend().id(), device.handle().raw().addr()),
            })
        }))
    }

    fn make_twin(&self) -> Result<()> {
        if self.tracing.twin.get().is_none() {
            let properties = self.native.properties()? | CL_QUEUE_PROFILING_ENABLE;
            let (context, device) = (&self.backend().handle, self.tracing.device.handle());
            let twin = cl::Queue::new(context, device, properties)?;
            self.tracing.twin.get_or_init(|| twin.into());
        }
        Ok(())
    }
}

impl Submission<'_> {
    /// Says what the next command does. The trace shows only commands that were described, and the
    /// user's markers and barriers.
    #[inline(always)]
    pub(crate) fn describe(&mut self, work: impl FnOnce() -> Work) {
        if self.is_traced {
            self.description = Some(Box::new((work(), recorder::now())));
        }
    }

    /// Hides the commands that follow, which carry out work that the trace shows elsewhere.
    pub(crate) fn leave_out_of_trace(&mut self) {
        self.is_traced = false;
    }

    /// What to record for the command `label`, which has just been enqueued.
    #[cold]
    pub(super) fn traced(
        &mut self,
        label: &Label,
        event: Option<&cl::Event>,
        dependencies: &Dependencies,
    ) -> Option<Box<Traced>> {
        let description = match (label, self.description.take()) {
            (Label::Barrier, _) => (Work::Sync("barrier"), recorder::now()),
            (Label::Marker, _) => (Work::Sync("marker"), recorder::now()),
            (_, description) => *description?,
        };
        Some(Traced::new(description, self.timeline, event, dependencies))
    }

    /// Changes over to the twin or back, if that is due and possible.
    #[inline]
    pub(super) fn choose_native_queue(&self) {
        if self.is_traced != self.timeline.tracing.is_on_twin() {
            self.change_over();
        }
    }

    #[cold]
    fn change_over(&self) {
        let timeline = self.timeline;
        if timeline.is_profiling || timeline.was_exported() || !self.state.in_flight.is_empty() {
            return;
        }
        match timeline.make_twin() {
            Ok(()) => (timeline.tracing.is_on_twin).store(self.is_traced, Ordering::Release),
            Err(error) => log::warn!("the trace will lack the device's times: {error}"),
        }
    }
}
