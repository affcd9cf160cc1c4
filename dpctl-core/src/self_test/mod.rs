//! A test of what the library assumes of a driver, for `dpctl check --thorough`.
//!
//! Each [`Check`] uses the library as a program would, with the driver's row in force, and compares
//! the results with the host's. So it fails where the driver breaks a rule that the row does not allow
//! for. A driver may also hang or crash, so run the checks in a process that another one watches.

mod commands;
mod kernels;
mod memory;
mod model;
mod rig;

pub use self::model::Model;
use crate::device::Device;
use crate::error::Result;

/// One group of assumptions.
#[derive(Debug)]
pub struct Check {
    /// A word for the command line.
    pub name: &'static str,
    /// What it assumes, as a clause.
    pub assumption: &'static str,
    run: fn(&Device) -> Result<Verdict>,
}

/// How a check ended, if it did not fail.
#[derive(Debug)]
pub enum Verdict {
    /// The assumption held. The text, which may be empty, says how far it was tested.
    Held(String),
    /// There is nothing to test on this device, for this reason.
    Skipped(String),
}

const HELD: Result<Verdict> = Ok(Verdict::Held(String::new()));

impl Check {
    /// Runs it in contexts of its own. An error says what went wrong.
    pub fn run(&self, device: &Device) -> Result<Verdict> {
        (self.run)(device)
    }
}

/// Which driver's row `device` gets, and where that comes from.
pub fn describe_row(device: &Device) -> &'static str {
    device.driver().basis
}

/// What its owner should know about `device`, although it works.
pub fn notes(device: &Device) -> Vec<String> {
    let platform = device.platform();
    let mut notes = Vec::from_iter(platform.failures().iter().map(ToString::to_string));
    if device.driver().workarounds.joint_contexts_use_host_memory && platform.devices().len() > 1 {
        notes.push(
            "in a context of several devices, as the default context is here, this driver keeps \
             device memory on the host, which is very slow: make a context for one device, or show \
             only one with ONEAPI_DEVICE_SELECTOR"
                .into(),
        );
    }
    notes
}

macro_rules! checks {
    ($($name:literal $run:path: $assumption:literal,)*) => {
        &[$(Check { name: $name, assumption: $assumption, run: $run },)*]
    };
}

/// Simplest first, so that the first failure says the most.
pub const CHECKS: &[Check] = checks! {
    "allocations" memory::allocations: "each kind of memory is aligned, and holds its own bytes",
    "copies" memory::copies: "copies work between all kinds of memory, at any offset",
    "fills" memory::fills: "fills work with any pattern, and on ordinary memory in a shared context",
    "host-writes" memory::host_writes: "the host's writes reach the device, also beside a partial write",
    "neighbours" memory::neighbours: "moving one allocation leaves the others alone",
    "builds" kernels::builds: "a build lists its kernels, and a failed one has a log",
    "binaries" kernels::binaries: "a program's binary builds and runs",
    "ranges" kernels::ranges: "groups, offsets and local memory work",
    "large-range" kernels::large_range: "a range past 32 bits runs whole, or is refused",
    "spir-v" kernels::spirv: "a SPIR-V module runs with its specialization constants",
    "stored-pointers" kernels::stored_pointers: "a kernel reaches the memory that is declared for it",
    "views" memory::views: "a buffer view is the same memory, or is refused",
    "progress" commands::progress: "commands run without a wait, also behind another queue's",
    "order" commands::order: "commands keep their order behind a host task",
    "profiling" commands::profiling: "commands have times, and those are in order",
    "threads" commands::threads: "several threads submit and wait at once",
    "devices" commands::devices: "two devices of a context have kernels, and exchange memory",
    "random-programs" model::random_programs: "random programs give the host's results",
};
