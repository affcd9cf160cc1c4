//! Host tasks.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::{error, slice};

use bytemuck::Pod;
use dpctl_core::tracked::{self, Access, Use};

use self::private::{Lend, Reading, Slices, Writing};
use crate::{Buffer, Event, Queue, Result, View, ViewMut};

/// # Host tasks
impl Queue {
    /// Submits `task` to run on one of this library's threads, in the queue's order.
    ///
    /// A panic fails its event. After a failed dependency it is dropped without being called. It
    /// may use this library, but waiting for its own queue would be waiting for itself. A task that needs
    /// buffers should get them from [`host_task_with`](Self::host_task_with).
    pub fn host_task(&self, task: impl FnOnce() + Send + 'static) -> Result<Event> {
        self.try_host_task(move || {
            task();
            Ok(())
        })
    }

    /// Like [`host_task`](Self::host_task), for a task whose error fails its event, and is the
    /// [`source`](error::Error::source) of that failure.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let task = queue.try_host_task(|| Err("out of paper".into()))?;
    /// assert!(task.wait().unwrap_err().to_string().contains("out of paper"));
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    pub fn try_host_task(
        &self,
        task: impl FnOnce() -> Result<(), Box<dyn error::Error + Send + Sync>> + Send + 'static,
    ) -> Result<Event> {
        self.submit(&[], |after| {
            self.core
                .host_task(after, |inputs| if inputs.is_ok() { task() } else { Ok(()) })
        })
    }

    /// Submits a task that gets `buffers` as slices: `&[T]` for those that it reads, and `&mut [T]`
    /// for those that are borrowed mutably. It is ordered like a kernel with those arguments, and is
    /// otherwise like [`try_host_task`](Self::try_host_task).
    ///
    /// Memory that the host cannot reach in place, such as a device buffer's, is copied down before
    /// the task and up after it.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let (x, mut sum) = (queue.upload(&[1, 2, 3])?, queue.upload(&[0])?);
    /// queue.host_task_with((&x, &mut sum), |(x, sum)| {
    ///     sum[0] = x.iter().sum();
    ///     Ok(())
    /// })?;
    /// assert_eq!(queue.download(&sum)?, [6]);
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    ///
    /// The slices cannot leave the task:
    ///
    /// ```compile_fail,E0521
    /// # fn f(queue: dpctl::Queue, x: dpctl::DeviceBuffer<u8>) {
    /// let (sender, _receiver) = std::sync::mpsc::channel::<&'static [u8]>();
    /// queue.host_task_with(&x, move |x| Ok(sender.send(x).unwrap()));
    /// # }
    /// ```
    pub fn host_task_with<B: TaskBuffers<Lent = S>, S: Slices>(
        &self,
        buffers: B,
        task: impl for<'s> FnOnce(S::Of<'s>) -> Result<(), Box<dyn error::Error + Send + Sync>>
        + Send
        + 'static,
    ) -> Result<Event> {
        let mut uses = Vec::new();
        buffers.add_uses(&mut uses);
        let sizes: Vec<_> = uses.iter().map(|used| used.bytes.len()).collect();
        let task = move |addresses: &[*mut c_void]| {
            // SAFETY: these are the uses that `buffers` added, and they are ours until this returns.
            task(unsafe { S::take(&mut addresses.iter().copied().zip(sizes)) })
        };
        tracked::host_task(&self.core, &self.explicit(), &uses, S::ALIGNMENT, task).map(Event)
    }
}

/// What [`Queue::host_task_with`] takes: a borrowed buffer, a view, or a tuple of up to 12 of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be given to a host task",
    note = "pass `&buffer`, `&mut buffer`, a view, or a tuple of them"
)]
pub trait TaskBuffers: Lend {}

#[allow(missing_debug_implementations, reason = "no user can name these")]
mod private {
    use super::{PhantomData, Use, c_void};

    pub trait Lend {
        /// Stands for the slices, without the lifetimes of the borrows.
        type Lent: Slices;

        fn add_uses<'a>(&'a self, uses: &mut Vec<Use<'a>>);
    }

    pub trait Slices: 'static {
        type Of<'s>;
        /// The largest among the elements'.
        const ALIGNMENT: usize;

        /// # Safety
        ///
        /// `places` gives the address and the size of each use that the buffers added, in that order.
        /// During `'s` the bytes are initialised and aligned, and free of conflicting use.
        unsafe fn take<'s>(places: &mut impl Iterator<Item = (*mut c_void, usize)>)
        -> Self::Of<'s>;
    }

    pub struct Reading<T>(PhantomData<T>);
    pub struct Writing<T>(PhantomData<T>);
}

macro_rules! slices {
    ($marker:ident, $slice:ty, $make:path) => {
        impl<T: Pod> Slices for $marker<T> {
            type Of<'s> = $slice;
            const ALIGNMENT: usize = align_of::<T>();

            unsafe fn take<'s>(places: &mut impl Iterator<Item = (*mut c_void, usize)>) -> $slice {
                match places.next() {
                    // SAFETY: the caller's promise, and any bytes are a valid `T`.
                    Some((start, bytes @ 1..)) => unsafe {
                        $make(start.cast(), bytes / size_of::<T>())
                    },
                    _ => Default::default(),
                }
            }
        }
    };
}

slices!(Reading, &'s [T], slice::from_raw_parts);
slices!(Writing, &'s mut [T], slice::from_raw_parts_mut);

macro_rules! buffers {
    ($([$($kind:ident)?] $type:ty, $marker:ident $access:ident |$this:ident| $borrowed:expr;)+) => {$(
        impl<T: Pod + Send + Sync, $($kind)?> TaskBuffers for $type {}

        impl<T: Pod + Send + Sync, $($kind)?> Lend for $type {
            type Lent = $marker<T>;

            fn add_uses<'a>(&'a self, uses: &mut Vec<Use<'a>>) {
                let $this = self;
                uses.push(View::<T>::from($borrowed).used_for(Access::$access));
            }
        }
    )+};
}

buffers! {
    [K] &Buffer<T, K>, Reading Read |this| *this;
    [K] &mut Buffer<T, K>, Writing Modify |this| &**this;
    [] View<'_, T>, Reading Read |this| this;
    [] &ViewMut<'_, T>, Reading Read |this| *this;
    [] ViewMut<'_, T>, Writing Modify |this| this;
    [] &mut ViewMut<'_, T>, Writing Modify |this| &**this;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($item:ident)+) => {
        #[doc(hidden)]
        impl<$($item: TaskBuffers),+> TaskBuffers for ($($item,)+) {}

        impl<$($item: Lend),+> Lend for ($($item,)+) {
            type Lent = ($($item::Lent,)+);

            #[allow(non_snake_case)]
            fn add_uses<'a>(&'a self, uses: &mut Vec<Use<'a>>) {
                let ($($item,)+) = self;
                $($item.add_uses(uses);)+
            }
        }

        impl<$($item: Slices),+> Slices for ($($item,)+) {
            type Of<'s> = ($($item::Of<'s>,)+);
            // Alignments are powers of two, so the largest is the highest bit of them all.
            const ALIGNMENT: usize = 1 << ($($item::ALIGNMENT)|+).ilog2();

            unsafe fn take<'s>(places: &mut impl Iterator<Item = (*mut c_void, usize)>) -> Self::Of<'s> {
                // SAFETY: the caller's promise, and each item takes what it added.
                unsafe { ($($item::take(places),)+) }
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);
