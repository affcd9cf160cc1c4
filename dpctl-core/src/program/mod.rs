//! Builds programs from OpenCL C, SPIR-V or SYCL C++, and keeps what is known about them.

mod build;
mod describe;
mod include;
mod options;
mod probe;
mod ptx;
mod recipe;
mod scratch;
pub(crate) mod shifted;
pub(crate) mod signatures;
mod source;
mod spirv;
pub(crate) mod sycl;
mod text;
mod unit;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use dpctl_spirv::TranslatedKernel;
use opencl_sys::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT;

pub(crate) use self::build::Programs;
pub(crate) use self::recipe::Code;
pub use self::source::Source;
pub(crate) use self::spirv::Route;
pub use self::spirv::{Specialization, Translation, translate_spirv};
pub(crate) use self::text::normalize;
use crate::cl;
use crate::device::Device;
use crate::error::{Error, Result, bail, error};
use crate::signature::Signature;

/// What bundles and kernels share, and what a context caches. It must not hold the context.
pub(crate) struct Program {
    pub(crate) handle: cl::Program,
    /// Never empty.
    targets: Vec<Target>,
    pub(crate) kernels: Vec<Signature>,
    index_by_name: HashMap<String, usize>,
    /// What became of each kernel of a SPIR-V module. Empty unless that was translated.
    translated: BTreeMap<String, Result<TranslatedKernel>>,
    pub(crate) log: String,
    /// Whether a passing fault of the driver left types unknown that another build may learn.
    is_missing_types: bool,
    /// What its [`shifted`] kernels are built from. Only the buffer tier keeps that.
    pub(crate) rebuild: shifted::Rebuild,
    /// Whether those cannot wait until they are needed, since its source reads files that may change.
    pub(crate) must_shift_now: bool,
    pub(crate) shifted: OnceLock<Result<Arc<Self>>>,
}

/// A device that a program was built for.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) device: Device,
    /// Whether the group size must divide the global size.
    pub(crate) uniform_groups: bool,
}

impl Target {
    /// `uniform_groups` is what the program itself demands; the device may demand it too.
    pub(crate) fn new(device: Device, uniform_groups: bool) -> Result<Self> {
        let uniform_groups = uniform_groups
            || match device.usable_version().0 {
                0 | 1 => true,
                2 => false,
                _ => (device.handle()).value::<u32>(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)? == 0,
            };
        Ok(Self {
            device,
            uniform_groups,
        })
    }
}

impl Program {
    fn new(
        handle: cl::Program,
        targets: Vec<Target>,
        kernels: Vec<Signature>,
        log: String,
    ) -> Self {
        let names = kernels.iter().map(|kernel| kernel.name.clone());
        Self {
            handle,
            targets,
            // Reversed, so that of two kernels with one name the first is found.
            index_by_name: names.zip(0..kernels.len()).rev().collect(),
            kernels,
            log,
            translated: BTreeMap::new(),
            is_missing_types: false,
            rebuild: Err("other code built it"),
            must_shift_now: false,
            shifted: OnceLock::new(),
        }
    }

    /// Learns what it can about a program that other code built.
    pub(crate) fn adopt(handle: cl::Program) -> Result<Self> {
        let mut targets = Vec::new();
        for native in handle.devices()? {
            // SAFETY: the program keeps its devices live.
            let device = unsafe { Device::from_native(native) }?;
            if handle.is_built_for(device.handle())? {
                // It may come from a binary, whose options nobody knows any more.
                targets.push(Target::new(device, false)?);
            }
        }
        let Some(first) = targets.first() else {
            bail!(
                InvalidArgument,
                "the cl_program has not been built for any device"
            );
        };
        let log = handle.build_log(first.device.handle())?;
        let kernels = signatures::of_program(&handle, first.device.driver())?;
        Ok(Self::new(handle, targets, kernels, log))
    }

    pub(crate) fn targets(&self) -> &[Target] {
        &self.targets
    }

    pub(crate) fn first_device(&self) -> &Device {
        &self.targets[0].device
    }

    pub(crate) fn has_kernel(&self, name: &str) -> bool {
        self.index_by_name.contains_key(name)
    }

    pub(crate) fn is_translated(&self) -> bool {
        !self.translated.is_empty()
    }

    /// How the kernel `name` was translated from SPIR-V, if it was.
    pub(crate) fn translation(&self, name: &str) -> Option<&TranslatedKernel> {
        self.translated.get(name)?.as_ref().ok()
    }

    /// A new native kernel for `name`, which the driver may know by another name.
    pub(crate) fn new_kernel(&self, name: &str) -> Result<cl::Kernel> {
        let symbol = self.translation(name).map_or(name, |kernel| &kernel.symbol);
        cl::Kernel::new(&self.handle, symbol)
    }

    /// Our name for the kernel that the driver calls `symbol`.
    pub(crate) fn name_of<'a>(&'a self, symbol: &'a str) -> &'a str {
        let mut names = self.translated.keys();
        let found = names.find(|name| self.translation(name).is_some_and(|k| k.symbol == symbol));
        found.map_or(symbol, String::as_str)
    }

    pub(crate) fn find(&self, name: &str) -> Result<&Signature> {
        if let Some(&index) = self.index_by_name.get(name) {
            return Ok(&self.kernels[index]);
        }
        if let Some(Err(refusal)) = self.translated.get(name) {
            return Err(refusal.clone());
        }
        Err(not_found(
            name,
            self.kernels.iter().map(|kernel| &*kernel.name),
        ))
    }
}

/// The lines of `log` that are warnings, each once. Drivers add other text even to the log of a
/// clean build, and PoCL repeats what the preprocessor said.
pub(crate) fn warnings(log: &str) -> impl Iterator<Item = &str> {
    let mut seen = HashSet::new();
    let is_warning = |line: &str| line.starts_with("warning: ") || line.contains(": warning: ");
    (log.lines()).filter(move |line| is_warning(line) && seen.insert(*line))
}

/// The error for a kernel `name` that is not among a bundle's `names`.
pub(crate) fn not_found<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Error {
    let names = Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ");
    let names = if names.is_empty() {
        "no kernels"
    } else {
        &names
    };
    let name = name.escape_debug();
    error!(
        KernelNotFound,
        "there is no kernel `{name}`: the bundle has {names}"
    )
}
