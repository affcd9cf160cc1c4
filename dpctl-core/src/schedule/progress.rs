//! Learning that a command has ended, by asking or by waiting.
//!
//! A command counts as ended only on the driver's word about that very command, or once the device
//! is lost and the driver has no word to give. A call that merely fails proves nothing: acting on it
//! would give back memory that the command is still writing.

use std::sync::Arc;
use std::time::Duration;

use opencl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_RUNNING};
use smallvec::SmallVec;

use super::command::Origin;
use super::turn::Turn;
use super::{Command, loss};
use crate::error::{Error, ErrorKind, Result, Status, error};
use crate::sync::{self, Ordering};
use crate::threads::{SPIN, poll_for, poll_since, pool};
use crate::{cl, recorder};

/// How long a thread that cannot wait in the driver polls before it tries again.
const RETRY_WAIT_AFTER: Duration = Duration::from_millis(50);

/// What the driver says about a command's own work.
enum Answer {
    Pending,
    Ended(Result<()>),
    /// It will not say.
    Refused,
}

impl Command {
    /// Whether it has ended, and is now settled. This never blocks.
    #[inline]
    pub(crate) fn poll(self: &Arc<Self>) -> bool {
        self.is_settled() || self.poll_with(self.ask())
    }

    /// Like [`Self::poll`], for a command whose own work is known to have succeeded.
    pub(super) fn poll_as_successful(self: &Arc<Self>) -> bool {
        self.poll_with(Answer::Ended(Ok(())))
    }

    fn poll_with(self: &Arc<Self>, answer: Answer) -> bool {
        !matches!(answer, Answer::Pending)
            && self.settle_predecessors(|earlier| earlier.accept(earlier.ask()))
            && self.accept(answer)
    }

    /// Settles the command if `answer` says that it has ended. Its predecessors must be settled.
    fn accept(self: &Arc<Self>, answer: Answer) -> bool {
        match answer {
            Answer::Ended(result) => self.settle(result),
            // A wait may work where a query does not, and finds out if the device is lost.
            Answer::Refused => self.wait_on_another_thread(),
            Answer::Pending => {}
        }
        self.is_settled()
    }

    fn wait_on_another_thread(self: &Arc<Self>) {
        if !self.has_waiter.swap(true, Ordering::Relaxed) {
            let command = Arc::clone(self);
            pool::WAITS.spawn(Box::new(move || command.wait()));
        }
    }

    /// Like [`Self::wait`], but gives up after `timeout` and returns whether it is settled.
    #[inline]
    pub(crate) fn wait_at_most(self: &Arc<Self>, timeout: Duration) -> bool {
        let stopwatch = (!timeout.is_zero() && !self.is_settled()).then(recorder::start_wait);
        let is_settled = self.poll_at_most(timeout);
        if let (false, Some(stopwatch)) = (is_settled, stopwatch.flatten()) {
            stopwatch.time_out();
        }
        is_settled
    }

    #[inline]
    fn poll_at_most(self: &Arc<Self>, timeout: Duration) -> bool {
        self.hurry();
        if poll_for(timeout.min(SPIN), || self.poll()) {
            return true;
        }
        if timeout <= SPIN {
            return false;
        }
        // Behind a gate the device has nothing to do, and our thread could be held for long.
        if self.own_scheduler().is_some_and(|scheduler| {
            scheduler.backend.driver.tuning.waiter_runs_kernels
                && !scheduler.has_closed_gates()
                && Turn::is_free()
        }) {
            self.wait_on_another_thread();
        }
        poll_since(SPIN, timeout, || self.poll())
    }

    /// Blocks until it has ended, and is settled.
    #[inline]
    pub(crate) fn wait(&self) {
        if self.is_settled() {
            return;
        }
        let _traced = recorder::start_wait();
        self.hurry();
        // One wait for the last command is the quickest. But while a gate is closed we wait for the
        // predecessors first, which keeps us out of the driver for as long as a gate holds us back:
        // there we would spin on a core that the host's work needs, and miss the loss of the device.
        let scheduler = self.own_scheduler();
        let may_be_gated = scheduler.is_some_and(|s| s.has_closed_gates());
        let result = (!may_be_gated).then(|| self.block());
        self.settle_predecessors(|earlier| {
            earlier.settle(match earlier.ask() {
                Answer::Ended(result) => result,
                Answer::Pending | Answer::Refused => earlier.block(),
            });
            true
        });
        self.settle(result.unwrap_or_else(|| self.block()));
    }

    /// Waits for `commands` for at most `patience` in all, and returns whether they are settled.
    /// `Duration::MAX` sets no limit.
    pub(crate) fn wait_for_all(
        commands: impl IntoIterator<Item = Arc<Self>>,
        patience: Duration,
    ) -> bool {
        let mut unsettled = commands.into_iter().filter(|command| !command.is_settled());
        if patience == Duration::MAX {
            unsettled.for_each(|command| command.wait());
            return true;
        }
        let mut start = None;
        unsettled.all(|command| {
            let now = sync::now();
            let waited = now - *start.get_or_insert(now);
            command.wait_at_most(patience.saturating_sub(waited))
        })
    }

    /// Whether the driver says that its operation has started.
    pub(crate) fn is_running(self: &Arc<Self>) -> bool {
        let first = self.first_step();
        let status = first.native_event().and_then(cl::Event::status);
        status.is_ok_and(|status| status <= CL_RUNNING)
    }

    /// The driver's status for its own work, if it has an event. This takes no lock.
    pub(super) fn native_status(&self) -> Option<i32> {
        self.existing_event()?.status().ok()
    }

    /// Calls `settle` on each unsettled predecessor, after that one's own, until it returns false.
    #[inline]
    fn settle_predecessors(&self, settle: impl Fn(&Arc<Self>) -> bool) -> bool {
        // A chain may be a million commands long, so the stack is our own.
        let mut stack = SmallVec::<[(Arc<Self>, usize); 4]>::new();
        let mut own_cursor = 0;
        loop {
            let next = match stack.last_mut() {
                Some((command, cursor)) => command.next_unsettled_predecessor(cursor),
                None => self.next_unsettled_predecessor(&mut own_cursor),
            };
            match next {
                Some(predecessor) => stack.push((predecessor, 0)),
                None => match stack.pop() {
                    Some((command, _)) if settle(&command) => {}
                    Some(_) => return false,
                    None => return true,
                },
            }
        }
    }

    /// The queue's oldest commands come first, so that the stack stays short on a single queue.
    #[inline]
    fn next_unsettled_predecessor(&self, cursor: &mut usize) -> Option<Arc<Self>> {
        if let Origin::Queue {
            timeline, follows, ..
        } = &self.origin
        {
            if let Some(oldest) = timeline.oldest_unsettled_before(*follows) {
                return Some(oldest);
            }
        }
        self.next_unsettled_dependency(cursor)
    }

    fn ask(&self) -> Answer {
        if self.is_settled() {
            return Answer::Ended(self.result());
        }
        // The host's work goes on even if the device is lost, so only opening a gate ends it.
        if let Origin::Gate { .. } = self.origin {
            return Answer::Pending;
        }
        let status = self.native_event().and_then(cl::Event::status);
        match (status, self.check_device()) {
            (Ok(CL_COMPLETE), Ok(())) => Answer::Ended(Ok(())),
            (Ok(code @ ..CL_COMPLETE), Ok(())) => Answer::Ended(Err(self.failed_with(code))),
            (Ok(_), Ok(())) => Answer::Pending,
            (Ok(..=CL_COMPLETE) | Err(_), Err(loss)) => Answer::Ended(Err(loss)),
            // A lost device may call a command pending for ever, so only a wait can tell.
            (Ok(_), Err(_)) | (Err(_), Ok(())) => Answer::Refused,
        }
    }

    /// Blocks until its own work has ended, and returns how.
    fn block(&self) -> Result<()> {
        if let Origin::Gate { opened, .. } = &self.origin {
            opened.wait();
            return self.result();
        }
        let mut has_ended = false;
        loop {
            match self.wait_in_driver(has_ended) {
                Some(Ok(())) => return self.check_device(),
                Some(Err(refusal)) => {
                    if let Some(result) = self.result_after(refusal) {
                        return result;
                    }
                }
                None => {}
            }
            has_ended = poll_for(RETRY_WAIT_AFTER, || matches!(self.ask(), Answer::Ended(_)));
        }
    }

    /// `None` if it is another thread's turn to wait there, or its queue's.
    fn wait_in_driver(&self, has_ended: bool) -> Option<Result<()>> {
        let is_pending = || {
            self.native_status()
                .is_some_and(|status| status > CL_COMPLETE)
        };
        if self.timeline().is_some_and(|timeline| timeline.is_driven()) && is_pending() {
            return None;
        }
        let _turn = match self.scheduler().filter(|_| !has_ended) {
            Some(scheduler) => Some(Turn::take(&scheduler.backend)?),
            None => None,
        };
        Some(match (self.native_event(), self.timeline()) {
            // It ends a burst that the driver will not mark, so nothing follows it on its queue.
            (Err(_), Some(timeline)) => timeline.native().finish(),
            (event, _) => event.and_then(cl::Event::wait),
        })
    }

    /// How the command ended, if that is certain now that the driver's wait has failed.
    fn result_after(&self, refusal: Error) -> Option<Result<()>> {
        // This status, alone among those of a wait, is about the command and not about the call.
        let failure = (refusal.opencl_code() == Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST))
            .then(|| {
                let failed = format!("{} failed", self.label());
                refusal.clone().during(ErrorKind::CommandFailed, failed)
            });
        match (self.ask(), failure) {
            (Answer::Ended(result), failure) => Some(result.and(failure.map_or(Ok(()), Err))),
            (Answer::Refused, Some(failure)) => Some(Err(failure)),
            (Answer::Pending | Answer::Refused, _) => loss::probe_for_loss(self, &refusal).map(Err),
        }
    }

    fn check_device(&self) -> Result<()> {
        self.own_scheduler().map_or(Ok(()), |s| s.check_device())
    }

    #[cold]
    fn failed_with(&self, code: i32) -> Error {
        let (label, status) = (self.label(), Status(code));
        error!(CommandFailed, "{label} failed on the device with {status}").with_status(status)
    }
}
