//! The handle types.
//!
//! Each handle that a function returns is the caller's to delete, once, with its type's `_Delete`.
//! Handles share the object behind them, so they may be deleted in any order.

use std::ffi::{c_int, c_void};

use dpctl_core::trace::{Report as TraceReport, Span as TraceSpan, Trace};
use dpctl_core::tracked::TrackedMemory;
use dpctl_core::{
    Context, Device, Event, Kernel, KernelBundle, Platform, Queue, Selector, UserEvent,
};

use crate::error::Report;
use crate::ffi::{Handle, Object};
use crate::kernel_args::{RawKernelArg, RawWorkGroupMemory};
use crate::sycl_build::{BuildLog, KernelSource, StringList};
use crate::vector::Vector;

/// Devices of one platform that share memory and programs.
pub(crate) type DPCTLSyclContextRef = Handle<Context>;
/// A device or sub-device.
pub(crate) type DPCTLSyclDeviceRef = Handle<Device>;
/// A rule for choosing a device.
pub(crate) type DPCTLSyclDeviceSelectorRef = Handle<Selector>;
/// A submitted command.
pub(crate) type DPCTLSyclEventRef = Handle<Event>;
/// The power to end one event.
pub(crate) type DPCTLUserEventRef = Handle<UserEvent>;
/// A failure's code and message, which any thread may read.
pub(crate) type DPCTLErrorRef = Handle<Report>;
/// A kernel of a bundle.
pub(crate) type DPCTLSyclKernelRef = Handle<Kernel>;
/// A built program.
pub(crate) type DPCTLSyclKernelBundleRef = Handle<KernelBundle>;
/// OpenCL C, with everything else that its build reads.
pub(crate) type DPCTLKernelSourceRef = Handle<KernelSource>;
/// An installed driver.
pub(crate) type DPCTLSyclPlatformRef = Handle<Platform>;
/// Runs commands on one device.
pub(crate) type DPCTLSyclQueueRef = Handle<Queue>;
/// An address in unified shared memory. It is the data's own address, so cast it to use it.
pub(crate) type DPCTLSyclUSMRef = *mut c_void;
/// An allocation that orders its own commands.
pub(crate) type DPCTLTrackedMemoryRef = Handle<TrackedMemory>;
/// A recording of what the library does.
pub(crate) type DPCTLTraceRef = Handle<Trace>;
/// What a trace shows.
pub(crate) type DPCTLTraceReportRef = Handle<TraceReport>;
/// A named stretch of the program's own work.
pub(crate) type DPCTLTraceSpanRef = Handle<TraceSpan>;
/// A kernel argument that asks for work-group local memory.
pub(crate) type DPCTLSyclWorkGroupMemoryRef = Handle<RawWorkGroupMemory>;
/// A kernel argument that is passed by value, as bytes.
pub(crate) type DPCTLSyclRawKernelArgRef = Handle<RawKernelArg>;
/// A list of devices.
pub(crate) type DPCTLDeviceVectorRef = Handle<Vector<Device>>;
/// A list of platforms.
pub(crate) type DPCTLPlatformVectorRef = Handle<Vector<Platform>>;
/// A list of events.
pub(crate) type DPCTLEventVectorRef = Handle<Vector<Event>>;
/// Options for a SYCL C++ build.
pub(crate) type DPCTLBuildOptionListRef = Handle<StringList>;
/// Kernels that a SYCL C++ build should instantiate.
pub(crate) type DPCTLKernelNameListRef = Handle<StringList>;
/// In-memory headers for a SYCL C++ build.
pub(crate) type DPCTLVirtualHeaderListRef = Handle<StringList>;
/// Receives the messages of a SYCL C++ build.
pub(crate) type DPCTLKernelBuildLogRef = Handle<BuildLog>;

pub(crate) type EventCallback = Option<unsafe extern "C" fn(*mut c_void)>;
pub(crate) type HostTask = Option<unsafe extern "C" fn(*mut c_void) -> c_int>;

macro_rules! nouns {
    ($($type:ty = $noun:literal,)+) => {$(
        impl Object for $type {
            const NOUN: &str = $noun;
        }
    )+};
}

nouns! {
    BuildLog = "build log",
    Context = "context",
    Device = "device",
    Event = "event",
    Kernel = "kernel",
    KernelBundle = "kernel bundle",
    KernelSource = "kernel source",
    Platform = "platform",
    Queue = "queue",
    RawKernelArg = "raw kernel argument",
    RawWorkGroupMemory = "work-group memory",
    Report = "error",
    Selector = "selector",
    StringList = "list",
    Trace = "trace",
    TraceReport = "trace's report",
    TraceSpan = "span",
    TrackedMemory = "tracked memory",
    UserEvent = "user event",
}
