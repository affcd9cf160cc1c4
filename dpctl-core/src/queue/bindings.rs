//! Setting a kernel's arguments, and remembering them so as not to set them again.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::Queue;
use crate::error::{ErrorKind, Result};
use crate::memory::{Block, Hold};
use crate::{Allocation, AllocationRequest, Arg, Kernel, MemoryTier, ParameterKind, UsmKind, cl};

/// The arguments that a native kernel holds. Its lock gives exclusive use of that kernel.
#[derive(Default)]
pub(crate) struct Bindings {
    bound: Mutex<Bound>,
    /// Whether other code may set the arguments too.
    shared: AtomicBool,
}

impl Bindings {
    pub(crate) fn share(&self) {
        self.shared.store(true, Ordering::Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Bound {
    /// By parameter.
    values: Vec<Value>,
    /// The heap's generation when the pointers among `values` were set.
    generation: u64,
    /// Whether the kernel has been told of memory that it reaches indirectly.
    has_indirect: bool,
    /// What stands in for an empty list of such memory. Drivers refuse an empty one, and NVIDIA's
    /// crashes on a launch whose old list names freed memory.
    placeholder: Option<Allocation>,
    /// What is launched in the kernel's place on a driver whose SVM arguments stick.
    twin: Option<Twin>,
}

struct Twin {
    kernel: cl::Kernel,
    /// For each parameter, whether it has had an SVM pointer.
    stuck: Vec<bool>,
}

impl Bound {
    /// The native kernel that holds the arguments.
    #[inline]
    pub(super) fn native<'a>(&'a self, kernel: &'a Kernel) -> &'a cl::Kernel {
        self.twin
            .as_ref()
            .map_or(kernel.handle(), |twin| &twin.kernel)
    }

    /// Makes sure of a twin that can take `args`.
    fn prepare_twin(&mut self, kernel: &Kernel, args: &[Arg]) -> Result<()> {
        let is_svm = |arg: &Arg| matches!(arg, Arg::Pointer(pointer) if !pointer.is_null());
        let fits = |twin: &Twin| {
            twin.stuck
                .iter()
                .zip(args)
                .all(|(stuck, arg)| !stuck || is_svm(arg))
        };
        match &mut self.twin {
            Some(twin) if fits(twin) => twin
                .stuck
                .iter_mut()
                .zip(args)
                .for_each(|(stuck, arg)| *stuck = is_svm(arg)),
            twin => {
                *twin = Some(Twin {
                    kernel: kernel.new_native()?,
                    stuck: args.iter().map(is_svm).collect(),
                });
                self.values.clear();
                self.has_indirect = false;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Default)]
enum Value {
    #[default]
    Unknown,
    Bytes(SmallVec<[u8; 16]>),
    Pointer(usize),
    Local(usize),
}

impl Value {
    #[inline]
    fn is(&self, arg: &Arg) -> bool {
        match (arg, self) {
            (Arg::Scalar(_, new) | Arg::Raw(new), Self::Bytes(old)) => new[..] == old[..],
            (Arg::Pointer(new), Self::Pointer(old)) => new.addr() == *old,
            (Arg::Local(new), Self::Local(old)) => new == old,
            _ => false,
        }
    }

    #[inline]
    fn remember(&mut self, arg: &Arg) {
        match (*arg, self) {
            (Arg::Scalar(_, new) | Arg::Raw(new), Self::Bytes(old)) if old.len() == new.len() => {
                old.copy_from_slice(new)
            }
            (Arg::Scalar(_, new) | Arg::Raw(new), value) => {
                *value = Self::Bytes(SmallVec::from_slice(new))
            }
            (Arg::Pointer(new), value) => *value = Self::Pointer(new.addr()),
            (Arg::Local(new), value) => *value = Self::Local(new),
            // Its handle may be released, and the address reused.
            (Arg::Buffer(_), value) => *value = Self::Unknown,
        }
    }
}

/// The memory that a launch uses.
#[derive(Default)]
pub(super) struct Uses {
    /// Those that pointer arguments lie in, and then those reached indirectly.
    pub(super) blocks: SmallVec<[Block; 8]>,
    pub(super) direct: usize,
    pub(super) holds: SmallVec<[Hold; 4]>,
    /// The heap's generation, or `None` if some pointer is not the heap's.
    pub(super) generation: Option<u64>,
}

impl Queue {
    /// Sets the arguments, and returns exclusive use of the kernel.
    ///
    /// # Safety
    ///
    /// `args` must have been checked against `kernel`, and `uses` found from them.
    #[inline]
    pub(super) unsafe fn bind<'k>(
        &self,
        kernel: &'k Kernel,
        args: &[Arg],
        uses: &Uses,
    ) -> Result<MutexGuard<'k, Bound>> {
        let bindings = kernel.bindings();
        let mut bound = bindings.bound.lock();
        if self.context().backend().quirks.svm_arguments_stick {
            bound.prepare_twin(kernel, args)?;
        }
        // A driver may remember which allocation a pointer lay in, and that may be gone.
        if bindings.shared.load(Ordering::Relaxed) || uses.generation != Some(bound.generation) {
            bound.values.clear();
            bound.generation = uses.generation.unwrap_or(u64::MAX);
        }
        bound.values.resize(args.len(), Value::Unknown);
        for (index, arg) in args.iter().enumerate() {
            if bound.values[index].is(arg) {
                continue;
            }
            // SAFETY: the lock gives exclusive use, and the caller has checked the argument.
            if let Err(error) = unsafe { self.set(kernel, &bound, index, arg, uses) } {
                bound.values[index] = Value::Unknown;
                let parameter = kernel.describe_parameter(index);
                return Err(error.during(
                    ErrorKind::KernelArgument,
                    format_args!("the driver refused the argument for {parameter}"),
                ));
            }
            bound.values[index].remember(arg);
        }
        if !self.context().backend().plain_memory {
            // SAFETY: the lock gives exclusive use.
            unsafe { self.declare_indirect(kernel, &mut bound, &uses.blocks[uses.direct..]) }?;
        }
        Ok(bound)
    }

    /// Whether USM is better passed as system SVM. Other code's is not, since it may be freed
    /// with a call that waits for its users; and only a USM argument has its parameter checked.
    fn passes_as_svm(&self, kernel: &Kernel, index: usize, uses: &Uses) -> bool {
        self.context().backend().quirks.costly_usm_arguments
            && self.device().info().system_svm
            && uses.generation.is_some()
            && kernel.parameters()[index].kind() == ParameterKind::Pointer
    }

    /// # Safety
    ///
    /// Needs exclusive use of the kernel, whose state `bound` is, and an argument of its
    /// parameter's kind.
    #[inline]
    unsafe fn set(
        &self,
        kernel: &Kernel,
        bound: &Bound,
        index: usize,
        arg: &Arg,
        uses: &Uses,
    ) -> Result<()> {
        let (native, place) = (bound.native(kernel), index as u32);
        // SAFETY: the caller's promise.
        unsafe {
            match *arg {
                Arg::Scalar(_, bytes) | Arg::Raw(bytes) => native.set_value(place, bytes),
                Arg::Pointer(pointer) if pointer.is_null() => {
                    native.set_value(place, &0usize.to_ne_bytes())
                }
                Arg::Pointer(pointer) if self.passes_as_svm(kernel, index, uses) => {
                    native.set_svm(place, pointer.expose_provenance())
                }
                Arg::Pointer(pointer) => self.context().backend().usm()?.set_argument(
                    native,
                    place,
                    pointer.expose_provenance(),
                ),
                Arg::Buffer(buffer) => native.set_value(place, &buffer.addr().to_ne_bytes()),
                // Most drivers refuse an empty local argument.
                Arg::Local(bytes) => native.set_local(place, bytes.max(1)),
            }
        }
    }

    /// # Safety
    ///
    /// Needs exclusive use of the kernel, whose state `bound` is, and live `blocks`.
    unsafe fn declare_indirect(
        &self,
        kernel: &Kernel,
        bound: &mut Bound,
        blocks: &[Block],
    ) -> Result<()> {
        if self.context().memory_tier() == MemoryTier::IntelUsm {
            if !bound.has_indirect {
                // SAFETY: the caller's promise.
                unsafe { bound.native(kernel).allow_indirect_usm() }?;
                bound.has_indirect = true;
            }
            return Ok(());
        }
        let mut addresses: SmallVec<[usize; 8]> = blocks.iter().map(|block| block.start).collect();
        if addresses.is_empty() {
            if !bound.has_indirect {
                return Ok(());
            }
            if bound.placeholder.is_none() {
                bound.placeholder =
                    Some(self.allocate(AllocationRequest::new(UsmKind::Device, 1))?);
            }
            addresses.extend(
                bound
                    .placeholder
                    .as_ref()
                    .map(|memory| memory.as_ptr().addr()),
            );
        }
        // SAFETY: the caller's promise, and the placeholder lives as long as the kernel.
        unsafe { bound.native(kernel).set_indirect_svm(&addresses) }?;
        bound.has_indirect = !blocks.is_empty();
        Ok(())
    }
}
