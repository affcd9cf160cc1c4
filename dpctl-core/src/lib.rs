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
//! ordinary host memory alive for them, is the caller's job, unless the memory is [`tracked`]. So is
//! what a kernel does.

// The modules form layers, and each uses only those before it in `docs/architecture.md`.
mod advice;
mod arg;
mod backend;
mod cache;
mod cl;
mod context;
mod deque;
mod device;
mod diagnosis;
mod driver;
mod env;
mod error;
mod event;
#[doc(hidden)]
pub mod fuzz;
#[cfg(test)]
mod interleavings;
mod kernel;
pub mod manager;
mod memory;
mod os;
mod program;
mod queue;
mod range;
mod recorder;
mod registry;
pub mod sanitize;
mod schedule;
mod selector;
pub mod self_test;
mod signature;
mod strides;
mod sync;
mod threads;
mod timer;
pub mod trace;
pub mod tracked;
mod user_event;

pub use advice::take_advice;
pub use arg::{Arg, Element, ScalarType, UsmKind};
pub use context::{Allocation, AllocationRequest, Context, PointerInfo};
pub use device::{
    AffinityDomain, Aspect, AtomicCapabilities, Device, DeviceInfo, DeviceType, FpConfig,
    GlobalMemCacheType, LocalMemType, MemoryOrders, MemoryScopes, MemoryTier, PartitionScheme,
    Platform, PlatformVendor, VectorWidths,
};
pub use diagnosis::{Diagnosis, DriverEntry};
pub use dpctl_spirv::is_spirv;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventStatus, Profile};
pub use kernel::{Fit, Kernel, KernelBundle, KernelInfo};
pub use memory::{HostAccess, Migration, PoolStats};
/// OpenCL's types and constants, for the calls that take or return native handles.
pub use opencl_sys as sys;
pub use os::{c_runtime, check_not_forked, process};
pub use program::sycl::SyclSource;
pub use program::{Source, Specialization, Translation, translate_spirv};
pub use queue::{Queue, QueueOptions, TaskError};
pub use range::{AxisOrder, Extents, NdRange};
pub use schedule::ErrorHandler;
pub use selector::Selector;
pub use signature::{DataType, Parameter, ParameterKind};
pub use strides::Elements;
pub use timer::{Elapsed, Timer};
pub use user_event::UserEvent;
