//! Kernels, the bundles that hold them, and their arguments.

mod arguments;
mod array;
mod bundle;
mod check;
mod handle;
mod info;
mod interior;
mod limits;
mod sycl;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use opencl_sys::{
    CL_INVALID_DEVICE, CL_INVALID_KERNEL, CL_INVALID_PROGRAM, CL_INVALID_PROGRAM_EXECUTABLE,
    cl_kernel,
};

use self::arguments::Arguments;
pub(crate) use self::arguments::Bound;
pub use self::array::Fit;
use self::array::Warnings;
pub use self::bundle::KernelBundle;
pub use self::info::KernelInfo;
use crate::context::Context;
use crate::error::{Result, bail};
use crate::program::{Target, signatures};
use crate::registry::Registry;
use crate::signature::{DataType, Parameter, Signature};
use crate::{cl, os};

/// The kernels whose native handle other code has seen.
static EXPORTED: Registry<Inner> = Registry::new();

/// A kernel, which any number of threads may launch at once. Two are equal when they wrap the
/// same native kernel.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    arguments: Arguments,
    handle: cl::Kernel,
    name: Arc<str>,
    parameters: Vec<Parameter>,
    warnings: Warnings,
    /// Never empty.
    targets: Vec<(Target, KernelInfo)>,
    /// `None` only for a foreign kernel whose program is out of reach.
    bundle: Option<KernelBundle>,
    /// Its twin for pointers that no sub-buffer can stand for, once one has been needed.
    shifted: OnceLock<Kernel>,
    context: Context,
}

impl Kernel {
    fn new(bundle: &KernelBundle, name: &str) -> Result<Self> {
        Inner::new(bundle, name).map(Arc::new).map(Self)
    }

    /// The kernel that `bundle` calls `name`, under the user's name for it.
    fn renamed(bundle: &KernelBundle, name: &str, alias: &str) -> Result<Self> {
        Ok(Self(Arc::new(Inner {
            name: alias.into(),
            ..Inner::new(bundle, name)?
        })))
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
        if let Some(known) = EXPORTED.get(native.addr()) {
            return Ok(Self(known));
        }
        // SAFETY: a kernel keeps its context live.
        let context = unsafe { Context::from_native(handle.context()?) }?;
        let may_be_disowned = (context.backend().driver.workarounds).disowns_released_programs;
        // SAFETY: a kernel keeps its program live, and stops it from being built again.
        let adopted = match unsafe { KernelBundle::from_native(handle.program()?) } {
            // The limits come from a fresh copy, since this kernel may have arguments set.
            Ok(bundle) => {
                let copy = Inner::new(&bundle, bundle.program().name_of(&handle.name()?))?;
                Inner { handle, ..copy }
            }
            Err(error) if may_be_disowned && error.opencl_code() == Some(CL_INVALID_PROGRAM) => {
                Inner::without_program(handle, context)?
            }
            Err(error) => return Err(error),
        };
        adopted.arguments.export();
        Ok(Self(
            EXPORTED.get_or_insert(native.addr(), &Arc::new(adopted)),
        ))
    }

    /// The native kernel. With `retain`, the caller gets a reference that it must release.
    pub fn native(&self, retain: bool) -> Result<cl_kernel> {
        os::check_not_forked()?;
        self.0.bundle.iter().try_for_each(KernelBundle::export)?;
        self.0.arguments.export();
        EXPORTED.get_or_insert(self.handle().raw().addr(), &self.0);
        self.handle().export(retain)
    }

    /// Another native kernel for the same function, with no arguments set.
    fn new_native(&self) -> Result<cl::Kernel> {
        let Some(bundle) = &self.0.bundle else {
            bail!(
                Unsupported,
                "the driver has disowned the program of kernel `{}`",
                self.name()
            );
        };
        cl::Kernel::new(&bundle.program().handle, &self.handle().name()?)
    }

    #[inline]
    fn handle(&self) -> &cl::Kernel {
        &self.0.handle
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    #[inline]
    pub(crate) fn shared_name(&self) -> Arc<str> {
        Arc::clone(&self.0.name)
    }

    /// The parameters, in order.
    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    /// The real type of the parameter at `index`, or of what it points to, if that is known.
    #[inline]
    pub fn data_type(&self, index: usize) -> Option<DataType> {
        self.parameters().get(index)?.data_type()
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
    pub fn describe_parameter(&self, index: usize) -> impl fmt::Display {
        struct Described<'a>(&'a Kernel, usize);

        impl fmt::Display for Described<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Self(kernel, index) = *self;
                write!(f, "parameter {index} ")?;
                let parameter = kernel.parameters().get(index);
                if let Some(known) = parameter.filter(|p| p.name().or(p.type_name()).is_some()) {
                    write!(f, "(`{known}`) ")?;
                }
                write!(f, "of kernel `{}`", kernel.name())
            }
        }

        Described(self, index)
    }
}

impl Inner {
    fn new(bundle: &KernelBundle, name: &str) -> Result<Self> {
        let program = bundle.program();
        let parameters = program.find(name)?.parameters.clone();
        let handle = program.new_kernel(name)?;
        let with_info = |target: &Target| {
            let mut info = KernelInfo::read(&handle, &target.device)?;
            if let Some(kernel) = program.translation(name) {
                info.adjust_to(kernel);
            }
            Ok((target.clone(), info))
        };
        Ok(Self {
            targets: program
                .targets()
                .iter()
                .map(with_info)
                .collect::<Result<_>>()?,
            arguments: Arguments::default(),
            handle,
            name: name.into(),
            warnings: Warnings::new(parameters.len()),
            parameters,
            bundle: Some(bundle.clone()),
            shifted: OnceLock::new(),
            context: bundle.context().clone(),
        })
    }

    /// Learns what it can from the kernel alone.
    fn without_program(handle: cl::Kernel, context: Context) -> Result<Self> {
        const NOT_BUILT: [i32; 3] = [
            CL_INVALID_DEVICE,
            CL_INVALID_KERNEL,
            CL_INVALID_PROGRAM_EXECUTABLE,
        ];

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
        let Signature { name, parameters } = signatures::of_kernel(&handle, handle.name()?)?;
        Ok(Self {
            arguments: Arguments::default(),
            name: name.into(),
            warnings: Warnings::new(parameters.len()),
            parameters,
            handle,
            targets,
            bundle: None,
            shifted: OnceLock::new(),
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
