//! Running another program under the sanitizer.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fs, io};

use tempfile::TempDir;

use super::{LOG_VARIABLE, VARIABLE, oclgrind, report};
use crate::error::{Error, Result, error};
use crate::os;

/// The environment for one run of a program, and the findings of all its processes.
#[derive(Debug)]
pub struct Run {
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

impl Run {
    /// A run on the program's own device.
    pub fn new() -> Result<Self> {
        Self::with_setting("1")
    }

    /// A run in which Oclgrind is the only device.
    pub fn on_oclgrind() -> Result<Self> {
        let library = oclgrind::library()?;
        let mut run = Self::with_setting(oclgrind::SETTING)?;
        // A folder of `.icd` files is the one form of `OCL_ICD_VENDORS` that every loader takes.
        let vendors = run.folder.path().join("");
        let entry = [library.as_os_str().as_encoded_bytes(), b"\n"].concat();
        fs::write(vendors.join("oclgrind.icd"), entry).map_err(no_files)?;
        run.variables.extend([
            ("OCL_ICD_VENDORS", vendors.into()),
            (oclgrind::LOG_VARIABLE, run.oclgrind_log().into()),
            ("OCLGRIND_DATA_RACES", "1".into()),
            // A program that comes from a binary has no source lines to show.
            ("DPCTL_CACHE", "off".into()),
            ("OCL_ICD_FILENAMES", "".into()),
            ("ONEAPI_DEVICE_SELECTOR", "opencl:*".into()),
        ]);
        Ok(run)
    }

    fn with_setting(setting: &str) -> Result<Self> {
        let mut run = Self {
            folder: os::private_temp_folder().map_err(no_files)?,
            variables: vec![(VARIABLE, setting.into())],
        };
        run.variables.push((LOG_VARIABLE, run.log().into()));
        Ok(run)
    }

    /// What to add to the program's environment.
    pub fn variables(&self) -> &[(&'static str, OsString)] {
        &self.variables
    }

    /// How many findings the program has had, now that it has ended. `None` if it never made a context
    /// with this library, so that nothing was checked.
    pub fn finish(self) -> Result<Option<usize>> {
        let logged = match fs::read(self.log()) {
            Ok(log) => Some(log.iter().filter(|&&byte| byte == b'\n').count()),
            Err(why) if why.kind() == io::ErrorKind::NotFound => None,
            Err(why) => return Err(no_files(why)),
        };
        // What is left is about other code's kernels, or about one that ended the process.
        let Some(reports) = oclgrind::take_reports(&self.oclgrind_log()) else {
            return Ok(logged);
        };
        report::print(&format!("Oclgrind reports:\n  {reports}"));
        Ok(Some(logged.unwrap_or(0) + 1))
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("findings")
    }

    fn oclgrind_log(&self) -> PathBuf {
        self.folder.path().join("oclgrind")
    }
}

fn no_files(why: io::Error) -> Error {
    error!(
        Driver,
        "cannot keep the findings in a temporary folder: {why}"
    )
}
