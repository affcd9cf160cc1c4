//! Borrowed boxes of buffers that hold arrays of several axes.

use std::marker::PhantomData;
use std::ops::Range;
use std::{any, array, fmt};

use dpctl_core::Elements;
use dpctl_core::tracked::{Strided, TrackedMemory, Use};

use crate::{Error, ErrorKind, Result};

/// A box of an array with `N` axes, such as a tile or a column of a matrix, that
/// [region copies](crate::Queue#regions) may read. [`View::region`](crate::View::region) makes one.
pub struct Region<'a, T, const N: usize> {
    memory: &'a TrackedMemory,
    /// Of the first element, in bytes, as the strides are.
    offset: usize,
    shape: [usize; N],
    strides: [isize; N],
    marker: PhantomData<&'a [T]>,
}

/// A [`Region`] that commands may write.
pub struct RegionMut<'a, T, const N: usize>(pub(crate) Region<'a, T, N>);

impl<'a, T, const N: usize> Region<'a, T, N> {
    pub(super) fn new(
        array: Use<'a>,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<Self> {
        let refuse = |message| Err(Error::new(ErrorKind::InvalidPointer, message));
        let len = array.bytes.len() / size_of::<T>();
        if volume(shape) != len {
            return refuse(format!(
                "an array of the shape {shape:?} does not have {len} elements"
            ));
        }
        if (ranges.iter().zip(shape)).any(|(range, len)| range.start > range.end || range.end > len)
        {
            return refuse(format!(
                "the ranges {ranges:?} are not within the shape {shape:?}"
            ));
        }
        let strides = dense_strides::<T, N>(shape);
        let steps =
            (ranges.iter().zip(strides)).map(|(range, stride)| range.start * stride.unsigned_abs());
        Ok(Self {
            memory: array.memory,
            offset: array.bytes.start + steps.sum::<usize>(),
            shape: array::from_fn(|axis| ranges[axis].len()),
            strides,
            marker: PhantomData,
        })
    }

    /// The number of elements along each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    pub(crate) fn len(&self) -> usize {
        volume(self.shape)
    }

    pub(crate) fn elements(&self) -> Elements<'_> {
        Elements {
            size: size_of::<T>(),
            shape: &self.shape,
        }
    }

    pub(crate) fn strided(&self) -> Strided<'_> {
        Strided {
            memory: Some(self.memory),
            offset: self.offset,
            strides: &self.strides,
        }
    }

    /// The strides that its elements have in a slice of their own.
    pub(crate) fn dense_strides(&self) -> [isize; N] {
        dense_strides::<T, N>(self.shape)
    }
}

impl<T, const N: usize> RegionMut<'_, T, N> {
    /// The number of elements along each axis.
    pub fn shape(&self) -> [usize; N] {
        self.0.shape
    }
}

fn volume<const N: usize>(shape: [usize; N]) -> usize {
    shape.into_iter().fold(1, usize::saturating_mul)
}

/// An array of `shape` must fit in memory. If it is empty, its other axes may be of any length, so its
/// strides are zero.
fn dense_strides<T, const N: usize>(shape: [usize; N]) -> [isize; N] {
    if volume(shape) == 0 {
        return [0; N];
    }
    array::from_fn(|axis| (shape[axis + 1..].iter().product::<usize>() * size_of::<T>()) as isize)
}

impl<T, const N: usize> Clone for Region<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for Region<'_, T, N> {}

impl<T, const N: usize> fmt::Debug for Region<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.memory.as_ptr().wrapping_byte_add(self.offset);
        write!(
            f,
            "Region({:?} of {} at {address:p})",
            self.shape,
            any::type_name::<T>()
        )
    }
}

impl<T, const N: usize> fmt::Debug for RegionMut<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RegionMut").field(&self.0).finish()
    }
}
