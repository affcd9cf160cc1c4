//! Kernel launches.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Queue;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::memory::{Block, Lookup};
use crate::{Arg, Event, Kernel, MemoryTier, NdRange, cl};

/// The arguments that a native kernel holds. Its lock gives exclusive use of that kernel.
#[derive(Default)]
pub(crate) struct Bindings {
    bound: Mutex<Bound>,
    /// Whether other code may set the arguments too.
    shared: AtomicBool,
}

#[derive(Default)]
struct Bound {
    /// By parameter. What is set already is not set again.
    values: Vec<Value>,
    /// The heap's generation when the pointers among `values` were set.
    generation: u64,
    indirect_svm: Vec<usize>,
    indirect_usm: bool,
}

#[derive(Clone, Default, PartialEq)]
enum Value {
    #[default]
    Unknown,
    Bytes(SmallVec<[u8; 16]>),
    Pointer(usize),
    Local(usize),
}

impl Bindings {
    pub(crate) fn share(&self) {
        self.shared.store(true, Ordering::Relaxed);
    }
}

/// The memory that a launch uses.
#[derive(Default)]
struct Uses {
    /// Those that pointer arguments lie in, and then the indirect ones.
    blocks: SmallVec<[Block; 8]>,
    direct: usize,
    /// The heap's generation, or `None` if some pointer is not the heap's.
    generation: Option<u64>,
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
        cl::check_not_forked()?;
        if kernel.context() != self.context() {
            bail!(
                ContextMismatch,
                "kernel `{}` was built in another context than the queue's",
                kernel.name()
            );
        }
        let local = kernel.check_launch(self.device(), range, args)?;
        // SAFETY: the caller vouches for the buffers.
        let uses = unsafe { self.check_memory(kernel, args, indirect) }?;
        let dependencies = self.resolve(after)?;
        let global = range.global.as_opencl();
        if global.contains(&0) {
            return self.submit_no_op(dependencies);
        }

        let mut bound = kernel.bindings().bound.lock();
        // SAFETY: `bound` gives exclusive use, and the arguments are checked.
        unsafe { self.bind(kernel, &mut bound, args, &uses) }?;
        self.submit(dependencies, &uses.blocks, move |queue, after| {
            let _exclusive = bound;
            queue.enqueue(after, |slot| {
                // SAFETY: we still have exclusive use, `check_launch` matched the two ranges,
                // and the caller vouches for the kernel.
                unsafe {
                    slot.launch(
                        kernel.handle(),
                        global,
                        local.as_ref().map(|local| local.as_opencl()),
                    )
                }
                .map_err(|error| refused(error, kernel, range))
            })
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
    ) -> Result<Uses> {
        let (context, backend) = (self.context(), self.context().backend());
        let mut uses = Uses::default();
        let mut strangers = SmallVec::<[usize; 8]>::new();
        let heap = context.heap().lock();
        for (index, arg) in args.iter().enumerate() {
            match arg {
                Arg::Pointer(pointer) if !pointer.is_null() => match heap.lookup(pointer.addr()) {
                    Lookup::Inside(block) | Lookup::End(block) => {
                        // Only the coarse tier needs to know.
                        uses.blocks.extend(context.residency().map(|_| block));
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
        }
        drop(heap);
        for index in strangers {
            // SAFETY: the caller's promise.
            unsafe { self.check_stranger(kernel, index, &args[index]) }?;
        }
        Ok(uses)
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

    /// # Safety
    ///
    /// `bound` must be `kernel`'s, and `args` checked against it.
    #[inline]
    unsafe fn bind(
        &self,
        kernel: &Kernel,
        bound: &mut Bound,
        args: &[Arg],
        uses: &Uses,
    ) -> Result<()> {
        let (backend, native) = (self.context().backend(), kernel.handle());
        let shared = kernel.bindings().shared.load(Ordering::Relaxed);
        // A driver may remember which allocation a pointer lay in, and that may be gone.
        if shared || uses.generation != Some(bound.generation) {
            bound.values.clear();
            bound.generation = uses.generation.unwrap_or(u64::MAX);
        }
        bound.values.resize(args.len(), Value::Unknown);
        for (index, (arg, current)) in args.iter().zip(&mut bound.values).enumerate() {
            let unchanged = match (arg, &*current) {
                (Arg::Scalar(_, new) | Arg::Raw(new), Value::Bytes(old)) => new[..] == old[..],
                (Arg::Pointer(new), Value::Pointer(old)) => new.addr() == *old,
                (Arg::Local(new), Value::Local(old)) => new == old,
                _ => false,
            };
            if unchanged {
                continue;
            }
            let (old, at) = (std::mem::take(current), index as u32);
            // SAFETY: the caller has exclusive use, and has checked each argument's kind.
            let set = unsafe {
                match *arg {
                    Arg::Scalar(_, bytes) | Arg::Raw(bytes) => {
                        native.set_value(at, bytes).map(|()| {
                            let mut kept = if let Value::Bytes(old) = old {
                                old
                            } else {
                                SmallVec::new()
                            };
                            kept.clear();
                            kept.extend_from_slice(bytes);
                            Value::Bytes(kept)
                        })
                    }
                    Arg::Pointer(pointer) if !pointer.is_null() => {
                        let address = pointer.expose_provenance();
                        backend
                            .usm()?
                            .set_argument(native, at, address)
                            .map(|()| Value::Pointer(address))
                    }
                    Arg::Pointer(_) => native
                        .set_value(at, &0usize.to_ne_bytes())
                        .map(|()| Value::Pointer(0)),
                    Arg::Buffer(buffer) => native
                        .set_value(at, &buffer.addr().to_ne_bytes())
                        .map(|()| Value::Unknown),
                    // Most drivers refuse an empty local argument.
                    Arg::Local(bytes) => native
                        .set_local(at, bytes.max(1))
                        .map(|()| Value::Local(bytes)),
                }
            };
            *current = set.map_err(|error| {
                let parameter = kernel.describe_parameter(index);
                error.during(
                    ErrorKind::KernelArgument,
                    format_args!("the driver refused the argument for {parameter}"),
                )
            })?;
        }
        if backend.plain_memory {
            return Ok(());
        }

        if backend.tier == MemoryTier::IntelUsm {
            if !bound.indirect_usm {
                // SAFETY: the caller has exclusive use.
                unsafe { native.allow_indirect_usm() }?;
                bound.indirect_usm = true;
            }
            return Ok(());
        }
        let indirect = uses.blocks[uses.direct..].iter().map(|block| block.start);
        if indirect.len() > 0 || !bound.indirect_svm.is_empty() {
            bound.indirect_svm.clear();
            bound.indirect_svm.extend(indirect);
            // SAFETY: the caller has exclusive use, and the blocks are live.
            let named = unsafe { native.set_indirect_svm(&bound.indirect_svm) };
            // Intel's driver refuses an empty list, and has no need of it.
            if !bound.indirect_svm.is_empty() {
                named?;
            }
        }
        Ok(())
    }
}

#[cold]
fn refused(error: Error, kernel: &Kernel, range: &NdRange) -> Error {
    use opencl_sys::{
        CL_INVALID_GLOBAL_WORK_SIZE, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE,
    };

    let kind = match error.opencl_code() {
        Some(
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_INVALID_GLOBAL_WORK_SIZE,
        ) => ErrorKind::Range,
        _ => ErrorKind::Driver,
    };
    let groups = range
        .local
        .map(|local| format!(" in groups of {local}"))
        .unwrap_or_default();
    error.during(
        kind,
        format_args!(
            "cannot launch kernel `{}` over {}{groups}",
            kernel.name(),
            range.global
        ),
    )
}
