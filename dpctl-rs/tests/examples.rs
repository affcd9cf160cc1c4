//! Runs each example as a test. The examples check their own results.
//!
//! Cargo builds the examples with the tests, unless it is told to build only some targets.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use dpctl_test_utils::run_as_test;
use libtest_mimic::{Arguments, Trial};

fn main() -> io::Result<ExitCode> {
    let built = env::current_exe()?.with_file_name("../examples");
    let mut trials = Vec::new();
    for entry in fs::read_dir("examples").expect("run this in the folder dpctl-rs") {
        let file = entry?.file_name();
        if let Some(example) = file.to_str().and_then(|file| file.strip_suffix(".rs")) {
            trials.push(trial(example, &built));
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn trial(example: &str, built: &Path) -> Trial {
    let (name, program) = (format!("examples::{example}"), built.join(example));
    Trial::test(name.clone(), move || {
        // Some examples write a file.
        let folder = tempfile::tempdir()?;
        run_as_test(&name, Command::new(program).current_dir(&folder));
        Ok(())
    })
}
