//! Child processes with a time limit, and the files that cargo built.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, fs::File, thread};

/// How a child process ended, and what it printed. `Display` shows all of it.
#[derive(Debug, Clone)]
pub struct Output {
    /// The exit code or signal.
    pub status: ExitStatus,
    /// Standard output, decoded lossily.
    pub stdout: String,
    /// Standard error, decoded lossily.
    pub stderr: String,
}

impl Output {
    /// Panics, showing the output, unless the exit code is 0.
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        assert!(
            self.status.success(),
            "the child process failed with {self}"
        );
        self
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            status,
            stdout,
            stderr,
        } = self;
        write!(
            f,
            "{status}\n--- its stdout\n{stdout}\n--- its stderr\n{stderr}"
        )
    }
}

/// Runs a command to its end. Past the limit, kills it and panics.
#[track_caller]
pub(crate) fn run(command: &mut Command, limit: Duration) -> Output {
    // Files, unlike pipes, never fill up and are not held open by a stray grandchild.
    let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().expect("no temporary file"));
    let share = |file: &File| {
        file.try_clone()
            .expect("cannot duplicate a file descriptor")
    };
    command
        .stdin(Stdio::null())
        .stdout(share(&stdout))
        .stderr(share(&stderr));
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => panic!("cannot start {:?}: {error}", command.get_program()),
    };

    let start = Instant::now();
    let mut timed_out = false;
    while child.try_wait().expect("cannot poll the child").is_none() {
        if start.elapsed() > limit {
            timed_out = true;
            child.kill().expect("cannot kill the child");
            break;
        }
        thread::sleep(Duration::from_millis(3));
    }
    let status = child.wait().expect("cannot wait for the child");
    let output = Output {
        status,
        stdout: read(stdout),
        stderr: read(stderr),
    };
    assert!(
        !timed_out,
        "the child process timed out after {limit:?}; {output}"
    );
    output
}

fn read(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind()
        .and_then(|()| file.read_to_end(&mut bytes))
        .expect("cannot read the output");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Finds a library that cargo built, such as `libDPCTLSyclInterface.so`: beside the running
/// executable or, for an example or a binary, in cargo's `deps` folder.
#[track_caller]
pub fn built_library(file_name: &str) -> PathBuf {
    let executable = env::current_exe().expect("the executable has no path");
    let folder = executable.parent().expect("the executable is in a folder");
    let mut candidates = ["", "deps", "../deps"]
        .into_iter()
        .map(|to| folder.join(to).join(file_name));
    match candidates.find(|path| path.is_file()) {
        Some(path) => path,
        None => panic!("{file_name} is not beside {}", executable.display()),
    }
}
