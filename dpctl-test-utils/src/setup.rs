//! The environment of a child process.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use crate::cl::LIBRARY_VARIABLE;
use crate::test_driver::{self, MODES_VARIABLE};
use crate::{Driver, Mode, Output, Vendor, process};

const SELECTOR_VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";
const TIER_VARIABLE: &str = "DPCTL_MEMORY_TIER";
/// Set by the configurations that are on the buffer tier.
const WITHOUT_SVM_VARIABLE: &str = "DPCTL_TEST_WITHOUT_SVM";
/// Set for each configuration of a run but the first.
const LATER_VARIABLE: &str = "DPCTL_TEST_LATER_CONFIGURATION";

/// How a child process differs from this one.
///
/// The child inherits the current configuration (its drivers, and the test driver's modes) unless
/// the setup names a [`driver`](Self::driver). The order of the calls does not matter.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Setup {
    drivers: Option<Vec<Driver>>,
    modes: Option<Vec<Mode>>,
    variables: Vec<(OsString, Option<OsString>)>,
    timeout: Option<Duration>,
}

impl Setup {
    /// The same environment as this process, and a time limit of two minutes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts the test driver in front of the real drivers, for its counters and faults.
    pub fn test_driver(mut self) -> Self {
        self.modes.get_or_insert_default();
        self
    }

    /// Turns the test driver on, and adds a mode. One that imitates another driver needs SVM, so it
    /// replaces a configuration that has none by PoCL.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.modes.get_or_insert_default().push(mode);
        self
    }

    /// Replaces the current configuration (drivers, modes, tier and device selector) by this driver.
    /// Further calls add drivers. Where one is absent, [`isolated`](crate::isolated) skips.
    pub fn driver(mut self, driver: Driver) -> Self {
        self.drivers.get_or_insert_default().push(driver);
        self
    }

    /// Replaces the current configuration by the distribution's PoCL with `count` CPU devices.
    pub fn pocl_devices(self, count: usize) -> Self {
        self.driver(Driver::Pocl)
            .env("POCL_DEVICES", vec!["pthread"; count].join(" "))
    }

    /// Replaces the current configuration by `devices` GPUs in [`Mode::Strict`], over PoCL.
    pub fn strict(self, devices: usize) -> Self {
        (self.pocl_devices(devices).mode(Mode::Strict)).env_remove("DPCTL_MEMORY_TIER")
    }

    /// Adds the name and all the quirks of `vendor`'s driver.
    pub fn imitating(self, vendor: Vendor) -> Self {
        let quirks = vendor.quirks().iter().copied().map(Mode::Quirk);
        quirks.fold(self.mode(Mode::Name(vendor)), Self::mode)
    }

    /// A machine with an ICD loader but no driver.
    pub fn no_drivers(mut self) -> Self {
        self.drivers = Some(Vec::new());
        self
    }

    /// A machine on which the OpenCL library cannot be opened.
    pub fn no_loader(self) -> Self {
        self.env(LIBRARY_VARIABLE, "/nonexistent/libOpenCL.so.1")
    }

    /// Sets `ONEAPI_DEVICE_SELECTOR`.
    pub fn selector(self, selector: &str) -> Self {
        self.env(SELECTOR_VARIABLE, selector)
    }

    /// Sets a variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables
            .push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    /// Removes a variable.
    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.as_ref().into(), None));
        self
    }

    /// Changes the time after which the child is killed and the test fails.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Why this machine cannot provide the setup, if it cannot: a reason for [`skip!`](crate::skip).
    pub fn unavailable(&self) -> Option<String> {
        if !cfg!(target_os = "linux") && (self.modes.is_some() || self.drivers.is_some()) {
            return Some("only Linux has the test driver and a choice of drivers".to_owned());
        }
        self.drivers()?
            .iter()
            .find_map(|driver| driver.library().err())
    }

    /// Whether this is the same on every configuration, and an earlier one of this run has had it.
    pub fn is_repeat(&self) -> bool {
        self.drivers().is_some() && env::var_os(LATER_VARIABLE).is_some()
    }

    /// The drivers that replace the current configuration, if any do.
    fn drivers(&self) -> Option<&[Driver]> {
        let needs_svm = self.modes.iter().flatten().any(|mode| mode.needs_svm());
        match &self.drivers {
            None if needs_svm && env::var_os(WITHOUT_SVM_VARIABLE).is_some() => {
                Some(&[Driver::Pocl])
            }
            drivers => drivers.as_deref(),
        }
    }

    /// Runs any command in this setup, with a temporary folder of its own as `TMPDIR`.
    ///
    /// Panics if the setup is [`unavailable`](Self::unavailable) or the time runs out.
    #[track_caller]
    pub fn run(&self, command: &mut Command) -> Output {
        let scratch = tempfile::tempdir().expect("no temporary folder");
        command.env("TMPDIR", scratch.path());
        if let Some(drivers) = self.drivers() {
            select_drivers(command, drivers, &scratch.path().join("vendors"));
        }
        if let Some(modes) = &self.modes {
            let inherited = env::var(MODES_VARIABLE)
                .ok()
                .filter(|_| self.drivers().is_none());
            let words: Vec<_> = inherited
                .into_iter()
                .chain(modes.iter().map(Mode::to_string))
                .collect();
            command.env(LIBRARY_VARIABLE, test_driver::library_path());
            command.env(MODES_VARIABLE, words.join(","));
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        process::run(command, self.timeout.unwrap_or(Duration::from_secs(120)))
    }
}

/// A folder of `.icd` files is the one form of `OCL_ICD_VENDORS` that every loader takes.
fn select_drivers(command: &mut Command, drivers: &[Driver], folder: &Path) {
    fs::create_dir(folder).expect("cannot create the vendors folder");
    for (index, driver) in drivers.iter().enumerate() {
        let library = driver.library().unwrap_or_else(|reason| panic!("{reason}"));
        fs::write(
            folder.join(format!("{index}.icd")),
            format!("{}\n", library.display()),
        )
        .expect("cannot write an .icd file");
    }
    command.env("OCL_ICD_VENDORS", folder.join(""));
    for name in [
        "OCL_ICD_FILENAMES",
        LIBRARY_VARIABLE,
        MODES_VARIABLE,
        SELECTOR_VARIABLE,
        TIER_VARIABLE,
        WITHOUT_SVM_VARIABLE,
    ] {
        command.env_remove(name);
    }
}
