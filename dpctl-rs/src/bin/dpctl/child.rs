//! Runs the user's program, and ends as it did.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::process::{self, Command, ExitStatus};

use crate::output::note;

/// How a program ended.
#[must_use = "the command must end as the program did"]
pub(crate) enum Ending {
    Ran(ExitStatus),
    /// It could not be started, and the user has been told why. A shell would give this exit status.
    NotStarted(i32),
}

/// Runs the first of `words` with the rest as its arguments, and with `variables` added to its
/// environment. It gets our standard streams, and the signals that would stop us.
pub(crate) fn run(words: &[OsString], variables: &[(&str, &OsStr)]) -> Ending {
    let Some((program, arguments)) = words.split_first() else {
        note("dpctl: there is no program to run\n");
        return Ending::NotStarted(2);
    };
    let mut command = Command::new(program);
    command.args(arguments).envs(variables.iter().copied());
    match dpctl_core::process::run_in_foreground(&mut command) {
        Ok(status) => Ending::Ran(status),
        Err(error) => {
            let program = program.to_string_lossy();
            note(format_args!("dpctl: cannot run {program}: {error}\n"));
            Ending::NotStarted(match error.kind() {
                ErrorKind::NotFound => 127,
                _ => 126,
            })
        }
    }
}

impl Ending {
    pub(crate) fn is_success(&self) -> bool {
        matches!(self, Self::Ran(status) if status.success())
    }

    /// Ends this process with the program's exit status, or by the signal that killed it. No destructor
    /// runs, so drop temporary files first.
    pub(crate) fn pass_on(self) -> ! {
        match self {
            Self::Ran(status) => dpctl_core::process::exit_like(status),
            Self::NotStarted(code) => process::exit(code),
        }
    }
}
