//! The two routes of SPIR-V to a driver. `ci/spirv.sh` judges what translated kernels compute.

use dpctl_core::{Arg, Aspect, ErrorKind, Kernel, KernelBundle, Specialization, UsmKind};
use dpctl_test_utils::{Driver, Mode, Setup, isolated, isolated_output, skip, test_driver};

use crate::bundle::{CONSTANTS_SPIRV, build_spirv, new_context};
use crate::rig::{Rig, assert_refused, default_device, launch};

const TRANSLATED: &[u8] = include_bytes!("../spirv/translated.spv");
const COUNTER: &[u8] = include_bytes!("../spirv/counter.spv");
const ODD_NAME: &str = "odd(){} */ \"name\"";

fn on_route(route: &str) -> Setup {
    Setup::new().env("DPCTL_SPIRV", route)
}

/// What one work-item of `kernel` leaves in a word that held 3.
fn run(rig: &Rig, kernel: &Kernel) -> u32 {
    let out = rig.words(UsmKind::Device, 1, 3);
    let args = [Arg::Pointer(out.as_ptr())];
    launch(&rig.queue, kernel, 1, &args, &[])
        .unwrap()
        .wait()
        .unwrap();
    rig.download(&out)[0]
}

#[test]
fn the_variable_chooses_what_the_driver_gets() {
    for (route, is_native) in [("auto", true), ("Native", true), ("translate", false)] {
        isolated(
            on_route(route)
                .test_driver()
                .driver(Driver::Intel)
                .env("DPCTL_CACHE", "off"),
            || {
                build_spirv(&new_context(), CONSTANTS_SPIRV, &[]).unwrap();
                let calls =
                    ["clCreateProgramWithIL", "clCreateProgramWithSource"].map(test_driver::calls);
                assert_eq!(calls, [is_native, !is_native].map(u64::from));
            },
        );
    }
}

#[test]
fn without_translation_a_driver_that_takes_no_spirv_says_so() {
    isolated(on_route("native").mode(Mode::OpenCl12), || {
        assert!(!KernelBundle::can_build_spirv(&default_device()).unwrap());
        let result = build_spirv(&new_context(), CONSTANTS_SPIRV, &[]);
        assert_refused(result, ErrorKind::Unsupported, &["does not take SPIR-V"]);
    });
}

#[test]
fn a_misspelt_route_is_an_error() {
    isolated(on_route("translated"), || {
        let result = build_spirv(&new_context(), CONSTANTS_SPIRV, &[]);
        assert_refused(
            result,
            ErrorKind::InvalidArgument,
            &["DPCTL_SPIRV", "`translate`"],
        );
    });
}

#[test]
fn kernels_keep_their_names_and_refusals_in_a_fresh_build_and_from_the_cache() {
    if !default_device().has(Aspect::Fp64) {
        skip!("the module prints a double, and the device has none");
    }
    let cache = tempfile::tempdir().unwrap();
    isolated(
        on_route("translate")
            .test_driver()
            .env("DPCTL_CACHE_DIR", cache.path()),
        || {
            // PoCL's programs are stored at their second build.
            for _ in 0..3 {
                let rig = Rig::new();
                let binaries = test_driver::calls("clCreateProgramWithBinary");
                let bundle = build_spirv(&rig.context, TRANSLATED, &[]).unwrap();
                assert_eq!(
                    Vec::from_iter(bundle.kernel_names()),
                    [ODD_NAME, "greet", "composite"]
                );
                assert_refused(
                    bundle.kernel("sample"),
                    ErrorKind::Unsupported,
                    &["`sample`", "OpTypeImage"],
                );
                assert!(bundle.warnings().any(|line| line.contains("`sample`")));
                let kernel = bundle.kernel(ODD_NAME).unwrap();
                assert_eq!(run(&rig, &kernel), 7);
                if test_driver::calls("clCreateProgramWithBinary") > binaries {
                    return;
                }
            }
            panic!("the program never came from the cache");
        },
    );
}

#[test]
fn printf_prints_the_text_of_the_module() {
    if !default_device().has(Aspect::Fp64) {
        skip!("the module prints a double, and the device has none");
    }
    let output = isolated_output(on_route("translate"), || {
        let rig = Rig::new();
        let bundle = build_spirv(&rig.context, TRANSLATED, &[]).unwrap();
        run(&rig, &bundle.kernel("greet").unwrap());
    });
    if let Some(output) = output {
        let expected = "\");\\ ??/ text 3 2.5 a,b\n";
        assert!(
            output.assert_success().stdout.contains(expected),
            "{output}"
        );
    }
}

#[test]
fn macros_in_the_options_do_not_reach_the_translation() {
    isolated(on_route("translate"), || {
        let rig = Rig::new();
        let (context, device) = (&rig.context, rig.queue.device());
        let bundle = KernelBundle::from_spirv(
            context,
            device,
            CONSTANTS_SPIRV,
            "-Dreturn=; -Duint=bool",
            &[],
        );
        assert_eq!(
            run(&rig, &bundle.unwrap().kernel("add_constant").unwrap()),
            100
        );
    });
}

/// PoCL 3.1 would build such a kernel, but give each kernel a variable of its own.
#[test]
fn a_global_variable_belongs_to_its_bundle_or_is_refused() {
    isolated(on_route("translate"), || {
        let rig = Rig::new();
        for _ in 0..3 {
            let bundle = build_spirv(&rig.context, COUNTER, &[]).unwrap();
            assert_eq!(run(&rig, &bundle.kernel("plain").unwrap()), 5);
            if !bundle.has_kernel("add_one") {
                return assert_refused(
                    bundle.kernel("add_one"),
                    ErrorKind::Unsupported,
                    &["`count`"],
                );
            }
            let counts = ["add_one", "add_ten", "add_one"]
                .map(|name| run(&rig, &bundle.kernel(name).unwrap()));
            assert_eq!(counts, [101, 111, 112]);
        }
    });
}

#[test]
fn a_driver_is_spared_an_extension_that_nobody_knows() {
    isolated(on_route("auto"), || {
        // An `OpExtension` of four words goes before the first instruction that is no `OpCapability`.
        let extension = [&(4u32 << 16 | 10).to_le_bytes()[..], b"SPV_no_such\0"].concat();
        let is_capability = |at: &usize| CONSTANTS_SPIRV[*at] == 17;
        let place = (20..).step_by(8).find(|at| !is_capability(at)).unwrap();
        let (start, rest) = CONSTANTS_SPIRV.split_at(place);
        let rig = Rig::new();
        let bundle = build_spirv(&rig.context, &[start, &extension, rest].concat(), &[]).unwrap();
        assert_eq!(run(&rig, &bundle.kernel("add_constant").unwrap()), 100);
    });
}

#[test]
fn a_module_may_come_from_any_language() {
    // The first word of an `OpSource`, and the numbers of OpenCL C and of Zig.
    let [opencl_c, zig] = [3, 12].map(|language| [3, 0, 3, 0, language, 0, 0, 0]);
    let place = CONSTANTS_SPIRV
        .windows(8)
        .position(|words| words == opencl_c);
    let mut module = CONSTANTS_SPIRV.to_vec();
    module[place.unwrap()..][..8].copy_from_slice(&zig);
    let rig = Rig::new();
    let bundle = build_spirv(&rig.context, &module, &[]).unwrap();
    assert_eq!(run(&rig, &bundle.kernel("add_constant").unwrap()), 100);
}

#[test]
fn a_composite_constant_takes_the_values_of_its_parts() {
    isolated(on_route("translate"), || {
        let (rig, value) = (Rig::new(), &7u32.to_ne_bytes());
        for (id, expected) in [(1, 507), (2, 720)] {
            let bundle =
                build_spirv(&rig.context, TRANSLATED, &[Specialization { id, value }]).unwrap();
            assert_eq!(run(&rig, &bundle.kernel("composite").unwrap()), expected);
        }
    });
}
