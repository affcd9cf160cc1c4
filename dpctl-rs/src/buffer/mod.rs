//! Typed buffers that order their own commands.

mod element;
pub mod kind;
mod region;
mod view;

use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::{any, fmt, slice};

use bytemuck::Pod;
use dpctl_core::Element;
use dpctl_core::tracked::{Initially, TrackedMemory};

pub(crate) use self::element::element_of;
use self::kind::{HostAccessible, Kind};
pub use self::region::{Region, RegionMut};
pub use self::view::{View, ViewMut};
use crate::event::Ended;
use crate::{Context, Error, ErrorKind, Queue, Result, UsmKind};

/// A [`Buffer`] on the device, which the host reaches by copying.
pub type DeviceBuffer<T> = Buffer<T, kind::Device>;
/// A [`Buffer`] that moves to whichever side uses it.
pub type SharedBuffer<T> = Buffer<T, kind::Shared>;
/// A [`Buffer`] on the host that devices can reach.
pub type HostBuffer<T> = Buffer<T, kind::Host>;

/// The alignment of OpenCL C's widest type, `double16`.
const MIN_ALIGNMENT: usize = 128;

/// An array of plain data in unified shared memory. Name it as [`DeviceBuffer`], [`SharedBuffer`]
/// or [`HostBuffer`].
///
/// A command that is given `&buffer` reads it, and one that is given `&mut buffer` may write it.
/// The buffer remembers those commands, on every queue of its context, and makes each new one wait
/// for those that it conflicts with. The borrow ends when the command is submitted.
///
/// ```
/// use dpctl::{Queue, SharedBuffer};
///
/// let (first, second) = (Queue::new()?, Queue::new()?);
/// let mut a = first.upload(&[1, 2, 3])?;
/// let mut b = SharedBuffer::zeroed(&first, 3)?;
/// first.copy(&mut b, &a)?;
/// second.fill(&mut a, 0)?; // waits for the copy, which reads `a`
/// assert_eq!(b.read()?, [1, 2, 3]); // waits for the copy, which writes `b`
/// # Ok::<(), dpctl::Error>(())
/// ```
///
/// Dropping a buffer never blocks. Its memory is freed once its commands have ended.
///
/// If a command that writes a buffer fails, so do the commands that go on to use what it wrote.
/// A host access or a download returns the error, and after that the elements that it covered are
/// usable again. So are those that a later command overwrites.
///
/// # What the borrow checker refuses
///
/// A write while the host is reading:
///
/// ```compile_fail,E0502
/// # fn f(queue: dpctl::Queue, mut buffer: dpctl::SharedBuffer<u8>) -> dpctl::Result<()> {
/// let bytes = buffer.read()?;
/// queue.fill(&mut buffer, 0)?;
/// println!("{bytes:?}");
/// # Ok(()) }
/// ```
///
/// Any command while the host is writing:
///
/// ```compile_fail,E0502
/// # fn f(queue: dpctl::Queue, mut buffer: dpctl::SharedBuffer<u8>) -> dpctl::Result<()> {
/// let bytes = buffer.write()?;
/// queue.download(&buffer)?;
/// bytes[0] = 1;
/// # Ok(()) }
/// ```
///
/// A slice that outlives its buffer:
///
/// ```compile_fail,E0505
/// # fn f(buffer: dpctl::SharedBuffer<u8>) -> dpctl::Result<()> {
/// let bytes = buffer.read()?;
/// drop(buffer);
/// println!("{bytes:?}");
/// # Ok(()) }
/// ```
///
/// Host access to device memory:
///
/// ```compile_fail,E0599
/// # fn f(buffer: dpctl::DeviceBuffer<u8>) {
/// buffer.read();
/// # }
/// ```
///
/// Elements that a kernel could make invalid:
///
/// ```compile_fail,E0277
/// # fn f(queue: dpctl::Queue) {
/// queue.upload(&[true, false]);
/// # }
/// ```
pub struct Buffer<T, K> {
    memory: TrackedMemory,
    len: usize,
    alignment: usize,
    element: Element,
    marker: PhantomData<(T, K)>,
}

impl<T: Pod, K: Kind> Buffer<T, K> {
    /// A buffer of `len` zeros, for the queue's device and context.
    pub fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        Self::zeroed_aligned(queue, len, 1)
    }

    /// Like [`zeroed`](Self::zeroed), at an address that is a multiple of `alignment`, a power of
    /// two. Every buffer is aligned to at least 128 bytes.
    pub fn zeroed_aligned(queue: &Queue, len: usize, alignment: usize) -> Result<Self> {
        Self::allocate(queue, len, alignment, Initially::Zeros)
    }

    /// Like [`zeroed`](Self::zeroed), but the zeros are written at the buffer's first use, and not at
    /// all if that use overwrites all of it. A copy or a fill does, and so does a kernel that is given
    /// the buffer as [`Overwrite`](crate::Overwrite).
    ///
    /// Using its [address](Self::as_ptr) alone does not count as a use.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let mut buffer = dpctl::DeviceBuffer::for_overwrite(&queue, 2)?;
    /// queue.fill(&mut buffer, 7)?; // the only command
    /// assert_eq!(queue.download(&buffer)?, [7, 7]);
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    pub fn for_overwrite(queue: &Queue, len: usize) -> Result<Self> {
        Self::allocate(queue, len, 1, Initially::ZerosOnDemand)
    }

    /// A buffer with a copy of `data`, for the queue's device and context. For a device buffer
    /// this waits for the copy, and so for the earlier work of an in-order queue.
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        let mut buffer = Self::allocate(queue, data.len(), 1, Initially::Unspecified)?;
        if K::USM_KIND == UsmKind::Device {
            queue.copy_from_slice(&mut buffer, data)?;
        } else {
            buffer.memory.prepare_host_write()?;
            let start = buffer.memory.as_ptr().cast::<T>();
            // SAFETY: the new allocation holds as many elements, and is the host's alone.
            unsafe { start.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        }
        Ok(buffer)
    }

    /// A new buffer with the same kind, alignment and elements. It does not wait for the copy, which
    /// runs on `queue`.
    pub fn try_clone(&self, queue: &Queue) -> Result<Self> {
        let mut clone = Self::allocate(queue, self.len, self.alignment, Initially::ZerosOnDemand)?;
        queue.copy(&mut clone, self)?;
        Ok(clone)
    }

    /// With [`Initially::Unspecified`], the caller initialises it or drops it.
    fn allocate(queue: &Queue, len: usize, alignment: usize, initially: Initially) -> Result<Self> {
        const { assert!(size_of::<T>() > 0, "a buffer's elements must have a size") };
        let Ok(layout) = std::alloc::Layout::array::<T>(len) else {
            let element = any::type_name::<T>();
            let message = format!("{len} elements of `{element}` overflow the address space");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        };
        if !alignment.is_power_of_two() {
            let message = format!("the alignment {alignment} is not a power of two");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let alignment = alignment.max(layout.align()).max(MIN_ALIGNMENT);
        let layout = (layout.size(), alignment);
        Ok(Self {
            memory: TrackedMemory::new(queue.core(), K::USM_KIND, layout, initially)?,
            len,
            alignment,
            element: element_of::<T>(),
            marker: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The context whose queues can use the buffer.
    pub fn context(&self) -> Context {
        Context(self.memory.context().clone())
    }

    /// Some of the elements, for commands to read. Fails if `range` is out of bounds.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        View::from(self).view(range)
    }

    /// Some of the elements, for commands to write. Fails if `range` is out of bounds.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        ViewMut::from(self).narrow(range)
    }

    /// A box of the elements, for [region copies](Queue#regions) to read. See [`View::region`].
    pub fn region<const N: usize>(
        &self,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<Region<'_, T, N>> {
        View::from(self).region(shape, ranges)
    }

    /// A box of the elements, for [region copies](Queue#regions) to write. See [`View::region`].
    pub fn region_mut<const N: usize>(
        &mut self,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<RegionMut<'_, T, N>> {
        ViewMut::from(self).region_mut(shape, ranges)
    }

    /// The buffer's address, which is the same on the host and on the device. Store it in other
    /// memory to build linked structures, and see [`Indirect`](crate::Indirect) to follow it.
    pub fn as_ptr(&self) -> *const T {
        self.start()
    }

    fn start(&self) -> *mut T {
        self.memory.give_out_address().cast()
    }
}

impl<T: Pod, K: HostAccessible> Buffer<T, K> {
    /// Waits for the commands that write the buffer, and lends its elements to the host.
    pub fn read(&self) -> Result<&[T]> {
        self.memory.prepare_host_read()?;
        // SAFETY: the elements are initialised, and any bytes are a valid `T`. Every writer has
        // ended, and a new one needs `&mut self`.
        Ok(unsafe { slice::from_raw_parts(self.start(), self.len) })
    }

    /// Waits for the commands that use the buffer, and lends its elements to the host to change.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let mut buffer = dpctl::HostBuffer::zeroed(&queue, 3)?;
    /// buffer.write()?[1] = 2.5;
    /// assert_eq!(queue.download(&buffer)?, [0.0, 2.5, 0.0]);
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    pub fn write(&mut self) -> Result<&mut [T]> {
        self.memory.prepare_host_write()?;
        // SAFETY: the elements are initialised, and any bytes are a valid `T`. Every command has
        // ended, and a new one needs to borrow `self`.
        Ok(unsafe { slice::from_raw_parts_mut(self.start(), self.len) })
    }

    /// Like [`read`](Self::read), and it suspends where that would block.
    pub async fn read_async(&self) -> Result<&[T]> {
        arrival(&self.memory, false).await?;
        self.read()
    }

    /// Like [`write`](Self::write), and it suspends where that would block.
    pub async fn write_async(&mut self) -> Result<&mut [T]> {
        arrival(&self.memory, true).await?;
        self.write()
    }
}

/// Ends when the host has nothing to wait for before it reads `memory`, or `writes` it.
async fn arrival(memory: &TrackedMemory, writes: bool) -> Result<()> {
    for command in memory.pending_events(writes)? {
        Ended::new(command).await?;
    }
    while let Some(step) = memory.start_move_to_host(writes)? {
        crate::Event(step).await?;
    }
    Ok(())
}

impl<T, K: Kind> fmt::Debug for Buffer<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, element) = (K::USM_KIND, any::type_name::<T>());
        write!(
            f,
            "{kind:?}Buffer([{element}; {}] at {:p})",
            self.len,
            self.memory.as_ptr()
        )
    }
}
