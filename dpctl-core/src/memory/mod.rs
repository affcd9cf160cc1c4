//! Unified shared memory.
//!
//! A *region* is one allocation of the driver's. The [`pool`] cuts regions into *blocks*, and
//! each of the user's allocations lies in one block. The [`heap`] decides when blocks and regions
//! come and go, and on the coarse tier [`residency`] moves blocks between host and device.

mod allocation;
mod heap;
mod pointer;
mod pool;
mod region;
mod residency;
mod view;

use std::fmt;

pub use allocation::{Allocation, AllocationRequest, HostAccess};
pub use heap::PoolStats;
pub(crate) use heap::{Heap, Hold};
pub(crate) use pointer::Operand;
pub use pointer::PointerInfo;
pub(crate) use pool::{Block, Lookup};
pub(crate) use residency::{Residency, return_to_host, with_host_access};

/// Who may touch an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UsmKind {
    /// Only the device.
    Device,
    /// Host and device; the memory moves to whichever uses it.
    Shared,
    /// Host and device; the memory stays on the host where the driver allows.
    Host,
}

/// Prints `device`, `shared` or `host`.
impl fmt::Display for UsmKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Device => "device",
            Self::Shared => "shared",
            Self::Host => "host",
        })
    }
}
