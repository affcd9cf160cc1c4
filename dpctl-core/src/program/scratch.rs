//! A temporary folder for what a compiler must find on disk: headers that were given as text, and
//! links to the folders whose own paths cannot be put in options.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tempfile::TempDir;

use crate::error::{Error, Result, bail, error};
use crate::os;

/// The folder is made on first need, and removed with this value.
#[derive(Default)]
pub(super) struct Scratch {
    root: Option<TempDir>,
    /// Each path that was given out, and what the user knows it as.
    aliases: Vec<(String, String)>,
    /// The names of the files that were written.
    files: HashSet<String>,
}

impl Scratch {
    /// The path, ending in a slash, of a folder for [`Self::write`]. The user knows its files by
    /// their names alone.
    pub(super) fn folder(&mut self, name: &str) -> Result<String> {
        let path = self.root()?.join(name);
        self.alias(&path, String::new())
    }

    pub(super) fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.root()?.join(name);
        if self.files.insert(name.to_owned()) && path.is_file() {
            bail!(
                Build,
                "the file system takes `{name}` for another of the build's headers, as happens to names that differ only in case"
            );
        }
        (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(&path, bytes))
            .map_err(|error| failure(&path, error))
    }

    /// A path to `folder` that ends in a slash, and needs no quoting in options or in source.
    pub(super) fn reach(&mut self, folder: &Path) -> Result<String> {
        // The empty path, which is the parent of a bare file name, means the current folder.
        let folder = std::path::absolute(Path::new(".").join(folder))
            .map_err(|error| error!(Build, "cannot find {}: {error}", folder.display()))?;
        if let Some(plain) = plain(&folder) {
            return Ok(plain);
        }
        let name = self.aliases.len().to_string();
        let link = self.root()?.join(name);
        os::link_folder(&folder, &link).map_err(|error| failure(&folder, error))?;
        self.alias(&link, folder.join("").display().to_string())
    }

    /// `log`, with the user's names in place of ours.
    pub(super) fn restore_names(&self, log: String) -> String {
        (self.aliases.iter()).fold(log, |log, (ours, theirs)| log.replace(ours, theirs))
    }

    fn alias(&mut self, path: &Path, known_as: String) -> Result<String> {
        let plain = plain(path).ok_or_else(|| {
            let reason = "compilers cannot be given a path with a space or a quote in it";
            failure(path, io::Error::other(reason))
        })?;
        self.aliases.push((plain.clone(), known_as));
        Ok(plain)
    }

    fn root(&mut self) -> Result<PathBuf> {
        let root = match self.root.take() {
            Some(root) => root,
            None => os::private_temp_folder().map_err(|error| failure(&env::temp_dir(), error))?,
        };
        Ok(self.root.insert(root).path().to_owned())
    }
}

fn plain(folder: &Path) -> Option<String> {
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "\"'\\*?".contains(c);
    let text = os::path_for_compiler(folder).filter(|text| !text.contains(is_odd))?;
    Some(format!("{}/", text.trim_end_matches('/')))
}

fn failure(path: &Path, error: io::Error) -> Error {
    error!(
        Build,
        "cannot prepare the build's includes in the temporary folder, which {} chooses: {}: \
         {error}",
        if cfg!(windows) { "TMP" } else { "TMPDIR" },
        path.display()
    )
}
