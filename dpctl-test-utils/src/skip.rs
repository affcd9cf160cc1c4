//! Leaving a test out, visibly.

use std::fs::OpenOptions;
use std::io::{Write, stderr};
use std::{env, thread};

const PREFIX: &str = "SKIPPED ";

/// Reports the current test as skipped, with a reason formatted as by `format!`, and returns.
///
/// The report bypasses the capture of test output, and `make test` repeats it in its summary.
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
    let test = thread.name().unwrap_or("a test");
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
