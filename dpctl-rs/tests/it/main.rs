//! The integration tests of dpctl-rs, with a module for each topic.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod arguments;
mod buffers;
mod cli;
mod events;
mod failures;
mod interop;
mod mistakes;
mod objects;
mod ordering;
mod readback;
mod regions;
mod sanitize;
mod support;
mod sycl_source;
mod tasks;
mod thorough;
mod trace;
mod trace_command;
mod tracking_cost;
mod typed;
mod unregistered;
