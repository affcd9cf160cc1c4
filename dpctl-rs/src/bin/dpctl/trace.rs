//! `dpctl trace`

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use dpctl_core::trace::{Report, Run};

use crate::Result;
use crate::child::{self, Ending};
use crate::output::note;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Keep the trace in this file, as JSON that Perfetto opens
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the timeline in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Report on traces that have been kept, and run nothing
    #[arg(short, long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["output", "words"])]
    input: Vec<PathBuf>,
    /// The program and its arguments
    #[arg(
        required_unless_present = "input",
        trailing_var_arg = true,
        value_name = "PROGRAM"
    )]
    words: Vec<OsString>,
}

pub(crate) fn run(options: &Options, out: &mut dyn Write) -> Result {
    let svg = options.svg.as_deref();
    if let Some(path) = svg {
        check_picture(path, options.output.as_deref())?;
    }
    if !options.input.is_empty() {
        let report = Report::from_files(&options.input, svg.is_some())?;
        draw(&report, svg)?;
        return Ok(writeln!(out, "{report}")?);
    }
    let run = Run::new(options.output.as_deref())?;
    let ending = child::run(&options.words, &run.variables());
    let reported = match ending {
        Ending::Ran(_) => report(&run.files(), options),
        Ending::NotStarted(_) => Ok(()),
    };
    drop(run);
    match reported {
        Err(error) if ending.is_success() => return Err(error),
        Err(error) => note(format_args!("dpctl: {error}\n")),
        Ok(()) => {}
    }
    ending.pass_on()
}

/// Standard output is the program's, so this goes to standard error.
fn report(files: &[PathBuf], options: &Options) -> Result {
    if files.is_empty() {
        note(
            "dpctl trace: there is no trace: the program gave dpctl no work, or could not write the file\n",
        );
        return Ok(());
    }
    let report = Report::from_files(files, options.svg.is_some())?;
    note(format_args!("\n{report}\n"));
    for file in files.iter().filter(|_| options.output.is_some()) {
        note(format_args!("Kept {}\n", file.display()));
    }
    draw(&report, options.svg.as_deref())
}

/// Finds a mistake before the program runs, such as a `--svg` that has taken the program for its file.
fn check_picture(path: &Path, trace: Option<&Path>) -> Result {
    let is_svg = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("svg"));
    let has_contents = fs::metadata(path).is_ok_and(|file| file.is_dir() || file.len() > 0);
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let why = if trace == Some(path) {
        "the trace goes there"
    } else if has_contents && !is_svg {
        "it exists, and its name does not end in .svg"
    } else if folder.is_some_and(|folder| !folder.is_dir()) {
        "there is no such folder"
    } else {
        return Ok(());
    };
    Err(format!("cannot write the picture to {}: {why}", path.display()).into())
}

fn draw(report: &Report, path: Option<&Path>) -> Result {
    let Some(path) = path else { return Ok(()) };
    let failed = |error| format!("cannot write the picture to {}: {error}", path.display());
    Ok(fs::write(path, report.svg()).map_err(failed)?)
}
