//! Platforms: one for each installed driver.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::time::Duration;

use opencl_sys::{CL_PLATFORM_NAME, CL_PLATFORM_VENDOR, CL_PLATFORM_VERSION, cl_platform_id};

use super::{Device, DeviceInfo, MemoryTier, inventory};
use crate::cl;
use crate::driver::{Driver, Identity};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::sync;
use crate::threads::poll_for;

/// Who makes a platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PlatformVendor {
    /// AMD.
    Amd,
    /// Apple.
    Apple,
    /// Intel.
    Intel,
    /// NVIDIA.
    Nvidia,
    /// Beignet, the open driver for older Intel GPUs.
    Beignet,
    /// The Portable Computing Language.
    Pocl,
    /// Anyone else.
    Unknown,
}

impl PlatformVendor {
    fn of(name: &str, version: &str) -> Self {
        let text = format!("{name} {version}").to_ascii_lowercase();
        // The open drivers come first, since their strings also name the hardware's maker.
        [
            ("portable computing language", Self::Pocl),
            ("beignet", Self::Beignet),
            ("nvidia", Self::Nvidia),
            ("intel", Self::Intel),
            ("amd", Self::Amd),
            ("apple", Self::Apple),
        ]
        .into_iter()
        .find(|(word, _)| text.contains(word))
        .map_or(Self::Unknown, |(_, vendor)| vendor)
    }
}

/// An OpenCL platform. It lives as long as the process.
#[derive(Clone)]
pub struct Platform(&'static Inner);

struct Inner {
    handle: cl::Platform,
    name: String,
    vendor: String,
    version: String,
    opencl_version: (u32, u32),
    cpu_driver: Driver,
    other_driver: Driver,
    /// Why some of its devices are missing.
    failures: Vec<Error>,
    // These point back at the platform, so they are set just after it is made.
    roots: OnceLock<Vec<Device>>,
    listed: OnceLock<Vec<Device>>,
}

impl Platform {
    /// Every platform that has a device in [`Device::all`], in the loader's order.
    #[inline]
    pub fn all() -> Result<&'static [Self]> {
        inventory::get().map(|inventory| inventory.platforms.as_slice())
    }

    /// Reads a platform and its devices, of which `list` picks the ones to show.
    pub(crate) fn probe(
        handle: cl::Platform,
        ceiling: MemoryTier,
        is_tuned: bool,
        list: impl FnOnce(&[Device]) -> Result<Vec<Device>>,
    ) -> Result<Self> {
        let name = handle.string(CL_PLATFORM_NAME)?;
        let vendor = handle.string(CL_PLATFORM_VENDOR)?;
        let version = handle.string(CL_PLATFORM_VERSION)?;
        let opencl_version = parse_opencl_version(&version);
        let driver = |is_cpu| {
            Driver::of(
                Identity {
                    platform: &name,
                    version: &version,
                    is_cpu,
                },
                is_tuned,
            )
        };
        let (cpu_driver, other_driver) = (driver(true), driver(false));
        let (found, failures) = read_devices(handle, opencl_version, &other_driver)
            .map_err(|error| error.during(ErrorKind::Driver, &name))?;

        let platform = Self(Box::leak(Box::new(Inner {
            handle,
            cpu_driver,
            other_driver,
            failures,
            name,
            vendor,
            version,
            opencl_version,
            roots: OnceLock::new(),
            listed: OnceLock::new(),
        })));
        let wrap = |(device, info)| Device::new(device, info, &platform, None, ceiling);
        let roots = platform
            .0
            .roots
            .get_or_init(|| found.into_iter().map(wrap).collect());
        let listed = list(roots)?;
        platform.0.listed.get_or_init(|| listed);
        Ok(platform)
    }

    /// Wraps a platform of other code.
    ///
    /// # Safety
    ///
    /// `native` is null, which is an error, or a `cl_platform_id`.
    pub unsafe fn from_native(native: cl_platform_id) -> Result<Self> {
        if native.is_null() {
            bail!(InvalidArgument, "the cl_platform_id is null");
        }
        match inventory::get()?
            .probed
            .iter()
            .find(|known| known.native() == native)
        {
            Some(platform) => Ok(platform.clone()),
            None => bail!(
                InvalidArgument,
                "the cl_platform_id {native:p} is not a working platform of the OpenCL loader"
            ),
        }
    }

    /// The native platform.
    pub fn native(&self) -> cl_platform_id {
        self.0.handle.raw()
    }

    #[inline]
    pub(crate) fn handle(&self) -> cl::Platform {
        self.0.handle
    }

    /// How to use the driver with CPU devices, or with any others.
    #[inline]
    pub(crate) fn driver_for(&self, is_cpu: bool) -> &'static Driver {
        if is_cpu {
            &self.0.cpu_driver
        } else {
            &self.0.other_driver
        }
    }

    /// The major and minor OpenCL version.
    #[inline]
    pub fn opencl_version(&self) -> (u32, u32) {
        self.0.opencl_version
    }

    /// The platform's name.
    pub fn name(&self) -> &'static str {
        &self.0.name
    }

    /// The vendor's name.
    pub fn vendor(&self) -> &'static str {
        &self.0.vendor
    }

    /// The vendor, if it is a well-known one.
    pub fn known_vendor(&self) -> PlatformVendor {
        PlatformVendor::of(self.name(), self.version())
    }

    /// The whole version string, such as `OpenCL 3.0 CUDA 13.0`.
    pub fn version(&self) -> &'static str {
        &self.0.version
    }

    /// The devices that `ONEAPI_DEVICE_SELECTOR` allows, in the driver's order.
    #[inline]
    pub fn devices(&self) -> &'static [Device] {
        self.0.listed.get().map_or(&[], Vec::as_slice)
    }

    /// Why the driver has devices that are not among [`Self::roots`].
    pub(crate) fn failures(&self) -> &'static [Error] {
        &self.0.failures
    }

    /// Every root device, listed or not.
    pub(crate) fn roots(&self) -> &'static [Device] {
        self.0.roots.get().map_or(&[], Vec::as_slice)
    }

    /// Text in dpctl's layout: one line at `verbosity` 0, five at 1, and from 2 also the devices.
    pub fn summary(&self, verbosity: usize) -> String {
        if verbosity == 0 {
            return format!("{} {}\n", self.name(), self.version());
        }
        let vendor = Some(self.vendor()).filter(|vendor| !vendor.is_empty());
        let mut text = [
            ("Name", self.name()),
            ("Version", self.version()),
            ("Vendor", vendor.unwrap_or("unknown")),
            ("Backend", "opencl"),
            ("Num Devices", &self.devices().len().to_string()),
        ]
        .map(|(label, value)| format!("    {label:12}{value}\n"))
        .concat();
        if verbosity >= 2 {
            for (index, device) in self.devices().iter().enumerate() {
                // Writing to a string cannot fail.
                let _ = writeln!(text, "      # {index}");
                for (label, value) in [
                    ("Name", device.name()),
                    ("Version", &device.info().driver_version),
                    ("Filter string", &device.label()),
                ] {
                    let _ = writeln!(text, "        {label:20}{value}");
                }
            }
        }
        text
    }
}

type Described = Vec<(cl::Device, DeviceInfo)>;

/// The devices that answer, and the errors of the others. It fails if none answers.
fn read_devices(
    platform: cl::Platform,
    version: (u32, u32),
    driver: &Driver,
) -> Result<(Described, Vec<Error>)> {
    if version < MIN_OPENCL_VERSION {
        return Ok(Default::default());
    }
    let mut devices = platform.devices()?;
    let mut retries = if driver.workarounds.empty_while_starting {
        25
    } else {
        0
    };
    while devices.is_empty() && retries > 0 {
        sync::sleep(Duration::from_millis(10));
        devices = platform.devices()?;
        retries -= 1;
    }
    let answers = Vec::from_iter(
        devices
            .iter()
            .map(|device| DeviceInfo::read(device, version)),
    );
    if let Some(Err(error)) = answers
        .first()
        .filter(|_| answers.iter().all(Result::is_err))
    {
        return Err(error.clone());
    }
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for (index, (device, mut answer)) in devices.into_iter().zip(answers).enumerate() {
        // A device that is left out stays so, and a passing fault must not do that.
        poll_for(inventory::PATIENCE, || {
            if answer.is_err() {
                answer = DeviceInfo::read(&device, version);
            }
            answer.is_ok()
        });
        match answer {
            Ok(info) => found.push((device, info)),
            Err(error) => {
                let doing = format!("the driver's device {index} is left out");
                let failure = error.during(ErrorKind::Driver, doing);
                log::warn!("{failure}");
                failures.push(failure);
            }
        }
    }
    Ok((found, failures))
}

/// Older platforms lack calls that we cannot do without, such as `clRetainDevice`.
pub(crate) const MIN_OPENCL_VERSION: (u32, u32) = (1, 2);

/// The numbers in `OpenCL 3.0 anything`. A string of another shape counts as the oldest version
/// that we can use.
pub(crate) fn parse_opencl_version(version: &str) -> (u32, u32) {
    version
        .split_whitespace()
        .nth(1)
        .and_then(parse_major_minor)
        .unwrap_or(MIN_OPENCL_VERSION)
}

pub(crate) fn parse_major_minor(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

impl PartialEq for Platform {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.handle == other.0.handle
    }
}

impl Eq for Platform {}

impl Hash for Platform {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.handle.hash(state);
    }
}

/// Prints the name.
impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Platform")
            .field("name", &self.name())
            .field("version", &self.version())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_parse() {
        assert_eq!(parse_opencl_version("OpenCL 3.0 CUDA 13.0"), (3, 0));
        assert_eq!(parse_opencl_version("OpenCL 1.1"), (1, 1));
        assert_eq!(parse_opencl_version("OpenCL 2.1(Build 0)"), (2, 1));
        assert_eq!(parse_opencl_version("\u{fffd}"), MIN_OPENCL_VERSION);
    }

    #[test]
    fn vendors_are_recognised() {
        for (name, version, vendor) in [
            ("NVIDIA CUDA", "OpenCL 3.0 CUDA", PlatformVendor::Nvidia),
            (
                "AMD Accelerated Parallel Processing",
                "",
                PlatformVendor::Amd,
            ),
            ("Intel(R) OpenCL Graphics", "", PlatformVendor::Intel),
            (
                "Intel Gen OCL Driver",
                "OpenCL 2.0 beignet 1.3",
                PlatformVendor::Beignet,
            ),
            (
                "Portable Computing Language",
                "OpenCL 3.0 PoCL amd64",
                PlatformVendor::Pocl,
            ),
            ("Apple", "", PlatformVendor::Apple),
            ("Oclgrind", "OpenCL 1.2", PlatformVendor::Unknown),
        ] {
            assert_eq!(PlatformVendor::of(name, version), vendor, "{name}");
        }
    }
}
