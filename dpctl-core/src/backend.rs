//! A native context and its memory tier.

use opencl_sys::{CL_MEM_SVM_ATOMICS, CL_MEM_SVM_FINE_GRAIN_BUFFER};

use crate::cl;
use crate::device::{Aspect, Device, DeviceType, MemoryTier};
use crate::driver::Driver;
use crate::error::{Result, bail};
use crate::sync::{AtomicBool, Ordering};

/// The driver's side of a context. Native queues and memory keep it alive, and since it refers
/// to neither, they form no cycle.
pub(crate) struct Backend {
    pub(crate) handle: cl::Context,
    /// Never empty. They are declared after `handle` so that they outlive it, since a driver need
    /// not retain a context's sub-devices.
    pub(crate) devices: Vec<Device>,
    pub(crate) driver: Driver,
    pub(crate) tier: MemoryTier,
    /// `None` if the driver cannot allocate.
    usm: Option<cl::Usm>,
    /// Whether memory of every kind is ordinary memory that the host may touch at any time.
    pub(crate) memory_is_ordinary: bool,
    is_exported: AtomicBool,
}

impl Backend {
    pub(crate) fn new(handle: cl::Context, devices: Vec<Device>) -> Result<Self> {
        let Some(platform) = devices.first().map(Device::platform) else {
            bail!(Driver, "the driver lists no device for the context");
        };
        let tier = Device::common_memory_tier(&devices);
        let usm = match tier {
            MemoryTier::IntelUsm => Some(cl::Usm::Intel(cl::IntelUsm::load(platform.handle())?)),
            MemoryTier::FineSvm => {
                let has_atomics = devices.iter().all(|device| {
                    device.memory_tier() == tier && device.has(Aspect::UsmAtomicSharedAllocations)
                });
                let atomics = if has_atomics { CL_MEM_SVM_ATOMICS } else { 0 };
                Some(cl::Usm::Svm {
                    host_flags: CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics,
                })
            }
            MemoryTier::CoarseSvm => Some(cl::Usm::Svm { host_flags: 0 }),
            MemoryTier::None => None,
        };
        let is_cpu = |device: &Device| device.device_type() == DeviceType::Cpu;
        let driver = *platform.driver_for(devices.iter().all(is_cpu));
        Ok(Self {
            handle,
            devices,
            driver,
            tier,
            usm,
            memory_is_ordinary: driver.guarantees.memory_is_ordinary && tier >= MemoryTier::FineSvm,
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
        self.tier == MemoryTier::CoarseSvm
    }

    /// A sub-buffer must start at a multiple of this many bytes to suit every device.
    pub(crate) fn sub_buffer_alignment(&self) -> usize {
        let bits = self.devices.iter().map(|d| d.info().mem_base_addr_align);
        (bits.max().unwrap_or(0) as usize / 8).max(1)
    }

    /// The memory operations, or why there are none.
    #[inline]
    pub(crate) fn usm(&self) -> Result<&cl::Usm> {
        if let Some(usm) = &self.usm {
            return Ok(usm);
        }
        if MemoryTier::ceiling()? == MemoryTier::None {
            bail!(
                Unsupported,
                "there is no unified shared memory, because DPCTL_MEMORY_TIER is \"none\""
            );
        }
        let weakest = self.devices.iter().min_by_key(|d| d.memory_tier());
        bail!(
            Unsupported,
            "{} has no unified shared memory, which needs OpenCL 2.0's shared virtual memory or \
             Intel's USM extension (its memory tier is \"none\")",
            weakest.map_or("the device", Device::name)
        )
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
