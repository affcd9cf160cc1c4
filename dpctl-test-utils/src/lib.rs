//! Test support for dpctl-rs. It does not depend on the code under test.
//!
//! `make test` runs the same test binaries once for each driver configuration, which it chooses
//! through the environment; `cargo test` runs them on the machine's default drivers. Most tests
//! therefore need nothing from here. For the others:
//!
//! | To | Use |
//! |---|---|
//! | run a test in a process of its own, with another driver or environment | [`isolated`], [`Setup`] |
//! | see how that process ends and what it prints | [`isolated_output`] |
//! | leave a test out, visibly | [`skip!`] |
//! | ask the driver directly, or play a foreign library | [`cl`] |
//! | make the driver a discrete GPU, or make it misreport | [`Mode`] |
//! | allow only what the specification does, or imitate a driver | [`Setup::strict`], [`Setup::imitating`] |
//! | count calls, references and bytes, or make calls fail | [`test_driver`] |
//! | count Rust's allocations | [`CountingAllocator`] |
//! | compile and run C or C++ | [`CProgram`] |
//! | let a program's exit status be a test's result | [`run_as_test`] |
//!
//! ```no_run
//! use dpctl_test_utils::{Mode, Setup, isolated, test_driver};
//!
//! isolated(Setup::new().mode(Mode::Discrete), || {
//!     // ... use the library, and drop everything ...
//!     assert_eq!(test_driver::counters().live.events, 0);
//! });
//! ```
//!
//! The helpers report their own failures by panicking, which fails the test.

mod allocator;
mod c_program;
pub mod cl;
mod drivers;
mod isolate;
mod mode;
mod process;
mod setup;
mod skip;
pub mod test_driver;

pub use allocator::CountingAllocator;
pub use c_program::{CProgram, Executable};
pub use drivers::Driver;
pub use isolate::{isolated, isolated_output};
pub use mode::{DeviceType, Mode, Quirk, Vendor};
pub use process::{Output, built_library};
pub use setup::Setup;
#[doc(hidden)]
pub use skip::report_skip;
pub use skip::run_as_test;
