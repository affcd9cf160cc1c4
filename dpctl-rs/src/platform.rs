//! Platforms.

use std::fmt;

use crate::{Context, Device, PlatformVendor, Result};

/// An installed OpenCL driver.
///
/// ```
/// for platform in dpctl::Platform::all()? {
///     println!("{platform}: {} devices", platform.devices().len());
/// }
/// # Ok::<(), dpctl::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Platform(pub(crate) dpctl_core::Platform);

impl Platform {
    /// Every platform that has a device. A machine without a driver has none.
    pub fn all() -> Result<Vec<Self>> {
        Ok(dpctl_core::Platform::all()?
            .iter()
            .cloned()
            .map(Self)
            .collect())
    }

    /// The platform's name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The vendor's name.
    pub fn vendor(&self) -> &str {
        self.0.vendor()
    }

    /// The vendor, if it is a well-known one.
    pub fn known_vendor(&self) -> PlatformVendor {
        self.0.known_vendor()
    }

    /// The whole version string, such as `OpenCL 3.0 CUDA 13.0`.
    pub fn version(&self) -> &str {
        self.0.version()
    }

    /// The platform's devices.
    pub fn devices(&self) -> Vec<Device> {
        Device::wrap_all(self.0.devices())
    }

    /// The process's one context with all of the platform's devices. Queues use it unless they
    /// are given another, so they can share buffers and kernels.
    pub fn default_context(&self) -> Result<Context> {
        dpctl_core::Context::default_for(&self.0).map(Context)
    }
}

/// Prints the name.
impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

debug_as_core!(Platform);
