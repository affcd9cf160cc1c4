//! Devices.

use std::fmt;

use crate::{AffinityDomain, Aspects, DeviceInfo, DeviceType, MemoryTier, Platform, Result};

/// A GPU, a CPU, an accelerator, or a part of one.
///
/// ```
/// for device in dpctl::Device::all()? {
///     let gib = device.info().global_mem_size >> 30;
///     println!("{device}: {} with {gib} GiB", device.device_type());
/// }
/// # Ok::<(), dpctl::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Device(pub(crate) dpctl_core::Device);

impl Device {
    /// Every device that `ONEAPI_DEVICE_SELECTOR` allows. A machine without a driver has none,
    /// and [`diagnose`] says why.
    pub fn all() -> Result<Vec<Self>> {
        dpctl_core::Device::all().map(Self::wrap_all)
    }

    pub(crate) fn wrap_all(devices: impl AsRef<[dpctl_core::Device]>) -> Vec<Self> {
        devices.as_ref().iter().cloned().map(Self).collect()
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The kind of hardware.
    pub fn device_type(&self) -> DeviceType {
        self.0.device_type()
    }

    /// The descriptors. They are read from the driver once, so this is free.
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    /// The driver's answer to any `clGetDeviceInfo` query, such as a vendor's own, as bytes.
    pub fn raw_info(&self, query: u32) -> Result<Vec<u8>> {
        self.0.raw_info(query)
    }

    /// What the device can do.
    pub fn aspects(&self) -> Aspects {
        Aspects::of(&self.0)
    }

    /// The driver feature that buffers are built on.
    pub fn memory_tier(&self) -> MemoryTier {
        self.0.memory_tier()
    }

    /// The platform that the device belongs to.
    pub fn platform(&self) -> Platform {
        Platform(self.0.platform().clone())
    }

    /// The filter string that selects this device, such as `opencl:gpu:0`. A sub-device has none.
    pub fn filter_string(&self) -> Option<String> {
        self.0.filter_string()
    }

    /// The device that this sub-device is a part of.
    pub fn parent(&self) -> Option<Self> {
        self.0.parent().cloned().map(Self)
    }

    /// Splits the device into as many parts of `units` compute units as fit.
    pub fn partition_equally(&self, units: usize) -> Result<Vec<Self>> {
        self.0.partition_equally(units).map(Self::wrap_all)
    }

    /// Splits the device into parts with these numbers of compute units.
    pub fn partition_by_counts(&self, counts: &[usize]) -> Result<Vec<Self>> {
        self.0.partition_by_counts(counts).map(Self::wrap_all)
    }

    /// Splits the device into the parts that share a cache or a NUMA node.
    pub fn partition_by_affinity(&self, domain: AffinityDomain) -> Result<Vec<Self>> {
        self.0.partition_by_affinity(domain).map(Self::wrap_all)
    }
}

/// Prints the name.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Describes this machine's OpenCL set-up for people: the loader, the registered drivers, the
/// devices, what is broken and what to install.
pub fn diagnose() -> String {
    dpctl_core::Diagnosis::collect().to_string()
}

debug_as_core!(Device);
