//! The `dpctl` command.
#![cfg(feature = "cli")]

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use dpctl::Device;
use dpctl_test_utils::{Mode, Output, Setup, skip};
use serde_json::Value;

use crate::support::SOURCE;

/// The command beside this test binary, if they were copied somewhere, or else Cargo's.
pub(crate) fn command(arguments: &[&str]) -> Command {
    let beside = env::current_exe().unwrap().with_file_name("dpctl");
    let beside = beside.with_extension(env::consts::EXE_EXTENSION);
    let built = PathBuf::from(env!("CARGO_BIN_EXE_dpctl"));
    let mut command = Command::new(if beside.exists() { beside } else { built });
    command.args(arguments);
    command
}

fn dpctl(arguments: &[&str]) -> Output {
    Setup::new().run(&mut command(arguments))
}

#[track_caller]
pub(crate) fn check(output: &Output, status: i32, stdout: &[&str], stderr: &[&str]) {
    let has = |text: &str, words: &[&str]| words.iter().all(|word| text.contains(word));
    let is_right = has(&output.stdout, stdout) && has(&output.stderr, stderr);
    assert!(is_right && output.status.code() == Some(status), "{output}");
}

#[test]
fn ls_has_one_aligned_line_for_each_device() {
    let setup = Setup::new().pocl_devices(2).mode(Mode::DeviceType(
        1,
        dpctl_test_utils::DeviceType::Accelerator,
    ));
    if let Some(reason) = setup.unavailable() {
        skip!("{reason}");
    }
    let output = setup.run(&mut command(&["ls"]));
    let lines = Vec::from_iter(output.assert_success().stdout.lines());
    assert!(lines[0].starts_with("opencl:cpu:0 ") && lines[1].starts_with("opencl:accelerator:0 "));
    assert_eq!(
        (lines.len(), lines[0].find(" tier").unwrap()),
        (2, lines[1].find(" tier").unwrap())
    );
    assert_eq!(
        setup
            .run(&mut command(&["ls", "accelerator"]))
            .stdout
            .trim_end(),
        lines[1]
    );
}

#[test]
fn ls_adds_platforms_descriptors_and_json() {
    let devices = Device::all().unwrap();
    let (platform, info) = (devices[0].platform(), devices[0].info());
    check(
        &dpctl(&["ls", "-v"]),
        0,
        &[platform.version(), &info.name],
        &[],
    );
    check(
        &dpctl(&["ls", "-vv"]),
        0,
        &["atomics.fence_scopes", &info.driver_version],
        &[],
    );

    let listed: Vec<Value> = serde_json::from_str(&dpctl(&["ls", "--json"]).stdout).unwrap();
    assert_eq!(listed.len(), devices.len());
    assert_eq!(listed[0]["local_mem_size"], info.local_mem_size);
    assert_eq!(
        listed[0]["memory_tier"],
        devices[0].memory_tier().to_string()
    );
    // The derived `Debug` names every field, so none can be added and left out here.
    for line in format!("{info:#?}").lines() {
        let field = line
            .strip_prefix("    ")
            .and_then(|line| line.split_once(": "));
        if let Some((name, _)) = field.filter(|(name, _)| !name.starts_with(' ')) {
            let is_listed =
                ["memory", "rules"].contains(&name) || name.starts_with("partition_type_");
            assert!(
                is_listed || listed[0].get(name).is_some(),
                "{name} is missing"
            );
        }
    }
}

#[test]
fn a_filter_that_matches_nothing_or_is_malformed_is_explained() {
    check(
        &dpctl(&["ls", "--json", "cuda"]),
        0,
        &["[]"],
        &["no device matches"],
    );
    check(
        &dpctl(&["check", "99"]),
        1,
        &[],
        &["no device matches", "99"],
    );
    check(&dpctl(&["bench", "gpus"]), 2, &[], &["gpus"]);
}

#[test]
fn check_passes_on_a_working_device_and_names_the_step_that_fails() {
    check(
        &dpctl(&["check", "0"]),
        0,
        &["ok", Device::all().unwrap()[0].name()],
        &[],
    );
    let without_memory = Setup::new()
        .env("DPCTL_MEMORY_TIER", "none")
        .run(&mut command(&["check"]));
    check(
        &without_memory,
        1,
        &["FAILED", "cannot allocate"],
        &["no device works", "loader:"],
    );
}

#[test]
#[cfg(target_os = "linux")]
fn check_explains_a_machine_without_a_device() {
    let vendors = tempfile::tempdir().unwrap();
    fs::write(vendors.path().join("gone.icd"), "/nonexistent/libgone.so\n").unwrap();
    let broken = Setup::new()
        .no_drivers()
        .env("OCL_ICD_VENDORS", vendors.path());
    let reasons = [
        "libOpenCL.so.1",
        "gone.icd",
        "/nonexistent/libgone.so",
        "install",
    ];
    check(&broken.run(&mut command(&["check"])), 1, &[], &reasons);
    let no_loader = Setup::new().no_loader().run(&mut command(&["check"]));
    check(
        &no_loader,
        1,
        &[],
        &["/nonexistent/libOpenCL.so.1", "install"],
    );
}

#[test]
#[cfg(windows)]
fn check_gives_the_advice_for_windows() {
    let no_loader = Setup::new().no_loader().run(&mut command(&["check"]));
    check(
        &no_loader,
        1,
        &[],
        &["brings OpenCL.dll", "graphics driver"],
    );
    assert!(!no_loader.stderr.contains("apt install"), "{no_loader}");
}

#[test]
fn build_prints_the_kernels_or_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, contents: &[u8]| {
        let path = folder.path().join(name);
        fs::write(&path, contents).unwrap();
        path.into_os_string().into_string().unwrap()
    };
    file("all.h", SOURCE.as_bytes());
    let good = file(
        "good.cl",
        b"#include \"all.h\"\n#warning careful\nkernel void NAME(int n) {}",
    );
    let kernels = [
        "add(int amount, int* in, int* out)",
        "named(int n)",
        "group size",
    ];
    check(
        &dpctl(&["build", &good, "--options", "-DNAME=named"]),
        0,
        &kernels,
        if crate::support::has_warnings() {
            &["careful"]
        } else {
            &[]
        },
    );
    check(
        &dpctl(&["build", &file("bad.cl", b"\n\noops")]),
        1,
        &[],
        &["bad.cl:3:", "oops"],
    );
    fs::create_dir(folder.path().join("my kernels")).unwrap();
    file("my kernels/beside.h", b"#include <all.h>");
    let spaced = file("my kernels/k.cl", b"#include \"beside.h\"");
    let above = folder.path().to_str().unwrap();
    check(
        &dpctl(&["build", &spaced, "-I", above]),
        0,
        &kernels[..1],
        &[],
    );
    check(
        &dpctl(&["build", "absent.cl"]),
        1,
        &[],
        &["cannot read absent.cl"],
    );
    check(
        &dpctl(&["build", &good, "--device", "99"]),
        1,
        &[],
        &["no device matches"],
    );

    let module = include_bytes!("../../examples/kernels/power.spv");
    check(
        &dpctl(&["build", &file("cut.spv", &module[..200])]),
        1,
        &[],
        &["cut short"],
    );
    let output = dpctl(&["build", &file("no_extension", module)]);
    check(&output, 0, &["power(float* data)"], &[]);
}

#[test]
fn translate_prints_source_that_builds() {
    let folder = tempfile::tempdir().unwrap();
    let [module, source] = ["k.spv", "k.cl"].map(|name| folder.path().join(name));
    let [module, source] = [&module, &source].map(|path| path.to_str().unwrap());
    fs::write(module, include_bytes!("../../examples/kernels/power.spv")).unwrap();
    for device in [&[][..], &["--device", "0"]] {
        let output = dpctl(&[&["translate", module], device].concat());
        check(&output, 0, &["kernel void power("], &[]);
        fs::write(source, output.stdout).unwrap();
        check(&dpctl(&["build", source]), 0, &["power("], &[]);
    }
    check(
        &dpctl(&["translate", source]),
        1,
        &[],
        &["k.cl", "not a SPIR-V"],
    );
    check(
        &dpctl(&["translate", "absent.spv"]),
        1,
        &[],
        &["cannot read absent.spv"],
    );
}

#[test]
fn bench_reports_every_figure_and_no_progress_to_a_pipe() {
    let output = dpctl(&["bench", "0", "--size", "1"]);
    check(
        &output,
        0,
        &[
            "launch and wait",
            "in a stream",
            "fill",
            "triad",
            "to the host",
        ],
        &[],
    );
    assert_eq!(
        (output.stdout.matches("GB/s").count(), &*output.stderr),
        (5, "")
    );
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    for arguments in [
        &["ls", "-vv"][..],
        &["ls", "--json"],
        &["check"],
        &["bench"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(arguments).stdout(writer).output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}
