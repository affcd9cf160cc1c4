//! Launching kernels.

use dpctl_core::tracked::Access;

use crate::args::Collected;
use crate::{Event, Kernel, KernelArgs, NdRange, Queue, Result};

/// # Kernels
impl Queue {
    /// Submits `kernel` over `range`, with a tuple of [arguments](crate::KernelArg).
    ///
    /// It waits for the commands that its buffers conflict with. It is refused, and nothing runs,
    /// if the number or the types of the arguments, the local memory or the group size certainly
    /// do not fit, as doubles for a `float *` do not. What is only doubtful is logged as a warning,
    /// once: integers for a `float *`, or `&buffer` for a pointer that is not `const`. A
    /// [`TypedKernel`](crate::TypedKernel) refuses those too.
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
    /// - write all of those given as [`Overwrite`](crate::Overwrite), and read none of them first;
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
        admit_arrays(&kernel.0, &mut collected)?;
        // SAFETY: the caller's promise.
        unsafe { self.launch_collected(kernel, range.into(), &collected) }
    }

    /// Not generic, so that it is compiled once for all tuples.
    ///
    /// # Safety
    ///
    /// As for [`Self::launch`].
    pub(crate) unsafe fn launch_collected(
        &self,
        kernel: &Kernel,
        range: NdRange,
        collected: &Collected<'_>,
    ) -> Result<Event> {
        let (
            range,
            Collected {
                args,
                uses,
                indirect,
                ..
            },
        ) = (range.to_core()?, collected);
        // SAFETY: `submit` orders the buffers' other uses, and the caller vouches for the rest.
        self.submit(uses, |after| unsafe {
            self.core
                .launch_reaching(&kernel.0, &range, args, indirect, after)
        })
    }
}

/// Refuses arrays of the wrong type, and notes the reads that the kernel is free to turn into writes.
fn admit_arrays(kernel: &dpctl_core::Kernel, collected: &mut Collected<'_>) -> Result<()> {
    let parameters = kernel.parameters();
    if collected.args.len() != parameters.len() {
        return kernel.check_arguments(&collected.args);
    }
    for array in &collected.arrays {
        let used = array.use_index.map(|index| &mut collected.uses[index]);
        let read = used.filter(|used| used.access == Access::Read);
        kernel.admit_array(array.parameter, array.element, read.is_none())?;
        if let Some(read) = read.filter(|_| parameters[array.parameter].is_const() == Some(false)) {
            read.access = Access::DoubtfulRead;
        }
    }
    Ok(())
}
