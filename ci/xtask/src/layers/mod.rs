//! Checks that imports go one way in `dpctl-core` and `dpctl-capi`.
//!
//! It reads the source, so code behind every `cfg` counts. Macros are not expanded: the paths that
//! are written in their definitions and calls count, and a macro that is called by its bare name
//! through `#[macro_use]` does not.

mod cycles;
mod order;
mod source;
#[cfg(test)]
mod tests;
mod tokens;
mod tree;

use std::fs;

use anyhow::{Result, ensure};

use crate::path;

/// The top-level modules of `dpctl-core`, bottom first. Each may name only those before it.
const CORE_ORDER: &[&str] = &[
    "error",
    "deque",
    "sync",
    "os",
    "env",
    "advice",
    "sanitize",
    "registry",
    "range",
    "recorder",
    "strides",
    "arg",
    "signature",
    "cl",
    "threads",
    "driver",
    "device",
    "diagnosis",
    "selector",
    "backend",
    "schedule",
    "memory",
    "cache",
    "program",
    "context",
    "event",
    "kernel",
    "queue",
    "tracked",
    "user_event",
    "timer",
    "trace",
    "manager",
    "self_test",
    "fuzz",
];

pub(crate) fn check() -> Result<()> {
    let read = |root| source::read(root, &|file| fs::read_to_string(path("").join(file)).ok());
    let core = read("dpctl-core/src/lib.rs")?;
    let mut problems = order::problems(&core, CORE_ORDER);
    problems.extend(cycles::problems(&read("dpctl-capi/src/lib.rs")?));
    ensure!(
        problems.is_empty(),
        "the layers are broken:\n{}\nThe order of core's modules is in {}.",
        problems.join("\n"),
        file!()
    );
    Ok(())
}
