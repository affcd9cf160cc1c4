//! The environment variables that control the cache.

use std::path::PathBuf;
use std::sync::LazyLock;

use etcetera::BaseStrategy;

use super::Disk;
use crate::env;
use crate::error::Result;

const DEFAULT_MAX_BYTES: u64 = 256 << 20;

/// Which caches are on.
#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) enabled: bool,
    pub(crate) disk: Option<Disk>,
}

impl Settings {
    /// The settings of this process, read at its first build.
    pub(crate) fn get() -> Result<&'static Self> {
        static SETTINGS: LazyLock<Result<Settings>> = LazyLock::new(Settings::read);
        SETTINGS.as_ref().map_err(Clone::clone)
    }

    fn read() -> Result<Self> {
        let enabled = env::is_on("DPCTL_CACHE")?;
        let max_bytes = env::bytes("DPCTL_CACHE_MAX_BYTES")?.unwrap_or(DEFAULT_MAX_BYTES);
        let folder = folder().filter(|_| enabled && max_bytes > 0);
        Ok(Self {
            enabled,
            disk: folder.map(|folder| Disk { folder, max_bytes }),
        })
    }
}

fn folder() -> Option<PathBuf> {
    if let Some(folder) = env::text("DPCTL_CACHE_DIR") {
        return std::path::absolute(folder).ok();
    }
    let caches = etcetera::choose_base_strategy().ok()?.cache_dir();
    caches.is_absolute().then(|| caches.join("dpctl-rs"))
}
