//! Copies.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;

use super::Queue;
use super::op::Op;
use crate::error::{Result, bail};
use crate::event::Event;
use crate::memory::Operand;
use crate::os;
use crate::schedule::{Command, Dependencies, Label, Submission};
use crate::threads::team;

/// A checked copy, whose ranges are disjoint, and stay valid and undisturbed until the command has
/// ended.
pub(super) struct Copy<'a> {
    pub(super) to: &'a Operand,
    pub(super) from: &'a Operand,
    /// Never zero.
    pub(super) bytes: usize,
    /// As for [`Queue::copy_eagerly`].
    pub(super) patience: Duration,
}

impl Queue {
    /// Submits a copy of `bytes`. Either side may be USM or ordinary host memory.
    ///
    /// # Safety
    ///
    /// A side that is not USM must be valid for `bytes` until the event ends. Until then nothing
    /// else may touch the destination or write the source.
    #[inline]
    pub unsafe fn copy(
        &self,
        to: *mut c_void,
        from: *const c_void,
        bytes: usize,
        after: &[&Event],
    ) -> Result<Event> {
        // SAFETY: the caller's promise.
        unsafe { self.copy_eagerly(to, from, bytes, after, Duration::ZERO) }
    }

    /// Like [`Self::copy`], for a caller who will wait for the event at once. Where it is faster, the
    /// call waits up to `patience` for earlier commands, and then does the work on this thread.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`].
    pub unsafe fn copy_eagerly(
        &self,
        to: *mut c_void,
        from: *const c_void,
        bytes: usize,
        after: &[&Event],
        patience: Duration,
    ) -> Result<Event> {
        os::check_not_forked()?;
        if bytes == 0 {
            return self.marker(after);
        }
        self.context().backend().usm()?;
        let memory = self.context().memory();
        let addresses = (to.expose_provenance(), from.expose_provenance());
        memory.with_copy_operands(addresses, bytes, |destination, source| {
            if to.addr().abs_diff(from.addr()) < bytes {
                bail!(
                    InvalidPointer,
                    "the copy's source ({from:p}) and destination ({to:p}) overlap: it is {bytes} bytes long"
                );
            }
            let (to, from) = (destination, source);
            self.submit(Op::Copy(Copy { to, from, bytes, patience }), after)
        })
    }
}

impl Copy<'_> {
    #[inline]
    pub(super) fn label(&self) -> Label {
        Label::Copy { bytes: self.bytes }
    }

    /// Does the work on up to `threads` of the host's threads, this one included.
    ///
    /// # Safety
    ///
    /// The host must be able to reach both ranges, and it must be the command's turn to run.
    #[inline]
    pub(super) unsafe fn run_on_host(&self, threads: usize) -> Result<()> {
        team::share(threads, self.bytes, 1, |offset, bytes| {
            let [to, from] = [self.to, self.from].map(|side| side.location.skip(offset).as_ptr());
            // SAFETY: the caller's promise. The ranges are disjoint, and each piece goes to one thread.
            unsafe { to.copy_from_nonoverlapping(from, bytes) }
        })
    }

    pub(super) fn enqueue(
        &self,
        queue: &mut Submission,
        dependencies: Dependencies,
    ) -> Result<Arc<Command>> {
        let (timeline, bytes) = (queue.timeline(), self.bytes);
        queue.describe(|| self.describe());
        // SAFETY: the ranges are checked, or vouched for by the caller of `Queue::copy`.
        queue.enqueue(self.label(), dependencies, |next| unsafe {
            timeline.copy(next, self.to.location, self.from.location, bytes)
        })
    }
}
