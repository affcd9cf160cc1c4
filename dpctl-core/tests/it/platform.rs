//! Enumeration, on healthy and on broken machines.

use dpctl_core::{Device, Diagnosis, ErrorKind, Platform, PlatformVendor, Selector};
use dpctl_test_utils::{Driver, Mode, Setup, cl, isolated, test_driver};

use crate::bundle::{build, new_context};
use crate::rig::assert_refused;

fn pocl() -> Setup {
    Setup::new().driver(Driver::Pocl)
}

#[test]
fn the_order_is_the_loaders() {
    isolated(
        Setup::new().pocl_devices(2).driver(Driver::Oclgrind),
        || {
            let natives = Device::all()
                .unwrap()
                .iter()
                .map(|device| device.native(false).unwrap());
            assert_eq!(natives.collect::<Vec<_>>(), cl::devices());
            let natives = Platform::all().unwrap().iter().map(Platform::native);
            assert_eq!(natives.collect::<Vec<_>>(), cl::platforms());
            assert_eq!(Device::all().unwrap().len(), 3);
        },
    );
}

#[test]
fn summaries_have_dpctls_layout() {
    isolated(pocl(), || {
        let platform = &Platform::all().unwrap()[0];
        assert_eq!(platform.known_vendor(), PlatformVendor::Pocl);
        let (version, info) = (platform.version(), platform.devices()[0].info());
        assert_eq!(
            platform.summary(0),
            format!("Portable Computing Language {version}\n")
        );
        let expected = [
            "    Name        Portable Computing Language\n",
            &format!("    Version     {version}\n"),
            "    Vendor      The pocl project\n",
            "    Backend     opencl\n",
            "    Num Devices 1\n",
            "      # 0\n",
            &format!("        Name                {}\n", info.name),
            &format!("        Version             {}\n", info.driver_version),
            "        Filter string       opencl:cpu:0\n",
        ];
        assert_eq!(platform.summary(1), expected[..5].concat());
        assert_eq!(platform.summary(2), expected.concat());
    });
}

fn assert_no_devices(expected: &[&str]) {
    assert!(Platform::all().unwrap().is_empty() && Device::all().unwrap().is_empty());
    let error = Selector::default().select().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoDevice);
    for part in expected {
        assert!(error.to_string().contains(part), "{error}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_loader_gives_an_empty_list_and_the_remedy() {
    isolated(Setup::new().no_loader(), || {
        assert_no_devices(&[
            "/nonexistent/libOpenCL.so.1: cannot open",
            "ocl-icd-libopencl1",
        ]);
    });
    isolated(
        Setup::new().env("DPCTL_OPENCL_LIBRARY", "libm.so.6"),
        || {
            assert_no_devices(&["libm.so.6 is not an OpenCL library"]);
        },
    );
}

#[test]
fn no_driver_gives_an_empty_list_and_the_remedy() {
    isolated(Setup::new().no_drivers(), || {
        assert_no_devices(&["has no .icd file", "pocl-opencl-icd"]);
        assert_eq!(
            Diagnosis::collect().loader.as_deref(),
            Some("libOpenCL.so.1")
        );
    });
}

#[test]
fn a_vendor_file_that_names_a_missing_library_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("stale.icd"), "libgone.so\n").unwrap();
    let setup = Setup::new()
        .no_drivers()
        .env("OCL_ICD_VENDORS", folder.path());
    isolated(setup.env("OCL_ICD_FILENAMES", "libabsent.so"), || {
        assert_no_devices(&[
            "stale.icd names a library that does not load: libgone.so",
            "OCL_ICD_FILENAMES names a library that does not load: libabsent.so",
        ]);
    });
}

#[test]
fn pocl_without_its_cache_folder_gets_that_named() {
    // Not even root can make a folder under a file.
    let homeless = (pocl().env("HOME", "/dev/null"))
        .env_remove("XDG_CACHE_HOME")
        .env_remove("POCL_CACHE_DIR");
    isolated(homeless, || {
        assert_no_devices(&["folder /dev/null/.cache/pocl/kcache", "set POCL_CACHE_DIR"]);
        assert!(!Diagnosis::collect().to_string().contains("install PoCL"));
    });
    let folder = tempfile::tempdir().unwrap();
    isolated(
        pocl().env("POCL_CACHE_DIR", folder.path().join("cache")),
        || {
            let (context, folder) = (new_context(), std::env::var_os("POCL_CACHE_DIR").unwrap());
            std::fs::remove_dir_all(&folder).unwrap();
            std::fs::write(&folder, "").unwrap();
            let built = build(&context, "kernel void unwritable(int n) {}", "");
            assert_refused(built, ErrorKind::Build, &["cache folder", "POCL_CACHE_DIR"]);
        },
    );
}

#[test]
fn an_empty_or_broken_platform_hides_no_other() {
    for (mode, problem) in [
        (Mode::EmptyPlatform, "has no devices"),
        (Mode::BrokenPlatform, "does not work"),
    ] {
        isolated(pocl().mode(mode), || {
            assert_eq!(cl::platforms().len(), 2);
            assert_eq!(Platform::all().unwrap().len(), 1);
            assert!(std::ptr::eq(Device::all().unwrap(), Device::all().unwrap()));
            assert_eq!(Selector::cpu().select().unwrap().relative_id(), Some(0));
            assert!(Diagnosis::collect().problems[0].contains(problem));
        });
    }
}

#[test]
fn odd_strings_are_trimmed_and_decoded() {
    isolated(pocl().mode(Mode::OddStrings), || {
        let device = Selector::default().select().unwrap();
        assert_eq!(
            device.platform().name(),
            "Portable Computing Language \u{fffd}"
        );
        assert!(device.name().ends_with('\u{fffd}') && !device.summary().contains('\0'));
    });
}

#[test]
fn a_passing_fault_is_not_remembered() {
    for (function, nth) in [
        ("clGetPlatformIDs", 1),
        ("clGetPlatformIDs", 2),
        ("clGetPlatformInfo", 2),
        ("clGetDeviceIDs", 1),
        ("clGetDeviceIDs", 3),
        ("clGetDeviceInfo", 5),
        ("clGetDeviceInfo", 40),
    ] {
        isolated(pocl().test_driver().env_remove("DPCTL_MEMORY_TIER"), || {
            let fault = test_driver::fail_call_of(function, nth);
            if let Ok(devices) = Device::all() {
                assert_eq!(devices.len(), 1);
            }
            assert_eq!(fault.disarm(), Some(function));
            crate::device::check_descriptors(&Device::all().unwrap()[0]);
            assert!(Device::all().unwrap()[0].memory_tier() >= dpctl_core::MemoryTier::FineSvm);
        });
    }
}

#[test]
fn a_malformed_tuning_switch_is_named() {
    isolated(Setup::new().env("DPCTL_TUNING", "maybe"), || {
        let message = Device::all().unwrap_err().to_string();
        assert!(message.starts_with("DPCTL_TUNING is `maybe`"), "{message}");
    });
}

#[test]
fn descriptors_and_selection_make_no_driver_call() {
    isolated(Setup::new().test_driver(), || {
        Device::all().unwrap();
        let before = test_driver::counters().calls;
        let device = "opencl:0".parse::<Selector>().unwrap().select().unwrap();
        assert!(device.summary().contains(device.name()));
        drop(device);
        assert_eq!(test_driver::counters().calls, before);
    });
}
