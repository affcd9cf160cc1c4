//! The only module that calls OpenCL.
//!
//! Each native object is an owned handle: it holds one reference, which its drop releases.
//! Everything above this module works with those handles and `Result`. Nothing here checks that
//! a platform is new enough for a call; callers do, since a loader may hang or crash otherwise.

mod api;
mod buffer;
mod buffer_tier;
mod context;
mod device;
mod event;
mod handle;
mod info;
mod kernel;
mod launch;
mod loader;
mod memory;
mod object;
mod platform;
mod program;
mod queue;
mod serial;
#[cfg(test)]
pub(crate) mod simulated;
pub(crate) mod unregistered;
mod variables;

use api::{call, create};
pub(crate) use buffer_tier::Buffers;
pub(crate) use event::Callback;
pub(crate) use handle::{Context, Device, Event, Kernel, Mem, Platform, Program, Queue};
pub(crate) use kernel::ArgInfo;
pub(crate) use launch::Launch;
pub(crate) use loader::{api, exported_version, library_name, why_unloadable};
pub(crate) use memory::{IntelUsm, Location, Mapping, Usm, pointer};
pub(crate) use object::Object;
pub(crate) use queue::{Enqueue, WaitList};
pub(crate) use serial::serialize_calls;
pub(crate) use variables::{Variables, settled_variables};
