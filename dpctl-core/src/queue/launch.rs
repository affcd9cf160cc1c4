//! Kernel launches.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::{
    CL_INVALID_GLOBAL_WORK_SIZE, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE,
    CL_OUT_OF_RESOURCES,
};

use super::op::Op;
use super::{Queue, describe};
use crate::arg::Arg;
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::event::Event;
use crate::kernel::{Bound, Kernel};
use crate::memory::{Memory, Uses};
use crate::range::{Extents, NdRange};
use crate::recorder::Work;
use crate::schedule::{Command, Dependencies, Label, Submission};
use crate::{cl, os};

/// A checked launch over a range that is not empty, of a kernel that is sound to run with `args`.
pub(super) struct Launch<'a> {
    pub(super) kernel: &'a Kernel,
    range: &'a NdRange,
    /// The group size to give the driver, which may be one that the user did not name.
    local: Option<Extents>,
    pub(super) args: &'a [Arg<'a>],
    pub(super) uses: &'a Uses,
    purpose: Purpose<'a>,
}

/// Whose kernel a launch runs.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    /// The user's, which follows stored pointers into the allocations at `indirect`.
    User { indirect: &'a [*const c_void] },
    /// Ours, for a strided copy or fill. It follows no stored pointer at all.
    Strided { is_copy: bool, bytes: usize },
}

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
        // SAFETY: the caller's promise.
        unsafe { self.launch_with(kernel, range, args, Purpose::User { indirect }, after) }
    }

    /// # Safety
    ///
    /// As for [`Self::launch`].
    pub(super) unsafe fn launch_with(
        &self,
        kernel: &Kernel,
        range: &NdRange,
        args: &[Arg],
        purpose: Purpose,
        after: &[&Event],
    ) -> Result<Event> {
        let indirect = match purpose {
            Purpose::User { indirect } => Some(indirect),
            Purpose::Strided { .. } => None,
        };
        os::check_not_forked()?;
        if kernel.context() != self.context() {
            bail!(
                ContextMismatch,
                "kernel `{}` was built in another context than the queue's",
                kernel.name()
            );
        }
        let local = kernel.check_launch(self.device(), range, args)?;
        if let Some(offset) = &range.offset {
            kernel.check_offset(self.device(), &range.global, offset)?;
        }
        if let Some(indirect) = indirect.filter(|_| self.context().backend().buffers().is_some()) {
            self.refuse_stored_pointers(kernel, args, indirect)?;
        }
        if self.context().backend().has_private_memory {
            self.check_reach(kernel, args)?;
        }
        let mut uses = Uses::default();
        self.context().memory().find_uses(args, indirect, &mut uses);
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.check_unknown_memory(kernel, args, &uses) }?;
        if range.global.as_opencl().contains(&0) {
            return self.marker(after);
        }
        let launch = Launch {
            kernel,
            range,
            local,
            args,
            uses: &uses,
            purpose,
        };
        self.submit(Op::Launch(&launch), after)
    }

    /// On the buffer tier, the host's addresses mean nothing to a kernel.
    fn refuse_stored_pointers(
        &self,
        kernel: &Kernel,
        args: &[Arg],
        indirect: &[*const c_void],
    ) -> Result<()> {
        let memory = self.context().memory();
        let mut given = args.iter().zip(kernel.parameters());
        if !indirect.is_empty()
            || given.any(|(arg, parameter)| arg.is_address() && parameter.points_to_pointers())
        {
            let name = kernel.name();
            return Err(
                memory.cannot_store(format_args!("have kernel `{name}` follow stored pointers"))
            );
        }
        memory.find_stored_pointer(args).map_or(Ok(()), |index| {
            let parameter = kernel.describe_parameter(index);
            Err(memory.cannot_store(format_args!(
                "pass an address within the value for {parameter}"
            )))
        })
    }

    /// Checks the memory arguments that lie in none of the context's allocations.
    ///
    /// # Safety
    ///
    /// Each [`Arg::Buffer`] must be null or a live `cl_mem`.
    #[inline]
    unsafe fn check_unknown_memory(
        &self,
        kernel: &Kernel,
        args: &[Arg],
        uses: &Uses,
    ) -> Result<()> {
        let (memory, backend) = (self.context().memory(), self.context().backend());
        let mut locations = uses.locations.iter();
        for (index, arg) in args.iter().enumerate() {
            match *arg {
                // SAFETY: the caller's promise.
                Arg::Buffer(_) | Arg::Raw(_) => unsafe { kernel.check_handle(index, arg) }?,
                Arg::Pointer(pointer) if !pointer.is_null() => {
                    let Some(&cl::Location::Elsewhere(address)) = locations.next() else {
                        continue;
                    };
                    let may_work = backend.memory_is_ordinary
                        || backend.is_exported()
                        || self.device().info().system_svm;
                    if !may_work || backend.buffers().is_some() || Memory::is_pooled(address) {
                        let parameter = kernel.describe_parameter(index);
                        let role = format!("the argument for {parameter}");
                        return Err(memory.not_live(address, role));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl<'a> Launch<'a> {
    #[inline]
    pub(super) fn label(&self) -> Label {
        Label::Launch {
            kernel: self.kernel.shared_name(),
            items: self.range.global.volume().unwrap_or(usize::MAX),
        }
    }

    /// Sets the kernel's arguments, which no other thread can change while the result lives.
    #[inline]
    pub(super) fn bind(&self, device: &Device) -> Result<Bound<'a>> {
        // SAFETY: the arguments are checked, and `uses` was found from them.
        unsafe { self.kernel.bind(device, self.args, self.uses) }
    }

    #[inline]
    pub(super) fn enqueue(
        &self,
        bound: &Bound,
        queue: &mut Submission,
        label: Label,
        dependencies: Dependencies,
    ) -> Result<Arc<Command>> {
        queue.describe(|| match self.purpose {
            Purpose::User { .. } => Work::Launch {
                kernel: self.kernel.shared_name(),
                range: NdRange {
                    local: self.local,
                    ..*self.range
                },
            },
            Purpose::Strided { is_copy, bytes } => describe::strided(is_copy, bytes),
        });
        let launch = cl::Launch {
            kernel: bound.native(),
            global: self.range.global.as_opencl(),
            local: self.local.as_ref().map(Extents::as_opencl),
            offset: self.range.offset.as_ref().map(Extents::as_opencl),
        };
        // SAFETY: `bound` gives exclusive use, the check matched the ranges, and the caller of
        // `Queue::launch` vouches for the kernel.
        let enqueued = unsafe {
            if queue.can_burst(&dependencies) {
                queue.burst(label, dependencies, |queue| {
                    launch.enqueue_without_event(queue)
                })
            } else {
                queue.enqueue(label, dependencies, |next| launch.enqueue(next))
            }
        };
        enqueued.map_err(|error| refused(error, self.kernel, self.range))
    }
}

#[cold]
fn refused(error: Error, kernel: &Kernel, range: &NdRange) -> Error {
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
