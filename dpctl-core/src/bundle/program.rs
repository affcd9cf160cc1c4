//! A built program and what is known about it.

use opencl_sys::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT;

use crate::error::{Result, bail};
use crate::kernel::Signature;
use crate::{Device, cl};

/// What bundles and kernels share, and what a context caches. It must not hold the context.
pub(crate) struct Program {
    pub(crate) handle: cl::Program,
    /// Never empty.
    targets: Vec<Target>,
    pub(crate) kernels: Vec<Signature>,
    pub(crate) log: String,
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
            || match opencl_version(&device).0 {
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
    pub(super) fn new(
        handle: cl::Program,
        target: Target,
        kernels: Vec<Signature>,
        log: String,
    ) -> Self {
        let targets = vec![target];
        Self {
            handle,
            targets,
            kernels,
            log,
        }
    }

    /// Learns what it can about a program that other code built.
    pub(super) fn adopt(handle: cl::Program) -> Result<Self> {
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
        Ok(Self {
            log: handle.build_log(first.device.handle())?,
            kernels: query_kernels(&handle)?,
            handle,
            targets,
        })
    }

    pub(crate) fn targets(&self) -> &[Target] {
        &self.targets
    }

    pub(crate) fn first_device(&self) -> &Device {
        &self.targets[0].device
    }

    pub(crate) fn find(&self, name: &str) -> Result<&Signature> {
        if let Some(kernel) = self.kernels.iter().find(|kernel| kernel.name == name) {
            return Ok(kernel);
        }
        let names: Vec<_> = self
            .kernels
            .iter()
            .map(|k| format!("`{}`", k.name))
            .collect();
        let name = name.escape_debug();
        if names.is_empty() {
            bail!(
                KernelNotFound,
                "there is no kernel `{name}`: the bundle has no kernels"
            );
        }
        bail!(
            KernelNotFound,
            "there is no kernel `{name}`: the bundle has {}",
            names.join(", ")
        )
    }
}

/// Asks the driver for every kernel's parameters.
pub(super) fn query_kernels(handle: &cl::Program) -> Result<Vec<Signature>> {
    let names = handle.kernel_names()?.into_iter();
    names
        .map(|name| Signature::query(&cl::Kernel::new(handle, &name)?, name))
        .collect()
}

/// The newest version of OpenCL whose calls both `device` and its platform have.
pub(super) fn opencl_version(device: &Device) -> (u32, u32) {
    (device.info().opencl_version).min(device.platform().opencl_version())
}
