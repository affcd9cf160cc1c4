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
    /// A discrete GPU of no known vendor, which gives only what the specification promises.
    Strict,
    /// Strict, and with this departure from the specification or from the usual.
    Quirk(Quirk),
    /// Platforms have the name of this vendor's, and so get its row.
    Name(Vendor),
    /// Every query fails on the device with this index, counted over all platforms.
    BrokenDevice(usize),
    /// This function never returns.
    HangIn(&'static str),
    /// This function ends the process.
    CrashIn(&'static str),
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

impl Mode {
    /// Whether it imitates a driver that has shared virtual memory.
    pub(crate) fn needs_svm(self) -> bool {
        matches!(
            self,
            Self::Discrete | Self::Strict | Self::Quirk(_) | Self::Name(_) | Self::NvidiaName
        )
    }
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

/// What some driver that the tests cannot run does, for [`Mode::Quirk`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quirk {
    /// What the host writes under a `WRITE_INVALIDATE` map never reaches the device.
    InvalidatingMapsUploadNothing,
    /// A copy to SVM or a fill of it loses what the host wrote to the rest of the allocation, unless
    /// that has been migrated, read or followed by a launch.
    PartialWritesDropTheRest,
    /// While a user event is unset, a copy to or from ordinary memory with no wait list runs at once.
    HostCopiesOvertake,
    /// Unless a user event is unset, a small upload reads ordinary memory when it is enqueued.
    UploadsReadEarly,
    /// A program that is not built for its context's first device lists no kernels.
    NamesOfFirstDevice,
    /// A `USE_HOST_PTR` buffer over USM has storage of its own.
    BuffersDoNotAliasUsm,
    /// While a user event is unset, a launch that reaches USM that it does not list ends the process.
    BlockedLaunchesIgnoreFlags,
    /// A fill of ordinary memory ends the process.
    FillsNeedSvm,
    /// A range with no group size is cut to 32 bits.
    NarrowRanges,
    /// `clFlush` waits until the queue is idle, for up to half a millisecond.
    FlushesDrain,
    /// Devices are OpenCL 2.0, and have sub-groups of 64 by `cl_khr_subgroups`.
    SubGroupsByExtension,
    /// Every program reports global variables.
    ConstantsAreVariables,
    /// Devices have the embedded profile, and SVM is aligned to 64 bytes and no more.
    EmbeddedProfile,
    /// Devices report addresses of 32 bits.
    NarrowAddresses,
}

/// A driver that the tests cannot run, for [`Mode::Name`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    /// Intel's GPU driver.
    IntelGpu,
    /// AMD's ROCm.
    Rocm,
    /// Mesa's rusticl, with SVM.
    Rusticl,
}

impl Vendor {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::IntelGpu, Self::Rocm, Self::Rusticl];

    /// What its source code shows it to do.
    pub fn quirks(self) -> &'static [Quirk] {
        use Quirk::*;

        match self {
            Self::IntelGpu => &[
                HostCopiesOvertake,
                NamesOfFirstDevice,
                BuffersDoNotAliasUsm,
                BlockedLaunchesIgnoreFlags,
            ],
            Self::Rocm => &[
                FillsNeedSvm,
                NarrowRanges,
                FlushesDrain,
                SubGroupsByExtension,
                ConstantsAreVariables,
            ],
            Self::Rusticl => &[InvalidatingMapsUploadNothing, PartialWritesDropTheRest],
        }
    }
}

fn kebab_case(variant: impl fmt::Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars() {
        word.extend((letter.is_uppercase() && !word.is_empty()).then_some('-'));
        word.push(letter.to_ascii_lowercase());
    }
    word
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Discrete => f.write_str("discrete"),
            Self::Strict => f.write_str("strict"),
            Self::Quirk(quirk) => f.write_str(&kebab_case(quirk)),
            Self::Name(vendor) => write!(f, "{}-name", kebab_case(vendor)),
            Self::BrokenDevice(index) => write!(f, "broken-device={index}"),
            Self::HangIn(function) => write!(f, "hang-in={function}"),
            Self::CrashIn(function) => write!(f, "crash-in={function}"),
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
