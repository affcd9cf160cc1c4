//! Run kernels on any OpenCL device: GPUs, CPUs and accelerators, with unified shared memory on
//! all of them.
//!
//! ```
//! use dpctl::{Queue, SharedBuffer};
//!
//! const SOURCE: &str = "
//!     kernel void axpy(float a, global const float *x, global float *y) {
//!         size_t i = get_global_id(0);
//!         y[i] += a * x[i];
//!     }";
//!
//! let queue = Queue::new()?;
//! let axpy = queue.compile(SOURCE)?.typed::<(f32, &[f32], &mut [f32])>("axpy")?;
//! let x = queue.upload(&[1.0, 2.0, 3.0])?;
//! let mut y = SharedBuffer::from_slice(&queue, &[10.0, 20.0, 30.0])?;
//! // SAFETY: work-item `i` reads `x[i]` and writes `y[i]`, and both have 3 elements.
//! unsafe { axpy.launch(&queue, 3, (2.0, &x, &mut y))? };
//! assert_eq!(y.read()?, [12.0, 24.0, 36.0]); // waits for the launch
//! # Ok::<(), dpctl::Error>(())
//! ```
//!
//! Start at [`Queue`], [`Buffer`] and [`TypedKernel`]. The OpenCL loader is opened at run time, so building needs no
//! OpenCL package.
//!
//! # What it guarantees
//!
//! - Commands are ordered by how they borrow buffers, on every queue: `&` reads and `&mut` writes.
//! - Safe code cannot free memory that is in use, race with a device or see uninitialised memory.
//!   That rests on no destructor, so [`std::mem::forget`] only leaks.
//! - A mistake gets an [`Error`] that names the cause before a driver can crash on it. The
//!   exception is a fault of the driver's compiler, as on [invalid SPIR-V](KernelBundle::from_spirv).
//! - Objects are `Send` and `Sync`, and may be dropped in any order without blocking. All but
//!   buffers are cheap to clone, and a clone is the same object.
//!
//! # What it leaves to you
//!
//! What a kernel does, since that is C: a launch is `unsafe`. So is adopting a
//! [native handle](interop::Native). Nothing else is.
//!
//! # The manual
//!
//! The guide follows. The other pages that it names are in the repository's `docs` folder.
//!
// The first definition of a link counts, so these replace the guide's links to files.
//! [cli.md]: #the-manual
//! [debugging.md]: #the-manual
//! [install.md]: #the-manual
//! [interop.md]: #the-manual
//! [memory.md]: #the-manual
//! [programs.md]: #the-manual
//! [spirv.md]: #the-manual
//!
#![doc = include_str!("../guide.md")]

/// Shows a wrapper as the object that it wraps.
macro_rules! debug_as_core {
    ($type:ty) => {
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.0, f)
            }
        }
    };
}

mod args;
mod aspects;
mod buffer;
mod bundle;
mod context;
mod device;
mod event;
pub mod interop;
mod kernel;
mod macro_value;
pub mod manager;
mod platform;
mod queue;
mod range;
mod selector;
mod timer;
mod trace;
mod typed;

pub use args::{BufferArg, Indirect, KernelArg, KernelArgs, Local, Overwrite, Value};
pub use aspects::Aspects;
pub use buffer::{
    Buffer, DeviceBuffer, HostBuffer, Region, RegionMut, SharedBuffer, View, ViewMut, kind,
};
pub use bundle::{KernelBundle, SourceBuilder, SpirvBuilder, SyclBuilder};
/// The trait of buffer elements: types for which any bytes are a valid value.
pub use bytemuck::Pod;
pub use context::{Context, PointerInfo};
pub use device::{Device, diagnose};
#[doc(inline)]
pub use dpctl_core::{
    AffinityDomain, AtomicCapabilities, DeviceInfo, DeviceType, Elapsed, Error, ErrorKind,
    EventStatus, FpConfig, GlobalMemCacheType, KernelInfo, LocalMemType, MemoryOrders,
    MemoryScopes, MemoryTier, Parameter, ParameterKind, PartitionScheme, PlatformVendor, PoolStats,
    Profile, Result, ScalarType, UsmKind, VectorWidths,
};
pub use event::{Event, EventFuture};
/// OpenCL C's `half`.
pub use half::f16;
pub use kernel::Kernel;
pub use macro_value::MacroValue;
pub use platform::Platform;
pub use queue::{Download, Queue, QueueBuilder, TaskBuffers};
pub use range::{NdRange, Range};
pub use selector::Selector;
pub use timer::Timer;
pub use trace::{Span, Trace, TraceReport};
pub use typed::{ArgsFor, Signature, TypedKernel};

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}

const _: () = {
    const fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(
        Platform,
        Device,
        Selector,
        Context,
        Queue,
        QueueBuilder,
        Timer,
    )>();
    is_send_and_sync::<(Trace, TraceReport, Span)>();
    is_send_and_sync::<(Event, EventFuture, KernelBundle, Kernel, Error)>();
    is_send_and_sync::<(SharedBuffer<u8>, View<'_, u8>, ViewMut<'_, u8>)>();
    is_send_and_sync::<(Download<u8>, TypedKernel<(*mut u8,)>, RegionMut<'_, u8, 2>)>();
};
