//! Copies and fills.

use std::sync::Arc;

use bytemuck::Pod;

use crate::{DeviceBuffer, Error, ErrorKind, Event, Queue, Result, View, ViewMut};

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
        let mut data = bytemuck::allocation::try_zeroed_vec(from.len()).map_err(|()| {
            let message = format!("the host has no room for {} bytes", from.reading().len());
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        self.copy_to_slice(&mut data, from)?;
        Ok(data)
    }

    /// Copies between buffers or views.
    pub fn copy<'a, 'b, T: Pod>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        from: impl Into<View<'b, T>>,
    ) -> Result<Event> {
        let (to, from) = (to.into(), from.into());
        check_lengths(to.len(), from.len())?;
        let regions = [to.overwriting(), from.reading()];
        let [to, from] = &regions;
        // SAFETY: the regions have one length, and `submit` orders their other uses.
        self.submit(&regions, |after| unsafe {
            self.core.copy(to.as_ptr(), from.as_ptr(), to.len(), after)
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
        // SAFETY: the wait does not return before the copy has ended.
        unsafe { self.start_copy_from(to.into(), from) }?.wait()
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
        let from = Arc::new(from);
        // SAFETY: the vector is kept, by the callback or else by the wait, until the copy has ended.
        let event = unsafe { self.start_copy_from(to.into(), &from) }?;
        let kept = Arc::clone(&from);
        if event.0.known_outcome().is_none() && event.0.on_end(move || drop(kept)).is_err() {
            event.wait()?;
        }
        Ok(event)
    }

    /// # Safety
    ///
    /// `from` must stay alive and unchanged until the event has ended.
    unsafe fn start_copy_from<T: Pod>(&self, to: ViewMut<'_, T>, from: &[T]) -> Result<Event> {
        check_lengths(to.len(), from.len())?;
        let regions = [to.overwriting()];
        let [to] = &regions;
        // SAFETY: the sides have one length. `submit` orders one, and the caller keeps the other.
        self.submit(&regions, |after| unsafe {
            self.core
                .copy(to.as_ptr(), from.as_ptr().cast(), to.len(), after)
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
        let regions = [from.reading()];
        let [from] = &regions;
        // SAFETY: the sides have one length, and any bytes are a valid `T`. `submit` orders the
        // region's other uses, and the wait does not return before the copy has ended.
        let event = self.submit(&regions, |after| unsafe {
            self.core
                .copy(to.as_mut_ptr().cast(), from.as_ptr(), from.len(), after)
        })?;
        event.wait().inspect_err(|_| from.recover())
    }

    /// Sets every element of a buffer or view to `value`.
    pub fn fill<'a, T: Pod>(&self, to: impl Into<ViewMut<'a, T>>, value: T) -> Result<Event> {
        let (to, pattern) = (to.into(), bytemuck::bytes_of(&value));
        let count = to.len();
        if pattern.len() > dpctl_core::Queue::MAX_PATTERN_BYTES {
            return self.copy_from_vec(to.into_bytes(), pattern.repeat(count));
        }
        let regions = [to.overwriting()];
        // SAFETY: the region holds `count` patterns, and `submit` orders its other uses.
        self.submit(&regions, |after| unsafe {
            self.core.fill(regions[0].as_ptr(), pattern, count, after)
        })
    }

    /// Starts moving shared memory to the queue's device, so that a later kernel need not.
    pub fn prefetch<'a, T: Pod>(&self, memory: impl Into<View<'a, T>>) -> Result<Event> {
        let regions = [memory.into().reading()];
        let [memory] = &regions;
        self.submit(&regions, |after| {
            self.core.prefetch(memory.as_ptr(), memory.len(), after)
        })
    }

    /// Passes a driver's own `advice` about how memory will be used. Other drivers ignore it.
    pub fn advise<'a, T: Pod>(&self, memory: impl Into<View<'a, T>>, advice: i32) -> Result<Event> {
        let regions = [memory.into().reading()];
        let [memory] = &regions;
        self.submit(&regions, |after| {
            self.core
                .mem_advise(memory.as_ptr(), memory.len(), advice, after)
        })
    }
}

/// Whether `slice` is the host's copy of a buffer, which a command would take to the device.
fn is_movable<T>(slice: &[T]) -> bool {
    dpctl_core::Context::has_two_copies(slice.as_ptr().cast())
}

fn check_lengths(to: usize, from: usize) -> Result<()> {
    if to == from {
        return Ok(());
    }
    let message = format!("cannot copy {from} elements into {to}: take a view of the longer side");
    Err(Error::new(ErrorKind::InvalidPointer, message))
}
