//! The sanitizer's settings and reports. Its checks are in `memory::sanitize`.

mod announced;
mod oclgrind;
mod report;
mod run;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::announced::announce_array;
pub(crate) use self::announced::take_read_only;
pub(crate) use self::oclgrind::take_reports as take_oclgrind_reports;
pub(crate) use self::report::report;
pub use self::run::Run;
use crate::env;
use crate::error::{Result, error};

const VARIABLE: &str = "DPCTL_SANITIZE";
/// Names a file that gets a line for each finding, and exists once the sanitizer has started.
const LOG_VARIABLE: &str = "DPCTL_SANITIZE_LOG";

static IS_ON: AtomicBool = AtomicBool::new(false);

/// What notices an access outside an allocation.
#[derive(Clone, Debug)]
pub(crate) enum Bounds {
    Guards,
    /// Oclgrind does, if each allocation is one buffer of exactly its size. It reports to this file.
    Oclgrind(PathBuf),
}

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) bounds: Bounds,
    log: Option<PathBuf>,
}

/// Whether any context has been made with the sanitizer on.
#[inline]
pub(crate) fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

impl Settings {
    /// The settings of this process, read for its first context. `None` if the sanitizer is off.
    pub(crate) fn get() -> Result<Option<&'static Self>> {
        static SETTINGS: LazyLock<Result<Option<Settings>>> = LazyLock::new(Settings::read);
        SETTINGS.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    fn read() -> Result<Option<Self>> {
        let bounds = if env::text(VARIABLE).is_some_and(|text| text == oclgrind::SETTING) {
            Bounds::Oclgrind(oclgrind::log_path()?)
        } else if env::text(VARIABLE).is_some() && env::is_on(VARIABLE)? {
            Bounds::Guards
        } else {
            return Ok(None);
        };
        let start_log = |name| {
            let path = std::path::absolute(&name);
            let path = path.and_then(|path| report::open_log(&path).map(|_| path));
            path.map_err(|why| {
                let name = PathBuf::from(name);
                error!(
                    InvalidArgument,
                    "{LOG_VARIABLE} is `{}`, which cannot be written: {why}",
                    name.display()
                )
            })
        };
        let log = env::text(LOG_VARIABLE).map(start_log).transpose()?;
        IS_ON.store(true, Ordering::Relaxed);
        Ok(Some(Self { bounds, log }))
    }
}
