//! Files: their locks, and their names for compilers.
//!
//! A new file inherits its folder's access list. The default folders for caches and for temporary files
//! are the user's own, so we neither set nor check one.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_GENERIC_READ, FILE_WRITE_ATTRIBUTES, GetShortPathNameW, LockFile,
};

/// Opens `path` for reading, if it is a plain file.
pub(crate) fn open_private_file(path: &Path) -> io::Result<File> {
    // Setting the file's time takes a right of its own, which a read-only folder refuses.
    let rights = FILE_GENERIC_READ | FILE_WRITE_ATTRIBUTES;
    let file = (File::options().access_mode(rights).open(path)).or_else(|_| File::open(path))?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(file)
}

/// Creates a folder, and any missing parents.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Creates a temporary folder.
pub(crate) fn private_temp_folder() -> io::Result<tempfile::TempDir> {
    // The path holds the user's name, and compilers cannot take a space in that.
    let parent = std::env::temp_dir();
    tempfile::Builder::new()
        .prefix("dpctl-")
        .tempdir_in(short_name(&parent).unwrap_or(parent))
}

/// The path of `folder` in 8.3 names, where the volume keeps those. They have no spaces.
fn short_name(folder: &Path) -> Option<PathBuf> {
    let long = Vec::from_iter(folder.as_os_str().encode_wide().chain([0]));
    let mut short = [0; 1024];
    // SAFETY: `long` is terminated, and `short` has the stated length.
    let len = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), short.len() as u32) };
    let short = short.get(..len as usize).filter(|name| !name.is_empty())?;
    Some(OsString::from_wide(short).into())
}

/// Makes `link` another name for `folder`. A junction, unlike a symbolic link, needs no privilege.
pub(crate) fn link_folder(folder: &Path, link: &Path) -> io::Result<()> {
    junction::create(folder, link)
}

/// `path` as it is written in a compiler's options and in `#include` lines, if it is text.
pub(crate) fn path_for_compiler(path: &Path) -> Option<String> {
    path.to_str().map(|text| text.replace('\\', "/"))
}

/// Windows sets no limit on the size of a process's files.
pub(crate) fn file_size_limit() -> u64 {
    u64::MAX
}

/// Locks `file` until it is closed, and returns false if somebody else has. A file system that has no
/// locks grants every request.
pub(crate) fn try_lock(file: &File) -> bool {
    // A lock also keeps readers out, so it covers only one byte, far past the end.
    // SAFETY: the handle is open.
    let is_locked = unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) } != 0;
    is_locked || io::Error::last_os_error().raw_os_error() != Some(ERROR_LOCK_VIOLATION as i32)
}

/// This moves the file's position.
pub(crate) fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}
