//! A native queue and the commands in flight on it.

mod burst;
mod driven;
mod lingering;
mod order;
mod submission;
mod tracing;
mod transfer;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opencl_sys::{CL_COMPLETE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};

use self::burst::Burst;
use self::driven::Backlog;
use self::lingering::QueueKind;
use self::order::Order;
pub(crate) use self::submission::Submission;
use self::tracing::Tracing;
use super::command::Origin;
use super::failures::{ErrorHandler, Failures};
use super::{Command, Commands, Scheduler};
use crate::backend::Backend;
use crate::deque::pop_front_if;
use crate::device::Device;
use crate::error::Result;
use crate::sync::{AtomicBool, AtomicU64, Mutex, Ordering};
use crate::{cl, os, recorder};

/// Commands have consecutive *positions* on their timeline.
///
/// A timeline outlives its `Queue` while commands or events refer to it. It refers to its commands
/// in turn until they are settled, so whoever drops it while busy must see to it that they are.
pub(crate) struct Timeline {
    /// Shared so that it can linger after the timeline is gone.
    native: Arc<cl::Queue>,
    tracing: Tracing,
    scheduler: Arc<Scheduler>,
    /// Whether the native queue is in order, which it may be although the user did not ask.
    is_in_order: bool,
    is_profiling: bool,
    /// Whether other code may enqueue on the native queue too.
    is_exported: AtomicBool,
    /// Whether that has ever been so.
    was_exported: AtomicBool,
    state: Mutex<State>,
    /// The position of the next command.
    submitted: AtomicU64,
    /// Every command before this position is settled.
    retired: AtomicU64,
    failures: Failures,
    /// What a marker lists in order to wait for nothing, since an empty list means everything.
    completed_event: OnceLock<cl::Event>,
}

struct State {
    order: Order,
    burst: Burst,
    /// `Some` if the queue is [driven](Timeline::is_driven).
    backlog: Option<Box<Backlog>>,
    /// Whether the user had dropped the event of the last launch to be retired.
    drops_events: bool,
    /// By position. On an out-of-order queue, some after the first may be settled.
    in_flight: VecDeque<Arc<Command>>,
    /// The position after the last barrier of an out-of-order queue, or zero.
    after_barrier: u64,
    /// The commands before this position have been marked as preceding a host task.
    marked: u64,
    /// The length of `in_flight` at which an out-of-order queue next looks past its oldest command.
    prune_at: usize,
    /// Whether the scheduler's next fence will look at this queue.
    is_listed_for_fence: bool,
    /// Whether a wait that may have followed other code looks at this queue, which that code can wait for.
    is_listed_for_waits: bool,
    /// Set if the native queue can serve another timeline later, as one that other code knows cannot.
    reusable_as: Option<QueueKind>,
    /// Whether the native queue ran commands before it was ours.
    is_reused: bool,
}

impl State {
    /// The index in `in_flight` of the first command at or after `position`.
    fn index_of(&self, position: u64) -> usize {
        (self.in_flight).partition_point(|command| command.position() < Some(position))
    }

    fn in_flight_at(&self, positions: Range<u64>) -> Commands {
        let indices = self.index_of(positions.start)..self.index_of(positions.end);
        self.in_flight.range(indices).cloned().collect()
    }
}

impl Timeline {
    /// Makes a native queue. A device with no out-of-order queues gets an in-order one.
    pub(crate) fn create(
        scheduler: &Arc<Scheduler>,
        device: &Device,
        in_order: bool,
        profiling: bool,
        handler: Option<ErrorHandler>,
    ) -> Result<Arc<Self>> {
        let backend = &scheduler.backend;
        let mut properties = 0;
        let in_order = in_order
            || !device.info().out_of_order_queues
            || backend.driver.tuning.queues_in_order
            || backend.driver.workarounds.user_events_block;
        if !in_order {
            properties |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        }
        if profiling {
            properties |= CL_QUEUE_PROFILING_ENABLE;
        }
        let kind = (!in_order && backend.driver.workarounds.early_release_deadlocks)
            .then(|| QueueKind::new(backend, device, properties));
        let reused = kind.and_then(lingering::take);
        let is_reused = reused.is_some();
        let native = match reused {
            Some(native) => native,
            None => cl::Queue::new(&backend.handle, device.handle(), properties)?.into(),
        };
        let mut timeline = Self::new(scheduler, device, native, properties, handler);
        let state = timeline.state.get_mut();
        (state.reusable_as, state.is_reused) = (kind, is_reused);
        Ok(Arc::new(timeline))
    }

    /// Wraps a native queue that other code made.
    pub(crate) fn adopt(
        scheduler: &Arc<Scheduler>,
        device: &Device,
        native: cl::Queue,
        handler: Option<ErrorHandler>,
    ) -> Result<Arc<Self>> {
        let properties = native.properties()?;
        Ok(Self::new(scheduler, device, native.into(), properties, handler).into())
    }

    #[inline]
    fn new(
        scheduler: &Arc<Scheduler>,
        device: &Device,
        native: Arc<cl::Queue>,
        properties: u64,
        handler: Option<ErrorHandler>,
    ) -> Self {
        let is_in_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        Self {
            native,
            tracing: Tracing::new(device),
            scheduler: Arc::clone(scheduler),
            is_in_order,
            is_profiling: properties & CL_QUEUE_PROFILING_ENABLE != 0,
            is_exported: AtomicBool::new(false),
            was_exported: AtomicBool::new(false),
            state: Mutex::new(State {
                order: Order::of(is_in_order, &scheduler.backend.driver),
                burst: Burst::None,
                backlog: (scheduler.backend.driver.workarounds.user_events_block)
                    .then(Box::default),
                drops_events: false,
                in_flight: VecDeque::new(),
                after_barrier: 0,
                marked: 0,
                prune_at: 0,
                is_listed_for_fence: false,
                is_listed_for_waits: false,
                reusable_as: None,
                is_reused: false,
            }),
            submitted: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            failures: Failures::new(handler),
            completed_event: OnceLock::new(),
        }
    }

    pub(crate) fn native(&self) -> &cl::Queue {
        self.current()
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler> {
        &self.scheduler
    }

    #[inline]
    pub(crate) fn backend(&self) -> &Backend {
        &self.scheduler.backend
    }

    pub(crate) fn failures(&self) -> &Failures {
        &self.failures
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.is_in_order
    }

    /// Whether its commands run only when [we run them](driven).
    #[inline]
    pub(super) fn is_driven(&self) -> bool {
        self.backend().driver.workarounds.user_events_block
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.is_profiling
    }

    pub(crate) fn is_exported(&self) -> bool {
        self.is_exported.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn was_exported(&self) -> bool {
        self.was_exported.load(Ordering::Relaxed)
    }

    /// Notes that other code may enqueue on the native queue from now on.
    pub(crate) fn export(self: &Arc<Self>) -> Result<()> {
        self.submit(|queue| {
            if !self.is_exported() {
                queue.close_burst()?;
                queue.use_native_barriers()?;
                queue.state.reusable_as = None;
                queue.list_for_fence();
                self.is_exported.store(true, Ordering::Relaxed);
                self.was_exported.store(true, Ordering::Relaxed);
                queue.list_for_waits();
            }
            Ok(())
        })
    }

    /// Settles what has ended, for a wait that this queue was listed for. It returns whether the
    /// queue stays listed.
    pub(super) fn poll_as_exported(&self) -> bool {
        self.is_idle();
        let mut state = self.state.lock();
        state.is_listed_for_waits = !state.in_flight.is_empty();
        state.is_listed_for_waits
    }

    /// Undoes [`Self::export`] when the last `Queue` goes, and other code's later work is no longer
    /// our concern.
    pub(crate) fn disown(&self) {
        self.is_exported.store(false, Ordering::Relaxed);
    }

    /// Notes that other code can find the native queue, which must then never serve another.
    pub(crate) fn forbid_reuse(&self) {
        self.state.lock().reusable_as = None;
    }

    /// Gives `work` the queue, for commands that no other thread's may come between.
    #[inline]
    pub(crate) fn submit<T>(self: &Arc<Self>, work: impl FnOnce(&mut Submission) -> T) -> T {
        /// Ended commands are looked for once in this many submissions.
        const TIDY_INTERVAL: u64 = 16;

        let mut submission = Submission {
            timeline: self,
            is_traced: recorder::is_on(),
            description: None,
            state: self.state.lock(),
        };
        submission.choose_native_queue();
        let before = self.submitted();
        let result = work(&mut submission);
        if self.is_driven() {
            submission.drive();
        }
        let is_time = self.submitted() / TIDY_INTERVAL > before / TIDY_INTERVAL;
        drop(submission);
        if is_time {
            self.tidy();
        }
        result
    }

    /// The position after everything submitted so far, by other code too. No later launch will join
    /// a command before it.
    pub(crate) fn end(self: &Arc<Self>) -> Result<u64> {
        self.submit(|queue| queue.end())
    }

    /// Like [`Self::end`], for the fence that this queue was listed for.
    pub(super) fn end_for_fence(self: &Arc<Self>) -> Option<u64> {
        self.submit(|queue| {
            queue.state.is_listed_for_fence = false;
            if self.is_exported() {
                queue.list_for_fence();
            }
            queue.end().ok()
        })
    }

    #[inline]
    fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    /// Whether every command before `position` has ended. This never blocks.
    #[inline]
    pub(crate) fn has_reached(&self, position: u64) -> bool {
        while let Some(oldest) = self.oldest_unsettled_before(position) {
            if !oldest.poll() {
                return false;
            }
        }
        true
    }

    /// Whether all of our commands have ended. This never blocks.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.has_reached(self.submitted())
    }

    /// Blocks until every command before `position` has ended.
    pub(crate) fn wait_until(&self, position: u64) {
        self.unsettled_before(position).for_each(|c| c.wait());
    }

    /// Like [`Self::wait_until`], but gives up after `timeout` and returns whether they have.
    pub(crate) fn wait_until_or(&self, position: u64, timeout: Duration) -> bool {
        Command::wait_for_all(self.unsettled_before(position), timeout)
    }

    /// The commands to wait for in turn. Each must be settled before the next is asked for.
    fn unsettled_before(&self, position: u64) -> impl Iterator<Item = Arc<Command>> {
        // On an in-order queue, one wait for the last command covers the rest.
        let state = self.state.lock();
        let last = state.index_of(position).checked_sub(1);
        let last = last.and_then(|index| state.in_flight.get(index)).cloned();
        let rest = std::iter::from_fn(move || self.oldest_unsettled_before(position));
        last.into_iter().chain(rest)
    }

    #[inline]
    pub(super) fn oldest_unsettled_before(&self, position: u64) -> Option<Arc<Command>> {
        if self.retired.load(Ordering::Acquire) >= position {
            return None;
        }
        let mut state = self.state.lock();
        self.retire_locked(&mut state);
        let oldest = state.in_flight.front();
        oldest.filter(|c| c.position() < Some(position)).cloned()
    }

    /// Forgets the oldest commands, as far as they are settled.
    #[inline]
    pub(super) fn retire(&self) {
        self.retire_locked(&mut self.state.lock());
    }

    #[inline]
    fn retire_locked(&self, state: &mut State) {
        while let Some(retired) = pop_front_if(&mut state.in_flight, |c| c.is_settled()) {
            if retired.label().kernel().is_some() {
                state.drops_events = !retired.has_events();
            }
        }
        let oldest = state.in_flight.front().and_then(|c| c.position());
        if oldest.is_none() {
            state.burst = Burst::None;
        }
        let retired = oldest.unwrap_or_else(|| self.submitted());
        self.retired.store(retired, Ordering::Release);
    }

    /// Keeps what we hold in proportion to what is in flight, even if nobody ever waits.
    fn tidy(&self) {
        let mut state = self.state.lock();
        if self.is_in_order && self.backend().driver.tuning.few_events {
            let middle = state.in_flight.get(state.in_flight.len() / 2).cloned();
            drop(state);
            let vouching = middle.filter(|c| c.native_status() == Some(CL_COMPLETE));
            let end = vouching.and_then(|c| c.position()).map_or(0, |at| at + 1);
            while (self.oldest_unsettled_before(end)).is_some_and(|c| c.poll_as_successful()) {}
        } else if !self.is_in_order && state.in_flight.len() > state.prune_at {
            state.prune_at = usize::MAX;
            drop(state);
            self.in_flight()
                .iter()
                .for_each(|command| _ = command.poll());
            let mut state = self.state.lock();
            state.in_flight.retain(|command| !command.is_settled());
            state.prune_at = 2 * state.in_flight.len() + 64;
            self.retire_locked(&mut state);
        } else {
            drop(state);
            self.is_idle();
        }
    }

    /// Whether some command is not settled. Unlike [`Self::is_idle`], this never asks the driver.
    pub(crate) fn has_commands_in_flight(&self) -> bool {
        self.retired.load(Ordering::Acquire) < self.submitted()
    }

    pub(crate) fn in_flight(&self) -> Commands {
        self.state.lock().in_flight.iter().cloned().collect()
    }

    /// The commands in flight before `position` that no earlier call has returned.
    pub(super) fn take_unmarked_before(&self, position: u64) -> Commands {
        let mut state = self.state.lock();
        let (start, end) = (state.marked, position.max(state.marked));
        state.marked = end;
        state.in_flight_at(start..end)
    }

    pub(super) fn in_flight_at(&self, positions: Range<u64>) -> Commands {
        self.state.lock().in_flight_at(positions)
    }

    /// The commands in flight that the queue's order puts before the next one.
    pub(crate) fn ahead_of_next(self: &Arc<Self>) -> Commands {
        self.submit(|queue| queue.state.in_flight_at(0..queue.next_follows()))
    }

    /// Whether the oldest command waits for something other than a device.
    pub(super) fn waits_for_host(&self) -> bool {
        let Some(oldest) = self.oldest_unsettled_before(u64::MAX) else {
            return false;
        };
        oldest.dependencies().commands.iter().any(|dependency| {
            matches!(dependency.origin, Origin::Gate { .. } | Origin::Foreign(_))
                && !dependency.poll()
        })
    }

    /// Whether the next command follows `command` without naming it in a wait list.
    #[inline]
    pub(crate) fn comes_after(&self, command: &Command) -> bool {
        command.is_settled() || self.implies(command)
    }

    /// Whether the queue's order already puts `command` before whatever is enqueued next.
    #[inline]
    pub(crate) fn implies(&self, command: &Command) -> bool {
        self.is_in_order && (command.timeline()).is_some_and(|other| std::ptr::eq(&**other, self))
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        let has_run = state.is_reused || self.submitted.load(Ordering::Relaxed) > 0;
        let deadlocks = (self.scheduler.backend.driver.workarounds).early_release_deadlocks;
        if has_run && deadlocks && !self.is_in_order && !os::is_forked() {
            lingering::add(&self.native, &self.scheduler, state.reusable_as);
            if let Some(twin) = self.tracing.twin.get() {
                lingering::add(twin, &self.scheduler, None);
            }
        }
    }
}
