//! The integration tests of dpctl-core, with a module for each topic.

mod device;
mod platform;
mod selector;
