//! The folder in which PoCL compiles. If it cannot write there, it does not say so.

use std::fs;
use std::path::PathBuf;

use crate::env;

pub(crate) const REMEDY: &str = "set POCL_CACHE_DIR to a folder that can be written";

/// What is wrong with the folder, if anything, as a sentence.
pub(crate) fn fault() -> Option<String> {
    let folder = folder();
    let file = fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
    let (error, folder) = (file.err()?, folder.display());
    Some(format!(
        "PoCL cannot write to its cache folder {folder}: {error}"
    ))
}

fn folder() -> PathBuf {
    let path = |variable| env::text(variable).map(PathBuf::from);
    path("POCL_CACHE_DIR").unwrap_or_else(|| {
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
        caches
            .unwrap_or_else(std::env::temp_dir)
            .join("pocl/kcache")
    })
}
