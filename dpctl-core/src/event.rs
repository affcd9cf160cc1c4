//! Events: the user's view of a command.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use opencl_sys::{
    CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
    CL_PROFILING_COMMAND_SUBMIT, cl_event,
};

use crate::error::{ErrorKind, Result, bail};
use crate::memory::{self, Ended};
use crate::registry::Registry;
use crate::schedule::{Command, Dependencies, monitor};
use crate::threads::pool;
use crate::{cl, os};

/// The events whose native handle has crossed to or from other code.
static EXPORTED: Registry<Command> = Registry::new();

/// How far a command has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EventStatus {
    /// It waits for its turn.
    Submitted,
    /// It has started.
    Running,
    /// It has ended.
    Complete,
}

/// When a command ran, in nanoseconds of the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Profile {
    /// When it was submitted.
    pub submit: u64,
    /// When it started.
    pub start: u64,
    /// When it ended.
    pub end: u64,
}

impl Profile {
    /// How long it ran.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.end.saturating_sub(self.start))
    }
}

/// A submitted command.
///
/// A command fails if the device or its host task does, or if one of its explicit dependencies
/// fails. One whose dependency is known to have failed at submission is skipped.
pub struct Event(Arc<Command>, AsDependency);

/// What an event means to a command that is submitted after it. Only the first kind counts as one of
/// the user's events, and a clone is always of that kind.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AsDependency {
    /// The command fails if this one does.
    Explicit,
    /// The same, because it reads tracked memory that this one writes.
    Implicit,
    /// The command only has to wait. Its wait list does not show this one.
    OrderOnly,
}

impl Event {
    /// The first event for `command`, which has counted it already.
    #[inline]
    pub(crate) fn first(command: Arc<Command>) -> Self {
        Self(command, AsDependency::Explicit)
    }

    pub(crate) fn another(command: Arc<Command>) -> Self {
        command.add_event();
        Self(command, AsDependency::Explicit)
    }

    #[inline]
    pub(crate) fn command(&self) -> &Arc<Command> {
        &self.0
    }

    #[inline]
    pub(crate) fn implicit(command: &Arc<Command>) -> Self {
        Self(Arc::clone(command), AsDependency::Implicit)
    }

    #[inline]
    pub(crate) fn order_only(command: &Arc<Command>) -> Self {
        Self(Arc::clone(command), AsDependency::OrderOnly)
    }

    #[inline]
    pub(crate) fn is_explicit(&self) -> bool {
        self.1 == AsDependency::Explicit
    }

    #[inline]
    pub(crate) fn passes_failure(&self) -> bool {
        self.1 != AsDependency::OrderOnly
    }

    /// An event that is already complete, and valid as a dependency anywhere.
    pub fn completed() -> Self {
        Self::first(Command::completed())
    }

    /// Blocks until the command has ended, and returns its failure if it had one. Except in a
    /// forked process, it never returns earlier.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        os::check_not_forked()?;
        self.0.wait();
        self.observe()
    }

    /// Blocks until the command has ended, and leaves its failure for another wait to report.
    pub fn wait_quietly(&self) -> Result<()> {
        os::check_not_forked()?;
        self.0.wait();
        Ok(())
    }

    /// Like [`Self::wait`], but gives up after `timeout` and returns whether the command ended.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        os::check_not_forked()?;
        if !self.0.wait_at_most(timeout) {
            return Ok(false);
        }
        self.observe().map(|()| true)
    }

    /// Waits, then gives the queue's undelivered failures to its error handler.
    pub fn wait_and_throw(&self) -> Result<()> {
        let result = self.wait();
        self.deliver_failures();
        result
    }

    /// Gives the failures that the queue's error handler has not had to it, on this thread.
    pub fn deliver_failures(&self) {
        if let Some(timeline) = self.0.timeline().filter(|_| !os::is_forked()) {
            timeline.failures().deliver();
        }
    }

    /// How far the command has got, or its failure.
    pub fn status(&self) -> Result<EventStatus> {
        os::check_not_forked()?;
        self.0.hurry();
        if self.0.poll() {
            self.observe().map(|()| EventStatus::Complete)
        } else if self.0.is_running() {
            Ok(EventStatus::Running)
        } else {
            Ok(EventStatus::Submitted)
        }
    }

    /// Whether the command has ended, well or badly. Unlike [`Self::status`] this brings no
    /// memory back to the host, so it suits bookkeeping.
    #[inline]
    pub fn has_ended(&self) -> bool {
        !os::is_forked() && self.0.poll()
    }

    /// The command's outcome if it is already known. Never asks the driver.
    #[inline]
    pub fn known_outcome(&self) -> Option<Result<()>> {
        self.0.is_settled().then(|| self.0.result())
    }

    /// Calls `action` on one of our threads once the command has ended, well or badly. It must not
    /// block. It holds back no other command, and brings no memory back to the host.
    pub fn on_end(&self, action: impl FnOnce() + Send + 'static) -> Result<()> {
        os::check_not_forked()?;
        monitor::start()?;
        monitor::after([Arc::clone(&self.0)], &pool::JOBS, action);
        Ok(())
    }

    /// Drops `value` once the command has ended. If no thread can be had for that, this waits.
    pub fn keep_until_end(&self, value: impl Send + 'static) {
        if self.0.is_settled() || os::is_forked() {
            return;
        }
        match monitor::start() {
            Ok(()) => monitor::after([Arc::clone(&self.0)], &pool::JOBS, move || drop(value)),
            Err(_) => self.0.wait(),
        }
    }

    /// The dependencies that the command was submitted with.
    pub fn wait_list(&self) -> Vec<Self> {
        let Dependencies {
            commands, listed, ..
        } = self.0.dependencies();
        commands
            .into_iter()
            .take(listed)
            .map(Self::another)
            .collect()
    }

    /// Waits, then says when the command ran. Its queue must have profiling on.
    pub fn profile(&self) -> Result<Profile> {
        self.wait()?;
        if self
            .0
            .timeline()
            .is_some_and(|timeline| !timeline.is_profiling())
        {
            bail!(
                Profiling,
                "the event has no times: its queue was made without profiling"
            );
        }
        let first_step = self.0.first_step();
        let (Some(first), Some(last)) = (first_step.own_event(), self.0.own_event()) else {
            bail!(Profiling, "the event has no times: no queue made it");
        };
        let time = |event: &cl::Event, name| {
            event.time(name).map_err(|refusal| {
                let error = refusal.during(ErrorKind::Profiling, "the event has no times");
                match self.0.own_scheduler() {
                    Some(scheduler) => scheduler.explain(error),
                    None => error,
                }
            })
        };
        let start = time(first, CL_PROFILING_COMMAND_START)?;
        let mut submit = time(first, CL_PROFILING_COMMAND_QUEUED)?;
        let driver = self.0.own_scheduler().map(|own| &own.backend().driver);
        if submit == 0 && driver.is_none_or(|driver| driver.workarounds.zero_submit_times) {
            let submitted = time(first, CL_PROFILING_COMMAND_SUBMIT)?;
            submit = if submitted == 0 { start } else { submitted };
        }
        let end = time(last, CL_PROFILING_COMMAND_END)?;
        // Mesa 22's rusticl gives every command the times 0, 1, 2 and 3.
        if end <= 3 {
            bail!(Profiling, "the event has no times: its driver has no clock");
        }
        Ok(Profile { submit, start, end })
    }

    /// The OpenCL event. With `retain`, the caller gets a reference of its own to release.
    pub fn native(&self, retain: bool) -> Result<cl_event> {
        os::check_not_forked()?;
        let native = self.0.native_event()?;
        if let Some(timeline) = self.0.timeline() {
            timeline.forbid_reuse();
            timeline.scheduler().note_exported_command(&self.0);
        }
        EXPORTED.set(native.raw().addr(), &self.0);
        native.export(retain)
    }

    /// Wraps another library's event, and retains it. That library must flush its queue.
    ///
    /// # Safety
    ///
    /// `event` must be null or a live `cl_event`.
    pub unsafe fn from_native(event: cl_event) -> Result<Self> {
        // SAFETY: the caller's promise.
        let native = unsafe { cl::Event::retain(event) }?;
        let command = EXPORTED.get_or_make(event.addr(), || Command::foreign(native))?;
        Ok(Self::another(command))
    }

    /// Does what must be done before the user learns that the command has ended.
    #[inline]
    fn observe(&self) -> Result<()> {
        let result = self.0.result();
        if let (Err(error), Some(timeline)) = (&result, self.0.timeline()) {
            timeline.failures().acknowledge(error);
        }
        let returned = match self.0.own_scheduler() {
            Some(scheduler) => memory::return_to_host(scheduler, Ended::OurCommands),
            None => self.0.scheduler().map_or(Ok(()), |scheduler| {
                memory::return_to_host(&scheduler, Ended::AnyCommands)
            }),
        };
        result.and(returned)
    }
}

impl Clone for Event {
    #[inline]
    fn clone(&self) -> Self {
        Self::another(Arc::clone(&self.0))
    }
}

impl Drop for Event {
    #[inline]
    fn drop(&mut self) {
        if self.is_explicit() && !os::is_forked() {
            self.0.remove_event();
        }
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Event {}

impl Hash for Event {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("outcome", &self.known_outcome())
            .finish_non_exhaustive()
    }
}
