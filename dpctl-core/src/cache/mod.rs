//! Keeps built programs on disk for each user, and decides which builds may be kept at all.
//!
//! A program is found by a hash of everything that went into it. A build that also depends on
//! something outside that hash, such as an included file, is never kept.

mod disk;
mod file;
mod key;
mod purity;
mod settings;

pub(crate) use self::disk::{Disk, Stored};
pub(crate) use self::file::CachedProgram;
pub(crate) use self::key::{Key, KeyBuilder, disk_key};
pub(crate) use self::purity::is_pure;
pub(crate) use self::settings::Settings;
