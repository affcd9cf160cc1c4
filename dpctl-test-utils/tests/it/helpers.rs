//! Isolation, skipping, driver choice and C programs.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;
use std::{env, fs, panic, process, thread};

use dpctl_test_utils::cl::{self, info};
use dpctl_test_utils::{CProgram, Driver, Setup, isolated, isolated_output, run_as_test, skip};

/// The message with which `action` panics, or `None` if it returns.
fn panic_of(action: impl FnOnce() + panic::UnwindSafe) -> Option<String> {
    let payload = panic::catch_unwind(action).err()?;
    Some(
        *payload
            .downcast::<String>()
            .expect("the message is formatted"),
    )
}

#[test]
fn each_call_gets_its_own_child_and_environment() {
    for word in ["one", "two"] {
        let body = || println!("<{}>", env::var("WORD").unwrap());
        if let Some(output) = isolated_output(Setup::new().env("WORD", word), body) {
            assert!(
                output
                    .assert_success()
                    .stdout
                    .contains(&format!("<{word}>"))
            );
            assert_eq!(output.stdout.matches('<').count(), 1);
        }
    }
    assert!(env::var("WORD").is_err());
}

#[test]
fn a_panic_in_the_child_fails_the_test() {
    let message = panic_of(|| isolated(Setup::new(), || panic!("on purpose")));
    assert!(message.unwrap().contains("on purpose"));
}

#[test]
fn leaving_the_body_early_fails_the_test() {
    let message = panic_of(|| isolated(Setup::new(), || process::exit(0)));
    assert!(message.unwrap().contains("ended inside"));
}

#[test]
fn a_child_that_runs_no_test_fails_the_test() {
    let caller = thread::Builder::new().name("no_such_test".into());
    let message = caller
        .spawn(|| panic_of(|| isolated(Setup::new(), || ())))
        .unwrap()
        .join();
    assert!(message.unwrap().unwrap().contains("never reached"));
}

#[test]
fn a_hang_fails_the_test() {
    let setup = Setup::new().timeout(Duration::from_millis(200));
    let message = panic_of(|| isolated(setup, || thread::sleep(Duration::from_secs(60))));
    assert!(message.unwrap().contains("timed out"));
}

#[test]
fn a_signal_is_reported() {
    let output = isolated_output(Setup::new(), || process::abort());
    assert_eq!(output.unwrap().status.signal(), Some(6));
}

#[test]
fn a_skip_is_shown_and_logged() {
    if env::var("SKIP_NOW").is_ok() {
        skip!("lacks {}", "a part");
    }
    let log = tempfile::NamedTempFile::new().unwrap();
    let setup = Setup::new()
        .env("SKIP_NOW", "1")
        .env("DPCTL_TEST_SKIP_LOG", log.path());
    let name = "helpers::a_skip_is_shown_and_logged";
    let output = setup.run(process::Command::new(env::current_exe().unwrap()).arg(name));
    let line = format!("SKIPPED {name}: lacks a part\n");
    assert_eq!(output.assert_success().stderr, line);
    assert_eq!(fs::read_to_string(log).unwrap(), line);
}

#[test]
fn a_programs_exit_status_passes_skips_or_fails_its_test() {
    let run = |script| run_as_test("script", process::Command::new("sh").args(["-c", script]));
    let setup = Setup::new().env_remove("DPCTL_TEST_SKIP_LOG");
    if let Some(output) = isolated_output(setup, || {
        run("echo a warning >&2");
        run("printf 'a warning\\nlacks a part\\n' >&2; exit 77");
    }) {
        let shown = &output.assert_success().stderr;
        assert_eq!(shown, "SKIPPED script: lacks a part\n");
    }
    // A skip with no reason is a failure too.
    for script in ["exit 1", "exit 77", "kill -KILL $$"] {
        assert!(panic_of(|| run(script)).is_some(), "{script}");
    }
}

#[test]
fn a_named_driver_is_the_only_one() {
    for (driver, version) in [
        (Driver::Pocl, "PoCL"),
        (Driver::Pocl7, "PoCL 7"),
        (Driver::Intel, "LINUX"),
        (Driver::Oclgrind, "Oclgrind"),
    ] {
        isolated(Setup::new().driver(driver), || {
            let (api, platforms) = (cl::api(), cl::platforms());
            assert_eq!((platforms.len(), cl::devices().len()), (1, 1));
            // SAFETY: the loader listed the platform.
            let found = unsafe {
                info!(
                    string,
                    api.clGetPlatformInfo(platforms[0], cl::CL_PLATFORM_VERSION)
                )
            };
            assert!(found.as_ref().unwrap().contains(version), "{found:?}");
        });
    }
}

#[test]
fn the_machine_can_have_two_devices_or_none() {
    isolated(Setup::new().pocl_devices(2), || {
        assert_eq!(cl::devices().len(), 2)
    });
    isolated(Setup::new().no_drivers(), || {
        assert!(cl::platforms().is_empty())
    });
    isolated(Setup::new().no_loader(), || {
        assert!(
            panic_of(|| drop(cl::platforms()))
                .unwrap()
                .contains("cannot open")
        );
    });
}

#[test]
fn c_and_cpp_compile_and_warnings_are_errors() {
    let source = "#include <cstdio>\nint main() { std::printf(\"%d\", N); }";
    let program = CProgram::cpp(source).arg("-DN=7").compile();
    assert_eq!(program.run(&Setup::new()).assert_success().stdout, "7");
    let refused = CProgram::c("int main(void) { int idle; }")
        .try_compile()
        .unwrap_err();
    assert!(refused.stderr.contains("idle"));
}

#[test]
fn threads_that_start_pocl_together_all_find_its_device() {
    isolated(Setup::new().driver(Driver::Pocl), || {
        let threads = [(); 8].map(|()| thread::spawn(|| cl::devices().len()));
        assert_eq!(threads.map(|thread| thread.join().unwrap()), [1; 8]);
    });
}
