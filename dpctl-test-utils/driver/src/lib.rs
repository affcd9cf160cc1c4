//! The test driver: a stand-in for the ICD loader that forwards to the real one.
//!
//! CPU drivers are coherent and rarely fail, which hides the bugs that matter. Named by
//! `DPCTL_OPENCL_LIBRARY`, this library counts what its caller does, fails calls on request, and
//! takes on the modes listed in `DPCTL_TEST_DRIVER`. `docs/testing.md` describes them, and
//! [`control`] has the functions that tests call.
//!
//! A call passes through `entry` (call counts, references, injected faults) and then down a stack
//! of layers, each of which overrides a few functions. A layer's own calls go to the layer below,
//! so they are neither counted nor failed.

#![allow(
    non_snake_case,
    clippy::too_many_arguments,
    reason = "OpenCL's signatures"
)]

mod config;
pub mod control;
mod counters;
mod discrete;
mod entry;
mod faults;
mod function;
mod late_failure;
mod layer;
mod ledger;
mod misreport;
mod quirks;
mod reply;
mod strict;

/// Ends the process: a test that misuses the driver must not go on to pass.
fn fatal(message: std::fmt::Arguments<'_>) -> ! {
    eprintln!("dpctl test driver: {message}");
    std::process::abort()
}
