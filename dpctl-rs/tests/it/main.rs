//! The integration tests of dpctl-rs, with a module for each topic.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod arguments;
mod buffers;
mod cli;
mod events;
mod interop;
mod mistakes;
mod objects;
mod ordering;
mod support;
mod tracking_cost;
