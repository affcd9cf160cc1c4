//! What the test driver can pretend.

use std::fmt;

/// A behaviour of the test driver, fixed when a process first calls it. Modes combine.
///
/// `Display` gives the mode's word in `DPCTL_TEST_DRIVER`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Every device is a GPU with coarse-grained SVM only, whose host and device copies only map
    /// and unmap reconcile.
    Discrete,
    /// The device with this index, counted over all platforms, has this type.
    DeviceType(usize, DeviceType),
    /// A platform without devices comes before the real ones.
    EmptyPlatform,
    /// A platform on which every query fails comes first.
    BrokenPlatform,
    /// The names and vendors of platforms and devices, and build logs, end in a space, the byte
    /// 0xFF and several NULs.
    OddStrings,
    /// Devices that partition equally also partition by NUMA domain, into two halves.
    Numa,
    /// Platforms have the name of NVIDIA's, which turns on the paths tuned for that driver.
    NvidiaName,
    /// Platforms and devices are OpenCL 1.2, without SVM, USM or SPIR-V.
    OpenCl12,
}

/// A type for [`Mode::DeviceType`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeviceType {
    /// `CL_DEVICE_TYPE_CPU`
    Cpu,
    /// `CL_DEVICE_TYPE_GPU`
    Gpu,
    /// `CL_DEVICE_TYPE_ACCELERATOR`
    Accelerator,
    /// `CL_DEVICE_TYPE_CUSTOM`
    Custom,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Discrete => f.write_str("discrete"),
            Self::DeviceType(index, kind) => {
                write!(f, "{}={index}", format!("{kind:?}").to_lowercase())
            }
            Self::EmptyPlatform => f.write_str("empty-platform"),
            Self::BrokenPlatform => f.write_str("broken-platform"),
            Self::OddStrings => f.write_str("odd-strings"),
            Self::NvidiaName => f.write_str("nvidia-name"),
            Self::Numa => f.write_str("numa"),
            Self::OpenCl12 => f.write_str("opencl-1.2"),
        }
    }
}
