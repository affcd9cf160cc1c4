//! SYCL's yes-or-no capabilities.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, error};

macro_rules! aspects {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal,)+) => {
        /// A capability that a device has or lacks. It prints and parses as its SYCL name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Aspect {
            $($(#[$doc])+ $variant,)+
        }

        impl Aspect {
            /// Every aspect.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

aspects! {
    /// The device is a CPU.
    Cpu = "cpu",
    /// The device is a GPU.
    Gpu = "gpu",
    /// The device is an accelerator.
    Accelerator = "accelerator",
    /// The device runs SYCL kernels as a custom device. No OpenCL device does.
    Custom = "custom",
    /// Kernels may use `half`.
    Fp16 = "fp16",
    /// Kernels may use `double`.
    Fp64 = "fp64",
    /// Kernels may use 64-bit atomics.
    Atomic64 = "atomic64",
    /// SYCL images are available. They never are.
    Image = "image",
    /// The driver can compile programs.
    OnlineCompiler = "online_compiler",
    /// The driver can link programs.
    OnlineLinker = "online_linker",
    /// Queues can time their commands.
    QueueProfiling = "queue_profiling",
    /// Device memory can be allocated.
    UsmDeviceAllocations = "usm_device_allocations",
    /// Host memory can be allocated.
    UsmHostAllocations = "usm_host_allocations",
    /// Shared memory can be allocated.
    UsmSharedAllocations = "usm_shared_allocations",
    /// Kernels may use memory from the system's allocator.
    UsmSystemAllocations = "usm_system_allocations",
    /// The host and the device may use atomics on host memory at the same time.
    UsmAtomicHostAllocations = "usm_atomic_host_allocations",
    /// The host and the device may use atomics on shared memory at the same time.
    UsmAtomicSharedAllocations = "usm_atomic_shared_allocations",
    /// A host debugger can step through kernels. No OpenCL driver says so.
    HostDebuggable = "host_debuggable",
    /// The device is emulated. No OpenCL driver says so.
    Emulated = "emulated",
    /// The device is part of a composite device, which OpenCL does not have.
    IsComponent = "is_component",
    /// The device is a composite device, which OpenCL does not have.
    IsComposite = "is_composite",
    /// Memory can be shared between processes, which OpenCL cannot do.
    IpcMemory = "ext_oneapi_ipc_memory",
}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Aspect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|aspect| aspect.name() == name).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|aspect| aspect.name()).collect();
            error!(
                InvalidArgument,
                "{name:?} is not an aspect; the aspects are {}",
                known.join(", ")
            )
        })
    }
}
