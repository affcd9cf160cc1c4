//! Kernel bundles: programs built from OpenCL C, SPIR-V or SYCL C++.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use opencl_sys::cl_program;

use super::Kernel;
use super::sycl::SyclKernels;
use crate::cache::{Key, KeyBuilder};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Result, bail};
use crate::program::sycl::{self, Compiler, SyclSource};
use crate::program::{self, Code, Program, Route, Source, Specialization};
use crate::registry::Registry;
use crate::{cl, os};

/// The bundles whose native program other code has seen.
static EXPORTED: Registry<Inner> = Registry::new();

/// A built program. Two are equal when they wrap the same native program, as two builds of the
/// same source may.
#[derive(Clone)]
pub struct KernelBundle(Arc<Inner>);

struct Inner {
    /// For SYCL source, the first of its programs.
    program: Arc<Program>,
    context: Context,
    sycl: Option<SyclKernels>,
}

impl KernelBundle {
    /// The most bytes of OpenCL C that a build takes.
    pub const MAX_SOURCE_BYTES: usize = 64 << 20;
    /// The most bytes of SPIR-V that a build takes.
    pub const MAX_SPIRV_BYTES: usize = 256 << 20;
    /// The most bytes of options that a build takes.
    pub const MAX_OPTIONS_BYTES: usize = 1 << 20;
    /// The most specialization constants that a build takes.
    pub const MAX_SPECIALIZATIONS: usize = 1 << 16;

    /// Builds OpenCL C, in UTF-8 or UTF-16 and with any line ends, for one device of `context`.
    pub fn from_source(
        context: &Context,
        device: &Device,
        source: impl AsRef<[u8]>,
        options: &str,
    ) -> Result<Self> {
        let mut source = Source::new(source.as_ref());
        source.add_options(options);
        Self::compile(context, device, &source)
    }

    /// Like [`Self::from_source`], for source with a name, macros or headers.
    pub fn compile(context: &Context, device: &Device, source: &Source<'_>) -> Result<Self> {
        let bundle = Self::compile_alone(context, device, source)?;
        if bundle.program().must_shift_now {
            // A failure is kept for the launch that needs the result.
            _ = bundle.shifted();
        }
        Ok(bundle)
    }

    /// Builds `source`, and nothing else.
    pub(super) fn compile_alone(
        context: &Context,
        device: &Device,
        source: &Source<'_>,
    ) -> Result<Self> {
        let options = source.options();
        check_limit(source.size(), Self::MAX_SOURCE_BYTES, "bytes of source")?;
        check_limit(options.len(), Self::MAX_OPTIONS_BYTES, "bytes of options")?;
        let code = || Code::source(source, device);
        Self::build(context, device, source.key(), options, code)
    }

    /// Whether [`Self::from_spirv`] works for `device`, by its driver or by translation.
    pub fn can_build_spirv(device: &Device) -> Result<bool> {
        Ok(Route::chosen()?.reaches(device))
    }

    /// Builds a SPIR-V module for one device of `context`. Of two values for one specialization
    /// constant, the later counts.
    pub fn from_spirv(
        context: &Context,
        device: &Device,
        module: &[u8],
        options: &str,
        specializations: &[Specialization<'_>],
    ) -> Result<Self> {
        check_limit(module.len(), Self::MAX_SPIRV_BYTES, "bytes of SPIR-V")?;
        check_limit(options.len(), Self::MAX_OPTIONS_BYTES, "bytes of options")?;
        check_limit(
            specializations.len(),
            Self::MAX_SPECIALIZATIONS,
            "specialization constants",
        )?;
        let (route, mut key) = (Route::chosen()?, KeyBuilder::default());
        key.field("SPIR-V")
            .field([route as u8])
            .field(module)
            .field(options);
        for &Specialization { id, value } in specializations {
            check_limit(value.len(), 1 << 10, "bytes for a specialization constant")?;
            key.field(id.to_le_bytes()).field(value);
        }
        let code = || Code::spirv(module, specializations, device, route);
        Self::build(context, device, key.finish(), options, code)
    }

    /// Whether there is a compiler for [`Self::from_sycl_source`].
    pub fn has_sycl_compiler() -> bool {
        Compiler::find().is_ok()
    }

    /// Whether [`Self::from_sycl_source`] works for `device`.
    pub fn can_build_sycl(device: &Device) -> Result<bool> {
        Ok(Self::can_build_spirv(device)? && Self::has_sycl_compiler())
    }

    /// Compiles the free-function kernels of SYCL C++ with DPC++, and builds them for one device of
    /// `context`.
    pub fn from_sycl_source(
        context: &Context,
        device: &Device,
        source: &SyclSource<'_>,
    ) -> Result<Self> {
        check_limit(source.size(), Self::MAX_SOURCE_BYTES, "bytes of source")?;
        context.check_usable()?;
        let build = |module: &[u8]| Self::from_spirv(context, device, module, "", &[]);
        let kernels = SyclKernels::new(sycl::compile(source)?, build)?;
        Ok(Self(Arc::new(Inner {
            program: Arc::clone(&kernels.parts[0].0.program),
            context: context.clone(),
            sycl: Some(kernels),
        })))
    }

    /// Whether it was built from SYCL C++.
    pub fn is_from_sycl(&self) -> bool {
        self.0.sycl.is_some()
    }

    /// The native programs that it is made of.
    fn handles(&self) -> Vec<&cl::Program> {
        let parts = self
            .0
            .sycl
            .as_ref()
            .map_or(std::slice::from_ref(self), |sycl| &sycl.parts);
        parts.iter().map(|part| &part.program().handle).collect()
    }

    fn build<'a>(
        context: &'a Context,
        device: &'a Device,
        inputs: Key,
        options: &'a str,
        code: impl FnOnce() -> Result<Code<'a>>,
    ) -> Result<Self> {
        context.check_usable()?;
        let programs = context.programs();
        let program = programs.get_or_build(context.backend(), device, inputs, options, code)?;
        Ok(Self::new(context, program))
    }

    pub(super) fn new(context: &Context, program: Arc<Program>) -> Self {
        let context = context.clone();
        Self(Arc::new(Inner {
            program,
            context,
            sycl: None,
        }))
    }

    /// Wraps a built program of other code, which keeps its own reference.
    ///
    /// # Safety
    ///
    /// `native` is null, which is an error, or a live `cl_program` that is not built again while
    /// it is wrapped.
    pub unsafe fn from_native(native: cl_program) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let handle = unsafe { cl::Program::retain(native) }?;
        if let Some(known) = EXPORTED.get(native.addr()) {
            return Ok(Self(known));
        }
        // SAFETY: the program keeps its context live.
        let context = unsafe { Context::from_native(handle.context()?) }?;
        let adopted = Self::new(&context, Arc::new(Program::adopt(handle)?));
        Ok(Self(EXPORTED.get_or_insert(native.addr(), &adopted.0)))
    }

    /// The native program. With `retain`, the caller gets a reference that it must release.
    pub fn native(&self, retain: bool) -> Result<cl_program> {
        if let count @ 2.. = self.handles().len() {
            bail!(
                Unsupported,
                "the SYCL compiler has split this bundle into {count} native programs"
            );
        }
        self.export()?;
        self.program().handle.export(retain)
    }

    /// Other code is about to get hold of the program, and could build it again.
    pub(super) fn export(&self) -> Result<()> {
        os::check_not_forked()?;
        self.context().programs().forget(&self.0.program);
        EXPORTED.get_or_insert(self.program().handle.raw().addr(), &self.0);
        Ok(())
    }

    #[inline]
    pub(super) fn program(&self) -> &Program {
        &self.0.program
    }

    pub(super) fn into_program(self) -> Arc<Program> {
        Arc::clone(&self.0.program)
    }

    /// The context that the bundle was built in.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Makes a new kernel. If there is none of that name, the error lists those that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        match &self.0.sycl {
            Some(sycl) => sycl.kernel(name),
            None => Kernel::new(self, name),
        }
    }

    /// Whether there is a kernel of exactly that name.
    pub fn has_kernel(&self, name: &str) -> bool {
        match &self.0.sycl {
            Some(sycl) => sycl.has_kernel(name),
            None => self.program().has_kernel(name),
        }
    }

    /// The names of the kernels.
    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &str> {
        let (sycl, kernels) = (self.0.sycl.as_ref(), &self.program().kernels);
        let count = sycl.map_or(kernels.len(), |sycl| sycl.names.len());
        (0..count).map(move |index| match sycl {
            Some(sycl) => sycl.names[index].as_str(),
            None => kernels[index].name.as_str(),
        })
    }

    /// What the compiler said, such as its warnings.
    pub fn build_log(&self) -> &str {
        (self.0.sycl.as_ref()).map_or(&self.program().log, |sycl| &sycl.log)
    }

    /// The lines of the log that are warnings, each once.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        program::warnings(self.build_log())
    }
}

fn check_limit(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        bail!(
            InvalidArgument,
            "a build takes at most {limit} {what}, not {count}"
        );
    }
    Ok(())
}

impl PartialEq for KernelBundle {
    fn eq(&self, other: &Self) -> bool {
        self.handles() == other.handles()
    }
}

impl Eq for KernelBundle {}

impl Hash for KernelBundle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.program().handle.hash(state);
    }
}

impl fmt::Debug for KernelBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KernelBundle")
            .field("kernels", &self.kernel_names().collect::<Vec<_>>())
            .field("device", &self.program().first_device().name())
            .finish_non_exhaustive()
    }
}
