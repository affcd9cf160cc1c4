//! What a device can do, as flags.

use dpctl_core::Aspect;

macro_rules! aspects {
    ($($(#[$($doc:tt)+])+ $flag:ident = $bit:literal => $aspect:ident,)+) => {
        bitflags::bitflags! {
            /// A set of capabilities: those of SYCL's aspects that an OpenCL device can have.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Aspects: u64 {
                $($(#[$($doc)+])+ const $flag = 1 << $bit;)+
            }
        }

        const ASPECTS: &[(Aspects, Aspect)] = &[$((Aspects::$flag, Aspect::$aspect)),+];
    };
}

aspects! {
    /// The device is a CPU.
    CPU = 0 => Cpu,
    /// The device is a GPU.
    GPU = 1 => Gpu,
    /// The device is an accelerator.
    ACCELERATOR = 2 => Accelerator,
    /// Kernels may compute with `half`.
    FP16 = 3 => Fp16,
    /// Kernels may use `double`.
    FP64 = 4 => Fp64,
    /// Kernels may use 64-bit atomics.
    ATOMIC64 = 5 => Atomic64,
    /// The driver can compile programs.
    ONLINE_COMPILER = 6 => OnlineCompiler,
    /// The driver can link programs.
    ONLINE_LINKER = 7 => OnlineLinker,
    /// Queues can time their commands.
    QUEUE_PROFILING = 8 => QueueProfiling,
    /// Device buffers can be allocated.
    USM_DEVICE_ALLOCATIONS = 9 => UsmDeviceAllocations,
    /// Host buffers can be allocated.
    USM_HOST_ALLOCATIONS = 10 => UsmHostAllocations,
    /// Shared buffers can be allocated.
    USM_SHARED_ALLOCATIONS = 11 => UsmSharedAllocations,
    /// Kernels may use memory from the system's allocator.
    USM_SYSTEM_ALLOCATIONS = 12 => UsmSystemAllocations,
    /// The host and the device may use atomics on host memory at the same time.
    USM_ATOMIC_HOST_ALLOCATIONS = 13 => UsmAtomicHostAllocations,
    /// The host and the device may use atomics on shared memory at the same time.
    USM_ATOMIC_SHARED_ALLOCATIONS = 14 => UsmAtomicSharedAllocations,
}

impl Aspects {
    pub(crate) fn of(device: &dpctl_core::Device) -> Self {
        let present = ASPECTS.iter().filter(|(_, aspect)| device.has(*aspect));
        present.map(|&(flag, _)| flag).collect()
    }

    pub(crate) fn to_core(self) -> Vec<Aspect> {
        let present = ASPECTS.iter().filter(|(flag, _)| self.contains(*flag));
        present.map(|&(_, aspect)| aspect).collect()
    }
}
