//! The program cache: what it saves, and that it is never wrong.

use std::path::PathBuf;
use std::{env, fs};

use dpctl_core::{Arg, Context, ErrorKind, UsmKind};
use dpctl_test_utils::{Setup, isolated, isolated_output, skip, test_driver};

use crate::bundle::{KINDS, PARAMETERS, build, kinds, new_context};
use crate::rig::{Rig, assert_refused, launch};

/// A process that counts driver calls, with an empty cache in `folder`.
fn setup(folder: &tempfile::TempDir) -> Setup {
    (Setup::new()
        .test_driver()
        .env("DPCTL_CACHE_DIR", folder.path()))
    .env_remove("DPCTL_CACHE")
    .env_remove("DPCTL_CACHE_MAX_BYTES")
}

pub(crate) fn with_empty_cache(body: impl FnOnce()) {
    isolated(setup(&tempfile::tempdir().unwrap()), body);
}

fn files() -> Vec<PathBuf> {
    let items = fs::read_dir(env::var_os("DPCTL_CACHE_DIR").unwrap()).unwrap();
    items.map(|item| item.unwrap().path()).collect()
}

/// Builds the fixture, checks its parameters, and says whether the compiler ran.
fn compiles_in(context: &Context) -> bool {
    let before = test_driver::calls("clCreateProgramWithSource");
    let bundle = build(context, PARAMETERS, "").unwrap();
    assert_eq!(kinds(&bundle.kernel("kinds").unwrap()), KINDS);
    test_driver::calls("clCreateProgramWithSource") > before
}

/// On PoCL only the second build is stored.
fn store() {
    assert!(compiles_in(&new_context()));
    compiles_in(&new_context());
}

#[test]
fn the_same_build_again_calls_no_driver_and_dies_with_its_context() {
    with_empty_cache(|| {
        let context = new_context();
        let first = build(&context, PARAMETERS, "").unwrap();
        let calls = test_driver::counters().calls;
        assert_eq!(build(&context, PARAMETERS, "").unwrap(), first);
        assert_eq!(test_driver::counters().calls, calls);
        drop((first, context));
        assert_eq!(test_driver::counters().live, Default::default());
    });
}

#[test]
fn a_new_process_loads_the_binary_and_keeps_the_parameter_facts() {
    let folder = tempfile::tempdir().unwrap();
    isolated(setup(&folder), store);
    isolated(setup(&folder), || assert!(!compiles_in(&new_context())));
    let other_compiler = setup(&folder).env("CL_CONFIG_USE_VECTORIZER", "false");
    isolated(other_compiler, || assert!(compiles_in(&new_context())));
    let off = setup(&folder).env("DPCTL_CACHE", "off");
    isolated(off, || {
        let context = new_context();
        assert!(compiles_in(&context) && compiles_in(&context));
    });
}

#[test]
fn the_folder_follows_the_environment() {
    let cases = [
        (&[][..], Some("home/.cache/dpctl-rs")),
        (&[("XDG_CACHE_HOME", "/xdg")], Some("xdg/dpctl-rs")),
        (
            &[("XDG_CACHE_HOME", "relative"), ("DPCTL_CACHE_DIR", "")],
            Some("home/.cache/dpctl-rs"),
        ),
        (
            &[("XDG_CACHE_HOME", "/xdg"), ("DPCTL_CACHE_DIR", "/own")],
            Some("own"),
        ),
        (&[("DPCTL_CACHE", "OFF")], None),
        (&[("DPCTL_CACHE_MAX_BYTES", "0")], None),
    ];
    for (variables, expected) in cases {
        let root = tempfile::tempdir().unwrap();
        let mut setup = (setup(&root)
            .env_remove("DPCTL_CACHE_DIR")
            .env_remove("XDG_CACHE_HOME"))
        .env("HOME", root.path().join("home"));
        for (name, value) in variables {
            let absolute = value.strip_prefix('/').map(|path| root.path().join(path));
            setup = setup.env(name, absolute.unwrap_or(value.into()));
        }
        // A driver needs a cache folder of its own, and would make one under a relative path.
        let setup = setup.env("POCL_CACHE_DIR", root.path().join("pocl"));
        let build = || drop(build(&new_context(), "kernel void k(int n) {}", "").unwrap());
        if let Some(output) = isolated_output(setup, build) {
            output.assert_success();
            let candidates = ["home/.cache/dpctl-rs", "xdg/dpctl-rs", "own"].into_iter();
            let made: Vec<_> = candidates
                .filter(|f| root.path().join(f).exists())
                .collect();
            assert_eq!(made, expected.as_slice(), "{variables:?}");
        }
    }
}

#[test]
fn a_bad_setting_is_named() {
    for name in ["DPCTL_CACHE", "DPCTL_CACHE_MAX_BYTES"] {
        isolated(Setup::new().env(name, "lots"), || {
            let built = build(&new_context(), PARAMETERS, "");
            assert_refused(
                built,
                ErrorKind::InvalidArgument,
                &[&format!("{name} is `lots`")],
            );
        });
    }
}

#[test]
fn a_damaged_file_costs_one_rebuild() {
    with_empty_cache(|| {
        store();
        let [path] = &files()[..] else {
            panic!("one file was expected: {:?}", files())
        };
        let good = fs::read(path).unwrap();
        let mut flipped = good.clone();
        flipped[good.len() / 2] ^= 1;
        for damaged in [&good[..good.len() / 2], &flipped, b"something else"] {
            fs::write(path, damaged).unwrap();
            assert!(compiles_in(&new_context()));
            assert!(!compiles_in(&new_context()));
        }
        let _fault = test_driver::fail_call_of("clCreateProgramWithBinary", 1);
        assert!(compiles_in(&new_context()));
    });
}

#[test]
fn a_cache_that_is_unwritable_full_or_off_stores_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for (name, value) in [
        ("DPCTL_CACHE_DIR", "/dev/null/cache"),
        ("DPCTL_CACHE_MAX_BYTES", "100"),
        ("DPCTL_CACHE_MAX_BYTES", "0"),
    ] {
        isolated(setup(&folder).env(name, value), || {
            store();
            let context = new_context();
            assert!(compiles_in(&context) && !compiles_in(&context));
        });
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    isolated(setup(&folder).env("DPCTL_CACHE", "maybe"), || {
        assert_refused(
            build(&new_context(), "", ""),
            ErrorKind::InvalidArgument,
            &["DPCTL_CACHE", "maybe"],
        );
    });
}

#[test]
fn changed_options_and_included_files_are_seen() {
    let (context, folder) = (new_context(), tempfile::tempdir().unwrap());
    let only_kernel = |source: &str, options: &str| {
        let bundle = build(&context, source, options).unwrap();
        bundle.kernel_names().collect::<String>()
    };
    let source = "kernel void NAME(global int *out) { *out = 1; }";
    for name in ["first", "second"] {
        assert_eq!(only_kernel(source, &format!("-DNAME={name}")), name);
        fs::write(
            folder.path().join("name.h"),
            format!("#define NAME {name}\n"),
        )
        .unwrap();
        let search = format!("-I {}", folder.path().display()).replace('\\', "/");
        assert_eq!(
            only_kernel(&format!("#include \"name.h\"\n{source}"), &search),
            name
        );
    }
}

#[test]
fn a_program_that_other_code_has_seen_is_not_served_again() {
    let context = new_context();
    let seen = build(&context, PARAMETERS, "").unwrap();
    seen.native(false).unwrap();
    assert_ne!(build(&context, PARAMETERS, "").unwrap(), seen);
}

#[test]
fn each_bundle_has_its_own_initialised_variables() {
    const SOURCE: &str = "global uint n = 100; kernel void next(global uint *out) { *out = ++n; }";
    with_empty_cache(|| {
        let rig = Rig::new();
        let out = rig.words(UsmKind::Device, 1, 0);
        let mut ran = false;
        // PoCL 3.1 takes only version 2.0, and then shares the variable among programs itself.
        for options in ["", "-cl-std=CL3.0"] {
            // Enough to compile, store and load.
            for _ in 0..4 {
                let Ok(bundle) = build(&rig.context, SOURCE, options) else {
                    break;
                };
                let (next, args) = (bundle.kernel("next").unwrap(), [Arg::Pointer(out.as_ptr())]);
                launch(&rig.queue, &next, 1, &args, &[])
                    .unwrap()
                    .wait()
                    .unwrap();
                assert_eq!(rig.download(&out), [101], "{options}");
                ran = true;
            }
        }
        if !ran {
            skip!("the driver has no program-scope variables");
        }
    });
}

#[test]
fn nothing_is_cached_once_a_drivers_variable_has_changed() {
    with_empty_cache(|| {
        store();
        let context = new_context();
        assert!(!compiles_in(&context));
        // SAFETY: this process runs one test, and the drivers' threads are idle.
        unsafe { env::set_var("CL_CONFIG_USE_VECTORIZER", "false") };
        new_context();
        // SAFETY: as above.
        unsafe { env::remove_var("CL_CONFIG_USE_VECTORIZER") };
        assert!(compiles_in(&context) && compiles_in(&context));
    });
}

#[test]
fn nothing_is_cached_when_the_environment_chooses_the_language() {
    let folder = tempfile::tempdir().unwrap();
    for (options, is_cached) in [("-DUNUSED", true), ("-cl-std=CL1.2", false)] {
        let setup = setup(&folder).env("POCL_EXTRA_BUILD_FLAGS", options);
        isolated(setup, || {
            let context = new_context();
            assert!(compiles_in(&context));
            assert_eq!(compiles_in(&context), !is_cached, "{options}");
        });
    }
}

#[test]
#[cfg(unix)]
fn a_limit_on_file_sizes_only_keeps_the_binary_out() {
    // PoCL's own cache would break the limit.
    isolated(
        setup(&tempfile::tempdir().unwrap()).driver(dpctl_test_utils::Driver::Intel),
        || {
            let limit = libc::rlimit {
                rlim_cur: 2000,
                rlim_max: 2000,
            };
            // SAFETY: the pointer is to an `rlimit`.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
            assert!(compiles_in(&new_context()) && compiles_in(&new_context()));
        },
    );
}
