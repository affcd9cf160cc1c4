//! A driver's copies and fills, each behind whatever that driver needs first.

use super::Timeline;
use super::order::marker_after_nothing;
use crate::cl::{self, Enqueue, Location, WaitList};
use crate::device::MemoryTier;
use crate::error::Result;

impl Timeline {
    /// Enqueues a copy as `next`, which is on this timeline.
    ///
    /// # Safety
    ///
    /// As for [`cl::Usm::copy`].
    #[inline]
    pub(crate) unsafe fn copy(
        &self,
        next: Enqueue,
        to: Location,
        from: Location,
        bytes: usize,
    ) -> Result<cl::Event> {
        let (backend, usm) = (self.backend(), self.backend().usm()?);
        // SAFETY: the caller's promise.
        let copy = |next: Enqueue| unsafe { usm.copy(next, to, from, bytes) };
        let may_overtake = backend.driver.workarounds.host_copies_overtake
            && [to, from]
                .iter()
                .any(|side| matches!(side, Location::Elsewhere(_)))
            && next.wait.is_empty()
            && (self.has_commands_in_flight() || self.is_exported());
        match (may_overtake, self.is_in_order) {
            (true, true) => behind(&next.marker()?, next, copy),
            (true, false) => behind(&marker_after_nothing(self)?, next, copy),
            // SAFETY: the caller's promise.
            (false, _) => unsafe { self.write(next, to, copy) },
        }
    }

    /// Enqueues a fill as `next`, which is on this timeline.
    ///
    /// # Safety
    ///
    /// As for [`cl::Usm::fill`].
    #[inline]
    pub(crate) unsafe fn fill(
        &self,
        next: Enqueue,
        to: Location,
        pattern: &[u8],
        bytes: usize,
    ) -> Result<cl::Event> {
        let usm = self.backend().usm()?;
        // SAFETY: the caller's promise.
        unsafe { self.write(next, to, |next| usm.fill(next, to, pattern, bytes)) }
    }

    /// Enqueues `command`, which writes at `to`.
    ///
    /// # Safety
    ///
    /// The region of `to` must live until the command ends.
    #[inline]
    unsafe fn write(
        &self,
        next: Enqueue,
        to: Location,
        command: impl FnOnce(Enqueue) -> Result<cl::Event>,
    ) -> Result<cl::Event> {
        /// To a migration, this size means all of the allocation.
        const WHOLE: usize = 0;

        let backend = self.backend();
        let drops_the_rest = backend.driver.workarounds.partial_writes_drop_the_rest
            && backend.tier == MemoryTier::CoarseSvm
            && matches!(to, Location::Region { .. });
        if !drops_the_rest {
            return command(next);
        }
        // SAFETY: the caller's promise.
        let migration = unsafe { backend.usm()?.migrate(next, to.region_start(), WHOLE) }?;
        behind(&migration, next, command)
    }
}

/// Enqueues `command` on the queue of `next`, with `first` alone in its wait list.
fn behind(
    first: &cl::Event,
    next: Enqueue,
    command: impl FnOnce(Enqueue) -> Result<cl::Event>,
) -> Result<cl::Event> {
    let mut wait = WaitList::default();
    wait.push(first);
    command(next.queue.after(&wait))
}
