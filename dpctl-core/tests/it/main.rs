//! The integration tests of dpctl-core, with a module for each topic.

#![allow(
    clippy::unwrap_used,
    reason = "the helpers of tests fail by panicking too"
)]

mod buffer_tier;
mod bundle;
mod burst;
mod cache;
mod coarse;
mod device;
mod eager;
mod event;
mod faults;
mod handles;
mod interop;
mod launch;
mod launch_checks;
mod loss;
mod manager;
mod memory;
mod migration;
mod model;
mod parameter_types;
mod platform;
mod queue;
mod rig;
mod sanitize;
mod selector;
mod source;
mod spirv;
mod strided;
mod threads;
mod tracked;
mod transfer;
mod vendors;
mod waits;
