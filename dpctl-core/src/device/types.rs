//! The enums and flag sets that describe a device.

use std::fmt;

use bitflags::bitflags;
use opencl_sys as sys;

/// What kind of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceType {
    /// The host's processor.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// A dedicated accelerator, such as an FPGA.
    Accelerator,
    /// A device that runs only its built-in kernels.
    Custom,
    /// The driver names none of the above.
    Unknown,
}

impl DeviceType {
    pub(super) fn from_opencl(bits: sys::cl_device_type) -> Self {
        [
            (sys::CL_DEVICE_TYPE_CPU, Self::Cpu),
            (sys::CL_DEVICE_TYPE_GPU, Self::Gpu),
            (sys::CL_DEVICE_TYPE_ACCELERATOR, Self::Accelerator),
            (sys::CL_DEVICE_TYPE_CUSTOM, Self::Custom),
        ]
        .into_iter()
        .find(|(bit, _)| bits & bit != 0)
        .map_or(Self::Unknown, |(_, kind)| kind)
    }
}

/// Prints the word that filter strings use.
impl fmt::Display for DeviceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
            Self::Accelerator => "accelerator",
            Self::Custom => "custom",
            Self::Unknown => "unknown",
        })
    }
}

/// The kind of cache in front of global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GlobalMemCacheType {
    /// There is no cache.
    None,
    /// Only reads are cached.
    ReadOnly,
    /// Reads and writes are cached.
    ReadWrite,
}

/// Where work-group local memory lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LocalMemType {
    /// The device has no local memory.
    None,
    /// In dedicated storage.
    Local,
    /// In global memory.
    Global,
}

bitflags! {
    /// What a device's arithmetic in one floating-point precision supports.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FpConfig: u64 {
        /// Subnormal numbers.
        const DENORM = sys::CL_FP_DENORM;
        /// Infinities and quiet NaNs.
        const INF_NAN = sys::CL_FP_INF_NAN;
        /// Rounding to the nearest even value.
        const ROUND_TO_NEAREST = sys::CL_FP_ROUND_TO_NEAREST;
        /// Rounding towards zero.
        const ROUND_TO_ZERO = sys::CL_FP_ROUND_TO_ZERO;
        /// Rounding towards either infinity.
        const ROUND_TO_INF = sys::CL_FP_ROUND_TO_INF;
        /// Fused multiply-add.
        const FMA = sys::CL_FP_FMA;
        /// Correctly rounded division and square root.
        const CORRECTLY_ROUNDED_DIVIDE_SQRT = sys::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
        /// The basic operations are done in software.
        const SOFT_FLOAT = sys::CL_FP_SOFT_FLOAT;
    }

    /// A set of memory orders, as in C++ atomics.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MemoryOrders: u32 {
        /// No ordering, only atomicity.
        const RELAXED = 1;
        /// Acquire.
        const ACQUIRE = 1 << 1;
        /// Release.
        const RELEASE = 1 << 2;
        /// Acquire and release at once.
        const ACQ_REL = 1 << 3;
        /// Sequential consistency.
        const SEQ_CST = 1 << 4;
    }

    /// A set of scopes: the groups of work-items among which an ordering holds.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MemoryScopes: u32 {
        /// One work-item.
        const WORK_ITEM = 1;
        /// One sub-group.
        const SUB_GROUP = 1 << 1;
        /// One work-group.
        const WORK_GROUP = 1 << 2;
        /// The whole device.
        const DEVICE = 1 << 3;
        /// Every device, and the host.
        const SYSTEM = 1 << 4;
    }
}

/// The orders and scopes that atomic operations and fences may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AtomicCapabilities {
    /// The orders of atomic operations.
    pub memory_orders: MemoryOrders,
    /// The scopes of atomic operations.
    pub memory_scopes: MemoryScopes,
    /// The orders of fences.
    pub fence_orders: MemoryOrders,
    /// The scopes of fences.
    pub fence_scopes: MemoryScopes,
}

impl AtomicCapabilities {
    /// From OpenCL 3.0's two sets of bits, on top of what SYCL grants every device.
    pub(super) fn from_opencl(memory: u64, fence: u64) -> Self {
        let orders = |bits: u64| {
            let mut orders = MemoryOrders::RELAXED;
            orders.set(
                MemoryOrders::ACQUIRE | MemoryOrders::RELEASE | MemoryOrders::ACQ_REL,
                bits & sys::CL_DEVICE_ATOMIC_ORDER_ACQ_REL != 0,
            );
            orders.set(
                MemoryOrders::SEQ_CST,
                bits & sys::CL_DEVICE_ATOMIC_ORDER_SEQ_CST != 0,
            );
            orders
        };
        let scopes = |bits: u64| {
            let mut scopes = MemoryScopes::all();
            scopes.set(
                MemoryScopes::DEVICE,
                bits & sys::CL_DEVICE_ATOMIC_SCOPE_DEVICE != 0,
            );
            scopes.set(
                MemoryScopes::SYSTEM,
                bits & sys::CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES != 0,
            );
            scopes
        };
        Self {
            memory_orders: orders(memory),
            memory_scopes: scopes(memory),
            fence_orders: orders(fence | sys::CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
            fence_scopes: scopes(fence),
        }
    }

    /// What all of `devices` support, which is what a context of them offers.
    #[doc(hidden)]
    pub fn shared_by(devices: &[super::Device]) -> Self {
        let each = devices.iter().map(|device| device.info().atomics);
        each.fold(Self::from_opencl(u64::MAX, u64::MAX), |a, b| Self {
            memory_orders: a.memory_orders & b.memory_orders,
            memory_scopes: a.memory_scopes & b.memory_scopes,
            fence_orders: a.fence_orders & b.fence_orders,
            fence_scopes: a.fence_scopes & b.fence_scopes,
        })
    }
}

/// A vector length, in elements, for each scalar type. It is 0 for a type the device lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct VectorWidths {
    /// For 8-bit integers.
    pub char: u32,
    /// For 16-bit integers.
    pub short: u32,
    /// For 32-bit integers.
    pub int: u32,
    /// For 64-bit integers.
    pub long: u32,
    /// For single precision.
    pub float: u32,
    /// For double precision.
    pub double: u32,
    /// For half precision.
    pub half: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_type_bit_wins() {
        let both = sys::CL_DEVICE_TYPE_ACCELERATOR | sys::CL_DEVICE_TYPE_GPU;
        assert_eq!(DeviceType::from_opencl(both), DeviceType::Gpu);
        assert_eq!(
            DeviceType::from_opencl(sys::CL_DEVICE_TYPE_DEFAULT),
            DeviceType::Unknown
        );
    }

    #[test]
    fn a_device_with_no_atomic_bits_has_the_minimum() {
        let least = AtomicCapabilities::from_opencl(0, 0);
        assert_eq!(least.memory_orders, MemoryOrders::RELAXED);
        assert_eq!(least.fence_orders, !MemoryOrders::SEQ_CST);
        assert_eq!(
            least.memory_scopes,
            !(MemoryScopes::DEVICE | MemoryScopes::SYSTEM)
        );
        assert_eq!(least.fence_scopes, least.memory_scopes);
    }
}
