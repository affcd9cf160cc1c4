//! Telling the user of a finding.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use parking_lot::Mutex;

use super::Settings;
use crate::error::{Error, ErrorKind};

/// A faulty kernel in a loop must not bury the program's own output.
const MAX_PRINTED: usize = 100;

/// Prints `finding` and logs it, whatever the program does with the error that this returns.
#[cold]
pub(crate) fn report(finding: String) -> Error {
    let log = Settings::get().ok().flatten().and_then(|s| s.log.as_ref());
    // One write keeps the line whole among those of other processes.
    let line = finding.replace(['\n', '\r'], " ") + "\n";
    if let Some(path) = log {
        if let Err(why) = open_log(path).and_then(|mut file| file.write_all(line.as_bytes())) {
            print(&format!("cannot write to {}: {why}", path.display()));
        }
    }
    print_once(&finding);
    Error::new(ErrorKind::CommandFailed, finding)
}

pub(super) fn open_log(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

fn print_once(finding: &str) {
    static PRINTED: Mutex<Vec<String>> = Mutex::new(Vec::new());

    let mut printed = PRINTED.lock();
    if printed.len() < MAX_PRINTED && !printed.iter().any(|earlier| earlier == finding) {
        printed.push(finding.to_owned());
        print(finding);
        if printed.len() == MAX_PRINTED {
            print("later findings are not printed");
        }
    }
}

pub(super) fn print(text: &str) {
    // If standard error is closed there is nobody left to tell.
    _ = io::stderr().write_all(format!("dpctl sanitize: {text}\n").as_bytes());
}
