//! Platforms and their devices: finding them, choosing which to show, and describing them.

mod aspect;
mod info;
pub(crate) mod inventory;
mod partition;
mod platform;
mod rules;
mod tier;
mod types;
pub(crate) mod visibility;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use aspect::Aspect;
pub use info::DeviceInfo;
use opencl_sys::{cl_device_id, cl_device_info};
pub use partition::{AffinityDomain, PartitionScheme};
pub(crate) use platform::MIN_OPENCL_VERSION;
pub use platform::{Platform, PlatformVendor};
pub use tier::MemoryTier;
pub use types::{
    AtomicCapabilities, DeviceType, FpConfig, GlobalMemCacheType, LocalMemType, MemoryOrders,
    MemoryScopes, VectorWidths,
};

use crate::cl;
use crate::driver::Driver;
use crate::error::{ErrorKind, Result, bail};

/// An OpenCL device or sub-device. Two are equal when they wrap the same native device.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    // Declared before `parent`, so a sub-device is released first.
    handle: cl::Device,
    parent: Parent,
    platform: Platform,
    tier: MemoryTier,
    aspects: Vec<Aspect>,
    info: DeviceInfo,
}

struct Parent(Option<Device>);

impl Drop for Parent {
    /// A part can be partitioned again any number of times, so this loops in place of recursing.
    fn drop(&mut self) {
        while let Some(mut last_owner) = self.0.take().and_then(|d| Arc::into_inner(d.0)) {
            self.0 = last_owner.parent.0.take();
        }
    }
}

impl Device {
    /// Every device that `ONEAPI_DEVICE_SELECTOR` allows, platform by platform.
    ///
    /// A machine without a driver has none, and [`Diagnosis`](crate::diagnosis::Diagnosis) says why.
    #[inline]
    pub fn all() -> Result<&'static [Self]> {
        inventory::get().map(|inventory| inventory.devices.as_slice())
    }

    pub(crate) fn new(
        handle: cl::Device,
        info: DeviceInfo,
        platform: &Platform,
        parent: Option<&Self>,
        ceiling: MemoryTier,
    ) -> Self {
        let tier = info.memory.best_up_to(ceiling);
        Self(Arc::new(Inner {
            handle,
            parent: Parent(parent.cloned()),
            platform: platform.clone(),
            tier,
            aspects: info.aspects(tier),
            info,
        }))
    }

    fn adopt_part(&self, part: cl::Device) -> Result<Self> {
        let info = DeviceInfo::read(&part, self.platform().opencl_version())?;
        Ok(Self::new(
            part,
            info,
            self.platform(),
            Some(self),
            self.memory_tier(),
        ))
    }

    /// Wraps a device or sub-device of other code, which keeps its own reference.
    ///
    /// # Safety
    ///
    /// `native` is null, which is an error, or a live `cl_device_id`.
    pub unsafe fn from_native(native: cl_device_id) -> Result<Self> {
        inventory::get()?;
        // SAFETY: the caller vouches for the handle.
        Self::adopt(unsafe { cl::Device::retain(native) }?)
    }

    fn adopt(mut handle: cl::Device) -> Result<Self> {
        let platforms = &inventory::get()?.probed;
        let mut parts = Vec::new();
        let root = loop {
            let mut roots = platforms.iter().flat_map(Platform::roots);
            if let Some(root) = roots.find(|root| *root.handle() == handle) {
                break root.clone();
            }
            let Some(parent) = handle.parent()? else {
                bail!(
                    InvalidArgument,
                    "the cl_device_id {:p} belongs to no platform that the OpenCL loader lists",
                    handle.raw()
                );
            };
            parts.push(std::mem::replace(&mut handle, parent));
        };
        let mut outermost_first = parts.into_iter().rev();
        outermost_first.try_fold(root, |parent, part| parent.adopt_part(part))
    }

    /// The native device. With `retain`, the caller gets a reference that it must release.
    pub fn native(&self, retain: bool) -> Result<cl_device_id> {
        self.0.handle.export(retain)
    }

    #[inline]
    pub(crate) fn handle(&self) -> &cl::Device {
        &self.0.handle
    }

    #[inline]
    pub(crate) fn driver(&self) -> &'static Driver {
        let is_cpu = self.device_type() == DeviceType::Cpu;
        self.platform().driver_for(is_cpu)
    }

    /// The newest version of OpenCL whose calls the device, its platform and the loader all have.
    pub(crate) fn usable_version(&self) -> (u32, u32) {
        let reported = (self.info().opencl_version).min(self.platform().opencl_version());
        reported.min(cl::exported_version())
    }

    /// The device itself, then the one that it was partitioned from, and so on to the root.
    #[inline]
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |device| device.parent())
    }

    /// The descriptors.
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The driver's answer to any `clGetDeviceInfo` query, as bytes.
    pub fn raw_info(&self, query: cl_device_info) -> Result<Vec<u8>> {
        self.handle().list(query).map_err(|error| {
            let kind = match error.opencl_code() {
                Some(opencl_sys::CL_INVALID_VALUE) => ErrorKind::Unsupported,
                _ => ErrorKind::Driver,
            };
            error.during(
                kind,
                format_args!("{self} does not answer query {query:#x}"),
            )
        })
    }

    /// The device's name.
    #[inline]
    pub fn name(&self) -> &str {
        &self.0.info.name
    }

    /// The kind of hardware.
    #[inline]
    pub fn device_type(&self) -> DeviceType {
        self.0.info.device_type
    }

    /// The platform that the device belongs to.
    #[inline]
    pub fn platform(&self) -> &Platform {
        &self.0.platform
    }

    /// The device that this one was partitioned from.
    #[inline]
    pub fn parent(&self) -> Option<&Self> {
        self.0.parent.0.as_ref()
    }

    /// Whether this is a whole device, not a sub-device.
    #[inline]
    pub fn is_root(&self) -> bool {
        self.parent().is_none()
    }

    /// The best kind of unified memory that the device has and the environment allows.
    #[inline]
    pub fn memory_tier(&self) -> MemoryTier {
        self.0.tier
    }

    /// The best tier that all of `devices` can use. The lowest of their own tiers may not be
    /// one, since a device with Intel USM can lack fine-grained SVM.
    pub(crate) fn common_memory_tier(devices: &[Self]) -> MemoryTier {
        let lowest = devices
            .iter()
            .map(Self::memory_tier)
            .min()
            .unwrap_or(MemoryTier::None);
        devices
            .iter()
            .fold(lowest, |tier, device| device.info().memory.best_up_to(tier))
    }

    /// Whether the device has `aspect`.
    #[inline]
    pub fn has(&self, aspect: Aspect) -> bool {
        self.0.aspects.contains(&aspect)
    }

    /// The aspects that the device has.
    pub fn aspects(&self) -> impl Iterator<Item = Aspect> + use<> {
        self.0.aspects.clone().into_iter()
    }

    /// The device's place among the listed devices of its type. `None` if it is not listed, as
    /// for a sub-device.
    pub fn relative_id(&self) -> Option<usize> {
        let listed = Self::all().ok()?.iter();
        listed
            .filter(|other| other.device_type() == self.device_type())
            .position(|other| other == self)
    }

    /// The filter string that selects this device, such as `opencl:gpu:0`. `None` if it is not
    /// listed.
    pub fn filter_string(&self) -> Option<String> {
        match self.device_type() {
            // Filter strings have no word for these, but a bare index counts every device.
            DeviceType::Custom | DeviceType::Unknown => {
                let index = Self::all().ok()?.iter().position(|other| other == self)?;
                Some(format!("opencl:{index}"))
            }
            kind => Some(format!("opencl:{kind}:{}", self.relative_id()?)),
        }
    }

    /// Like [`Self::filter_string`], with -1 as the index of a device that is not listed.
    pub(crate) fn label(&self) -> String {
        self.filter_string()
            .unwrap_or_else(|| format!("opencl:{}:-1", self.device_type()))
    }

    /// Four lines with the name, driver version, vendor and filter string, in dpctl's layout.
    pub fn summary(&self) -> String {
        let info = self.info();
        [
            ("Name", &info.name),
            ("Driver version", &info.driver_version),
            ("Vendor", &info.vendor),
            ("Filter string", &self.label()),
        ]
        .map(|(label, value)| format!("    {label:16}{value}\n"))
        .concat()
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.handle == other.0.handle
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.handle.hash(state);
    }
}

/// Prints the name.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device")
            .field("name", &self.name())
            .field("type", &self.device_type())
            .field("native", &self.0.handle.raw())
            .finish_non_exhaustive()
    }
}
