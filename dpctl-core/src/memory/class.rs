//! Size classes.

use crate::arg::UsmKind;

/// The alignment of every allocation: that of OpenCL's largest type.
pub(super) const MIN_ALIGNMENT: usize = 128;
/// Sizes are rounded up to one of this many steps between two powers of two.
const STEPS: usize = 8;

/// A size class: blocks that can stand in for each other.
#[derive(Clone, Copy)]
pub(super) struct Class {
    pub(super) kind: UsmKind,
    /// An index into the context's devices.
    pub(super) device: usize,
    pub(super) capacity: usize,
    /// The position of `capacity` among all capacities, or `None` if such blocks are not reused.
    pub(super) step: Option<usize>,
}

impl Class {
    /// The class that serves `bytes`, which is at most `isize::MAX`.
    #[inline]
    pub(super) fn of(kind: UsmKind, device: usize, bytes: usize) -> Self {
        let units = bytes.div_ceil(MIN_ALIGNMENT);
        let shift = (units / STEPS).checked_ilog2().unwrap_or(0) as usize;
        let steps = units.div_ceil(1 << shift);
        let capacity = (steps << shift) * MIN_ALIGNMENT;
        Self {
            kind,
            device,
            capacity,
            step: Some(shift * STEPS + steps),
        }
    }

    /// A class of one block, with nothing to spare.
    pub(super) fn exactly(self, bytes: usize) -> Self {
        Self {
            capacity: bytes,
            step: None,
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_fits_its_sizes_closely_and_has_one_step() {
        let mut sizes: Vec<usize> = (1..40_000).collect();
        sizes.extend((16..63).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]));
        let classes: Vec<_> = sizes
            .iter()
            .map(|&size| Class::of(UsmKind::Host, 0, size))
            .collect();
        for (&size, class) in sizes.iter().zip(&classes) {
            assert!(class.capacity >= size);
            assert!(
                class.capacity - size < MIN_ALIGNMENT + size / STEPS,
                "{size}"
            );
        }
        for pair in classes.windows(2) {
            assert_eq!(
                pair[0].step.cmp(&pair[1].step),
                pair[0].capacity.cmp(&pair[1].capacity)
            );
        }
    }
}
