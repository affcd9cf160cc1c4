//! Keeps built programs, in memory for each context and on disk for each user.
//!
//! A program is found by a hash of everything that went into it. A build that also depends on
//! something outside that hash, such as an included file, is never kept.

mod disk;
mod file;
mod key;
mod purity;
mod settings;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) use self::disk::{Disk, Lookup};
pub(crate) use self::file::Entry;
pub(crate) use self::key::{Key, KeyBuilder, disk_key};
pub(crate) use self::purity::is_pure;
pub(crate) use self::settings::Settings;
use crate::Device;
use crate::bundle::Program;

/// How many programs a context keeps.
const CAPACITY: usize = 64;

/// A context's most recently used programs, oldest first. They do not refer back to the context.
#[derive(Default)]
pub(crate) struct ProgramCache(Mutex<VecDeque<(Key, Arc<Program>)>>);

impl ProgramCache {
    pub(crate) fn get(&self, key: &Key, device: &Device) -> Option<Arc<Program>> {
        let mut programs = self.0.lock();
        let index = programs.iter().rposition(|(candidate, program)| {
            candidate.as_bytes() == key.as_bytes() && program.first_device() == device
        })?;
        let found = programs.remove(index)?;
        let program = Arc::clone(&found.1);
        programs.push_back(found);
        Some(program)
    }

    pub(crate) fn insert(&self, key: Key, program: Arc<Program>) {
        let mut programs = self.0.lock();
        programs.push_back((key, program));
        let evicted = (programs.len() > CAPACITY).then(|| programs.pop_front());
        // Releasing a program can take the driver a while.
        drop(programs);
        drop(evicted);
    }

    pub(crate) fn remove(&self, program: &Arc<Program>) {
        self.0
            .lock()
            .retain(|(_, kept)| !Arc::ptr_eq(kept, program));
    }
}

impl fmt::Debug for ProgramCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProgramCache").finish_non_exhaustive()
    }
}
