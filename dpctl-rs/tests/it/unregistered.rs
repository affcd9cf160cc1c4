//! Drivers that no vendor file names. A library of ours stands in for NVIDIA's.
#![cfg(all(feature = "cli", target_os = "linux"))]
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use dpctl_test_utils::{CProgram, Driver, Output, Setup, skip};
use tempfile::TempDir;

use crate::cli::{check, command};

const NVIDIA: &str = "libnvidia-opencl.so.1";

/// Passes all on to the driver at `REAL`.
const STAND_IN: &str = r#"
    #include <dlfcn.h>
    void *clGetExtensionFunctionAddress(const char *name) {
        void *(*real)(const char *) = dlsym(dlopen(REAL, RTLD_NOW), __func__);
        return real(name);
    }"#;

/// NVIDIA's library on a machine without its GPU.
const NO_GPU: &str = r#"
    #include <string.h>
    static int list(void) { return -1001; }
    void *clGetExtensionFunctionAddress(const char *name) {
        return strcmp(name, "clIcdGetPlatformIDsKHR") ? NULL : (void *)list;
    }"#;

/// A driver's library, or else the test is skipped.
macro_rules! library {
    ($driver:ident) => {
        match Driver::$driver.library() {
            Ok(library) => library,
            Err(reason) => skip!("{reason}"),
        }
    };
}

/// This machine with its own vendor files, no variable that chooses drivers, and more libraries.
struct Machine {
    libraries: TempDir,
    program: PathBuf,
}

impl Machine {
    fn new() -> Self {
        Self {
            libraries: tempfile::tempdir().unwrap(),
            program: command(&[]).get_program().into(),
        }
    }

    fn with(self, name: &str, program: CProgram) -> Self {
        let library = program.arg("-shared").arg("-fPIC").compile();
        fs::copy(library.path(), self.libraries.path().join(name)).unwrap();
        self
    }

    fn with_nvidia_as(self, real: &Path) -> Self {
        self.with(
            NVIDIA,
            CProgram::c(STAND_IN).arg(format!("-DREAL={real:?}")),
        )
    }

    /// Hides the system's loader behind libraries that have no OpenCL in them.
    fn without_loader(self) -> Self {
        self.with("libOpenCL.so.1", CProgram::c("int nothing;"))
            .with("libOpenCL.so", CProgram::c("int nothing;"))
    }

    /// Installs the command in an environment that has `library` and all that is beside it.
    fn installed_beside(mut self, library: &Path) -> Self {
        let prefix = self.libraries.path().join("environment");
        fs::create_dir_all(prefix.join("bin")).unwrap();
        symlink(library.parent().unwrap(), prefix.join("lib")).unwrap();
        fs::copy(&self.program, prefix.join("bin/dpctl")).unwrap();
        self.program = prefix.join("bin/dpctl");
        self
    }

    fn run(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Output {
        let setup = (Setup::new().no_drivers())
            .env_remove("OCL_ICD_VENDORS")
            .env_remove("RUSTICL_ENABLE")
            .env("LD_LIBRARY_PATH", self.libraries.path());
        let setup = (variables.iter()).fold(setup, |setup, (name, value)| setup.env(name, value));
        setup.run(Command::new(&self.program).args(arguments))
    }

    fn devices(&self, variables: &[(&str, &str)]) -> Vec<String> {
        let output = self.run(&["ls"], variables);
        let lines = output.assert_success().stdout.lines();
        // Columns are padded to the widest entry, and PoCL's memory size varies.
        let name = |line: &str| line.rsplit("  ").next().unwrap().to_owned();
        lines.map(name).collect()
    }

    /// Runs a kernel on the last device, whose line in the list must have `word`.
    #[track_caller]
    fn check_last_device(&self, word: &str) {
        let listing = self.run(&["ls", "--json"], &[]);
        let devices: Vec<serde_json::Value> = serde_json::from_str(&listing.stdout).unwrap();
        let Some(last) = devices
            .last()
            .filter(|last| last.to_string().contains(word))
        else {
            panic!("{listing}");
        };
        let filter = last["filter_string"].as_str().unwrap();
        check(&self.run(&["check", filter], &[]), 0, &["ok "], &[]);
    }
}

const OFF: &[(&str, &str)] = &[("DPCTL_FIND_DRIVERS", "off")];

#[test]
fn nvidias_devices_follow_the_others_and_work() {
    let machine = Machine::new().with_nvidia_as(&library!(Oclgrind));
    let (others, all) = (machine.devices(OFF), machine.devices(&[]));
    assert!(!others.concat().contains("Oclgrind"), "{others:?}");
    assert_eq!(all[..all.len() - 1], others);
    machine.check_last_device("Oclgrind");
    let report = machine.run(&["check", "9"], &[]);
    check(&report, 1, &[], &["libnvidia-opencl.so.1 (from a search)"]);
}

#[test]
fn drivers_that_the_user_has_chosen_get_no_company() {
    let machine = Machine::new().with_nvidia_as(&library!(Oclgrind));
    for choice in [
        ("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/"),
        ("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors"),
        ("OCL_ICD_FILENAMES", "libabsent.so"),
        ("DPCTL_OPENCL_LIBRARY", "libOpenCL.so.1"),
    ] {
        let devices = machine.devices(&[choice]);
        assert!(!devices.concat().contains("Oclgrind"), "{choice:?}");
    }
    let misspelt = machine.run(&["ls"], &[("DPCTL_FIND_DRIVERS", "of")]);
    check(&misspelt, 1, &[], &["DPCTL_FIND_DRIVERS is `of`"]);
}

#[test]
fn a_registered_driver_is_listed_once() {
    let machine = Machine::new().with_nvidia_as(&library!(Pocl));
    assert_eq!(machine.devices(&[]), machine.devices(OFF));
}

#[test]
fn a_library_that_gives_no_platform_is_reported_and_hides_nothing() {
    for (source, reason) in [
        (NO_GPU, "clIcdGetPlatformIDsKHR"),
        ("int nothing;", "not an OpenCL driver"),
    ] {
        let machine = Machine::new().with(NVIDIA, CProgram::c(source));
        assert_eq!(machine.devices(&[]), machine.devices(OFF));
        let words = ["libnvidia-opencl.so.1 is installed, but", reason];
        check(&machine.run(&["check", "9"], &[]), 1, &[], &words);
    }
}

#[test]
fn nvidias_driver_needs_no_loader() {
    let machine = (Machine::new().without_loader()).with_nvidia_as(&library!(Pocl));
    machine.check_last_device("Portable Computing Language");
    check(&machine.run(&["check"], OFF), 1, &[], &["no OpenCL loader"]);
}

#[test]
fn intels_driver_is_found_in_the_commands_environment() {
    let machine = Machine::new().with(NVIDIA, CProgram::c(NO_GPU));
    let before = machine.devices(&[]);
    let machine = machine.installed_beside(&library!(Intel));
    assert_eq!(machine.devices(OFF), before);
    machine.check_last_device("Intel(R) OpenCL");
}

#[test]
fn intels_loader_serves_where_the_system_has_none() {
    let machine = (Machine::new().without_loader())
        .with_nvidia_as(&library!(Oclgrind))
        .installed_beside(&library!(Intel));
    machine.check_last_device("Oclgrind");
    let words = [
        "environment/lib/libOpenCL.so.1",
        "libintelocl.so (from a search)",
    ];
    check(&machine.run(&["check", "9"], &[]), 1, &[], &words);
}

/// Both PoCL 7 and Intel's loader have version 2 of the ICD extension.
#[test]
fn a_driver_that_expects_a_table_from_its_loader_gets_one() {
    // Two versions of PoCL cannot share a process, so the system's must not load.
    let system = library!(Pocl);
    let machine = (Machine::new().without_loader())
        .with(
            &system.file_name().unwrap().to_string_lossy(),
            CProgram::c("int nothing;"),
        )
        .with_nvidia_as(&library!(Pocl7))
        .installed_beside(&library!(Intel));
    machine.check_last_device("PoCL 7");
}
