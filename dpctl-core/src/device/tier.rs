//! Which kind of unified memory a device gets.

use std::cmp::Ordering;
use std::fmt;
use std::sync::LazyLock;

use opencl_sys::*;

use crate::env;
use crate::error::{Result, bail};

const VARIABLE: &str = "DPCTL_MEMORY_TIER";

/// The driver feature that unified shared memory is built on. A better tier compares greater.
///
/// A device gets the best one it has. `DPCTL_MEMORY_TIER` (`usm`, `fine`, `coarse`, `buffer`
/// or `none`, as the tiers print) sets a ceiling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryTier {
    /// Nothing can be allocated. A device gets this only if `DPCTL_MEMORY_TIER` says so.
    None,
    /// Coarse-grained SVM, which is mapped and unmapped around commands for you.
    CoarseSvm,
    /// Fine-grained SVM.
    FineSvm,
    /// The extension `cl_intel_unified_shared_memory`.
    IntelUsm,
    /// OpenCL 1.2's buffers, which every driver has. It works like `CoarseSvm`, and ranks just below
    /// it, since kernels cannot follow pointers that are stored in memory.
    Buffer,
}

impl MemoryTier {
    const BEST_FIRST: [Self; 5] = [
        Self::IntelUsm,
        Self::FineSvm,
        Self::CoarseSvm,
        Self::Buffer,
        Self::None,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Buffer => "buffer",
            Self::CoarseSvm => "coarse",
            Self::FineSvm => "fine",
            Self::IntelUsm => "usm",
        }
    }

    /// The best tier that the environment allows.
    pub(crate) fn ceiling() -> Result<Self> {
        static CEILING: LazyLock<Result<MemoryTier>> = LazyLock::new(|| {
            let Some(value) = env::text(VARIABLE) else {
                return Ok(MemoryTier::IntelUsm);
            };
            match MemoryTier::BEST_FIRST
                .into_iter()
                .find(|tier| value == tier.name())
            {
                Some(tier) => Ok(tier),
                None => bail!(
                    InvalidArgument,
                    "{VARIABLE} is {value:?}; it must be usm, fine, coarse, buffer or none"
                ),
            }
        });
        CEILING.clone()
    }
}

impl Ord for MemoryTier {
    fn cmp(&self, other: &Self) -> Ordering {
        let place = |tier| Self::BEST_FIRST.iter().position(|listed| listed == tier);
        place(other).cmp(&place(self))
    }
}

impl PartialOrd for MemoryTier {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for MemoryTier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The driver's capability bits for SVM and for each kind of Intel USM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct MemorySupport {
    pub(super) svm: u64,
    pub(super) usm_device: u64,
    pub(super) usm_host: u64,
    pub(super) usm_shared: u64,
    pub(super) usm_system: u64,
}

impl MemorySupport {
    pub(super) fn has(self, tier: MemoryTier) -> bool {
        let usm = self.usm_device & self.usm_host & self.usm_shared;
        match tier {
            MemoryTier::None | MemoryTier::Buffer => true,
            MemoryTier::CoarseSvm => self.svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0,
            MemoryTier::FineSvm => self.svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
            MemoryTier::IntelUsm => usm & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL != 0,
        }
    }

    pub(super) fn best_up_to(self, ceiling: MemoryTier) -> MemoryTier {
        let mut tiers = MemoryTier::BEST_FIRST.into_iter();
        tiers
            .find(|&tier| tier <= ceiling && self.has(tier))
            .unwrap_or(MemoryTier::None)
    }

    /// Whether kernels may be given pointers from the system's allocator.
    pub(super) fn system(self) -> bool {
        self.svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0
            || self.usm_system & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL != 0
    }

    /// Whether both sides may use atomics at once on memory whose USM bits are `usm`.
    pub(super) fn atomics(self, tier: MemoryTier, usm: u64) -> bool {
        match tier {
            MemoryTier::IntelUsm => {
                usm & CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL != 0
            }
            MemoryTier::FineSvm => self.svm & CL_DEVICE_SVM_ATOMICS != 0,
            MemoryTier::CoarseSvm | MemoryTier::Buffer | MemoryTier::None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ceiling_skips_tiers_that_the_device_lacks() {
        let gpu = MemorySupport {
            svm: CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
            usm_device: 1,
            usm_host: 1,
            usm_shared: 1,
            usm_system: 0,
        };
        assert_eq!(gpu.best_up_to(MemoryTier::IntelUsm), MemoryTier::IntelUsm);
        assert_eq!(gpu.best_up_to(MemoryTier::FineSvm), MemoryTier::CoarseSvm);
        let no_shared = MemorySupport {
            usm_shared: 0,
            ..gpu
        };
        assert_eq!(
            no_shared.best_up_to(MemoryTier::IntelUsm),
            MemoryTier::CoarseSvm
        );
    }
}
