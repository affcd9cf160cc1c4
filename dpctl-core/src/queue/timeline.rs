//! A native queue and the commands in flight on it. Every command is enqueued here.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use opencl_sys::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use parking_lot::{Mutex, MutexGuard};

use super::failures::{ErrorHandler, Failures};
use crate::cl::{self, Slot, WaitList};
use crate::context::Backend;
use crate::device::Device;
use crate::error::Result;
use crate::event::{Command, Commands, Dependencies, Origin};
use crate::host::workers;

/// Ended commands are looked for once in this many submissions.
const RETIRE_INTERVAL: u64 = 16;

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
        let mut properties = 0;
        if !in_order && device.info().out_of_order_queues {
            properties |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        }
        if profiling {
            properties |= CL_QUEUE_PROFILING_ENABLE;
        }
        let native = cl::Queue::new(&backend.handle, device.handle(), properties)?;
        Ok(Self::wrap(backend, native, properties, handler))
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

    pub(super) fn native(&self) -> &cl::Queue {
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
        if submission.state.barrier.is_some() && self.emulates_barriers() {
            // Other code's commands know nothing of a barrier that we only emulate.
            submission.record(Dependencies::default(), |slot| slot.barrier())?;
        }
        self.backend.activity.enlist(self);
        self.backend.activity.enter();
        self.shared.store(true, Ordering::Relaxed);
        Ok(())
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
            return self.native.after(&WaitList::default()).marker();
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

    #[inline]
    pub(crate) fn submitted(&self) -> u64 {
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
                !dependency.poll() && matches!(dependency.origin(), Origin::Host | Origin::Foreign)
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
        if self.in_order || self.submitted() == 0 || !self.backend.quirks.finish_before_release {
            return;
        }
        // SAFETY: our own reference keeps the handle live.
        let retain = || unsafe { cl::Queue::retain(self.native.raw()) };
        if let Ok(native) = retain().or_else(|_| retain()) {
            let backend = Arc::clone(&self.backend);
            // Finishing may have the calling thread help with other queues' work.
            workers::spawn(Box::new(move || {
                if let Err(error) = native.finish().or_else(|_| native.finish()) {
                    log::warn!("{error}");
                }
                drop((native, backend));
            }));
        }
    }
}

/// Exclusive use of a [`Timeline`]. Nothing done through it blocks.
pub(crate) struct Submission<'a> {
    timeline: &'a Arc<Timeline>,
    state: MutexGuard<'a, State>,
}

impl Submission<'_> {
    /// Enqueues what `command` does, or a no-op if a dependency is known to have failed.
    #[inline]
    pub(crate) fn enqueue(
        &mut self,
        dependencies: Dependencies,
        command: impl FnOnce(Slot) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        let (timeline, skip) = (self.timeline, dependencies.failure().is_some());
        self.record(dependencies, |slot| {
            if skip {
                timeline.no_op(slot)
            } else {
                command(slot)
            }
        })
    }

    pub(crate) fn no_op(&mut self, dependencies: Dependencies) -> Result<Arc<Command>> {
        let timeline = self.timeline;
        self.record(dependencies, |slot| timeline.no_op(slot))
    }

    /// Enqueues a command that ends after everything on the native queue, whoever put it there.
    pub(crate) fn after_everything(&mut self) -> Result<Arc<Command>> {
        self.record(Dependencies::default(), |slot| {
            slot.queue.after(&WaitList::default()).marker()
        })
    }

    /// Enqueues a command that follows all earlier ones and `dependencies`, and precedes all
    /// later ones.
    pub(crate) fn barrier(&mut self, dependencies: Dependencies) -> Result<Arc<Command>> {
        let timeline = self.timeline;
        if timeline.in_order {
            return self.no_op(dependencies);
        }
        let follows = std::mem::replace(&mut self.state.follows, timeline.submitted());
        let barrier = self
            .unordered_barrier(dependencies)
            .inspect_err(|_| self.state.follows = follows)?;
        self.state.follows = timeline.submitted();
        // One that has been retired already would never be let go.
        let is_in_flight = !self.state.in_flight.is_empty();
        self.state.barrier = is_in_flight.then(|| Arc::clone(&barrier));
        Ok(barrier)
    }

    fn unordered_barrier(&mut self, dependencies: Dependencies) -> Result<Arc<Command>> {
        let timeline = self.timeline;
        if timeline.emulates_barriers() {
            let previous = self
                .state
                .barrier
                .as_ref()
                .and_then(|barrier| barrier.position());
            let since = self
                .state
                .in_flight
                .iter()
                .rev()
                .take_while(|c| c.position() > previous);
            let earlier: Commands = since.filter(|command| !command.poll()).cloned().collect();
            self.record_after(dependencies, &earlier, |slot| timeline.no_op(slot))
        } else if dependencies.commands.is_empty() {
            self.record(dependencies, |slot| timeline.with_times(slot.barrier()?))
        } else {
            // With a wait list, a barrier waits for that list alone.
            let all = self.record(Dependencies::default(), |slot| slot.barrier())?;
            self.record_after(dependencies, &[all], |slot| {
                timeline.with_times(slot.barrier()?)
            })
        }
    }

    /// Enqueues what `command` does, even after a failed dependency.
    #[inline]
    pub(crate) fn record(
        &mut self,
        dependencies: Dependencies,
        command: impl FnOnce(Slot) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        self.record_after(dependencies, &[], command)
    }

    /// The command also follows `earlier`, but does not share their failures.
    #[inline]
    pub(crate) fn record_after(
        &mut self,
        dependencies: Dependencies,
        earlier: &[Arc<Command>],
        command: impl FnOnce(Slot) -> Result<cl::Event>,
    ) -> Result<Arc<Command>> {
        let (timeline, state) = (self.timeline, &mut *self.state);
        let backend = timeline.backend();
        let barrier = state
            .barrier
            .as_ref()
            .filter(|_| timeline.emulates_barriers());
        let mut wait = WaitList::default();
        for command in dependencies.commands.iter().chain(earlier).chain(barrier) {
            if !command.is_settled()
                && command.context() == backend.id()
                && !timeline.implies(command)
                && let Some(native) = command.native()
            {
                wait.push(native);
            }
        }
        let native = command(timeline.native.after(&wait))?;
        drop(wait);
        if !backend.quirks.starts_unflushed
            && let Err(error) = timeline.native.flush()
        {
            // The command is in the queue all the same, and a wait will start it.
            log::warn!("{error}");
        }

        let position = timeline.submitted();
        let follows = if timeline.in_order {
            position
        } else {
            state.follows
        };
        let origin = Origin::Queue {
            timeline: Arc::clone(timeline),
            position,
            follows,
        };
        let command = Command::new(Some(native), backend.id(), origin, dependencies);
        if position == 0 {
            backend.activity.enlist(timeline);
        }
        if state.in_flight.is_empty() {
            backend.activity.enter();
        }
        state.in_flight.push_back(Arc::clone(&command));
        timeline.submitted.store(position + 1, Ordering::Release);
        if position % RETIRE_INTERVAL == RETIRE_INTERVAL - 1 {
            self.tidy();
        }
        Ok(command)
    }

    /// Keeps what we hold in proportion to what is in flight, though nobody ever waits.
    fn tidy(&mut self) {
        let (timeline, state) = (self.timeline, &mut *self.state);
        if timeline.in_order && timeline.backend.quirks.costly_status_queries {
            let half = state.in_flight.len() / 2;
            if half > 0 && state.in_flight[half].has_succeeded_natively() {
                let ended = state
                    .in_flight
                    .iter()
                    .take(half + 1)
                    .take_while(|c| c.settle_as_run())
                    .count();
                state.in_flight.drain(..ended);
                timeline.note_retired(state);
            }
            return;
        }
        timeline.retire_locked(state);
        if !timeline.in_order && state.in_flight.len() > state.sweep_at {
            // The oldest stays: the front moves only with `note_retired`.
            let mut is_oldest = true;
            state
                .in_flight
                .retain(|command| std::mem::take(&mut is_oldest) || !command.poll());
            state.sweep_at = 2 * state.in_flight.len() + 64;
        }
    }
}
