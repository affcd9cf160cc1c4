//! The process that calls the driver, and the watch over it.
//!
//! A worker is this command, run again. It sends each result as a line of JSON after a mark, since the
//! driver may write to the same stream.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::Value;

const MARK: &str = "dpctl-worker: ";
/// How many of the last lines of a worker's other output a report shows.
const KEPT_LINES: usize = 12;

/// Sends a message from the worker to the process that watches it.
pub(super) fn send(out: &mut dyn io::Write, message: &Value) -> io::Result<()> {
    out.write_all(format!("\n{MARK}{message}\n").as_bytes())?;
    out.flush()
}

/// What a worker did next.
pub(super) enum Report {
    Message(Value),
    Ended(ExitStatus),
    /// Nothing, until the deadline.
    Silence,
}

/// A running worker. Dropping it ends the process.
pub(super) struct Worker {
    child: Child,
    lines: Receiver<String>,
    other_output: VecDeque<String>,
}

impl Worker {
    /// `arguments` follow `dpctl check`.
    pub(super) fn start(
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> io::Result<Self> {
        let mut child = Command::new(env::current_exe()?)
            .arg("check")
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (sender, lines) = mpsc::channel();
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let worker = Self {
            child,
            lines,
            other_output: VecDeque::new(),
        };
        stdout
            .map(|stream| forward(stream, sender.clone()))
            .transpose()?;
        stderr.map(|stream| forward(stream, sender)).transpose()?;
        Ok(worker)
    }

    pub(super) fn next(&mut self, deadline: Instant) -> io::Result<Report> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.lines.recv_timeout(left) {
                Ok(line) => match line.strip_prefix(MARK).map(serde_json::from_str) {
                    Some(Ok(message)) => return Ok(Report::Message(message)),
                    _ => self.keep(line),
                },
                Err(RecvTimeoutError::Disconnected) => match self.child.try_wait()? {
                    Some(status) => return Ok(Report::Ended(status)),
                    None => thread::sleep(Duration::from_millis(1)),
                },
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        // A process that the driver started may hold the streams open.
        Ok(self
            .child
            .try_wait()?
            .map_or(Report::Silence, Report::Ended))
    }

    /// The last that it has printed besides its messages, since this was last called.
    pub(super) fn take_other_output(&mut self) -> Vec<String> {
        self.other_output.drain(..).collect()
    }

    fn keep(&mut self, line: String) {
        self.other_output
            .extend(Some(line).filter(|line| !line.trim().is_empty()));
        if self.other_output.len() > KEPT_LINES {
            self.other_output.pop_front();
        }
    }
}

impl Drop for Worker {
    /// A process that is stuck in a kernel module may never end, so the wait for it is short.
    fn drop(&mut self) {
        _ = self.child.kill();
        let deadline = Instant::now() + Duration::from_millis(500);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

fn forward(stream: impl Read + Send + 'static, sender: Sender<String>) -> io::Result<()> {
    let lines = BufReader::new(stream).split(b'\n').map_while(Result::ok);
    let mut lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    thread::Builder::new()
        .spawn(move || lines.try_for_each(|line| sender.send(line)))
        .map(drop)
}
