//! Makes each test of the C suite in `suite/` a test that cargo can list, filter and run.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use dpctl_test_utils::{Setup, run_as_test};
use libtest_mimic::{Arguments, Trial};

/// Names a suite that is already built. nextest starts this program once for each test, so
/// `make test` builds the suite beforehand.
const SUITE_VARIABLE: &str = "DPCTL_TEST_C_SUITE";

fn main() -> std::process::ExitCode {
    let arguments = Arguments::from_args();
    let scratch = tempfile::tempdir().expect("no temporary folder");
    let suite = env::var_os(SUITE_VARIABLE).map_or_else(|| build(scratch.path()), PathBuf::from);

    let names = Setup::new().run(Command::new(&suite).arg("--list"));
    let trials = names.assert_success().stdout.lines().map(|name| {
        let (suite, name) = (suite.clone(), name.to_owned());
        Trial::test(name.clone(), move || {
            run_as_test(&name, Command::new(suite).arg(&name));
            Ok(())
        })
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

/// Builds the library, which cargo does not do for a test that cannot link to it, and the suite.
fn build(output: &Path) -> PathBuf {
    let run = |command: &mut Command| {
        let status = command.status();
        assert!(status.is_ok_and(|it| it.success()), "{command:?} failed");
    };
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("..");
    run(Command::new(env!("CARGO"))
        .args([
            "build",
            "--quiet",
            "--package",
            "dpctl-capi",
            "--target-dir",
        ])
        .arg(&target));
    run(Command::new("tests/build.sh").args([&target.join("debug"), output]));
    output.join("suite")
}
