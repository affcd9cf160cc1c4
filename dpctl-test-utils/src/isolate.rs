//! Running part of a test in a process of its own.

use std::cell::Cell;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use crate::{Output, Setup, skip};

/// In a child, which of the test's calls to this module it was started for.
const CALL_VARIABLE: &str = "DPCTL_TEST_ISOLATED_CALL";
/// In a child, the file in which it records how far it got.
const PROGRESS_VARIABLE: &str = "DPCTL_TEST_ISOLATED_PROGRESS";
const STARTED: &str = "started";
const FINISHED: &str = "finished";

thread_local! {
    /// The harness gives each test a thread, so this counts within one test.
    static CALLS: Cell<usize> = const { Cell::new(0) };
}

/// Runs `body` in a child process, alone, and fails unless it returns and the process exits with 0.
///
/// The child runs the current `#[test]` again from its start, so what precedes the call happens in
/// both processes. It exits when `body` returns, so what follows happens in the parent only. A
/// test may make several calls, each with its own child, but may not nest them. If the setup names
/// an absent driver, the call is reported as skipped. If it names any, the call is made only for the
/// first configuration of a `make test`, since the others would repeat it.
#[track_caller]
pub fn isolated(setup: Setup, body: impl FnOnce()) {
    if let Some((output, finished)) = run(&setup, body) {
        output.assert_success();
        assert!(
            finished,
            "the child process ended inside the test's body with {output}"
        );
    }
}

/// Like [`isolated`], but leaves it to the caller to judge how the child ended.
///
/// It still fails if the child times out or never reaches `body`. The result is `None` if the call
/// is skipped, and in the child of a later call; so match it with `if let`, and do not return early.
#[track_caller]
#[must_use]
pub fn isolated_output(setup: Setup, body: impl FnOnce()) -> Option<Output> {
    run(&setup, body).map(|(output, _)| output)
}

#[track_caller]
fn run(setup: &Setup, body: impl FnOnce()) -> Option<(Output, bool)> {
    let call = CALLS.replace(CALLS.get() + 1);
    if let (Ok(wanted), Some(progress)) = (env::var(CALL_VARIABLE), env::var_os(PROGRESS_VARIABLE))
    {
        let wanted: usize = wanted.parse().expect("the parent passes a number");
        assert!(call <= wanted, "isolated calls cannot be nested");
        if call == wanted {
            run_as_child(progress.as_ref(), body);
        }
        return None;
    }
    if setup.is_repeat() {
        return None;
    }
    if let Some(reason) = setup.unavailable() {
        skip::report_skip(&reason);
        return None;
    }

    let thread = thread::current();
    let test = thread
        .name()
        .expect("call this from the thread of a #[test]");
    let progress = tempfile::NamedTempFile::new().expect("no temporary file");
    let output = setup.run(
        Command::new(env::current_exe().expect("the executable has no path"))
            .args([
                test,
                "--exact",
                "--include-ignored",
                "--nocapture",
                "--quiet",
            ])
            .env(CALL_VARIABLE, call.to_string())
            .env(PROGRESS_VARIABLE, progress.path()),
    );
    skip::relay(&output.stderr);
    let progress = fs::read_to_string(progress).expect("cannot read the child's progress");
    assert!(
        !progress.is_empty(),
        "the child process never reached the body of {test}; {output}"
    );
    Some((output, progress == FINISHED))
}

fn run_as_child(progress: &Path, body: impl FnOnce()) -> ! {
    let record = |stage| fs::write(progress, stage).expect("cannot record progress");
    record(STARTED);
    body();
    record(FINISHED);
    // On Windows, Rust's `exit` would skip the exit handlers that a return from `main` runs.
    // SAFETY: the harness's other thread only waits for this test.
    unsafe { libc::exit(0) }
}
