//! A trace's file: which one a process gets, and keeping it valid JSON after every write.

use std::cell::Cell;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{iter, process};

use super::format::{Args, Event, HEADER, PROCESS_NAME};
use super::json::{Json, Parser};
use super::now;
use crate::error::{Error, Result, error};
use crate::{env, os};

/// Names the file of a whole program's trace.
pub(crate) const FILE_VARIABLE: &str = "DPCTL_TRACE";
/// Processes that agree in this are one *run*, and never replace each other's files.
pub(crate) const RUN_VARIABLE: &str = "DPCTL_TRACE_RUN";

/// Where launchers put a process's rank in its job. Slurm's is last, since a launcher inside a job hands
/// its own value of that down to all its ranks.
const RANK_VARIABLES: [&str; 5] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "PALS_RANKID",
    "SLURM_PROCID",
];

/// Ends the array. The next write starts where this does.
const TRAILER: &[u8] = b"\n]\n";

pub(crate) struct TraceFile {
    file: File,
    /// What messages call it.
    name: String,
    pid: u32,
    /// The bytes before the trailer.
    length: u64,
    size_limit: u64,
    unwritten: Vec<u8>,
    has_failed: bool,
}

impl TraceFile {
    /// A file with no name, which the system removes.
    pub(crate) fn temporary() -> Result<Self> {
        let folder = std::env::temp_dir();
        let file = tempfile::tempfile().map_err(|error| cannot_write(folder.display(), &error))?;
        Self::begin(file, folder.display().to_string(), None)
    }

    /// Creates `path`, or replaces the trace that is there.
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let is_taken = || cannot_write(path.display(), &"another trace is being written there");
        Self::claim(path, None)?.ok_or_else(is_taken)
    }

    /// This process's file, if the whole program is traced.
    pub(super) fn from_environment() -> Result<Option<Self>> {
        let Some(path) = env::text(FILE_VARIABLE).map(PathBuf::from) else {
            return Ok(None);
        };
        let run = env::text(RUN_VARIABLE).map(|run| run.to_string_lossy().into_owned());
        let run = run.unwrap_or_else(|| os::first_process_with(FILE_VARIABLE));
        let path = rank().map_or(path.clone(), |rank| tagged(&path, &format!("rank{rank}")));
        // A long run may use a process id twice, and so may two machines.
        let pid = process::id();
        let tags = iter::once(pid.to_string()).chain((2..u32::MAX).map(|n| format!("{pid}-{n}")));
        let candidates = iter::once(path.clone()).chain(tags.map(|tag| tagged(&path, &tag)));
        let mut claims = candidates.map(|candidate| Self::claim(&candidate, Some(&run)));
        claims.find_map(Result::transpose).transpose()
    }

    /// `None` if the file is being written, or is the trace of another process of `run`.
    fn claim(path: &Path, run: Option<&str>) -> Result<Option<Self>> {
        let open = || {
            if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
                return Err(io::Error::other("it is not a regular file"));
            }
            let mut options = File::options();
            let file = options.read(true).write(true).create(true).open(path)?;
            if !os::try_lock(&file) {
                return Ok(None);
            }
            if file.metadata()?.len() > 0 {
                let other = || io::Error::other("it holds something other than a trace");
                let header = read_header(&file).ok_or_else(other)?;
                if run.is_some() && header.args.run.as_deref() == run {
                    return Ok(None);
                }
                file.set_len(0)?;
            }
            Ok(Some(file))
        };
        let file = open().map_err(|error| cannot_write(path.display(), &error))?;
        (file.map(|file| Self::begin(file, path.display().to_string(), run))).transpose()
    }

    fn begin(file: File, name: String, run: Option<&str>) -> Result<Self> {
        let mut trace = Self {
            file,
            name,
            pid: process::id(),
            length: 0,
            size_limit: os::file_size_limit(),
            unwritten: Vec::new(),
            has_failed: false,
        };
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let epoch = since_1970.saturating_sub(Duration::from_nanos(now()));
        trace.add(Event {
            name: HEADER.into(),
            args: Args {
                run: run.map(Into::into),
                epoch: Some(epoch.as_micros() as u64),
                ..Args::default()
            },
            ..Event::default()
        });
        trace.add_name(PROCESS_NAME, 0, &process_name());
        trace.write().map(|()| trace)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub(crate) fn into_file(self) -> File {
        self.file
    }

    /// Adds an event to the next [`Self::write`].
    pub(super) fn add(&mut self, mut event: Event<'_>) {
        let is_first = self.length == 0 && self.unwritten.is_empty();
        (self.unwritten).extend_from_slice(if is_first { b"[" } else { b",\n" });
        event.pid = self.pid.into();
        event.write(&mut self.unwritten);
    }

    /// Adds the metadata event `kind`, which names the process or `track`.
    pub(super) fn add_name(&mut self, kind: &str, track: u64, name: &str) {
        self.add(Event {
            name: kind.into(),
            track,
            args: Args {
                name: Some(name.into()),
                ..Args::default()
            },
            ..Event::default()
        });
    }

    /// After a failure the file holds what it held before.
    pub(super) fn write(&mut self) -> Result<()> {
        let added = self.unwritten.len() as u64;
        self.unwritten.extend_from_slice(TRAILER);
        let written = match self.length + self.unwritten.len() as u64 > self.size_limit {
            true => Err(io::ErrorKind::FileTooLarge.into()),
            false => os::write_at(&self.file, &self.unwritten, self.length),
        };
        self.unwritten.clear();
        if let Err(error) = written {
            self.has_failed = true;
            _ = self.file.set_len(self.length);
            if self.length > 0 {
                _ = os::write_at(&self.file, TRAILER, self.length);
            }
            return Err(cannot_write(&self.name, &error));
        }
        self.length += added;
        Ok(())
    }
}

/// The files that the processes of `run` have written, given the absolute `path` as their [`FILE_VARIABLE`].
pub(crate) fn files_of_run(path: &Path, run: &str) -> Vec<PathBuf> {
    let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
    let is_of_run = |file: &Path| {
        let header = File::open(file).ok().and_then(|file| read_header(&file));
        header.is_some_and(|header| header.args.run.as_deref() == Some(run))
    };
    let entries = fs::read_dir(path.parent().unwrap_or(path));
    let mut files: Vec<_> = (entries.into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(stem))
        .map(|entry| path.with_file_name(entry.file_name()))
        .filter(|file| file.is_file() && is_of_run(file))
        .collect();
    files.sort();
    files
}

/// `None` unless the file starts as we write it.
fn read_header(file: &File) -> Option<Event<'static>> {
    let has_run_out = Cell::default();
    let mut parser = Parser::new(file, &has_run_out);
    parser.start_array().ok()?;
    (Event::read(&mut parser).ok()).filter(|event| event.name == HEADER)
}

/// `path` with `tag` ahead of its extension.
fn tagged(path: &Path, tag: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    for part in iter::once(tag.as_ref()).chain(path.extension()) {
        name.push(".");
        name.push(part);
    }
    path.with_file_name(name)
}

fn rank() -> Option<u32> {
    let read = |variable| env::text(variable)?.to_str()?.parse().ok();
    RANK_VARIABLES.into_iter().find_map(read)
}

fn process_name() -> String {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    rank().map_or(name.to_string(), |rank| format!("{name}, rank {rank}"))
}

fn cannot_write(name: impl std::fmt::Display, why: &dyn std::fmt::Display) -> Error {
    error!(Driver, "cannot write the trace to {name}: {why}")
}
