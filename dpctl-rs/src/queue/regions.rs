//! Copies and fills of regions.

use std::time::Duration;

use bytemuck::Pod;
use dpctl_core::tracked::{self, Strided};

use super::transfer::{check_lengths, is_movable, zeroed_vec};
use crate::{Error, ErrorKind, Event, Queue, Region, RegionMut, Result};

/// # Regions
///
/// These move a box of a 2-D or 3-D array, or of one with any number of axes, in one command. The last
/// axis is the fastest, as in `grid[row][column]`.
///
/// ```
/// # let queue = dpctl::Queue::new()?;
/// let left = queue.upload(&[1, 2, 3, 4, 5, 6])?;
/// let mut right = queue.upload(&[0; 6])?;
/// let last_column = left.region([2, 3], [0..2, 2..3])?;
/// queue.copy_region(right.region_mut([2, 3], [0..2, 0..1])?, last_column)?;
/// assert_eq!(queue.download(&right)?, [3, 0, 0, 6, 0, 0]);
/// assert_eq!(queue.download_region(last_column)?, [3, 6]);
/// # Ok::<(), dpctl::Error>(())
/// ```
impl Queue {
    /// Copies between regions of the same shape.
    pub fn copy_region<T: Pod, const N: usize>(
        &self,
        to: RegionMut<'_, T, N>,
        from: Region<'_, T, N>,
    ) -> Result<Event> {
        if to.shape() != from.shape() {
            let (to, from) = (to.shape(), from.shape());
            let message = format!("cannot copy a region of the shape {from:?} into one of {to:?}");
            return Err(Error::new(ErrorKind::InvalidPointer, message));
        }
        // SAFETY: both ends are tracked.
        unsafe { self.copy_strided(to.0.strided(), from.strided(), &from, Duration::ZERO) }
    }

    /// Copies a slice, which has just the region's elements, into the region, and waits for that.
    pub fn copy_region_from_slice<T: Pod, const N: usize>(
        &self,
        to: RegionMut<'_, T, N>,
        from: &[T],
    ) -> Result<()> {
        let RegionMut(to) = to;
        check_lengths(to.len(), from.len())?;
        self.check_can_wait(to.strided().as_use(to.elements(), true)?.as_slice())?;
        let detour = is_movable(from).then(|| from.to_vec());
        let strides = to.dense_strides();
        let from = untracked(detour.as_deref().unwrap_or(from).as_ptr(), &strides);
        // SAFETY: the slice has the elements, and the wait does not return before the copy has ended.
        unsafe { self.copy_strided(to.strided(), from, &to, Duration::MAX) }?.wait()
    }

    /// A copy of the region's elements, once the commands that write them have ended.
    pub fn download_region<T: Pod, const N: usize>(
        &self,
        from: Region<'_, T, N>,
    ) -> Result<Vec<T>> {
        let used = from.strided().as_use(from.elements(), false)?;
        self.check_can_wait(used.as_slice())?;
        let (mut data, strides) = (zeroed_vec::<T>(from.len())?, from.dense_strides());
        // SAFETY: the vector has room, and the wait does not return before the copy has ended.
        let event = unsafe {
            self.copy_strided(
                untracked(data.as_mut_ptr(), &strides),
                from.strided(),
                &from,
                Duration::MAX,
            )
        }?;
        (event.wait()).inspect_err(|_| {
            used.iter()
                .for_each(|used| used.memory.clear_failure(&used.bytes))
        })?;
        Ok(data)
    }

    /// Sets every element of a region to `value`.
    pub fn fill_region<T: Pod, const N: usize>(
        &self,
        to: RegionMut<'_, T, N>,
        value: T,
    ) -> Result<Event> {
        let (RegionMut(to), element) = (to, bytemuck::bytes_of(&value));
        if element.len() > dpctl_core::Queue::MAX_PATTERN_BYTES {
            let element = element.to_vec();
            // SAFETY: with no strides, the source is that one element, which is kept until the end.
            let event = unsafe {
                self.copy_strided(
                    to.strided(),
                    untracked(element.as_ptr(), &[0; N]),
                    &to,
                    Duration::ZERO,
                )
            }?;
            event.0.keep_until_end(element);
            return Ok(event);
        }
        // SAFETY: the destination is tracked.
        unsafe {
            tracked::fill_strided(
                &self.core,
                to.strided(),
                element,
                &to.shape(),
                &self.explicit(),
            )
        }
        .map(Event)
    }

    /// Copies as many elements as there are in `like`.
    ///
    /// # Safety
    ///
    /// An end that is not tracked must have those elements, free of other use until the event has ended.
    unsafe fn copy_strided<T, const N: usize>(
        &self,
        to: Strided,
        from: Strided,
        like: &Region<'_, T, N>,
        patience: Duration,
    ) -> Result<Event> {
        // SAFETY: the caller's promise.
        unsafe {
            tracked::copy_strided(
                &self.core,
                to,
                from,
                like.elements(),
                &self.explicit(),
                patience,
            )
        }
        .map(Event)
    }
}

fn untracked<T>(start: *const T, strides: &[isize]) -> Strided<'_> {
    Strided {
        memory: None,
        offset: start.expose_provenance(),
        strides,
    }
}
