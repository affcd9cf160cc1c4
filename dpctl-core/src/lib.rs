//! The object model behind dpctl-rs: SYCL's platforms, devices, contexts, queues, events,
//! unified shared memory and kernel bundles, over raw OpenCL.
//!
//! This crate is an implementation detail shared by the `dpctl-rs` crate and the C library.
//! They pin its exact version, and its interface may change in any release: depend on one of
//! them instead. The exception is the types that `dpctl-rs` re-exports, such as [`Error`] and
//! [`DeviceInfo`], whose documented items are as stable as that crate.
//!
//! # What it guarantees
//!
//! - Input is checked before a driver sees it, since drivers crash on mistakes. A refused call
//!   returns an [`Error`] that names the cause, and changes nothing.
//! - Every object is `Send + Sync`, cheap to clone, and may be dropped in any order. Dropping
//!   never blocks and never panics.
//! - Freed memory is neither reused nor released while a command could still touch it.
//!
//! # What it leaves to the caller
//!
//! Commands take raw pointers, so ordering the commands that touch the same bytes, and keeping
//! ordinary host memory alive for them, is the caller's job. So is what a kernel does.

mod arg;
mod bundle;
mod cache;
mod cl;
mod context;
mod device;
mod diagnosis;
mod env;
mod error;
mod event;
#[doc(hidden)]
pub mod fuzz;
mod host;
mod inventory;
mod kernel;
pub mod manager;
mod memory;
mod platform;
mod queue;
mod quirks;
mod range;
mod selector;
mod spirv;
mod timer;
mod wrapped;

pub use self::spirv::is_spirv;
pub use arg::{Arg, ScalarType};
pub use bundle::{KernelBundle, Specialization};
pub use cl::check_not_forked;
pub use context::Context;
pub use device::{
    AffinityDomain, Aspect, AtomicCapabilities, Device, DeviceInfo, DeviceType, FpConfig,
    GlobalMemCacheType, LocalMemType, MemoryOrders, MemoryScopes, MemoryTier, PartitionScheme,
    VectorWidths,
};
pub use diagnosis::{Diagnosis, DriverEntry};
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventStatus, Profile};
pub use kernel::{Kernel, KernelInfo, Parameter, ParameterKind};
pub use memory::{Allocation, AllocationRequest, HostAccess, PointerInfo, PoolStats, UsmKind};
/// OpenCL's types and constants, for the calls that take or return native handles.
pub use opencl_sys as sys;
pub use platform::{Platform, PlatformVendor};
pub use queue::{ErrorHandler, Queue, QueueOptions, TaskError};
pub use range::{AxisOrder, Extents, NdRange};
pub use selector::Selector;
pub use timer::{Elapsed, Timer};
