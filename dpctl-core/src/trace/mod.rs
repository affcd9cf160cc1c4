//! Tracing a stretch of a program, and what a trace tells: a table, advice and a picture.
//!
//! All three are made by reading trace files, so a scope and a whole program's run are reported alike.

mod advice;
mod picture;
mod read;
mod report;
mod run;
mod summary;
mod text;

use std::path::Path;

use self::read::Source;
pub use self::report::Report;
pub use self::run::Run;
pub use self::text::size;
use crate::error::{Result, bail};
pub use crate::recorder::Span;
use crate::recorder::file::TraceFile;
use crate::{os, recorder, schedule};

/// Records what every thread and queue does, until it is stopped or dropped.
#[derive(Debug)]
pub struct Trace(u64);

impl Trace {
    /// Lets the commands in flight end, and starts to record. With a `path`, the trace is kept there.
    pub fn start(path: Option<&Path>) -> Result<Self> {
        os::check_not_forked()?;
        let file = path.map_or_else(TraceFile::temporary, TraceFile::create)?;
        // Only an idle queue can turn its profiling on.
        schedule::wait_for_commands_in_flight();
        Ok(Self(recorder::open(file)))
    }

    /// Lets the commands in flight end, and reports on all that was recorded.
    pub fn stop(&self) -> Result<Report> {
        os::check_not_forked()?;
        let have_ended = schedule::wait_for_commands_in_flight();
        let Some(file) = recorder::close(self.0) else {
            bail!(
                InvalidArgument,
                "the trace has been stopped already, or is another process's"
            );
        };
        let gaps = [
            (!have_ended).then_some("Commands that were still in flight at the end are left out."),
            (file.has_failed()).then_some("The trace ends early, since it could not be written."),
        ];
        let notes = gaps.into_iter().flatten().map(str::to_owned).collect();
        Report::new(&[Source::Open(&file.into_file())], notes, true)
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        recorder::close(self.0);
    }
}
