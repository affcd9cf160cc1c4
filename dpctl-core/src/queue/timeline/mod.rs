//! A native queue and the commands in flight on it.

mod burst;
mod lingering;
mod submission;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use opencl_sys::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use parking_lot::Mutex;

use self::lingering::Make;
pub(crate) use self::submission::Submission;
use super::failures::{ErrorHandler, Failures};
use crate::cl::{self, Slot, WaitList};
use crate::context::Backend;
use crate::device::Device;
use crate::error::Result;
use crate::event::{Command, Commands, Dependencies, Origin};

/// It outlives its `Queue` while commands or events refer to it. Commands in flight and their
/// timeline refer to each other, so whoever owns it must see them all retired.
pub(crate) struct Timeline {
    native: cl::Queue,
    backend: Arc<Backend>,
    /// Whether the native queue is in order, which it may be although the user did not ask.
    in_order: bool,
    profiling: bool,
    /// Whether other code may enqueue on the native queue too.
    shared: AtomicBool,
    state: Mutex<State>,
    /// The position of the next command.
    submitted: AtomicU64,
    /// Every command before this position has ended.
    retired: AtomicU64,
    failures: Failures,
    /// What a marker waits for when it must wait for nothing.
    nothing: OnceLock<cl::Event>,
}

#[derive(Default)]
struct State {
    /// By position. Some may have ended.
    in_flight: VecDeque<Arc<Command>>,
    /// The last barrier on an out-of-order queue, until it is known to have ended.
    barrier: Option<Arc<Command>>,
    /// Barriers put the next command after all those before this position.
    follows: u64,
    /// The length at which an out-of-order queue next looks past its oldest command.
    sweep_at: usize,
    /// Somebody may be waiting for the commands before this position.
    awaited: u64,
    /// Set if the native queue will linger, and no other code has seen it.
    make: Option<Make>,
    /// Whether the native queue ran commands before it was ours.
    is_reused: bool,
}

impl Timeline {
    /// Makes a native queue. A device with no out-of-order queues gets an in-order one.
    pub(crate) fn create(
        backend: &Arc<Backend>,
        device: &Device,
        in_order: bool,
        profiling: bool,
        handler: Option<ErrorHandler>,
    ) -> Result<Arc<Self>> {
        cl::check_not_forked()?;
        let mut properties = 0;
        let in_order = in_order || !device.info().out_of_order_queues;
        if !in_order {
            properties |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        }
        if profiling {
            properties |= CL_QUEUE_PROFILING_ENABLE;
        }
        let make = (!in_order && backend.quirks.early_release_deadlocks).then(|| Make {
            device: device.clone(),
            properties,
        });
        let reused = make
            .as_ref()
            .and_then(|make| lingering::take(backend, make));
        let state = State {
            make,
            is_reused: reused.is_some(),
            ..State::default()
        };
        let native = match reused {
            Some(native) => native,
            None => cl::Queue::new(&backend.handle, device.handle(), properties)?,
        };
        let timeline = Self::wrap(backend, native, properties, handler);
        *timeline.state.lock() = state;
        Ok(timeline)
    }

    pub(super) fn wrap(
        backend: &Arc<Backend>,
        native: cl::Queue,
        properties: u64,
        handler: Option<ErrorHandler>,
    ) -> Arc<Self> {
        Arc::new(Self {
            native,
            backend: Arc::clone(backend),
            in_order: properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            profiling: properties & CL_QUEUE_PROFILING_ENABLE != 0,
            shared: AtomicBool::new(false),
            state: Mutex::default(),
            submitted: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            failures: Failures::new(handler),
            nothing: OnceLock::new(),
        })
    }

    pub(crate) fn native(&self) -> &cl::Queue {
        &self.native
    }

    pub(crate) fn backend(&self) -> &Backend {
        &self.backend
    }

    pub(crate) fn failures(&self) -> &Failures {
        &self.failures
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.in_order
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.profiling
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.shared.load(Ordering::Relaxed)
    }

    /// Notes that other code may use the native queue from now on.
    pub(super) fn share(self: &Arc<Self>) -> Result<()> {
        let mut submission = self.lock();
        if self.is_shared() {
            return Ok(());
        }
        submission.mark_last()?;
        if submission.state.barrier.is_some() && self.emulates_barriers() {
            // Other code's commands know nothing of a barrier that we only emulate.
            submission.record(Dependencies::default(), |slot| slot.barrier())?;
        }
        submission.state.make = None;
        self.backend.activity.enlist(self);
        self.backend.activity.enter();
        self.shared.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Notes that other code can find the native queue, which must then never serve another.
    pub(crate) fn expose(&self) {
        self.state.lock().make = None;
    }

    /// Undoes [`Self::share`] when the last `Queue` goes, and its work is no longer our concern.
    pub(super) fn unshare(&self) {
        if self.shared.swap(false, Ordering::Relaxed) {
            self.backend.activity.leave();
        }
    }

    fn emulates_barriers(&self) -> bool {
        self.backend.quirks.unreliable_barriers && !self.is_shared()
    }

    /// Enqueues, and does not record, a marker that ends after all earlier commands.
    pub(crate) fn marker(&self) -> Result<cl::Event> {
        self.native.after(&WaitList::default()).marker()
    }

    /// Enqueues a command with no effect, which waits for no more than it must.
    pub(crate) fn no_op(&self, slot: Slot) -> Result<cl::Event> {
        if self.in_order && slot.wait.is_empty() {
            return slot.marker();
        }
        self.with_times(self.untimed_no_op(slot)?)
    }

    /// Makes up for the profiling times that the marker or barrier just enqueued may lack.
    fn with_times(&self, marker: cl::Event) -> Result<cl::Event> {
        if self.profiling && self.backend.quirks.only_plain_markers_have_times {
            return self.marker();
        }
        Ok(marker)
    }

    fn untimed_no_op(&self, slot: Slot) -> Result<cl::Event> {
        if self.in_order {
            return slot.marker();
        }
        if self.backend.quirks.unreliable_barriers && self.backend.usm.is_some() {
            return slot.empty_copy();
        }
        if !slot.wait.is_empty() {
            return slot.marker();
        }
        let nothing = match self.nothing.get() {
            Some(nothing) => nothing,
            None => {
                let made = cl::Event::completed(&self.backend.handle)?;
                self.nothing.get_or_init(|| made)
            }
        };
        let mut wait = WaitList::default();
        wait.push(nothing);
        slot.queue.after(&wait).marker()
    }

    /// Takes the queue for a run of commands that no other thread's may come between.
    #[inline]
    pub(crate) fn lock(self: &Arc<Self>) -> Submission<'_> {
        Submission {
            timeline: self,
            state: self.state.lock(),
        }
    }

    /// The position after everything submitted so far, for waiting: no later command will come
    /// before it.
    pub(crate) fn end(&self) -> u64 {
        let mut state = self.state.lock();
        state.awaited = self.submitted();
        state.awaited
    }

    #[inline]
    fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    /// Whether every command before `position` has ended. Never waits for one.
    #[inline]
    pub(crate) fn has_reached(&self, position: u64) -> bool {
        self.retired.load(Ordering::Acquire) >= position || {
            self.retire();
            self.retired.load(Ordering::Acquire) >= position
        }
    }

    /// Whether all of our commands have ended.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.has_reached(self.submitted())
    }

    /// Blocks until every command before `position` has ended.
    pub(crate) fn wait_until(&self, position: u64) {
        while self.retired.load(Ordering::Acquire) < position {
            // In order, one wait for the last command covers the rest.
            let state = self.state.lock();
            let earlier = state
                .in_flight
                .partition_point(|c| c.position() < Some(position));
            let last = earlier
                .checked_sub(1)
                .and_then(|last| state.in_flight.get(last));
            let next = last
                .filter(|last| !last.is_settled())
                .or(state.in_flight.front())
                .cloned();
            drop(state);
            if let Some(command) = next.filter(|_| earlier > 0) {
                command.wait();
            }
            self.retire();
        }
    }

    /// Forgets the oldest commands, as far as they have ended.
    #[inline]
    pub(crate) fn retire(&self) {
        self.retire_locked(&mut self.state.lock());
    }

    fn retire_locked(&self, state: &mut State) {
        if state.in_flight.is_empty() {
            return;
        }
        while state
            .in_flight
            .pop_front_if(|command| command.poll())
            .is_some()
        {}
        state.barrier.take_if(|barrier| barrier.is_settled());
        self.note_retired(state);
    }

    /// Call this after taking commands off the front of a queue that had some.
    fn note_retired(&self, state: &State) {
        let oldest = state
            .in_flight
            .front()
            .and_then(|command| command.position());
        self.retired
            .store(oldest.unwrap_or(self.submitted()), Ordering::Release);
        if oldest.is_none() {
            self.backend.activity.leave();
        }
    }

    /// The commands in flight at `positions`.
    pub(crate) fn in_flight(&self, positions: std::ops::Range<u64>) -> Commands {
        let state = self.state.lock();
        let index = |position| {
            state
                .in_flight
                .partition_point(|c| c.position() < Some(position))
        };
        let start = index(positions.start);
        state
            .in_flight
            .range(start..index(positions.end).max(start))
            .cloned()
            .collect()
    }

    /// The queue's own order puts the next command after all those before this position.
    pub(crate) fn next_follows(&self) -> u64 {
        if self.in_order {
            self.submitted()
        } else {
            self.state.lock().follows
        }
    }

    /// Whether the oldest command waits for something other than a device.
    pub(crate) fn waits_for_host(&self) -> bool {
        let oldest = self
            .state
            .lock()
            .in_flight
            .front()
            .map(|command| command.dependencies());
        oldest
            .unwrap_or_default()
            .commands
            .iter()
            .any(|dependency| {
                !dependency.poll()
                    && matches!(dependency.origin(), Origin::Host { .. } | Origin::Foreign)
            })
    }

    /// Whether the queue's order already puts `command` before whatever is enqueued next.
    #[inline]
    pub(crate) fn implies(&self, command: &Command) -> bool {
        self.in_order
            && command
                .timeline()
                .is_some_and(|other| std::ptr::eq(&**other, self))
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        let has_run = state.is_reused || *self.submitted.get_mut() > 0;
        let must_linger = has_run && !self.in_order && self.backend.quirks.early_release_deadlocks;
        if !must_linger || cl::is_forked() {
            return;
        }
        // SAFETY: our own reference keeps the handle live.
        let retain = || unsafe { cl::Queue::retain(self.native.raw()) };
        if let Ok(native) = retain().or_else(|_| retain()) {
            lingering::add(native, &self.backend, state.make.take());
        }
    }
}
