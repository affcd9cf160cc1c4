//! Copies and fills.

use std::slice;
use std::time::Duration;

use bytemuck::Pod;

use crate::{DeviceBuffer, Download, Error, ErrorKind, Event, Queue, Result, View, ViewMut};

/// # Copies and fills
///
/// The destination comes first, and both sides must have the same length. A call that borrows a
/// slice waits for its copy; the others return an event at once.
impl Queue {
    /// A new device buffer with a copy of `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<DeviceBuffer<T>> {
        DeviceBuffer::from_slice(self, data)
    }

    /// A copy of a buffer or view, once the commands that write it have ended.
    pub fn download<'a, T: Pod>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut data = zeroed_vec(from.len())?;
        self.copy_to_slice(&mut data, from)?;
        Ok(data)
    }

    /// Like [`download`](Self::download), but it returns at once. Later commands may write the buffer,
    /// and wait for the copy.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let mut buffer = queue.upload(&[1, 2, 3])?;
    /// let download = queue.download_async(&buffer)?;
    /// queue.fill(&mut buffer, 0)?;
    /// assert_eq!(pollster::block_on(download)?, [1, 2, 3]);
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    pub fn download_async<'a, T: Pod + Send>(
        &self,
        from: impl Into<View<'a, T>>,
    ) -> Result<Download<T>> {
        let from = from.into();
        self.copy_to_vec(zeroed_vec(from.len())?, from)
    }

    /// Like [`download_async`](Self::download_async), into a vector of the same length, which the
    /// download gives back. A stream of downloads can so use the same few vectors.
    pub fn copy_to_vec<'a, T: Pod + Send>(
        &self,
        mut to: Vec<T>,
        from: impl Into<View<'a, T>>,
    ) -> Result<Download<T>> {
        let from = from.into();
        // SAFETY: the download keeps the vector, whose elements do not move, until the copy has ended.
        let event = unsafe { self.start_copy_to(to.as_mut_ptr(), to.len(), from, Duration::ZERO) }?;
        Ok(Download::new(event, to, &from.reading()))
    }

    /// Copies between buffers or views.
    pub fn copy<'a, 'b, T: Pod>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        from: impl Into<View<'b, T>>,
    ) -> Result<Event> {
        let (to, from) = (to.into(), from.into());
        check_lengths(to.len(), from.len())?;
        let uses = [to.overwriting(), from.reading()];
        let [to, from] = &uses;
        // SAFETY: the sides have one length, and `submit` orders their other uses.
        self.submit(&uses, |after| unsafe {
            self.core
                .copy(to.as_ptr(), from.as_ptr(), to.bytes.len(), after)
        })
    }

    /// Copies a slice into a buffer or view, and waits for that.
    pub fn copy_from_slice<'a, T: Pod>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        from: &[T],
    ) -> Result<()> {
        let detour = is_movable(from).then(|| from.to_vec());
        let from = detour.as_deref().unwrap_or(from);
        let mut to = to.into();
        self.check_can_wait(&[ViewMut::from(&mut to).overwriting()])?;
        // SAFETY: the wait does not return before the copy has ended.
        unsafe { self.start_copy_from(to, from, Duration::MAX) }?.wait()
    }

    /// Copies a vector into a buffer or view without waiting, and drops it when the copy has ended.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let mut buffer = dpctl::DeviceBuffer::zeroed(&queue, 1000)?;
    /// queue.copy_from_vec(&mut buffer, (0..1000).collect())?;
    /// assert_eq!(queue.download(buffer.view(998..)?)?, [998, 999]);
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    pub fn copy_from_vec<'a, T: Pod + Send + Sync>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        from: Vec<T>,
    ) -> Result<Event> {
        // SAFETY: the vector, whose elements do not move, is kept until the copy has ended.
        let event = unsafe { self.start_copy_from(to.into(), &from, Duration::ZERO) }?;
        event.0.keep_until_end(from);
        Ok(event)
    }

    /// # Safety
    ///
    /// `from` must stay alive and unchanged until the event has ended.
    unsafe fn start_copy_from<T: Pod>(
        &self,
        to: ViewMut<'_, T>,
        from: &[T],
        patience: Duration,
    ) -> Result<Event> {
        check_lengths(to.len(), from.len())?;
        let uses = [to.overwriting()];
        let [to] = &uses;
        // SAFETY: the sides have one length. `submit` orders one, and the caller keeps the other.
        self.submit(&uses, |after| unsafe {
            self.core.copy_eagerly(
                to.as_ptr(),
                from.as_ptr().cast(),
                to.bytes.len(),
                after,
                patience,
            )
        })
    }

    /// Copies a buffer or view into a slice, and waits for that.
    pub fn copy_to_slice<'a, T: Pod>(
        &self,
        to: &mut [T],
        from: impl Into<View<'a, T>>,
    ) -> Result<()> {
        let from = from.into();
        check_lengths(to.len(), from.len())?;
        if is_movable(to) {
            return self.download(from).map(|data| to.copy_from_slice(&data));
        }
        let used = from.reading();
        self.check_can_wait(slice::from_ref(&used))?;
        // SAFETY: the wait does not return before the copy has ended.
        let event = unsafe { self.start_copy_to(to.as_mut_ptr(), to.len(), from, Duration::MAX) }?;
        (event.wait()).inspect_err(|_| used.memory.clear_failure(&used.bytes))
    }

    /// # Safety
    ///
    /// The `len` elements at `to` must stay alive and unused until the event has ended.
    unsafe fn start_copy_to<T: Pod>(
        &self,
        to: *mut T,
        len: usize,
        from: View<'_, T>,
        patience: Duration,
    ) -> Result<Event> {
        check_lengths(len, from.len())?;
        let uses = [from.reading()];
        let [from] = &uses;
        // SAFETY: the sides have one length, and any bytes are a valid `T`. `submit` orders one, and
        // the caller keeps the other.
        self.submit(&uses, |after| unsafe {
            self.core
                .copy_eagerly(to.cast(), from.as_ptr(), from.bytes.len(), after, patience)
        })
    }

    /// Sets every element of a buffer or view to `value`.
    pub fn fill<'a, T: Pod>(&self, to: impl Into<ViewMut<'a, T>>, value: T) -> Result<Event> {
        let (to, pattern) = (to.into(), bytemuck::bytes_of(&value));
        let count = to.len();
        if pattern.len() > dpctl_core::Queue::MAX_PATTERN_BYTES {
            return self.copy_from_vec(to.cast()?, pattern.repeat(count));
        }
        let uses = [to.overwriting()];
        // SAFETY: the view holds `count` patterns, and `submit` orders its other uses.
        self.submit(&uses, |after| unsafe {
            self.core.fill(uses[0].as_ptr(), pattern, count, after)
        })
    }

    /// Starts moving shared memory to the queue's device, so that a later kernel need not.
    pub fn prefetch<'a, T: Pod>(&self, memory: impl Into<View<'a, T>>) -> Result<Event> {
        let uses = [memory.into().reading()];
        let [memory] = &uses;
        self.submit(&uses, |after| {
            self.core
                .prefetch(memory.as_ptr(), memory.bytes.len(), after)
        })
    }

    /// Passes a driver's own `advice` about how memory will be used. Other drivers ignore it.
    pub fn advise<'a, T: Pod>(&self, memory: impl Into<View<'a, T>>, advice: i32) -> Result<Event> {
        let uses = [memory.into().reading()];
        let [memory] = &uses;
        self.submit(&uses, |after| {
            self.core
                .mem_advise(memory.as_ptr(), memory.bytes.len(), advice, after)
        })
    }
}

/// Whether `slice` is the host's copy of a buffer, which a command would take to the device.
pub(super) fn is_movable<T>(slice: &[T]) -> bool {
    dpctl_core::Context::has_two_copies(slice.as_ptr().cast())
}

pub(super) fn zeroed_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        let message = format!("the host has no room for {} bytes", len * size_of::<T>());
        Error::new(ErrorKind::OutOfMemory, message)
    })
}

pub(super) fn check_lengths(to: usize, from: usize) -> Result<()> {
    if to == from {
        return Ok(());
    }
    let message = format!("cannot copy {from} elements into {to}: take a view of the longer side");
    Err(Error::new(ErrorKind::InvalidPointer, message))
}
