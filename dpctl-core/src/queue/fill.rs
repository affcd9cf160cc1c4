//! Fills. Drivers take only patterns whose size is a power of two that divides the address, so
//! any other fill is put together from those and from copies.

use std::ffi::c_void;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Queue;
use super::copy::{MAX_INLINE_BYTES, keep_borrowed};
use crate::cl;
use crate::error::{Result, bail};
use crate::event::{Command, Dependencies, Event};
use crate::host::{self, team};
use crate::memory::Operand;

const MAX_PATTERN_BYTES: usize = 128;
/// The pattern size at which drivers that care reach their full speed.
const WIDE: usize = 16;
/// From this size on, a wide pattern is worth extra commands for the unaligned ends.
const MIN_SPLIT_BYTES: usize = 1 << 20;

type Pattern = SmallVec<[u8; WIDE]>;

/// One command of a fill. Offsets count from the fill's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    /// Repeats the `width` bytes that belong at `offset`.
    Repeat {
        offset: usize,
        bytes: usize,
        width: usize,
    },
    /// Copies the fill's first `bytes` to `offset`.
    Double { offset: usize, bytes: usize },
}

/// The steps that fill `bytes` at `address` with a pattern of `period` bytes.
fn plan(address: usize, bytes: usize, period: usize, widen: bool) -> SmallVec<[Step; 4]> {
    let mut steps = SmallVec::new();
    let widen = widen && (bytes >= MIN_SPLIT_BYTES || (address | bytes).is_multiple_of(WIDE));
    let body_width = if widen { period.max(WIDE) } else { period };
    // Other periods get their first element piece by piece, and then double it.
    let direct = if period.is_power_of_two() {
        bytes
    } else {
        period
    };
    let mut offset = 0;
    while offset < direct {
        let (alignment, left) = (1 << (address + offset).trailing_zeros(), direct - offset);
        let step = if period.is_power_of_two() && body_width <= alignment.min(left) {
            (left - left % body_width, body_width)
        } else {
            let piece = alignment.min(1 << left.ilog2());
            (piece, piece)
        };
        steps.push(Step::Repeat {
            offset,
            bytes: step.0,
            width: step.1,
        });
        offset += step.0;
    }
    while offset < bytes {
        let copied = offset.min(bytes - offset);
        steps.push(Step::Double {
            offset,
            bytes: copied,
        });
        offset += copied;
    }
    steps
}

/// The `width` bytes that belong at `offset`.
fn window(pattern: &[u8], offset: usize, width: usize) -> Pattern {
    pattern
        .iter()
        .cycle()
        .skip(offset % pattern.len())
        .take(width)
        .copied()
        .collect()
}

impl Queue {
    /// The longest pattern that [`Self::fill`] takes.
    pub const MAX_PATTERN_BYTES: usize = MAX_PATTERN_BYTES;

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
        cl::check_not_forked()?;
        let (address, period) = (to.expose_provenance(), pattern.len());
        if !(1..=MAX_PATTERN_BYTES).contains(&period) {
            bail!(
                InvalidArgument,
                "a fill's pattern must be 1 to {MAX_PATTERN_BYTES} bytes long, not {period}"
            );
        }
        let Some(bytes) = count.checked_mul(period) else {
            bail!(
                InvalidPointer,
                "a fill of {count} elements of {period} bytes is larger than any memory"
            );
        };
        if bytes == 0 && address != 0 {
            return self.marker(after);
        }
        let backend = self.context().backend();
        let usm = backend.usm()?;
        let operand = self
            .context()
            .operand(address, bytes, "the fill's destination")?;
        let dependencies = self.resolve(after)?;

        // In a shared context, memory that we do not know may be other code's SVM.
        let may_be_foreign = backend.is_shared() && !backend.plain_memory;
        let is_host_memory = match operand {
            Operand::Usm(_) => false,
            Operand::Ordinary => !may_be_foreign,
            Operand::Borrowed(_) => true,
        };
        if bytes <= MAX_INLINE_BYTES
            && (is_host_memory || backend.plain_memory)
            && self.can_run_inline(&dependencies)
        {
            // SAFETY: the host can reach the range, which is checked or vouched for, and
            // everything ordered before the fill has ended.
            unsafe { host::fill(address, pattern, bytes) };
            return Ok(self.ran_inline(dependencies));
        }
        // PoCL crashes when asked to fill memory that is not its own.
        if let Some(size) = self.team_for(bytes).or(is_host_memory.then_some(1)) {
            let pattern = Pattern::from_slice(pattern);
            let event = self.submit_host_work(dependencies, &[], move || {
                // SAFETY: the range stays valid until the event ends, and each piece of it goes to
                // one thread and holds whole elements.
                team::share(size, bytes, period, |offset, bytes| unsafe {
                    host::fill(address + offset, &pattern, bytes);
                })
            })?;
            keep_borrowed(&event, [operand]);
            return Ok(event);
        }

        let steps = plan(address, bytes, period, backend.quirks.prefers_wide_fills);
        // SAFETY: `plan` keeps each step aligned and within the range, which is checked or vouched
        // for, and doubles no more bytes than lie before `offset`, so no copy overlaps.
        let enqueue = |slot: cl::Slot, step| unsafe {
            match step {
                Step::Repeat {
                    offset,
                    bytes,
                    width,
                } => usm.fill(
                    slot,
                    address + offset,
                    &window(pattern, offset, width),
                    bytes,
                ),
                Step::Double { offset, bytes } => usm.copy(slot, address + offset, address, bytes),
            }
        };
        let (mut first, mut previous) = (None, None::<Arc<Command>>);
        let event = self.submit(
            dependencies,
            operand.block().as_slice(),
            |queue, mut after| {
                for &step in &steps[..steps.len() - 1] {
                    let before =
                        Dependencies::hidden(after.commands.iter().chain(&previous).cloned());
                    let command = queue.enqueue(before, |slot| enqueue(slot, step))?;
                    first.get_or_insert_with(|| Arc::clone(&command));
                    previous = Some(command);
                }
                after.commands.extend(previous.clone());
                queue.enqueue(after, |slot| enqueue(slot, steps[steps.len() - 1]))
            },
        );
        match (&event, first, previous) {
            (Ok(event), Some(first), _) => event.command().set_first_step(first),
            // The caller gets no event to wait for, so nothing may be left writing.
            (Err(_), _, Some(previous)) => previous.wait(),
            _ => {}
        }
        event
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_plan_is_legal_and_fills_exactly() {
        for period in (1..=17).chain([24, 64, 127, 128]) {
            let pattern: Vec<u8> = (1..=period as u8).collect();
            for (address, count, widen) in
                (256..275).flat_map(|a| [(a, 1, false), (a, 37, false), (a, 48, true)])
            {
                let mut memory = Vec::new();
                for step in plan(address, period * count, period, widen) {
                    match step {
                        Step::Repeat {
                            offset,
                            bytes,
                            width,
                        } => {
                            assert!(width.is_power_of_two() && width <= MAX_PATTERN_BYTES);
                            assert_eq!(
                                (offset, (address + offset) % width, bytes % width),
                                (memory.len(), 0, 0)
                            );
                            memory.extend(window(&pattern, offset, width).repeat(bytes / width));
                        }
                        Step::Double { offset, bytes } => {
                            assert_eq!(offset, memory.len());
                            memory.extend_from_within(..bytes);
                        }
                    }
                }
                assert_eq!(
                    memory,
                    pattern.repeat(count),
                    "period {period} at {address}"
                );
            }
        }
    }

    #[test]
    fn a_large_fill_is_widened_between_its_ragged_ends() {
        let steps = plan(0x1001, MIN_SPLIT_BYTES, 1, true);
        assert!(steps.contains(&Step::Repeat {
            offset: 15,
            bytes: MIN_SPLIT_BYTES - 16,
            width: 16
        }));
        assert_eq!(steps.len(), 6);
        assert_eq!(
            plan(0x1001, 100, 1, true)[..],
            [Step::Repeat {
                offset: 0,
                bytes: 100,
                width: 1
            }]
        );
    }
}
