//! Building programs.

use std::path::Path;

use bytemuck::NoUninit;
use dpctl_core::{Source, Specialization, SyclSource};

use crate::{Context, Kernel, MacroValue, Queue, Result};

/// A program that has been built for a device.
///
/// [`Queue::compile`] builds OpenCL C as it is. For options or SPIR-V, start here:
///
/// ```
/// # let queue = dpctl::Queue::new()?;
/// let source = "kernel void set(global int *out) { *out = ANSWER; }";
/// let bundle = dpctl::KernelBundle::from_source(source).define("ANSWER", 42).build(&queue)?;
/// assert_eq!(bundle.kernel("set")?.to_string(), "set(int* out)");
/// # Ok::<(), dpctl::Error>(())
/// ```
///
/// Builds are cached in memory and on disk, so building the same thing again is cheap.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KernelBundle(pub(crate) dpctl_core::KernelBundle);

impl KernelBundle {
    /// Starts a build of OpenCL C. As bytes, it may be UTF-8 or UTF-16.
    pub fn from_source(source: &(impl AsRef<[u8]> + ?Sized)) -> SourceBuilder<'_> {
        SourceBuilder {
            source: Source::new(source.as_ref()),
        }
    }

    /// Starts a build of a SPIR-V module. It is validated first, and translated to OpenCL C if the
    /// driver does not take it. A kernel that cannot be translated exactly is left out, and
    /// [`Self::kernel`] says why.
    pub fn from_spirv(module: &[u8]) -> SpirvBuilder<'_> {
        SpirvBuilder {
            module,
            options: String::new(),
            constants: Vec::new(),
        }
    }

    /// Starts a build of the free-function kernels in SYCL C++. It needs a DPC++ compiler: the one
    /// that `DPCTL_SYCL_COMPILER` names, or else `icpx` on the PATH.
    pub fn from_sycl_source(source: &(impl AsRef<[u8]> + ?Sized)) -> SyclBuilder<'_> {
        SyclBuilder {
            source: SyclSource::new(source.as_ref()),
        }
    }

    /// The kernel of that name. If there is none, the error lists those that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.0.kernel(name).map(Kernel)
    }

    /// Whether there is a kernel of that name.
    pub fn has_kernel(&self, name: &str) -> bool {
        self.0.has_kernel(name)
    }

    /// The names of the kernels.
    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.kernel_names()
    }

    /// What the compiler said, such as its warnings. A failed build's log is in its error.
    pub fn build_log(&self) -> &str {
        self.0.build_log()
    }

    /// The lines of [`Self::build_log`] that are warnings. A clean build has none, though its log
    /// may not be empty.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.0.warnings()
    }

    /// The context whose queues can launch the kernels.
    pub fn context(&self) -> Context {
        Context(self.0.context().clone())
    }
}

debug_as_core!(KernelBundle);

/// A build of OpenCL C, from [`KernelBundle::from_source`].
///
/// ```
/// # let queue = dpctl::Queue::new()?;
/// let source = "#include \"real.h\"\nkernel void halve(global real *x) { *x /= 2; }";
/// let bundle = dpctl::KernelBundle::from_source(source)
///     .name("halve.cl")
///     .header("real.h", "typedef float real;")
///     .build(&queue)?;
/// assert!(bundle.has_kernel("halve"));
/// # Ok::<(), dpctl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `build` is called"]
pub struct SourceBuilder<'a> {
    source: Source<'a>,
}

impl SourceBuilder<'_> {
    /// Sets the file name that the compiler's messages and `__FILE__` give.
    pub fn name(mut self, name: &str) -> Self {
        self.source.set_name(name);
        self
    }

    /// Adds compiler options, such as `-cl-fast-relaxed-math`.
    pub fn options(mut self, options: &str) -> Self {
        self.source.add_options(options);
        self
    }

    /// Defines a macro. `name` may have parameters, as in `SQUARE(x)`.
    pub fn define(mut self, name: &str, value: impl MacroValue) -> Self {
        self.source.define(name, &value.to_c());
        self
    }

    /// Adds a folder for `#include` to search, after the earlier ones. A build that includes a file
    /// is not cached.
    pub fn include_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.source.add_include_dir(folder.as_ref());
        self
    }

    /// Supplies the text for `#include "name"`, in preference to any file. With `include_str!`, a
    /// program carries its headers with it, and its builds are cached.
    pub fn header(mut self, name: &str, text: impl AsRef<[u8]>) -> Self {
        self.source.add_header(name, text.as_ref());
        self
    }

    /// Builds for the queue's device. Any queue of that device and context can launch the kernels.
    pub fn build(&self, queue: &Queue) -> Result<KernelBundle> {
        let (context, device) = (queue.core().context(), queue.core().device());
        dpctl_core::KernelBundle::compile(context, device, &self.source).map(KernelBundle)
    }
}

/// A build of a SPIR-V module, from [`KernelBundle::from_spirv`].
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `build` is called"]
pub struct SpirvBuilder<'a> {
    module: &'a [u8],
    options: String,
    constants: Vec<(u32, Vec<u8>)>,
}

impl SpirvBuilder<'_> {
    /// Adds compiler options, such as `-cl-fast-relaxed-math`.
    pub fn options(mut self, options: &str) -> Self {
        if !self.options.is_empty() {
            self.options.push(' ');
        }
        self.options.push_str(options);
        self
    }

    /// Sets the specialization constant whose `SpecId` is `id` to a number or a `bool`.
    pub fn specialize(mut self, id: u32, value: impl NoUninit) -> Self {
        self.constants
            .push((id, bytemuck::bytes_of(&value).to_vec()));
        self
    }

    /// Builds for the queue's device. Any queue of that device and context can launch the kernels.
    pub fn build(&self, queue: &Queue) -> Result<KernelBundle> {
        let (context, device) = (queue.core().context(), queue.core().device());
        let constants = self.constants.iter();
        let constants: Vec<_> = constants
            .map(|(id, value)| Specialization { id: *id, value })
            .collect();
        dpctl_core::KernelBundle::from_spirv(
            context,
            device,
            self.module,
            &self.options,
            &constants,
        )
        .map(KernelBundle)
    }
}

/// A build of SYCL C++, from [`KernelBundle::from_sycl_source`].
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `build` is called"]
pub struct SyclBuilder<'a> {
    source: SyclSource<'a>,
}

impl SyclBuilder<'_> {
    /// Adds one argument for the compiler, such as `-DTILE=16`. It is never split at spaces.
    pub fn option(mut self, option: &str) -> Self {
        self.source.add_option(option);
        self
    }

    /// Supplies the text for `#include "name"`, in preference to any file.
    pub fn header(mut self, name: &str, text: impl AsRef<[u8]>) -> Self {
        self.source.add_header(name, text.as_ref());
        self
    }

    /// Instantiates a kernel such as `fill<int>`, which the bundle then knows by that name. An
    /// `extern "C"` kernel needs no registering.
    pub fn register(mut self, name: &str) -> Self {
        self.source.register(name);
        self
    }

    /// Builds for the queue's device. Any queue of that device and context can launch the kernels.
    pub fn build(&self, queue: &Queue) -> Result<KernelBundle> {
        let (context, device) = (queue.core().context(), queue.core().device());
        dpctl_core::KernelBundle::from_sycl_source(context, device, &self.source).map(KernelBundle)
    }
}
