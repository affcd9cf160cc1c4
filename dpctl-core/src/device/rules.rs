//! What a device says about the alignment of its memory, and about who may use that when.

use opencl_sys::*;

use super::Device;
use crate::arg::UsmKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct MemoryRules {
    /// Whether the device has the embedded profile.
    pub(super) is_embedded: bool,
    /// Intel's capability bits for shared USM of another device.
    pub(super) usm_cross_device: u64,
}

impl Device {
    /// What its driver's allocations are aligned to: the size of the profile's largest type.
    pub(crate) fn allocation_alignment(&self) -> usize {
        if self.info().rules.is_embedded {
            64
        } else {
            128
        }
    }

    /// Whether the host may use one part of an allocation of Intel's USM while the device uses another.
    pub(crate) fn has_concurrent_usm(&self, kind: UsmKind) -> bool {
        let bits = match kind {
            UsmKind::Device => 0,
            UsmKind::Shared => self.info().memory.usm_shared,
            UsmKind::Host => self.info().memory.usm_host,
        };
        bits & CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL != 0
    }

    /// Whether it can use the `kind` of Intel's USM that was allocated for `owner`.
    pub(crate) fn reaches_usm_of(&self, owner: &Self, kind: UsmKind) -> bool {
        let shares = |device: &Self| {
            device.info().rules.usm_cross_device & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL != 0
        };
        kind == UsmKind::Host
            || self.lineage().last() == owner.lineage().last()
            || kind == UsmKind::Shared && shares(self) && shares(owner)
    }
}
