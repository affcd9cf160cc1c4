//! Setting a kernel's arguments, and remembering them so as not to set them again.

use smallvec::SmallVec;

use super::Kernel;
use super::interior::Plan;
use crate::arg::Arg;
use crate::cl::{self, Location};
use crate::device::{Device, MemoryTier};
use crate::error::{ErrorKind, Result};
use crate::memory::{Block, Uses};
use crate::signature::ParameterKind;
use crate::sync::{AtomicBool, Mutex, MutexGuard, Ordering};

/// The arguments that a native kernel holds. Its lock gives exclusive use of that kernel.
#[derive(Default)]
pub(super) struct Arguments {
    state: Mutex<State>,
    /// Whether other code may set the arguments too.
    is_exported: AtomicBool,
}

impl Arguments {
    pub(super) fn export(&self) {
        self.is_exported.store(true, Ordering::Relaxed);
    }
}

#[derive(Default)]
struct State {
    /// By parameter.
    values: Vec<Value>,
    /// [`Uses::generation`] when the pointers among `values` were set.
    generation: Option<u64>,
    /// Whether the kernel has a list of memory that it reaches indirectly.
    has_indirect: bool,
    /// Whether it has the flags that let it reach all of Intel's USM.
    may_reach_any_usm: bool,
    /// What is launched in the kernel's place on a driver whose SVM arguments stick.
    copy: Option<KernelCopy>,
}

struct KernelCopy {
    kernel: cl::Kernel,
    /// For each parameter, whether it has had an SVM pointer.
    is_stuck: Vec<bool>,
}

/// Exclusive use of a kernel whose arguments are set.
pub(crate) struct Bound<'a> {
    kernel: &'a Kernel,
    state: MutexGuard<'a, State>,
    /// The sub-buffers among the arguments. A kernel does not keep those alive, but a command does.
    _parts: Vec<(usize, cl::Mem)>,
}

impl Kernel {
    /// Sets the arguments for a launch on `device`.
    ///
    /// # Safety
    ///
    /// `args` must have been checked against the kernel, and `uses` found from them.
    #[inline]
    pub(crate) unsafe fn bind(
        &self,
        device: &Device,
        args: &[Arg],
        uses: &Uses,
    ) -> Result<Bound<'_>> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.context().backend().buffers() {
                Some(buffers) if uses.locations.iter().any(|location| location.offset() > 0) => {
                    self.bind_interior(buffers, device, args, uses)
                }
                _ => self.set_arguments(device, args, &uses.locations, uses),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::bind`].
    #[inline(never)]
    unsafe fn bind_interior(
        &self,
        buffers: &cl::Buffers,
        device: &Device,
        args: &[Arg],
        uses: &Uses,
    ) -> Result<Bound<'_>> {
        let plan = self.plan_interior(buffers, args, &uses.locations)?;
        let kernel = match plan {
            Plan::SubBuffers(_) => self,
            Plan::Shifted(twin, _) => twin,
        };
        let (args, locations) = plan.rewrite(args, &uses.locations);
        // SAFETY: the caller's promise, and the plan has made the arguments fit its kernel.
        let mut bound = unsafe { kernel.set_arguments(device, &args, &locations, uses) }?;
        drop(args);
        if let Plan::SubBuffers(parts) = plan {
            bound._parts = parts;
        }
        Ok(bound)
    }

    /// # Safety
    ///
    /// As for [`Self::bind`]. `locations` are those of the pointers among `args` that are not null.
    #[inline(always)]
    unsafe fn set_arguments(
        &self,
        device: &Device,
        args: &[Arg],
        locations: &[Location],
        uses: &Uses,
    ) -> Result<Bound<'_>> {
        let (arguments, backend) = (&self.0.arguments, self.context().backend());
        let mut bound = Bound {
            kernel: self,
            state: arguments.state.lock(),
            _parts: Vec::new(),
        };
        if backend.driver.workarounds.svm_arguments_stick {
            bound.prepare_copy(args)?;
        }
        // A driver may remember which allocation a pointer lay in, and that may be gone.
        if arguments.is_exported.load(Ordering::Relaxed)
            || uses.generation.is_none()
            || uses.generation != bound.state.generation
        {
            bound.state.values.clear();
            bound.state.generation = uses.generation;
        }
        bound.state.values.resize(args.len(), Value::Unknown);
        // Other code's USM stays USM, since it may be freed with a call that waits for its users.
        let as_svm = backend.driver.tuning.pass_usm_as_svm
            && device.info().system_svm
            && uses.generation.is_some();
        let mut locations = locations.iter().copied();
        for (index, arg) in args.iter().enumerate() {
            let location = arg.is_address().then(|| locations.next()).flatten();
            if bound.state.values[index].is(arg) {
                continue;
            }
            // Its bytes may move on touch, which must not happen under a lock of the driver's.
            bound.state.values[index].remember(arg);
            // SAFETY: the caller has checked the argument.
            if let Err(error) = unsafe { bound.set(index, arg, location, as_svm) } {
                bound.state.values[index] = Value::Unknown;
                let parameter = self.describe_parameter(index);
                let refused = format!("the driver refused the argument for {parameter}");
                return Err(error.during(ErrorKind::KernelArgument, refused));
            }
        }
        if !backend.memory_is_ordinary {
            // SAFETY: `uses` holds those blocks.
            unsafe { bound.declare_indirect(device, uses.indirect()) }?;
        }
        Ok(bound)
    }
}

impl Bound<'_> {
    /// The native kernel that holds the arguments.
    #[inline]
    pub(crate) fn native(&self) -> &cl::Kernel {
        let copy = self.state.copy.as_ref();
        copy.map_or(self.kernel.handle(), |copy| &copy.kernel)
    }

    /// Makes sure of a copy of the kernel that can take `args`.
    fn prepare_copy(&mut self, args: &[Arg]) -> Result<()> {
        let state = &mut *self.state;
        let can_take = |copy: &KernelCopy| {
            let mut parameters = copy.is_stuck.iter().zip(args);
            parameters.all(|(is_stuck, arg)| !is_stuck || arg.is_address())
        };
        match &mut state.copy {
            Some(copy) if can_take(copy) => {
                let parameters = copy.is_stuck.iter_mut().zip(args);
                parameters.for_each(|(is_stuck, arg)| *is_stuck = arg.is_address());
            }
            copy => {
                *copy = Some(KernelCopy {
                    kernel: self.kernel.new_native()?,
                    is_stuck: args.iter().map(Arg::is_address).collect(),
                });
                state.values.clear();
                (state.has_indirect, state.may_reach_any_usm) = (false, false);
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `arg` must be of its parameter's kind, and `location` where it points if it is not null.
    #[inline]
    unsafe fn set(
        &self,
        index: usize,
        arg: &Arg,
        location: Option<Location>,
        as_svm: bool,
    ) -> Result<()> {
        let (native, place) = (self.native(), index as u32);
        // Only a USM argument has its parameter checked by the driver.
        let as_svm = as_svm && self.kernel.parameters()[index].kind() == ParameterKind::Pointer;
        // SAFETY: the caller's promise, and the lock gives exclusive use.
        unsafe {
            match (*arg, location) {
                (Arg::Scalar(_, bytes) | Arg::Raw(bytes), _) => native.set_value(place, bytes),
                (Arg::Pointer(_), None) => native.set_value(place, &0usize.to_ne_bytes()),
                (Arg::Pointer(_), Some(memory)) if as_svm => {
                    native.set_svm(place, memory.address())
                }
                (Arg::Pointer(_), Some(memory)) => {
                    let usm = self.kernel.context().backend().usm()?;
                    usm.set_argument(native, place, memory)
                }
                (Arg::Buffer(buffer), _) => native.set_value(place, &buffer.addr().to_ne_bytes()),
                // OpenCL refuses an empty local argument.
                (Arg::Local(bytes), _) => native.set_local(place, bytes.max(1)),
            }
        }
    }

    /// Tells the driver of the memory that the kernel reaches other than through its arguments.
    ///
    /// # Safety
    ///
    /// `blocks` must be live.
    unsafe fn declare_indirect(&mut self, device: &Device, blocks: &[Block]) -> Result<()> {
        let context = self.kernel.context();
        let (backend, is_usm) = (
            context.backend(),
            context.memory_tier() == MemoryTier::IntelUsm,
        );
        if is_usm && !self.state.may_reach_any_usm {
            // SAFETY: the lock gives exclusive use.
            unsafe { self.native().allow_indirect_usm() }?;
            self.state.may_reach_any_usm = true;
        }
        // A declaration is for the whole context, which may have memory that this device cannot use.
        let blocks = blocks
            .iter()
            .filter(|block| backend.reaches(device, block.place()));
        let mut addresses: SmallVec<[usize; 8]> = blocks.map(|block| block.start).collect();
        let has_indirect = !addresses.is_empty();
        if !has_indirect {
            if !(self.state.has_indirect && backend.driver.workarounds.stale_indirect_list_crashes)
            {
                return Ok(());
            }
            addresses.push(context.memory().placeholder()?);
        }
        // SAFETY: the caller's promise, and the placeholder lives as long as the kernel's context.
        unsafe {
            match is_usm {
                true => self.native().set_indirect_usm(&addresses),
                false => self.native().set_indirect_svm(&addresses),
            }
        }?;
        self.state.has_indirect = has_indirect;
        Ok(())
    }
}

/// The last argument that a parameter was given.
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
