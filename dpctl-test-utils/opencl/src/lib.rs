//! Raw OpenCL for tests: every entry point as a method of [`Library`], and the types and constants
//! of `opencl-sys`.
//!
//! It shares no code with `dpctl-core`, so that tests have a second opinion on what a driver says.

mod functions;
mod library;
pub mod query;

pub use library::Library;
pub use opencl_sys::*;
pub use std::ffi::{c_char, c_uchar, c_void};

/// The error callback of a context.
pub type ContextNotify =
    Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;
/// A callback that receives an object and the user's data.
pub type ObjectNotify = Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>;
/// The callback of `clSetEventCallback`.
pub type EventNotify = Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>;
/// The callback of `clEnqueueSVMFree`.
pub type SvmFree =
    Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>;
/// The function that `clEnqueueNativeKernel` runs.
pub type NativeKernel = Option<unsafe extern "C" fn(*mut c_void)>;
