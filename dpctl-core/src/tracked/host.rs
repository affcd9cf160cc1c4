//! Giving the host access to tracked memory.

use std::ffi::c_void;

use super::TrackedMemory;
use super::history::Events;
use crate::error::Result;
use crate::event::Event;
use crate::os;
use crate::schedule::check_task_can_wait;
use crate::sync::{AtomicBool, AtomicU64, Ordering};

/// The state of the host's read-only view of the memory.
#[derive(Default)]
pub(super) struct HostView {
    /// Whether the host has asked to be shown the bytes, and no command has been given them to write since.
    is_shown: AtomicBool,
    /// How many doubtful reads have been recorded, and how many of them the view is known to reflect.
    doubts: AtomicU64,
    settled_doubts: AtomicU64,
}

impl HostView {
    #[inline]
    pub(super) fn note_doubtful_read(&self) {
        self.doubts.fetch_add(1, Ordering::Release);
    }

    /// A new view reflects the `doubts` whose commands have ended.
    fn begin_showing(&self, doubts: u64) {
        if !self.is_shown.swap(true, Ordering::AcqRel) {
            self.settled_doubts.fetch_max(doubts, Ordering::Release);
        }
    }
}

impl TrackedMemory {
    /// The commands that the host must wait for before it reads the memory, or `writes` it.
    pub fn pending_events(&self, writes: bool) -> Result<Vec<Event>> {
        os::check_not_forked()?;
        let events = self.0.history.lock().before_host(writes);
        let pending = events.iter().filter(|event| !event.command().is_settled());
        Ok(pending.cloned().collect())
    }

    /// Waits until the host may read shared or host memory, which it then may until a command is given
    /// it to write. It returns the failure of a write, once.
    pub fn prepare_host_read(&self) -> Result<()> {
        let (view, allocation) = (&self.0.host, &self.0.allocation);
        let doubts = view.doubts.load(Ordering::Acquire);
        self.wait_until_defined(false)?;
        view.begin_showing(doubts);
        allocation.show_to_host()?;
        if view.settled_doubts.load(Ordering::Acquire) < doubts {
            allocation.show_again_if_changed()?;
            view.settled_doubts.fetch_max(doubts, Ordering::Release);
        }
        Ok(())
    }

    /// Starts the next move that the host would have to wait for before it reads the memory, or
    /// `writes` it. There is none if the memory has arrived, or has [pending](Self::pending_events)
    /// commands.
    pub fn start_move_to_host(&self, writes: bool) -> Result<Option<Event>> {
        let doubts = self.0.host.doubts.load(Ordering::Acquire);
        if !self.pending_events(writes)?.is_empty() {
            return Ok(None);
        }
        self.define_on_host()?;
        if !self.0.contents.is_defined() {
            return Ok(None);
        }
        match writes {
            true => self.hide_from_host()?,
            false => self.0.host.begin_showing(doubts),
        }
        Ok(self
            .0
            .allocation
            .start_move_to_host(writes)?
            .map(Event::another))
    }

    /// Like [`Self::prepare_host_read`], to read and write until the next command that uses it.
    pub fn prepare_host_write(&self) -> Result<()> {
        self.wait_until_defined(true)?;
        self.hide_from_host()?;
        self.0.allocation.bring_to_host()
    }

    /// Waits for all its commands, and gives its address out. From then on it is like any other
    /// allocation too: shared and host memory is with the host now, and after every wait.
    ///
    /// It must not be mixed with the two calls above, nor be of [`ZerosOnDemand`](super::Initially).
    pub fn lend(&self) -> Result<*mut c_void> {
        self.wait_for_commands(true)?;
        self.0.allocation.return_at_waits()?;
        Ok(self.give_out_address())
    }

    /// Ends the host's reading, ahead of a command that writes.
    #[inline]
    pub(super) fn hide_from_host(&self) -> Result<()> {
        if self.0.host.is_shown.load(Ordering::Acquire) {
            self.0.allocation.hide_from_host()?;
            self.0.host.is_shown.store(false, Ordering::Release);
        }
        Ok(())
    }

    fn wait_until_defined(&self, writes: bool) -> Result<()> {
        // Another thread's first use may submit the zeroing between these two steps.
        loop {
            self.wait_for_commands(writes)?;
            self.define_on_host()?;
            if self.0.contents.is_defined() {
                return Ok(());
            }
        }
    }

    fn wait_for_commands(&self, writes: bool) -> Result<()> {
        os::check_not_forked()?;
        let history = self.0.history.lock();
        let (events, mark): (Events, _) = (history.before_host(writes), history.now());
        drop(history);
        check_task_can_wait(|| events.iter().map(|e| e.command().clone()).collect())?;
        // A failed reader did no harm here, and its queue reports it.
        let wait = |event: &Event| match event.passes_failure() {
            true => event.wait(),
            false => event.wait_quietly(),
        };
        let outcome = events.iter().map(wait).fold(Ok(()), Result::and);
        // A write that another thread has submitted since then keeps its failure.
        (self.0.history.lock()).forget_ended_writers(&(0..self.size()), |_, at| at < mark);
        outcome
    }

    fn define_on_host(&self) -> Result<()> {
        if self.0.contents.is_defined() {
            return Ok(());
        }
        self.0.contents.define(|| {
            self.0.allocation.bring_to_host()?;
            // SAFETY: the host has the memory, which no command has used, and whose every other first
            // use waits for this closure.
            unsafe { self.as_ptr().write_bytes(0, self.size()) };
            Ok(None)
        })
    }
}
