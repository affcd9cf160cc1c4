//! The cache's folder. Trouble here is logged, and costs only a rebuild.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use super::{Entry, Key};

const SUFFIX: &str = ".program";
/// What an empty file counts for against the cap.
const MIN_FILE_BYTES: u64 = 4096;

/// A folder with one file for each program, which any number of processes may share.
#[derive(Debug)]
pub(crate) struct Disk {
    pub(super) folder: PathBuf,
    pub(super) max_bytes: u64,
}

/// What the folder holds for a key.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Lookup {
    Hit(Entry),
    /// The program was built before, but no usable binary is stored.
    Seen,
    Miss,
}

impl Disk {
    /// The largest binary worth fetching from the driver.
    pub(crate) fn max_binary_bytes(&self) -> usize {
        self.max_bytes.min(1 << 30) as usize
    }

    pub(crate) fn load(&self, key: &Key) -> Lookup {
        match self.read(key) {
            Ok(file) => Entry::decode(&file, key).map_or(Lookup::Seen, Lookup::Hit),
            Err(error) => {
                log::debug!("no cached program at {}: {error}", self.path(key).display());
                Lookup::Miss
            }
        }
    }

    /// Stores `entry`, or without one only the fact that the program was built.
    pub(crate) fn store(&self, key: &Key, entry: Option<&Entry>) {
        let file = entry.map(|entry| entry.encode(key)).unwrap_or_default();
        if let Err(error) = self.write(key, &file).and_then(|()| self.evict()) {
            log::info!(
                "cannot cache programs in {}: {error}",
                self.folder.display()
            );
        }
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{key}{SUFFIX}"))
    }

    fn read(&self, key: &Key) -> io::Result<Vec<u8>> {
        let mut options = OpenOptions::new();
        // Opening a named pipe would otherwise wait for a writer.
        options.read(true).custom_flags(libc::O_NONBLOCK);
        let mut file = options.open(self.path(key))?;
        let metadata = file.metadata()?;
        // SAFETY: `geteuid` takes nothing and cannot fail.
        let user = unsafe { libc::geteuid() };
        // A binary is code that we run, so nobody else may have had a hand in it.
        if !metadata.is_file() || metadata.uid() != user || metadata.mode() & 0o022 != 0 {
            return Err(io::Error::other(
                "it is not a file that only this user can write",
            ));
        }
        if metadata.len() > self.max_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        // The time only orders evictions, and a read-only cache is still worth reading.
        let _ = File::set_modified(&file, SystemTime::now());
        Ok(bytes)
    }

    /// Readers see the old file or the new one. A power cut can still leave a torn file, which
    /// its checksum gives away, so there is no need to wait for the disk.
    fn write(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() as u64 > self.max_bytes.min(file_size_limit()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        (DirBuilder::new().recursive(true).mode(0o700)).create(&self.folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(&format!("{key}{SUFFIX}."))
            .tempfile_in(&self.folder)?;
        file.write_all(bytes)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Removes the least recently used of our files, and no others, until the rest fit the cap.
    fn evict(&self) -> io::Result<()> {
        let mut files: Vec<_> = fs::read_dir(&self.folder)?
            .filter_map(|item| {
                let item = item.ok()?;
                let name = item.file_name();
                Key::from_hex(name.to_str()?.split_once(SUFFIX)?.0).ok()?;
                let metadata = item.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), item.path()))
            })
            .collect();
        files.sort_unstable();
        let mut kept = 0u64;
        for (_, bytes, path) in files.into_iter().rev() {
            kept = kept.saturating_add(bytes.max(MIN_FILE_BYTES));
            if kept > self.max_bytes {
                // Another process may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// Writing more than this to a file would end the process with `SIGXFSZ`.
fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointer is to an `rlimit`. After a failure that stays 0, and nothing is stored.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur as _
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    use super::*;

    fn entry(bytes: usize) -> Entry {
        Entry {
            log: String::new(),
            kernels: Vec::new(),
            binary: vec![7; bytes],
        }
    }

    fn disk(folder: &tempfile::TempDir) -> Disk {
        Disk {
            folder: folder.path().join("made/on/demand"),
            max_bytes: 25_000,
        }
    }

    #[test]
    fn the_least_recently_used_entry_goes_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let disk = disk(&folder);
        let [used, unused, new, huge] = [0, 1, 2, 3].map(|n| blake3::hash(&[n]));
        for (age, key) in [(20, &used), (10, &unused)] {
            disk.store(key, Some(&entry(10_000)));
            let then = SystemTime::now() - Duration::from_secs(age);
            File::open(disk.path(key))
                .unwrap()
                .set_modified(then)
                .unwrap();
        }
        let theirs = disk.folder.join("my.program");
        fs::write(&theirs, [0; 30_000]).unwrap();

        assert_eq!(disk.load(&used), Lookup::Hit(entry(10_000)));
        disk.store(&new, Some(&entry(10_000)));
        disk.store(&huge, Some(&entry(30_000)));

        let present = [used, unused, new, huge].map(|key| disk.load(&key) != Lookup::Miss);
        assert_eq!(present, [true, false, true, false]);
        assert!(theirs.exists());
    }

    #[test]
    fn a_file_that_others_could_write_is_not_trusted() {
        let folder = tempfile::tempdir().unwrap();
        let (disk, key) = (disk(&folder), blake3::hash(b""));
        disk.store(&key, Some(&entry(1)));
        assert_eq!(disk.load(&key), Lookup::Hit(entry(1)));
        fs::set_permissions(disk.path(&key), fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(disk.load(&key), Lookup::Miss);
    }
}
