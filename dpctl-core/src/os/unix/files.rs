//! Files: their owners, locks and limits.

use std::fs::{DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::{FlockOperation, Mode, OFlags, flock};
use rustix::process::{Resource, geteuid, getrlimit};

/// Opens `path` for reading, if it is a plain file that no other user can write.
pub(crate) fn open_private_file(path: &Path) -> io::Result<File> {
    // Without `NONBLOCK`, opening a named pipe would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.uid() != geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other(
            "it is not a file that only this user can write",
        ));
    }
    Ok(file)
}

/// Creates a folder, and any missing parents, that no other user can enter.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a temporary folder that no other user can enter.
pub(crate) fn private_temp_folder() -> io::Result<tempfile::TempDir> {
    let only_owner = Permissions::from_mode(0o700);
    (tempfile::Builder::new()
        .prefix("dpctl-")
        .permissions(only_owner))
    .tempdir()
}

/// Makes `link` another name for `folder`.
pub(crate) fn link_folder(folder: &Path, link: &Path) -> io::Result<()> {
    symlink(folder, link)
}

/// Writing more than this many bytes to a file would end the process with `SIGXFSZ`.
pub(crate) fn file_size_limit() -> u64 {
    getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)
}

/// Locks `file` until it is closed, and returns false if somebody else has. A file system that has no
/// locks grants every request.
pub(crate) fn try_lock(file: &File) -> bool {
    flock(file, FlockOperation::NonBlockingLockExclusive) != Err(rustix::io::Errno::WOULDBLOCK)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// `path` as it is written in a compiler's options and in `#include` lines, if it is text.
pub(crate) fn path_for_compiler(path: &Path) -> Option<String> {
    path.to_str().map(str::to_owned)
}
