//! Drivers fill only with a pattern whose size is a power of two that divides the address, so any
//! other fill is put together from those and from copies.

use std::iter;

use smallvec::SmallVec;

use crate::driver::Driver;

/// The pattern size at which drivers that care reach their full speed.
const WIDE: usize = 16;
/// From this size on, a wide pattern is worth extra commands for the unaligned ends.
const MIN_SPLIT_BYTES: usize = 1 << 20;

pub(super) type Pattern = SmallVec<[u8; WIDE]>;

/// One command of a fill. Offsets count from the fill's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Repeats the `width` bytes that belong at `offset`.
    Repeat {
        offset: usize,
        bytes: usize,
        width: usize,
    },
    /// Copies the fill's first `bytes` to `offset`.
    Double { offset: usize, bytes: usize },
    /// Copies `bytes` from the host's seed to `offset`.
    Seed { offset: usize, bytes: usize },
}

/// The steps that fill `bytes` at `address` with a pattern of `period` bytes.
pub(super) fn plan(
    address: usize,
    bytes: usize,
    period: usize,
    driver: &Driver,
) -> SmallVec<[Step; 4]> {
    let mut steps = SmallVec::new();
    let max_repeats = driver.workarounds.max_fill_repeats.unwrap_or(usize::MAX);
    let widen =
        driver.tuning.widen_fills && (bytes >= MIN_SPLIT_BYTES || (address | bytes) % WIDE == 0);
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
            (
                (left / body_width).min(max_repeats) * body_width,
                body_width,
            )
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
    steps.extend(doublings(offset, bytes));
    steps
}

/// The steps that fill `bytes` by copies of `seed` bytes of whole elements. None reads what another
/// writes, since a driver may read ordinary memory before the copy's turn.
pub(super) fn plan_from_seed(seed: usize, bytes: usize) -> SmallVec<[Step; 4]> {
    let step = |offset| Step::Seed {
        offset,
        bytes: seed.min(bytes - offset),
    };
    (0..bytes).step_by(seed).map(step).collect()
}

/// The steps that extend a fill from `done` bytes, which is not zero, to `total`.
fn doublings(done: usize, total: usize) -> impl Iterator<Item = Step> {
    let offsets = iter::successors(Some(done), |offset| offset.checked_mul(2));
    (offsets.take_while(move |&offset| offset < total)).map(move |offset| Step::Double {
        offset,
        bytes: offset.min(total - offset),
    })
}

/// The `width` bytes that belong at `offset`.
pub(super) fn window(pattern: &[u8], offset: usize, width: usize) -> Pattern {
    pattern
        .iter()
        .cycle()
        .skip(offset % pattern.len())
        .take(width)
        .copied()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn driver(widen: bool) -> Driver {
        let mut driver = Driver::default();
        driver.tuning.widen_fills = widen;
        driver
    }

    #[test]
    fn no_step_repeats_its_pattern_more_often_than_the_driver_can_count() {
        let mut driver = driver(false);
        driver.workarounds.max_fill_repeats = Some(100);
        let repeat = |offset, bytes| Step::Repeat {
            offset,
            bytes,
            width: 2,
        };
        let expected = [repeat(0, 200), repeat(200, 200), repeat(400, 2)];
        assert_eq!(plan(0x1000, 402, 2, &driver)[..], expected);
    }

    #[test]
    fn every_plan_is_legal_and_fills_exactly() {
        for period in (1..=17).chain([24, 64, 127, 128]) {
            let pattern: Vec<u8> = (1..=period as u8).collect();
            for (address, count, widen) in
                (256..275).flat_map(|a| [(a, 1, false), (a, 37, false), (a, 48, true)])
            {
                let mut memory = Vec::new();
                for step in plan(address, period * count, period, &driver(widen)) {
                    match step {
                        Step::Repeat {
                            offset,
                            bytes,
                            width,
                        } => {
                            assert!(width.is_power_of_two() && width <= 128);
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
                        Step::Seed { .. } => panic!("the driver can fill this memory"),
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
        let steps = plan(0x1001, MIN_SPLIT_BYTES, 1, &driver(true));
        assert!(steps.contains(&Step::Repeat {
            offset: 15,
            bytes: MIN_SPLIT_BYTES - 16,
            width: 16
        }));
        assert_eq!(steps.len(), 6);
        assert_eq!(
            plan(0x1001, 100, 1, &driver(true))[..],
            [Step::Repeat {
                offset: 0,
                bytes: 100,
                width: 1
            }]
        );
    }
}
