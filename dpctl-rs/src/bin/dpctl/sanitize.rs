//! `dpctl sanitize`.

use std::ffi::OsString;
use std::process;

use dpctl_core::sanitize::Run;

use crate::Result;
use crate::child::{self, Ending};
use crate::output::note;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run on Oclgrind, a slow simulator that also finds reads out of bounds and races, with source lines
    #[arg(long)]
    oclgrind: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
}

pub(crate) fn run(options: &Options) -> Result {
    let run = match options.oclgrind {
        true => Run::on_oclgrind()?,
        false => Run::new()?,
    };
    let variables = run
        .variables()
        .iter()
        .map(|(name, value)| (*name, &**value));
    let ending = child::run(&options.words, &Vec::from_iter(variables));
    let findings = run.finish()?;
    if let Ending::Ran(_) = ending {
        let summary = match findings {
            None => {
                "nothing was checked, since the program made no queue or context with dpctl".into()
            }
            Some(0) => "no findings".into(),
            Some(1) => "1 finding".into(),
            Some(count) => format!("{count} findings"),
        };
        note(format_args!("dpctl sanitize: {summary}\n"));
    }
    if ending.is_success() && findings.is_some_and(|count| count > 0) {
        process::exit(1);
    }
    ending.pass_on()
}
