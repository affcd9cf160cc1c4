//! `dpctl check --thorough`
#![cfg(feature = "cli")]

use dpctl::Device;
use dpctl_core::self_test::CHECKS;
use dpctl_test_utils::{Driver, Mode, Output, Quirk, Setup, Vendor, report_skip};

use crate::cli::command;

/// The other tests compete for the machine, so the usual limit may be too short.
const LOADED_LIMIT: &str = "--time-limit=110";

/// Runs the checks in `only`, or all if that is empty.
fn run(setup: &Setup, only: &[&str], arguments: &[&str]) -> Output {
    let mut command = command(&["check", "--thorough"]);
    command.args(only.iter().flat_map(|name| ["--only", name]));
    setup.run(command.args(arguments))
}

/// Runs all checks but the two that go on for as long as their time allows, on the device with `index`.
fn run_quick_checks(setup: &Setup, index: &str) -> Output {
    let names = CHECKS.iter().map(|check| check.name);
    let quick = names.filter(|name| !["large-range", "random-programs"].contains(name));
    run(setup, &Vec::from_iter(quick), &[index, LOADED_LIMIT])
}

/// Whether a test that chooses `driver` is to run now. Once in a run of `make test` is enough.
fn is_turn_of(driver: Driver) -> bool {
    let setup = Setup::new().driver(driver);
    if let Some(reason) = setup.unavailable() {
        report_skip(&reason);
        return false;
    }
    !setup.is_repeat()
}

/// The word in front of the first line about `check`.
fn verdict<'a>(output: &'a Output, check: &str) -> &'a str {
    let mut lines = output.stdout.lines();
    let found = lines.find_map(|line| line.get(..11).filter(|_| line[11..].starts_with(check)));
    found.map_or("absent", str::trim)
}

#[test]
fn it_passes_on_this_driver_and_says_which_that_is() {
    let device = Device::all().unwrap().remove(0);
    let output = run_quick_checks(&Setup::new(), "0");
    let report = &output.assert_success().stdout;
    let tier = device.memory_tier().to_string();
    for fact in [
        device.name(),
        device.platform().version(),
        &device.info().driver_version,
        &tier,
    ] {
        assert!(report.contains(fact), "no `{fact}` in {output}");
    }
    for check in ["allocations", "order", "exit"] {
        assert_eq!(verdict(&output, check), "ok", "{output}");
    }
}

#[test]
fn it_passes_on_oclgrind() {
    if is_turn_of(Driver::Oclgrind) {
        let output = run_quick_checks(&Setup::new().driver(Driver::Oclgrind), "0");
        assert_eq!(verdict(output.assert_success(), "order"), "ok", "{output}");
    }
}

#[test]
fn every_check_passes_on_the_second_device_of_a_strict_driver() {
    if is_turn_of(Driver::Pocl) {
        let output = run(&Setup::new().strict(2), &[], &["1", LOADED_LIMIT]);
        output.assert_success();
        for check in ["stored-pointers", "devices", "random-programs"] {
            assert_eq!(verdict(&output, check), "ok", "{output}");
        }
    }
}

#[test]
fn it_fails_where_a_driver_breaks_an_assumption_and_passes_with_that_drivers_row() {
    let strict = Setup::new().strict(2);
    if !is_turn_of(Driver::Pocl) {
        return;
    }
    for (quirk, vendor, check, word) in [
        (
            Quirk::InvalidatingMapsUploadNothing,
            Vendor::Rusticl,
            "host-writes",
            "FAILED",
        ),
        (
            Quirk::PartialWritesDropTheRest,
            Vendor::Rusticl,
            "host-writes",
            "FAILED",
        ),
        (
            Quirk::HostCopiesOvertake,
            Vendor::IntelGpu,
            "order",
            "FAILED",
        ),
        (
            Quirk::BlockedLaunchesIgnoreFlags,
            Vendor::IntelGpu,
            "stored-pointers",
            "CRASHED",
        ),
    ] {
        let mut setup = strict.clone().mode(Mode::Quirk(quirk));
        if vendor == Vendor::Rusticl {
            setup = setup.env("DPCTL_MEMORY_TIER", "coarse");
        }
        let output = run(&setup, &[check], &["1"]);
        assert_eq!(
            (output.status.code(), verdict(&output, check)),
            (Some(1), word),
            "{output}"
        );
        assert!(output.stdout.contains("assumed: "), "{output}");
        let output = run(&setup.mode(Mode::Name(vendor)), &[check], &["1"]);
        assert_eq!(verdict(output.assert_success(), check), "ok", "{output}");
    }
}

#[test]
fn it_reports_a_crash_or_a_hang_and_goes_on() {
    const TWO: [&str; 2] = ["allocations", "fills"];

    let on = |mode| Setup::new().strict(1).mode(mode);
    if !is_turn_of(Driver::Pocl) {
        return;
    }
    let crashed = run(&on(Mode::CrashIn("clEnqueueMemcpyINTEL")), &TWO, &[]);
    assert_eq!(
        TWO.map(|check| verdict(&crashed, check)),
        ["CRASHED"; 2],
        "{crashed}"
    );
    assert!(
        crashed.stdout.contains("> dpctl test driver: crashing"),
        "{crashed}"
    );

    let checks = ["fills", "devices"];
    let hung = run(
        &on(Mode::HangIn("clEnqueueMemFillINTEL")),
        &checks,
        &["--time-limit", "9"],
    );
    assert_eq!(
        checks.map(|check| verdict(&hung, check)),
        ["HUNG", "skipped"],
        "{hung}"
    );

    let unlisted = run(&on(Mode::CrashIn("clGetDeviceIDs")), &[], &[]);
    assert!(
        unlisted.stderr.contains("cannot list the devices"),
        "{unlisted}"
    );
    for output in [crashed, hung, unlisted] {
        assert_eq!(output.status.code(), Some(1), "{output}");
    }
}

#[test]
fn it_explains_a_wrong_filter_or_check() {
    let (no_device, no_check) = (
        run(&Setup::new(), &[], &["99"]),
        run(&Setup::new(), &["fill"], &[]),
    );
    assert!(
        no_device.stderr.contains("no device matches"),
        "{no_device}"
    );
    assert!(no_check.stderr.contains("fills"), "{no_check}");
    assert_eq!(
        [no_device, no_check].map(|output| output.status.code()),
        [Some(1), Some(2)]
    );
}

#[test]
fn both_checks_note_a_slow_default_context_and_a_device_that_is_left_out() {
    let rocm = |devices| Setup::new().strict(devices).mode(Mode::Name(Vendor::Rocm));
    if !is_turn_of(Driver::Pocl) {
        return;
    }
    let (slow, left_out) = ("ONEAPI_DEVICE_SELECTOR", "device 1 is left out");
    for (setup, notes) in [
        (rocm(2), [true, false]),
        (rocm(2).mode(Mode::BrokenDevice(1)), [false, true]),
    ] {
        let plain = setup.run(&mut command(&["check", "0"]));
        for output in [plain, run(&setup, &["allocations"], &["0"])] {
            let report = &output.assert_success().stdout;
            assert_eq!(
                [slow, left_out].map(|note| report.contains(note)),
                notes,
                "{output}"
            );
        }
    }
}
