//! Fills.

use std::ffi::c_void;
use std::sync::Arc;

use super::Queue;
use super::fill_plan::{Pattern, Step, plan, plan_from_seed, window};
use super::op::Op;
use crate::cl::{Enqueue, Location};
use crate::error::{Result, bail};
use crate::event::Event;
use crate::memory::Operand;
use crate::schedule::{Command, Dependencies, Label, Submission};
use crate::{os, threads};

const MAX_SEED_BYTES: usize = 4 << 20;

/// A checked fill, whose destination stays valid and undisturbed until the command has ended.
#[derive(Clone)]
pub(super) struct Fill {
    pub(super) to: Operand,
    pattern: Pattern,
    /// A positive multiple of the pattern's size.
    pub(super) bytes: usize,
}

impl Queue {
    /// The longest pattern that [`Self::fill`] takes.
    pub const MAX_PATTERN_BYTES: usize = 128;

    /// Submits a fill with `count` copies of `pattern`, which is 1 to 128 bytes long. The
    /// destination may be USM or ordinary host memory, and needs no alignment.
    ///
    /// # Safety
    ///
    /// A destination that is not USM must be valid for all those bytes until the event ends.
    /// Until then nothing else may touch them.
    pub unsafe fn fill(
        &self,
        to: *mut c_void,
        pattern: &[u8],
        count: usize,
        after: &[&Event],
    ) -> Result<Event> {
        os::check_not_forked()?;
        let (address, period) = (to.expose_provenance(), pattern.len());
        check_pattern(pattern)?;
        let Some(bytes) = count.checked_mul(period) else {
            bail!(
                InvalidPointer,
                "a fill of {count} elements of {period} bytes is larger than any memory"
            );
        };
        if bytes == 0 && address != 0 {
            return self.marker(after);
        }
        self.context().backend().usm()?;
        let memory = self.context().memory();
        let fill = Fill {
            to: memory.operand(address, bytes, "the fill's destination")?,
            pattern: Pattern::from_slice(pattern),
            bytes,
        };
        self.submit(Op::Fill(&fill), after)
    }
}

#[inline]
pub(super) fn check_pattern(pattern: &[u8]) -> Result<()> {
    let (len, limit) = (pattern.len(), Queue::MAX_PATTERN_BYTES);
    if !(1..=limit).contains(&len) {
        bail!(
            InvalidArgument,
            "a fill's pattern must be 1 to {limit} bytes long, not {len}"
        );
    }
    Ok(())
}

impl Fill {
    #[inline]
    pub(super) fn label(&self) -> Label {
        Label::Fill { bytes: self.bytes }
    }

    /// Does the work on up to `threads` of the host's threads, this one included.
    ///
    /// # Safety
    ///
    /// The host must be able to write the destination, and it must be the command's turn to run.
    #[inline]
    pub(super) unsafe fn run_on_host(&self, threads: usize) -> Result<()> {
        threads::team::share(threads, self.bytes, self.pattern.len(), |offset, bytes| {
            let start = self.to.location.skip(offset).as_ptr();
            // SAFETY: the caller's promise. Each piece goes to one thread, and holds whole elements.
            unsafe { threads::fill(start.cast(), &self.pattern, bytes) }
        })
    }

    /// The fill's first bytes, if it must be put together from copies. That is so for memory that may be
    /// either other code's SVM or ordinary, since drivers copy to both but crash on a fill of the second.
    pub(super) fn seed(&self) -> Option<Vec<u8>> {
        let repeats = self.bytes.min(MAX_SEED_BYTES) / self.pattern.len();
        self.to
            .block()
            .is_none()
            .then(|| self.pattern.repeat(repeats))
    }

    /// Enqueues the steps of the fill, and returns the last. Its [`Self::seed`] must outlive that.
    pub(super) fn enqueue(
        &self,
        queue: &mut Submission,
        label: &Label,
        seed: Option<&[u8]>,
        dependencies: Dependencies,
    ) -> Result<Arc<Command>> {
        let backend = queue.backend();
        let (timeline, start, pattern) = (queue.timeline(), self.to.location, &self.pattern);
        let mut enqueue = |index, step, dependencies| {
            let (Step::Repeat { bytes, .. }
            | Step::Double { bytes, .. }
            | Step::Seed { bytes, .. }) = step;
            queue.describe(|| Self::describe_step(index, bytes));
            // SAFETY: `plan` keeps each step aligned and within the checked range, and doubles no more
            // bytes than lie before `offset`, so no copy overlaps.
            let command = |next: Enqueue| unsafe {
                match step {
                    Step::Repeat {
                        offset,
                        bytes,
                        width,
                    } => timeline.fill(
                        next,
                        start.skip(offset),
                        &window(pattern, offset, width),
                        bytes,
                    ),
                    Step::Double { offset, bytes } => {
                        timeline.copy(next, start.skip(offset), start, bytes)
                    }
                    Step::Seed { offset, bytes } => {
                        let seed = seed.unwrap_or_default().as_ptr().expose_provenance();
                        timeline.copy(next, start.skip(offset), Location::Elsewhere(seed), bytes)
                    }
                }
            };
            queue.enqueue(label.clone(), dependencies, command)
        };
        let steps = match seed {
            Some(seed) => plan_from_seed(seed.len(), self.bytes),
            None => plan(start.address(), self.bytes, pattern.len(), &backend.driver),
        };
        if let [only] = steps[..] {
            return enqueue(0, only, dependencies);
        }
        let first = enqueue(0, steps[0], dependencies.for_earlier_step())?;
        let mut last = Arc::clone(&first);
        for (index, &step) in steps.iter().enumerate().skip(1) {
            let mut after = match index + 1 == steps.len() {
                true => dependencies.clone(),
                false => dependencies.for_earlier_step(),
            };
            after.commands.push(Arc::clone(&last));
            match enqueue(index, step, after) {
                Ok(command) => last = command,
                // The earlier steps will write, so the caller needs an event to wait for.
                Err(refusal) => return last.fail_when_ended(refusal).map(|()| last),
            }
        }
        last.set_first_step(first);
        Ok(last)
    }
}
