//! The cache's folder. Trouble here is logged, and costs only a rebuild.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use super::{CachedProgram, Key};
use crate::os;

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
pub(crate) enum Stored {
    Hit(CachedProgram),
    /// The program was built before, but no usable binary is stored.
    Seen,
    Miss,
}

impl Disk {
    /// The largest binary worth fetching from the driver.
    pub(crate) fn max_binary_bytes(&self) -> usize {
        self.max_bytes.min(1 << 30) as usize
    }

    pub(crate) fn load(&self, key: &Key) -> Stored {
        match self.read(key) {
            Ok(file) => CachedProgram::decode(&file, key).map_or(Stored::Seen, Stored::Hit),
            Err(error) => {
                log::debug!("no cached program at {}: {error}", self.path(key).display());
                Stored::Miss
            }
        }
    }

    /// Stores `entry`, or without one only the fact that the program was built.
    pub(crate) fn store(&self, key: &Key, entry: Option<&CachedProgram>) {
        let file = entry.map_or(Ok(Vec::new()), |entry| entry.encode(key));
        let written = file.and_then(|file| self.write(key, &file));
        if let Err(error) = written.and_then(|()| self.evict()) {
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
        // A binary is code that we run, so nobody else may have had a hand in it.
        let mut file = os::open_private_file(&self.path(key))?;
        let metadata = file.metadata()?;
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
        if bytes.len() as u64 > self.max_bytes.min(os::file_size_limit()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        os::create_private_folder(&self.folder)?;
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn entry(bytes: usize) -> CachedProgram {
        CachedProgram {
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

        assert_eq!(disk.load(&used), Stored::Hit(entry(10_000)));
        disk.store(&new, Some(&entry(10_000)));
        disk.store(&huge, Some(&entry(30_000)));

        let present = [used, unused, new, huge].map(|key| disk.load(&key) != Stored::Miss);
        assert_eq!(present, [true, false, true, false]);
        assert!(theirs.exists());
    }

    #[test]
    fn a_file_that_others_could_write_is_not_trusted() {
        let folder = tempfile::tempdir().unwrap();
        let (disk, key) = (disk(&folder), blake3::hash(b""));
        disk.store(&key, Some(&entry(1)));
        assert_eq!(disk.load(&key), Stored::Hit(entry(1)));
        let mut permissions = fs::metadata(disk.path(&key)).unwrap().permissions();
        #[expect(
            clippy::permissions_set_readonly_false,
            reason = "everyone may then write"
        )]
        permissions.set_readonly(false);
        fs::set_permissions(disk.path(&key), permissions).unwrap();
        assert_eq!(disk.load(&key), Stored::Miss);
    }
}
