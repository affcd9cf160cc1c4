//! Tracing another program, with all the processes that it starts.

use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;

use crate::error::{Result, error};
use crate::os;
use crate::recorder::file::{FILE_VARIABLE, RUN_VARIABLE, files_of_run};

/// Where a program's processes are to write their traces. Dropping it removes those that are not kept.
#[derive(Debug)]
pub struct Run {
    path: PathBuf,
    name: String,
    _folder: Option<TempDir>,
}

impl Run {
    /// With a `path`, the traces are kept there and beside it.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        let failed = |error| error!(Driver, "cannot make a place for the trace: {error}");
        let (path, folder) = match path {
            Some(path) => (path.to_owned(), None),
            None => {
                let folder = os::private_temp_folder().map_err(failed)?;
                (folder.path().join("trace.json"), Some(folder))
            }
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Self {
            // The program may change its folder.
            path: path::absolute(path).map_err(failed)?,
            name: format!("{}-{}", std::process::id(), now.as_nanos()),
            _folder: folder,
        })
    }

    /// What the program needs in its environment.
    pub fn variables(&self) -> [(&'static str, &OsStr); 2] {
        [
            (FILE_VARIABLE, self.path.as_ref()),
            (RUN_VARIABLE, self.name.as_ref()),
        ]
    }

    /// The files that its processes have written.
    pub fn files(&self) -> Vec<PathBuf> {
        files_of_run(&self.path, &self.name)
    }
}
