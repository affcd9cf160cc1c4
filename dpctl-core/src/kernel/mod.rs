//! Kernels, and what is known about them.

mod check;
mod info;
mod parameter;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use opencl_sys::{
    CL_INVALID_DEVICE, CL_INVALID_KERNEL, CL_INVALID_PROGRAM, CL_INVALID_PROGRAM_EXECUTABLE,
    cl_kernel,
};

pub use self::info::KernelInfo;
pub(crate) use self::parameter::Signature;
pub use self::parameter::{Parameter, ParameterKind};
use crate::bundle::Target;
use crate::error::{Result, bail};
use crate::queue::Bindings;
use crate::wrapped::Wrapped;
use crate::{Context, KernelBundle, cl};

/// The kernels whose native handle other code has seen.
static WRAPPED: Wrapped<Inner> = Wrapped::new();

/// A kernel, which any number of threads may launch at once. Two are equal when they wrap the
/// same native kernel.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    bindings: Bindings,
    handle: cl::Kernel,
    signature: Signature,
    /// Never empty.
    targets: Vec<(Target, KernelInfo)>,
    /// `None` only for a foreign kernel whose program is out of reach.
    bundle: Option<KernelBundle>,
    context: Context,
}

impl Kernel {
    pub(crate) fn new(bundle: &KernelBundle, name: &str) -> Result<Self> {
        Inner::new(bundle, name).map(Arc::new).map(Self)
    }

    /// Wraps a kernel of other code, which keeps its own reference.
    ///
    /// # Safety
    ///
    /// `native` is null, which is an error, or a live `cl_kernel`. Other code must not set its
    /// arguments or enqueue it during one of our launches.
    pub unsafe fn from_native(native: cl_kernel) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let handle = unsafe { cl::Kernel::retain(native) }?;
        if let Some(known) = WRAPPED.get(native) {
            return Ok(Self(known));
        }
        // SAFETY: a kernel keeps its program live, and stops it from being built again.
        let adopted = Arc::new(
            match unsafe { KernelBundle::from_native(handle.program()?) } {
                Ok(bundle) => {
                    // The limits come from a fresh twin, since this kernel may have arguments set.
                    let twin = Inner::new(&bundle, &handle.name()?)?;
                    Inner { handle, ..twin }
                }
                // Intel's driver disowns a program at its last release, though its kernels live on.
                Err(error) if error.opencl_code() == Some(CL_INVALID_PROGRAM) => {
                    Inner::orphan(handle)?
                }
                Err(error) => return Err(error),
            },
        );
        adopted.bindings.share();
        Ok(Self(WRAPPED.insert(native, &adopted)))
    }

    /// The native kernel. With `retain`, the caller gets a reference that it must release.
    pub fn native(&self, retain: bool) -> Result<cl_kernel> {
        cl::check_not_forked()?;
        self.0.bundle.iter().try_for_each(KernelBundle::share)?;
        self.bindings().share();
        WRAPPED.insert(self.handle().raw(), &self.0);
        self.handle().export(retain)
    }

    /// Another native kernel for the same function, with no arguments set.
    pub(crate) fn new_native(&self) -> Result<cl::Kernel> {
        let Some(bundle) = &self.0.bundle else {
            bail!(
                Unsupported,
                "the driver has disowned the program of kernel `{}`",
                self.name()
            );
        };
        cl::Kernel::new(&bundle.program().handle, self.name())
    }

    #[inline]
    pub(crate) fn handle(&self) -> &cl::Kernel {
        &self.0.handle
    }

    #[inline]
    pub(crate) fn bindings(&self) -> &Bindings {
        &self.0.bindings
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.0.signature.name
    }

    /// The parameters, in order.
    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.signature.parameters
    }

    /// The limits and needs on the bundle's first device.
    pub fn info(&self) -> &KernelInfo {
        &self.0.targets[0].1
    }

    /// The context that the kernel was built in.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Words for a message, like "parameter 2 (`float* out`) of kernel `axpy`".
    pub(crate) fn describe_parameter(&self, index: usize) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            write!(f, "parameter {index} ")?;
            let parameter = self.parameters().get(index);
            if let Some(known) = parameter.filter(|p| p.name().or(p.type_name()).is_some()) {
                write!(f, "(`{known}`) ")?;
            }
            write!(f, "of kernel `{}`", self.name())
        })
    }
}

impl Inner {
    fn new(bundle: &KernelBundle, name: &str) -> Result<Self> {
        let program = bundle.program();
        let signature = program.find(name)?.clone();
        let handle = cl::Kernel::new(&program.handle, name)?;
        let with_info =
            |target: &Target| Ok((target.clone(), KernelInfo::read(&handle, &target.device)?));
        Ok(Self {
            targets: program
                .targets()
                .iter()
                .map(with_info)
                .collect::<Result<_>>()?,
            bindings: Bindings::default(),
            handle,
            signature,
            bundle: Some(bundle.clone()),
            context: bundle.context().clone(),
        })
    }

    /// Learns what it can from the kernel alone.
    fn orphan(handle: cl::Kernel) -> Result<Self> {
        const NOT_BUILT: [i32; 3] = [
            CL_INVALID_DEVICE,
            CL_INVALID_KERNEL,
            CL_INVALID_PROGRAM_EXECUTABLE,
        ];

        // SAFETY: the kernel keeps its context live.
        let context = unsafe { Context::from_native(handle.context()?) }?;
        let mut targets = Vec::new();
        for device in context.devices() {
            match KernelInfo::read(&handle, device) {
                Ok(mut info) => {
                    // The driver's figure includes whatever arguments are set.
                    info.local_mem_size = 0;
                    targets.push((Target::new(device.clone(), false)?, info));
                }
                Err(error)
                    if error
                        .opencl_code()
                        .is_some_and(|code| NOT_BUILT.contains(&code)) => {}
                Err(error) => return Err(error),
            }
        }
        if targets.is_empty() {
            bail!(
                InvalidArgument,
                "the cl_kernel is not built for any device of its context"
            );
        }
        Ok(Self {
            bindings: Bindings::default(),
            signature: Signature::query(&handle, handle.name()?)?,
            handle,
            targets,
            bundle: None,
            context,
        })
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.handle() == other.handle()
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.handle().hash(state);
    }
}

/// Prints the declaration, like `axpy(float a, float* x, float* y)`.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.parameters().iter().map(Parameter::to_string).collect();
        write!(f, "{}({})", self.name(), parameters.join(", "))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({self})")
    }
}
