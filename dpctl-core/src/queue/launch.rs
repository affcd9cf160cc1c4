//! Kernel launches.

use smallvec::SmallVec;
use std::ffi::c_void;

use super::Queue;
use super::bindings::Uses;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::memory::Lookup;
use crate::{Arg, Event, Extents, Kernel, MemoryTier, NdRange, cl};

impl Queue {
    /// Submits `kernel` over `range`. It is refused, and nothing runs, if the arguments or the
    /// range certainly do not fit. One kernel may be launched from many threads at once.
    ///
    /// # Safety
    ///
    /// The kernel must touch only memory that is valid until the event ends, and must not race
    /// with the host or with other commands. Each [`Arg::Buffer`] must be a live `cl_mem`.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        range: &NdRange,
        args: &[Arg],
        after: &[&Event],
    ) -> Result<Event> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_reaching(kernel, range, args, &[], after) }
    }

    /// Like [`Self::launch`], for a kernel that also follows stored pointers into the allocations
    /// at `indirect`.
    ///
    /// # Safety
    ///
    /// As for [`Self::launch`].
    pub unsafe fn launch_reaching(
        &self,
        kernel: &Kernel,
        range: &NdRange,
        args: &[Arg],
        indirect: &[*const c_void],
        after: &[&Event],
    ) -> Result<Event> {
        cl::check_not_forked()?;
        if kernel.context() != self.context() {
            bail!(
                ContextMismatch,
                "kernel `{}` was built in another context than the queue's",
                kernel.name()
            );
        }
        let local = kernel.check_launch(self.device(), range, args)?;
        let mut uses = Uses::default();
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.check_memory(kernel, args, indirect, &mut uses) }?;
        let dependencies = self.resolve(after)?;
        let global = range.global.as_opencl();
        if global.contains(&0) {
            return self.submit_no_op(dependencies);
        }

        // SAFETY: the arguments are checked.
        let bound = unsafe { self.bind(kernel, args, &uses) }?;
        self.submit(dependencies, &uses.blocks, move |queue, after| {
            let launch = cl::Launch {
                kernel: bound.native(kernel),
                global,
                local: local.as_ref().map(Extents::as_opencl),
            };
            // SAFETY: we still have exclusive use, `check_launch` matched the two ranges, and the
            // caller vouches for the kernel.
            unsafe {
                match queue.burst(&after) {
                    Some(burst) => burst.join(|queue| launch.enqueue_without_event(queue)),
                    None => queue.enqueue(after, |slot| launch.enqueue(slot)),
                }
            }
            .map_err(|error| refused(error, kernel, range))
        })
    }

    /// # Safety
    ///
    /// Each [`Arg::Buffer`] must be null or a live `cl_mem`.
    #[inline]
    unsafe fn check_memory(
        &self,
        kernel: &Kernel,
        args: &[Arg],
        indirect: &[*const c_void],
        uses: &mut Uses,
    ) -> Result<()> {
        let (context, backend) = (self.context(), self.context().backend());
        let mut strangers = SmallVec::<[usize; 8]>::new();
        let mut heap = context.heap().lock();
        for (index, arg) in args.iter().enumerate() {
            match arg {
                Arg::Pointer(pointer) if !pointer.is_null() => match heap.lookup(pointer.addr()) {
                    Lookup::Inside(block) | Lookup::End(block) => {
                        // Only the coarse tier needs to know.
                        if context.residency().is_some() {
                            uses.blocks.push(block);
                        }
                    }
                    Lookup::Freed | Lookup::Unknown => strangers.push(index),
                },
                Arg::Buffer(buffer) if !buffer.is_null() => strangers.push(index),
                _ => {}
            }
        }
        uses.direct = uses.blocks.len();
        uses.generation = strangers.is_empty().then(|| heap.generation());
        if !backend.plain_memory && backend.tier != MemoryTier::IntelUsm {
            uses.blocks.extend_from_slice(heap.indirect());
            for pointer in indirect {
                if let Lookup::Inside(block) = heap.lookup(pointer.addr()) {
                    uses.blocks.push(block);
                }
            }
            for arg in args {
                let Arg::Raw(bytes) = arg else { continue };
                // At every offset, since a struct may be packed.
                for word in bytes.array_windows() {
                    if let Lookup::Inside(block) = heap.lookup(usize::from_ne_bytes(*word)) {
                        uses.blocks.push(block);
                    }
                }
            }
            // The caller did not name these, so another thread may free them meanwhile.
            let reached = uses.blocks[uses.direct..].iter();
            uses.holds
                .extend(reached.map(|block| heap.hold(context, block)));
        }
        drop(heap);
        for &index in &strangers {
            // SAFETY: the caller's promise.
            unsafe { self.check_stranger(kernel, index, &args[index]) }?;
        }
        Ok(())
    }

    /// Checks a memory argument that is none of our live allocations.
    ///
    /// # Safety
    ///
    /// An [`Arg::Buffer`] must be a live `cl_mem`.
    unsafe fn check_stranger(&self, kernel: &Kernel, index: usize, arg: &Arg) -> Result<()> {
        let (context, backend) = (self.context(), self.context().backend());
        let parameter = kernel.describe_parameter(index);
        match *arg {
            Arg::Buffer(buffer) => {
                // SAFETY: the caller's promise.
                let owner = unsafe { cl::Mem::retain(buffer) }?.context()?;
                if owner != backend.handle.raw() {
                    bail!(
                        ContextMismatch,
                        "the buffer for {parameter} belongs to another context"
                    );
                }
            }
            Arg::Pointer(pointer) => {
                let (address, found) = (pointer.addr(), context.lookup(pointer.addr()));
                let may_work =
                    backend.plain_memory || backend.is_shared() || self.device().info().system_svm;
                if !may_work
                    || matches!(found, Lookup::Freed)
                    || context.lookup_elsewhere(address).is_some()
                {
                    return Err(context.not_live(
                        address,
                        found,
                        format_args!("the argument for {parameter}"),
                    ));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

#[cold]
fn refused(error: Error, kernel: &Kernel, range: &NdRange) -> Error {
    use opencl_sys::{
        CL_INVALID_GLOBAL_WORK_SIZE, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE,
        CL_OUT_OF_RESOURCES,
    };

    let groups = range.local.map(|local| format!(" in groups of {local}"));
    let mut what = format!(
        "cannot launch kernel `{}` over {}{}",
        kernel.name(),
        range.global,
        groups.unwrap_or_default()
    );
    let group = range.local.map(|local| local.as_opencl().iter().product());
    let promised = kernel.info().work_group_size;
    let kind = match error.opencl_code() {
        Some(
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_INVALID_GLOBAL_WORK_SIZE,
        ) => ErrorKind::Range,
        // We leave this check to a driver that understates the limit.
        Some(CL_OUT_OF_RESOURCES) if group > Some(promised) => {
            what += &format!(" (only groups of up to {promised} work-items are sure to fit)");
            ErrorKind::Range
        }
        _ => ErrorKind::Driver,
    };
    error.during(kind, what)
}
