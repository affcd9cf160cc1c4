//! Leaving a test out, visibly.

use std::fs::OpenOptions;
use std::io::{Write, stderr};
use std::process::Command;
use std::{env, thread};

use crate::Setup;

const PREFIX: &str = "SKIPPED ";
const SKIP_STATUS: i32 = 77;

/// Reports the current test as skipped, with a reason formatted as by `format!`, and returns.
///
/// `cargo test` shows the report at once, and `make test` shows it in its summary.
#[macro_export]
macro_rules! skip {
    ($($reason:tt)+) => {{
        $crate::report_skip(&::std::format!($($reason)+));
        return;
    }};
}

/// The body of [`skip!`].
pub fn report_skip(reason: &str) {
    let thread = thread::current();
    report(thread.name().unwrap_or("a test"), reason);
}

/// Runs a program that is a test in itself, such as an example, and fails unless it exits with 0.
///
/// With the status 77 the test `name` is skipped, for the reason on the last line of standard error.
#[track_caller]
pub fn run_as_test(name: &str, program: &mut Command) {
    let output = Setup::new().run(program);
    match (output.status.code(), output.stderr.lines().last()) {
        (Some(SKIP_STATUS), Some(reason)) => report(name, reason),
        _ => _ = output.assert_success(),
    }
}

fn report(test: &str, reason: &str) {
    let line = format!("{PREFIX}{test}: {}\n", reason.replace('\n', " "));
    show(&line);
    if let Some(log) = env::var_os("DPCTL_TEST_SKIP_LOG") {
        let file = OpenOptions::new().create(true).append(true).open(log);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .expect("cannot append to DPCTL_TEST_SKIP_LOG");
    }
}

/// Shows the reports that a child process printed. The child has logged them itself.
pub(crate) fn relay(child_stderr: &str) {
    child_stderr
        .split_inclusive('\n')
        .filter(|line| line.starts_with(PREFIX))
        .for_each(show);
}

/// The test harness captures `eprint!`, but not writes to the handle.
fn show(line: &str) {
    stderr()
        .write_all(line.as_bytes())
        .expect("cannot write to standard error");
}
