//! Kernels, and what is known about them.

mod check;
mod info;
mod parameter;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use opencl_sys::cl_kernel;

pub use self::info::KernelInfo;
pub(crate) use self::parameter::Signature;
pub use self::parameter::{Parameter, ParameterKind};
use crate::error::Result;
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
    bundle: KernelBundle,
    /// Its place among the program's kernels.
    index: usize,
    /// One for each of the program's targets.
    infos: Vec<KernelInfo>,
}

impl Kernel {
    pub(crate) fn new(bundle: &KernelBundle, index: usize) -> Result<Self> {
        Inner::new(bundle, index).map(Arc::new).map(Self)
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
        let bundle = unsafe { KernelBundle::from_native(handle.program()?) }?;
        // The limits come from a fresh twin, since this kernel may have arguments set.
        let twin = Inner::new(&bundle, bundle.program().find(&handle.name()?)?)?;
        let adopted = Arc::new(Inner { handle, ..twin });
        adopted.bindings.share();
        Ok(Self(WRAPPED.insert(native, &adopted)))
    }

    /// The native kernel. With `retain`, the caller gets a reference that it must release.
    pub fn native(&self, retain: bool) -> Result<cl_kernel> {
        self.bundle().share()?;
        self.bindings().share();
        WRAPPED.insert(self.handle().raw(), &self.0);
        self.handle().export(retain)
    }

    /// Another native kernel for the same function, with no arguments set.
    pub(crate) fn new_native(&self) -> Result<cl::Kernel> {
        cl::Kernel::new(&self.bundle().program().handle, self.name())
    }

    #[inline]
    pub(crate) fn handle(&self) -> &cl::Kernel {
        &self.0.handle
    }

    #[inline]
    pub(crate) fn bindings(&self) -> &Bindings {
        &self.0.bindings
    }

    #[inline]
    fn signature(&self) -> &Signature {
        &self.bundle().program().kernels[self.0.index]
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.signature().name
    }

    /// The parameters, in order.
    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        &self.signature().parameters
    }

    /// The limits and needs on the bundle's first device.
    pub fn info(&self) -> &KernelInfo {
        &self.0.infos[0]
    }

    /// The bundle that the kernel is from.
    #[inline]
    pub fn bundle(&self) -> &KernelBundle {
        &self.0.bundle
    }

    /// The context that the kernel was built in.
    #[inline]
    pub fn context(&self) -> &Context {
        self.bundle().context()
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
    fn new(bundle: &KernelBundle, index: usize) -> Result<Self> {
        let program = bundle.program();
        let handle = cl::Kernel::new(&program.handle, &program.kernels[index].name)?;
        let targets = program.targets().iter();
        let infos = targets.map(|target| KernelInfo::read(&handle, &target.device));
        Ok(Self {
            infos: infos.collect::<Result<_>>()?,
            bindings: Bindings::default(),
            handle,
            bundle: bundle.clone(),
            index,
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
