//! `libDPCTLSyclInterface`: the C interface of dpctl-rs. It turns handles into the objects of
//! `dpctl-core` and back, and holds no logic of its own.
//!
//! # What it guarantees
//!
//! No panic crosses the boundary. A null pointer, an unlisted enum value or any other failure
//! gives the function's failure value, sets the thread's last error, and is logged.
//!
//! # What it leaves to the caller
//!
//! A handle is null or live, a string is null or terminated, and an array is null or as long as
//! its count says. The parameter types in `ffi` carry the first two promises. Only C can make
//! such a value, which is why most exports need no `unsafe`.
//!
//! # Modules
//!
//! Imports go one way, and `cargo xtask layers` refuses a cycle. From the bottom: `user_data`
//! keeps the caller's pointers, `error` and `logger` record failures, `boundary` and `ffi` guard calls
//! and pointers, `vector`, `kernel_args` and `sycl_build` hold the objects that core has no type for,
//! and `types` names the handles. The topics, such as `queue` and `device`, export the functions.
//!
//! # Headers
//!
//! `cargo xtask headers` makes one header from each topic's module. It takes the comments from
//! here, and adds what follows from a function's types: who frees the result, and the failure
//! value unless the comment gives one.

#![allow(non_snake_case, reason = "the names are those of the C interface")]

mod boundary;
mod context;
mod device;
mod device_descriptors;
mod device_manager;
mod enums;
mod error;
mod error_object;
mod event;
mod extension;
mod ffi;
mod flags;
mod interop;
mod ipc;
mod kernel;
mod kernel_args;
mod kernel_bundle;
mod kernel_source;
mod launch;
mod logger;
mod platform;
mod platform_manager;
mod queue;
mod queue_manager;
mod queue_memory;
mod selector;
mod service;
mod strided;
mod sycl_build;
mod task;
mod trace;
mod tracked_memory;
mod types;
mod user_data;
mod user_event;
mod usm;
mod utils;
mod vector;
