//! A native context and its memory tier.

use opencl_sys::{CL_MEM_SVM_ATOMICS, CL_MEM_SVM_FINE_GRAIN_BUFFER};

use crate::arg::UsmKind;
use crate::cl;
use crate::device::{Aspect, Device, DeviceType, MemoryTier};
use crate::driver::{Driver, SubBuffers};
use crate::error::{Result, bail};
use crate::sync::{AtomicBool, Ordering};

/// The driver's side of a context. Native queues and memory keep it alive, and since it refers
/// to neither, they form no cycle.
pub(crate) struct Backend {
    /// `None` if nothing may be allocated. It may own native objects, so it goes first.
    usm: Option<cl::Usm>,
    pub(crate) handle: cl::Context,
    /// Never empty. They are declared after `handle` so that they outlive it, since a driver need
    /// not retain a context's sub-devices.
    pub(crate) devices: Vec<Device>,
    pub(crate) driver: Driver,
    pub(crate) tier: MemoryTier,
    /// Whether memory of every kind is ordinary memory that the host may touch at any time.
    pub(crate) memory_is_ordinary: bool,
    /// Whether some of its memory can be used by only some of its devices.
    pub(crate) has_private_memory: bool,
    /// What the driver's allocations are aligned to.
    pub(crate) driver_alignment: usize,
    is_exported: AtomicBool,
}

impl Backend {
    pub(crate) fn new(handle: cl::Context, devices: Vec<Device>) -> Result<Self> {
        let Some(platform) = devices.first().map(Device::platform) else {
            bail!(Driver, "the driver lists no device for the context");
        };
        let is_cpu = |device: &Device| device.device_type() == DeviceType::Cpu;
        let mut driver = *platform.driver_for(devices.iter().all(is_cpu));
        if driver.workarounds.is_not_thread_safe {
            cl::serialize_calls();
        }
        let mut tier = Device::common_memory_tier(&devices);
        let mut usm = operations(tier, &devices);
        if driver.workarounds.may_overstate_memory && tier > MemoryTier::Buffer {
            if let Err(error) = try_out(&usm, &handle, &devices[0]) {
                log::warn!(
                    "{} gets the buffer tier, since `{tier}` does not work: {error}",
                    devices[0]
                );
                tier = MemoryTier::Buffer;
                usm = operations(tier, &devices);
            }
        }
        if tier == MemoryTier::Buffer {
            driver.forget_svm();
        }
        let usm = usm?;
        let memory_is_ordinary =
            driver.guarantees.memory_is_ordinary && tier >= MemoryTier::FineSvm;
        let is_apart = |device: &Device| !device.reaches_usm_of(&devices[0], UsmKind::Device);
        let alignments = devices.iter().map(Device::allocation_alignment);
        Ok(Self {
            has_private_memory: tier == MemoryTier::IntelUsm
                && !memory_is_ordinary
                && devices.iter().any(is_apart),
            driver_alignment: alignments.min().unwrap_or(1),
            handle,
            devices,
            driver,
            tier,
            usm,
            memory_is_ordinary,
            is_exported: AtomicBool::new(false),
        })
    }

    /// The address of the native context, which tells contexts apart while they live.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        self.handle.raw().addr()
    }

    /// Whether the host and the device each have their own copy of shared and host memory.
    #[inline]
    pub(crate) fn has_two_copies(&self) -> bool {
        matches!(self.tier, MemoryTier::CoarseSvm | MemoryTier::Buffer)
    }

    /// Whether unrelated blocks of `kind` may lie in one allocation of the driver's. They may not if it
    /// moves allocations whole, since a move of one block would then undo the writes to another.
    pub(crate) fn may_pack(&self, kind: UsmKind) -> bool {
        let is_device = kind == UsmKind::Device;
        match self.tier {
            _ if self.memory_is_ordinary => true,
            MemoryTier::FineSvm => true,
            MemoryTier::IntelUsm => {
                is_device || self.devices.iter().all(|d| d.has_concurrent_usm(kind))
            }
            MemoryTier::CoarseSvm => {
                self.driver.guarantees.moves_ranges_apart || is_device && self.devices.len() == 1
            }
            MemoryTier::Buffer | MemoryTier::None => false,
        }
    }

    /// Whether `device` can use the `kind` of memory that was allocated for the one at index `owner`.
    #[inline]
    pub(crate) fn reaches(&self, device: &Device, (kind, owner): (UsmKind, usize)) -> bool {
        !self.has_private_memory || device.reaches_usm_of(&self.devices[owner], kind)
    }

    /// A sub-buffer must start at a multiple of this many bytes to suit every device.
    pub(crate) fn sub_buffer_alignment(&self) -> usize {
        sub_buffer_alignment(&self.devices)
    }

    /// Whether a sub-buffer at `offset` works, if the driver agrees to make one.
    pub(crate) fn may_start_sub_buffer(&self, offset: usize) -> bool {
        self.driver.guarantees.sub_buffers == SubBuffers::Addresses
            || offset % self.sub_buffer_alignment() == 0
    }

    /// The memory operations, or why there are none.
    #[inline]
    pub(crate) fn usm(&self) -> Result<&cl::Usm> {
        let Some(usm) = &self.usm else {
            bail!(
                Unsupported,
                "there is no unified shared memory, because DPCTL_MEMORY_TIER is \"none\""
            );
        };
        Ok(usm)
    }

    /// `Some` on the buffer tier.
    #[inline]
    pub(crate) fn buffers(&self) -> Option<&cl::Buffers> {
        match &self.usm {
            Some(cl::Usm::Buffers(buffers)) => Some(buffers),
            _ => None,
        }
    }

    /// Whether a driver takes allocations whole from one device to another, so that commands on
    /// different bytes of one may still lose each other's writes.
    #[inline]
    pub(crate) fn moves_whole_buffers(&self) -> bool {
        self.tier == MemoryTier::Buffer && self.devices.len() > 1
    }

    /// Whether other code has the native context, and so may have memory in it that we do not know.
    #[inline]
    pub(crate) fn is_exported(&self) -> bool {
        self.is_exported.load(Ordering::Relaxed)
    }

    pub(crate) fn export(&self) {
        self.is_exported.store(true, Ordering::Relaxed);
    }
}

/// The memory operations of `tier`. `devices` is not empty.
fn operations(tier: MemoryTier, devices: &[Device]) -> Result<Option<cl::Usm>> {
    Ok(Some(match tier {
        MemoryTier::IntelUsm => cl::Usm::Intel(cl::IntelUsm::load(devices[0].platform().handle())?),
        MemoryTier::FineSvm => {
            let has_atomics = devices.iter().all(|device| {
                device.memory_tier() == tier && device.has(Aspect::UsmAtomicSharedAllocations)
            });
            let atomics = if has_atomics { CL_MEM_SVM_ATOMICS } else { 0 };
            cl::Usm::Svm {
                host_flags: CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics,
            }
        }
        MemoryTier::CoarseSvm => cl::Usm::Svm { host_flags: 0 },
        MemoryTier::Buffer => {
            let max_fill_offset = devices[0].driver().workarounds.max_fill_repeats;
            cl::Usm::Buffers(cl::Buffers::new(max_fill_offset))
        }
        MemoryTier::None => return Ok(None),
    }))
}

/// Allocates a little shared memory, and frees it.
fn try_out(usm: &Result<Option<cl::Usm>>, context: &cl::Context, device: &Device) -> Result<()> {
    if let Some(usm) = usm.as_ref().map_err(Clone::clone)? {
        let address = usm.allocate(context, device.handle(), UsmKind::Shared, 128)?;
        // SAFETY: it was just allocated, and nothing else knows of it.
        unsafe { usm.free(context, address) }?;
    }
    Ok(())
}

fn sub_buffer_alignment(devices: &[Device]) -> usize {
    let bits = devices.iter().map(|d| d.info().mem_base_addr_align);
    (bits.max().unwrap_or(0) as usize / 8).max(1)
}
