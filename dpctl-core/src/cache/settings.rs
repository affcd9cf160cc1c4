//! The environment variables that control the cache.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::Disk;
use crate::error::{Result, bail};

const SIZE_VARIABLE: &str = "DPCTL_CACHE_MAX_BYTES";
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
        static SETTINGS: OnceLock<Result<Settings>> = OnceLock::new();
        let settings = SETTINGS.get_or_init(|| Self::read(|name| env::var_os(name)));
        settings.as_ref().map_err(Clone::clone)
    }

    fn read(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().trim().to_lowercase());

        let enabled = match text("DPCTL_CACHE").as_deref() {
            None | Some("on" | "1" | "true" | "yes") => true,
            Some("off" | "0" | "false" | "no") => false,
            Some(other) => bail!(
                InvalidArgument,
                "DPCTL_CACHE is `{other}`, not `on` or `off`"
            ),
        };
        let max_bytes =
            crate::env::bytes(SIZE_VARIABLE, variable(SIZE_VARIABLE))?.unwrap_or(DEFAULT_MAX_BYTES);
        let absolute = |name| {
            variable(name)
                .map(PathBuf::from)
                .filter(|p| p.is_absolute())
        };
        let folder = match variable("DPCTL_CACHE_DIR") {
            Some(folder) => std::path::absolute(folder).ok(),
            None => absolute("XDG_CACHE_HOME")
                .or_else(|| Some(absolute("HOME")?.join(".cache")))
                .map(|base| base.join("dpctl-rs")),
        };
        let folder = folder.filter(|_| enabled && max_bytes > 0);
        Ok(Self {
            enabled,
            disk: folder.map(|folder| Disk { folder, max_bytes }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(environment: &str) -> Result<Option<PathBuf>> {
        let settings = Settings::read(|name| {
            let mut pairs = environment
                .split(' ')
                .filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        })?;
        Ok(settings.disk.map(|disk| disk.folder))
    }

    #[test]
    fn the_folder_follows_the_environment() {
        for (environment, expected) in [
            ("", None),
            ("HOME=/h", Some("/h/.cache/dpctl-rs")),
            ("HOME=/h XDG_CACHE_HOME=/x", Some("/x/dpctl-rs")),
            (
                "HOME=/h XDG_CACHE_HOME=x DPCTL_CACHE_DIR=",
                Some("/h/.cache/dpctl-rs"),
            ),
            ("HOME=/h XDG_CACHE_HOME=/x DPCTL_CACHE_DIR=/d", Some("/d")),
            ("HOME=/h DPCTL_CACHE=OFF", None),
            ("HOME=/h DPCTL_CACHE_MAX_BYTES=0", None),
        ] {
            let expected = expected.map(PathBuf::from);
            assert_eq!(folder(environment).unwrap(), expected, "{environment}");
        }
    }

    #[test]
    fn a_bad_value_is_named() {
        for name in ["DPCTL_CACHE", "DPCTL_CACHE_MAX_BYTES"] {
            let message = folder(&format!("{name}=lots")).unwrap_err().to_string();
            assert!(
                message.starts_with(&format!("{name} is `lots`")),
                "{message}"
            );
        }
    }
}
