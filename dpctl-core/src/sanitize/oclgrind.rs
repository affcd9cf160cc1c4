//! Oclgrind, a simulated device that checks every access of a kernel.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::env;
use crate::error::{Result, error};

/// The value of `DPCTL_SANITIZE` that leaves the bounds to Oclgrind.
pub(super) const SETTING: &str = "oclgrind";
/// Names the file that Oclgrind reports to, in place of standard error.
pub(super) const LOG_VARIABLE: &str = "OCLGRIND_LOG";

pub(super) fn log_path() -> Result<PathBuf> {
    env::text(LOG_VARIABLE).map(PathBuf::from).ok_or_else(|| {
        error!(
            InvalidArgument,
            "{} is `{SETTING}`, which is for `dpctl sanitize --oclgrind` to set",
            super::VARIABLE
        )
    })
}

/// Oclgrind's driver, which is installed under the same prefix as its command.
pub(super) fn library() -> Result<PathBuf> {
    let name = libloading::library_filename("oclgrind-rt-icd");
    let command = which::which("oclgrind").ok();
    let command = command.and_then(|path| path.canonicalize().ok());
    let prefix = command.as_deref().and_then(|path| path.ancestors().nth(2));
    let folders = ["lib/oclgrind", "lib", "lib64/oclgrind", "lib64"];
    let mut candidates =
        (prefix.iter()).flat_map(|prefix| folders.map(|f| prefix.join(f).join(&name)));
    candidates
        .find(|path| path.is_file())
        .ok_or_else(|| match prefix {
            Some(prefix) => error!(
                NoDevice,
                "Oclgrind has no driver {} under {}",
                Path::new(&name).display(),
                prefix.display()
            ),
            None => error!(
                NoDevice,
                "`oclgrind` is not on the path: install it, as with `apt-get install oclgrind`"
            ),
        })
}

/// Empties Oclgrind's log, and sums up the reports that were in it.
pub(crate) fn take_reports(log: &Path) -> Option<String> {
    static READING: Mutex<()> = Mutex::new(());

    let _reading = READING.lock();
    let text = fs::read(log).ok().filter(|text| !text.is_empty())?;
    // If this fails the reports are given again, which hides nothing.
    _ = File::create(log);
    // Oclgrind goes on writing where it left off, behind a hole.
    summary(&String::from_utf8_lossy(&text).replace('\0', ""))
}

/// The first report of each kind, since a faulty line gets one for each work-item.
fn summary(log: &str) -> Option<String> {
    let mut reports = Vec::<String>::new();
    for line in log.lines().filter(|line| !line.trim().is_empty()) {
        match reports.last_mut() {
            Some(report) if line.starts_with('\t') => *report += &format!("\n    {}", &line[1..]),
            _ => reports.push(line.to_owned()),
        }
    }
    let count = reports.len();
    let mut kinds = Vec::new();
    reports.retain(|report| {
        let kind: String = report.chars().take_while(|c| !c.is_ascii_digit()).collect();
        let is_new = !kinds.contains(&kind);
        kinds.extend(is_new.then_some(kind));
        is_new
    });
    if count > reports.len() {
        reports.push(format!("and {} more like that", count - reports.len()));
    }
    (count > 0).then(|| reports.join("\n  "))
}

#[cfg(test)]
mod tests {
    use super::summary;

    #[test]
    fn a_summary_has_the_first_report_of_each_kind() {
        let report = |kind, at| format!("\nInvalid {kind} of size 4 at 0x{at}\n\tKernel: k\n\t\n");
        let log = [report("read", 10), report("read", 14), report("write", 10)].concat();
        assert_eq!(
            summary(&log).unwrap(),
            "Invalid read of size 4 at 0x10\n    Kernel: k\n  \
             Invalid write of size 4 at 0x10\n    Kernel: k\n  and 1 more like that"
        );
        assert_eq!(summary("\n\n"), None);
    }
}
