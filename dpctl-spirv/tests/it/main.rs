//! The integration tests of dpctl-spirv, which need no driver.

#![allow(
    clippy::unwrap_used,
    reason = "the helpers of tests fail by panicking too"
)]

mod reading;
mod refusals;
mod sketch;
