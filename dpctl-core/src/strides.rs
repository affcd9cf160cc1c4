//! The geometry of a strided copy: which bytes it touches, and its simplest form.
//!
//! Strides are in bytes. An address is that of the element whose indices are all zero.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use crate::error::{Result, bail};

/// The most axes that an array may have, as in NumPy.
const MAX_RANK: usize = 64;

/// The elements that a strided copy or fill moves.
#[derive(Clone, Copy, Debug)]
pub struct Elements<'a> {
    /// The bytes in each one.
    pub size: usize,
    /// How many there are along each axis. With no axes there is one element.
    pub shape: &'a [usize],
}

impl Elements<'_> {
    /// The bytes in all of them, or `usize::MAX` if that is more.
    pub(crate) fn bytes(&self) -> usize {
        (self.shape.iter()).fold(self.size, |bytes, &len| bytes.saturating_mul(len))
    }

    /// The addresses from the lowest byte to the highest, in an array that messages call `role`. It
    /// is empty if there are no elements.
    pub(crate) fn span(&self, start: usize, strides: &[isize], role: &str) -> Result<Range<usize>> {
        let Self { size, shape } = *self;
        if size == 0 {
            bail!(InvalidArgument, "an element cannot have 0 bytes");
        }
        if shape.len() > MAX_RANK || strides.len() != shape.len() {
            bail!(
                InvalidArgument,
                "{role} has {} strides for {} axes: it needs one for each, and at most {MAX_RANK}",
                strides.len(),
                shape.len()
            );
        }
        if shape.contains(&0) {
            return Ok(start..start);
        }
        match span(
            start,
            size,
            shape.iter().copied().zip(strides.iter().copied()),
        ) {
            Some(span) => Ok(span),
            None => bail!(
                InvalidPointer,
                "{role} lies outside any memory, with the shape {shape:?} and the strides {strides:?}"
            ),
        }
    }
}

fn span(
    start: usize,
    size: usize,
    mut axes: impl Iterator<Item = (usize, isize)>,
) -> Option<Range<usize>> {
    let span = axes.try_fold(start..start.checked_add(size)?, |span, (len, stride)| {
        let reach = stride.unsigned_abs().checked_mul(len - 1)?;
        Some(match stride {
            ..0 => span.start.checked_sub(reach)?..span.end,
            0.. => span.start..span.end.checked_add(reach)?,
        })
    })?;
    (span.len() <= isize::MAX as usize).then_some(span)
}

/// The destination or the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    To,
    From,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub(crate) len: usize,
    pub(crate) to: isize,
    pub(crate) from: isize,
}

impl Axis {
    fn stride(&self, end: End) -> isize {
        match end {
            End::To => self.to,
            End::From => self.from,
        }
    }
}

/// A copy of at least one byte, with as few axes as it can have. No two of its destination's bytes
/// coincide, and no address or offset in it overflows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Transfer {
    pub(crate) to: usize,
    pub(crate) from: usize,
    /// How many bytes lie side by side at both ends, at each index.
    pub(crate) run: usize,
    /// The destination's strides are positive, and the smallest comes first.
    pub(crate) axes: SmallVec<[Axis; 4]>,
}

impl Transfer {
    /// Each end is an address and its strides. The result is `None` if there are no elements.
    pub(crate) fn new(
        (to, to_strides): (usize, &[isize]),
        (from, from_strides): (usize, &[isize]),
        elements: Elements,
    ) -> Result<Option<Self>> {
        elements.span(from, from_strides, "the source")?;
        if (elements.span(to, to_strides, "the destination")?).is_empty() {
            return Ok(None);
        }
        let axes = elements.shape.iter().zip(to_strides).zip(from_strides);
        let axes = axes.map(|((&len, &to), &from)| Axis { len, to, from });
        let transfer = Self::simplified(to, from, elements.size, axes);
        let mut inner_bytes = transfer.run;
        for axis in &transfer.axes {
            if axis.to.unsigned_abs() < inner_bytes {
                bail!(
                    InvalidArgument,
                    "the destination's elements overlap or interleave, with the shape {:?} and the \
                     strides {to_strides:?}",
                    elements.shape
                );
            }
            inner_bytes += axis.to.unsigned_abs() * (axis.len - 1);
        }
        Ok(Some(transfer))
    }

    fn simplified(
        mut to: usize,
        mut from: usize,
        mut run: usize,
        axes: impl Iterator<Item = Axis>,
    ) -> Self {
        let mut sorted: SmallVec<[Axis; 4]> = axes.filter(|axis| axis.len > 1).collect();
        for axis in sorted.iter_mut().filter(|axis| axis.to < 0) {
            let last = (axis.len - 1) as isize;
            to = to.wrapping_add_signed(axis.to * last);
            from = from.wrapping_add_signed(axis.from * last);
            (axis.to, axis.from) = (-axis.to, -axis.from);
        }
        sorted.sort_unstable_by_key(|axis| axis.to);
        let mut axes = SmallVec::<[Axis; 4]>::new();
        for axis in sorted {
            let continues = |inner: &Axis| {
                let beyond = |stride: isize| stride.checked_mul(inner.len.try_into().ok()?);
                inner.to > 0
                    && [beyond(inner.to), beyond(inner.from)] == [axis.to, axis.from].map(Some)
            };
            match axes.last_mut() {
                None if [axis.to, axis.from] == [run as isize; 2] => run *= axis.len,
                Some(inner) if continues(inner) => inner.len *= axis.len,
                _ => axes.push(axis),
            }
        }
        Self {
            to,
            from,
            run,
            axes,
        }
    }

    /// How many runs there are.
    pub(crate) fn runs(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// The bytes that it writes.
    pub(crate) fn bytes(&self) -> usize {
        self.run * self.runs()
    }

    /// The addresses from that end's lowest byte to its highest.
    pub(crate) fn span(&self, end: End) -> Range<usize> {
        let start = if end == End::To { self.to } else { self.from };
        let axes = self.axes.iter().map(|axis| (axis.len, axis.stride(end)));
        span(start, self.run, axes).unwrap_or_default()
    }

    /// Whether that end's elements fill their span, apart from those that a stride of 0 repeats.
    pub(crate) fn is_dense(&self, end: End) -> bool {
        let mut axes: SmallVec<[_; 4]> = (self.axes.iter())
            .map(|axis| (axis.stride(end).unsigned_abs(), axis.len))
            .filter(|&(stride, _)| stride != 0)
            .collect();
        axes.sort_unstable();
        let next = |bytes, (stride, len)| (stride == bytes).then(|| bytes * len);
        axes.into_iter().try_fold(self.run, next).is_some()
    }

    /// Whether every byte is copied onto itself.
    pub(crate) fn is_identity(&self) -> bool {
        self.to == self.from && self.axes.iter().all(|axis| axis.to == axis.from)
    }

    /// False only if no byte is both read and written.
    pub(crate) fn may_overlap(&self) -> bool {
        let (to, from) = (self.span(End::To), self.span(End::From));
        if to.end <= from.start || from.end <= to.start {
            return false;
        }
        // Every run starts a multiple of this from its end's first. That tells two columns apart.
        let period = self.strides().fold(0, greatest_common_divisor);
        let gap = self.to.abs_diff(self.from).checked_rem(period);
        gap.is_none_or(|gap| gap < self.run || period - gap < self.run)
    }

    /// The widest word, of up to 16 bytes, that every run is made of and aligned to.
    pub(crate) fn word_size(&self) -> usize {
        let bits = (self.strides()).fold(16 | self.to | self.from | self.run, |all, s| all | s);
        1 << bits.trailing_zeros()
    }

    fn strides(&self) -> impl Iterator<Item = usize> {
        let strides = self.axes.iter().flat_map(|axis| [axis.to, axis.from]);
        strides.map(isize::unsigned_abs)
    }

    /// The same copy in two steps, through a dense buffer whose axes lie in the order and direction
    /// of the end that it is `like`. With `drops_repeats`, what the source repeats is in it only once.
    pub(crate) fn detour(&self, like: End, drops_repeats: bool) -> Detour<'_> {
        let mut order: SmallVec<[usize; 4]> = (0..self.axes.len()).collect();
        order.sort_by_key(|&index| Reverse(self.axes[index].stride(like).unsigned_abs()));
        let mut detour = Detour {
            whole: self,
            strides: SmallVec::from_elem(0, order.len()),
            offset: 0,
            bytes: self.run,
        };
        for index in order.into_iter().rev() {
            let axis = self.axes[index];
            if drops_repeats && axis.from == 0 {
                continue;
            }
            detour.strides[index] = detour.bytes as isize;
            if axis.stride(like) < 0 {
                detour.strides[index] *= -1;
                detour.offset += detour.bytes * (axis.len - 1);
            }
            detour.bytes *= axis.len;
        }
        detour
    }
}

/// The layout of a buffer that a [`Transfer`] passes through.
pub(crate) struct Detour<'a> {
    whole: &'a Transfer,
    strides: SmallVec<[isize; 4]>,
    offset: usize,
    /// The buffer's size.
    pub(crate) bytes: usize,
}

impl Detour<'_> {
    /// The copy into the buffer at `address`, and the copy out of it.
    pub(crate) fn steps(&self, address: usize) -> [Transfer; 2] {
        let (whole, middle) = (self.whole, address + self.offset);
        let axes = whole.axes.iter().zip(&self.strides);
        let first = (axes.clone().filter(|(_, stride)| **stride != 0))
            .map(|(&axis, &to)| Axis { to, ..axis });
        let second = axes.map(|(&axis, &from)| Axis { from, ..axis });
        [
            Transfer::simplified(middle, whole.from, whole.run, first),
            Transfer::simplified(whole.to, middle, whole.run, second),
        ]
    }
}

fn greatest_common_divisor(mut a: usize, mut b: usize) -> usize {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(to: (usize, &[isize]), from: (usize, &[isize]), shape: &[usize]) -> Transfer {
        let transfer = Transfer::new(to, from, Elements { size: 4, shape });
        transfer.unwrap().unwrap()
    }

    #[test]
    fn ends_with_the_same_dense_layout_make_one_run() {
        let strides = &[-4, 999, 12][..];
        let transfer = floats((108, strides), (208, strides), &[3, 1, 5]);
        assert_eq!((transfer.to, transfer.from, transfer.run), (100, 200, 60));
        assert_eq!(transfer.axes[..], []);
    }

    #[test]
    fn columns_of_one_array_overlap_only_if_they_share_one() {
        let two_columns = |to, from| floats((to, &[40, 4]), (from, &[40, 4]), &[10, 2]);
        assert!(!two_columns(1000, 1008).may_overlap());
        assert!(!two_columns(1032, 1000).may_overlap());
        assert!(two_columns(1000, 1004).may_overlap());
        assert!(two_columns(1000, 1036).may_overlap());
    }

    #[test]
    fn a_detour_like_a_dense_end_is_one_run_from_it() {
        let transfer = floats((1000, &[800, 80, 8]), (5008, &[-4, 0, 12]), &[3, 7, 5]);
        assert!(transfer.is_dense(End::From) && !transfer.is_dense(End::To));
        let detour = transfer.detour(End::From, true);
        let [first, _] = detour.steps(9000);
        assert_eq!((detour.bytes, first.to, first.from), (60, 9000, 5000));
        assert_eq!((first.run, first.runs()), (60, 1));
    }
}
