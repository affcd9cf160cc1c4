//! Borrowed parts of buffers.
//!
//! A view holds no state of its own, so forgetting one changes nothing.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::{any, fmt};

use bytemuck::Pod;
use dpctl_core::Element;
use dpctl_core::tracked::{Access, TrackedMemory, Use};

use super::{Buffer, Region, RegionMut, element_of};
use crate::{Error, ErrorKind, Result};

/// Elements of a buffer that commands may read, as `&[T]` is to a `Vec<T>`.
pub struct View<'a, T> {
    memory: &'a TrackedMemory,
    /// In bytes.
    offset: usize,
    len: usize,
    element: Element,
    marker: PhantomData<&'a [T]>,
}

impl<'a, T> View<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Some of the elements. Fails if `range` is out of bounds.
    pub fn view(self, range: impl RangeBounds<usize>) -> Result<Self> {
        // Wide enough for `..=usize::MAX`.
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            let message = format!(
                "the range {start}..{end} is not within {} elements",
                self.len
            );
            return Err(Error::new(ErrorKind::InvalidPointer, message));
        }
        Ok(self.part(start as usize, (end - start) as usize))
    }

    /// Consecutive parts of `len` elements. The last may be shorter. Fails if `len` is 0.
    pub fn chunks(self, len: usize) -> Result<impl ExactSizeIterator<Item = Self>> {
        if len == 0 {
            let message = "a chunk needs at least one element";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let starts = (0..self.len).step_by(len);
        Ok(starts.map(move |start| self.part(start, len.min(self.len - start))))
    }

    /// The same bytes as elements of another type, for a kernel that is meant to use their bits.
    /// Fails unless they start and end where such elements can.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let floats = queue.upload(&[1.0f32])?;
    /// assert_eq!(queue.download(floats.view(..)?.cast::<u32>()?)?, [0x3f80_0000]);
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    pub fn cast<U: Pod>(self) -> Result<View<'a, U>>
    where
        T: Pod,
    {
        const { assert!(size_of::<U>() > 0, "a view's elements must have a size") };
        let (bytes, address) = (self.len * size_of::<T>(), self.reading().as_ptr().addr());
        if bytes % size_of::<U>() != 0 || (bytes > 0 && address % align_of::<U>() != 0) {
            let message = format!(
                "{bytes} bytes at offset {} cannot be cast to `{}`, whose size is {} and alignment {}",
                self.offset,
                any::type_name::<U>(),
                size_of::<U>(),
                align_of::<U>()
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(View {
            memory: self.memory,
            offset: self.offset,
            len: bytes / size_of::<U>(),
            element: element_of::<U>(),
            marker: PhantomData,
        })
    }

    /// Takes the elements as an array of `shape`, whose last axis is the fastest, and picks `ranges`
    /// of its axes. Fails unless the shape has as many elements as the view, and contains the ranges.
    pub fn region<const N: usize>(
        self,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<Region<'a, T, N>> {
        Region::new(self.reading(), shape, ranges)
    }

    fn part(self, start: usize, len: usize) -> Self {
        Self {
            offset: self.offset + start * size_of::<T>(),
            len,
            ..self
        }
    }

    #[inline]
    pub(crate) fn element(&self) -> Element {
        self.element
    }

    #[inline]
    pub(crate) fn reading(self) -> Use<'a> {
        self.used_for(Access::Read)
    }

    /// If `access` writes, the caller must hold an exclusive borrow of the elements.
    #[inline]
    pub(crate) fn used_for(self, access: Access) -> Use<'a> {
        let bytes = self.offset..self.offset + self.len * size_of::<T>();
        Use::new(self.memory, bytes, access)
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, address) = (any::type_name::<T>(), self.reading().as_ptr());
        write!(f, "View([{element}; {}] at {address:p})", self.len)
    }
}

/// Elements of a buffer that commands may write, as `&mut [T]` is to a `Vec<T>`.
///
/// Commands on views that do not overlap do not wait for each other, so they can run on different
/// queues or devices at once.
///
/// ```
/// # use dpctl::{DeviceBuffer, Queue};
/// # let (first, second) = (Queue::new()?, Queue::new()?);
/// let mut buffer = DeviceBuffer::zeroed(&first, 4)?;
/// let (left, right) = buffer.view_mut(..)?.split_at(1)?;
/// first.fill(left, 1)?;
/// second.fill(right, 2)?;
/// assert_eq!(first.download(&buffer)?, [1, 2, 2, 2]);
/// # Ok::<(), dpctl::Error>(())
/// ```
///
/// Two views of one buffer cannot be written unless they come from a split:
///
/// ```compile_fail,E0499
/// # fn f(mut buffer: dpctl::DeviceBuffer<u8>) -> dpctl::Result<()> {
/// let (left, right) = (buffer.view_mut(..4)?, buffer.view_mut(2..)?);
/// # Ok(()) }
/// ```
///
/// Nor can a shared borrow be written:
///
/// ```compile_fail,E0277
/// # fn f(queue: dpctl::Queue, buffer: dpctl::DeviceBuffer<u8>) {
/// queue.fill(&buffer, 0u8);
/// # }
/// ```
pub struct ViewMut<'a, T>(View<'a, T>);

impl<'a, T> ViewMut<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Some of the elements, for commands to read. Fails if `range` is out of bounds.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.0.view(range)
    }

    /// Some of the elements, for commands to write. Fails if `range` is out of bounds.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        ViewMut::from(self).narrow(range)
    }

    /// The elements before `middle`, and the rest. Fails if `middle` is out of bounds.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.view(..middle)?), Self(self.0.view(middle..)?)))
    }

    /// Consecutive parts of `len` elements. The last may be shorter. Fails if `len` is 0.
    pub fn chunks(self, len: usize) -> Result<impl ExactSizeIterator<Item = Self>> {
        Ok(self.0.chunks(len)?.map(Self))
    }

    /// Like [`View::cast`].
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>>
    where
        T: Pod,
    {
        self.0.cast().map(ViewMut)
    }

    /// Like [`View::region`], for commands to write.
    pub fn region_mut<const N: usize>(
        self,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<RegionMut<'a, T, N>> {
        self.0.region(shape, ranges).map(RegionMut)
    }

    pub(super) fn narrow(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.view(range).map(Self)
    }

    /// For a command that writes every byte and reads none.
    #[inline]
    pub(crate) fn overwriting(self) -> Use<'a> {
        self.0.used_for(Access::Overwrite)
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ViewMut").field(&self.0).finish()
    }
}

impl<'a, T, K> From<&'a Buffer<T, K>> for View<'a, T> {
    #[inline]
    fn from(buffer: &'a Buffer<T, K>) -> Self {
        Self {
            memory: &buffer.memory,
            offset: 0,
            len: buffer.len,
            element: buffer.element,
            marker: PhantomData,
        }
    }
}

impl<'a, T, K> From<&'a mut Buffer<T, K>> for View<'a, T> {
    #[inline]
    fn from(buffer: &'a mut Buffer<T, K>) -> Self {
        Self::from(&*buffer)
    }
}

impl<'a, T> From<ViewMut<'a, T>> for View<'a, T> {
    fn from(view: ViewMut<'a, T>) -> Self {
        view.0
    }
}

impl<'a, T> From<&'a mut ViewMut<'_, T>> for View<'a, T> {
    fn from(view: &'a mut ViewMut<'_, T>) -> Self {
        view.0
    }
}

impl<'a, T> From<&View<'a, T>> for View<'a, T> {
    fn from(view: &View<'a, T>) -> Self {
        *view
    }
}

impl<'a, T> From<&'a ViewMut<'_, T>> for View<'a, T> {
    fn from(view: &'a ViewMut<'_, T>) -> Self {
        view.0
    }
}

impl<'a, T, K> From<&'a mut Buffer<T, K>> for ViewMut<'a, T> {
    #[inline]
    fn from(buffer: &'a mut Buffer<T, K>) -> Self {
        Self(View::from(&*buffer))
    }
}

impl<'a, T> From<&'a mut ViewMut<'_, T>> for ViewMut<'a, T> {
    fn from(view: &'a mut ViewMut<'_, T>) -> Self {
        Self(view.0)
    }
}
