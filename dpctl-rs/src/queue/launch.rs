//! Launching kernels.

use crate::args::Collected;
use crate::{Event, Kernel, KernelArgs, NdRange, Queue, Result};

/// # Kernels
impl Queue {
    /// Submits `kernel` over `range`, with a tuple of [arguments](crate::KernelArg).
    ///
    /// It waits for the commands that its buffers conflict with. It is refused, and nothing runs,
    /// if the number or the types of the arguments, the local memory or the group size certainly
    /// do not fit.
    ///
    /// ```
    /// # let queue = dpctl::Queue::new()?;
    /// let source = "kernel void scale(float by, global float *data) {
    ///     data[get_global_id(0)] *= by;
    /// }";
    /// let scale = queue.compile(source)?.kernel("scale")?;
    /// let mut data = queue.upload(&[1.0f32, 2.0])?;
    /// // SAFETY: each work-item touches its own element of `data`.
    /// unsafe { queue.launch(&scale, data.len(), (3.0f32, &mut data))? };
    /// assert_eq!(queue.download(&data)?, [3.0, 6.0]);
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The kernel is C that nothing checks. For this range and these arguments it must:
    ///
    /// - stay within the buffers, views and local memory that it is given;
    /// - write only to those given by `&mut` or as a [`ViewMut`](crate::ViewMut);
    /// - have no data race between its work-items, and no other undefined behaviour.
    ///
    /// Memory that it reaches through a raw pointer or a [`Mem`](crate::interop::Mem) must be
    /// valid, and free of conflicting use, until the event has ended. A [`Value`](crate::Value)
    /// must be as large as its parameter, which not every driver can check for a struct.
    ///
    /// ```compile_fail,E0133
    /// # fn f(queue: dpctl::Queue, kernel: dpctl::Kernel) {
    /// queue.launch(&kernel, 1, ());
    /// # }
    /// ```
    ///
    /// One buffer cannot be both an output and another argument:
    ///
    /// ```compile_fail,E0502
    /// # fn f(queue: dpctl::Queue, kernel: dpctl::Kernel, mut x: dpctl::DeviceBuffer<u8>) {
    /// unsafe { queue.launch(&kernel, 1, (&x, &mut x)) };
    /// # }
    /// ```
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        range: impl Into<NdRange>,
        args: impl KernelArgs,
    ) -> Result<Event> {
        let mut collected = Collected::default();
        args.collect_all(&mut collected);
        // SAFETY: the caller's promise.
        unsafe { self.launch_collected(kernel, range.into(), &collected) }
    }

    /// Not generic, so that it is compiled once for all tuples.
    unsafe fn launch_collected(
        &self,
        kernel: &Kernel,
        range: NdRange,
        collected: &Collected<'_>,
    ) -> Result<Event> {
        let (
            range,
            Collected {
                args,
                regions,
                indirect,
            },
        ) = (range.to_core()?, collected);
        // SAFETY: `submit` orders the buffers' other uses, and the caller vouches for the rest.
        self.submit(regions, |after| unsafe {
            self.core
                .launch_reaching(&kernel.0, &range, args, indirect, after)
        })
    }
}
