//! Where reports go: standard error or a file, as `DPCTL_VERBOSITY` allows.

use std::fmt::Display;
use std::fs::File;
use std::io::{Write, stderr};
use std::sync::{Arc, Once};

use log::{Level, LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;

static FILE: Mutex<Option<Arc<File>>> = Mutex::new(None);

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record<'_>) {
        let (file, line) = (record.file().unwrap_or("?"), record.line().unwrap_or(0));
        write(record.level(), record.args(), record.target(), file, line);
    }

    fn flush(&self) {}
}

/// Sends the core's own reports here too.
#[inline(always)]
pub(crate) fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        if log::set_logger(&Logger).is_ok() {
            log::set_max_level(LevelFilter::Warn);
        }
    });
}

/// Sends reports to `file`, or back to standard error.
pub(crate) fn redirect(file: Option<File>) {
    *FILE.lock() = file.map(Arc::new);
}

/// Writes one line, if `level` is wanted.
pub(crate) fn write(level: Level, message: &dyn Display, function: &str, source: &str, line: u32) {
    // After a fork the lock may belong to a thread that no longer exists.
    let file = FILE
        .try_lock_for(std::time::Duration::from_millis(100))
        .and_then(|file| file.clone());
    let wanted = match std::env::var("DPCTL_VERBOSITY") {
        Ok(value) if value.starts_with("warning") => LevelFilter::Warn,
        Ok(value) if value.starts_with("error") => LevelFilter::Error,
        Err(_) if file.is_some() => LevelFilter::Warn,
        _ => LevelFilter::Off,
    };
    if level > wanted {
        return;
    }
    let tag = if level == Level::Error { "ERR" } else { "WARN" };
    let message = message.to_string().replace('\n', " | ");
    let report = format!("[{tag}] {message} in {function} at {source}:{line}\n");
    // A log that cannot be written has nowhere to say so.
    _ = match file {
        Some(file) => (&*file).write_all(report.as_bytes()),
        None => stderr().write_all(report.as_bytes()),
    };
}
