//! Finds the platforms and devices, once.
//!
//! A platform that fails is left out, so that it hides no other, and is tried again by every
//! later call until it answers. A platform that has answered is never read again, so its
//! devices keep their identity.

use std::sync::OnceLock;
use std::time::Duration;

use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};

use super::visibility::Visibility;
use super::{Device, MemoryTier, Platform};
use crate::driver::TUNING_VARIABLE;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::Mutex;
use crate::threads::poll_for;
use crate::{cl, env, os};

/// How long the first search keeps asking a platform that is short of resources. Giving up at once
/// would let a passing shortage move the default device to another platform.
pub(super) const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Inventory {
    /// Every platform that answered, with or without devices.
    pub(crate) probed: Vec<Platform>,
    /// Those that have a listed device.
    pub(crate) platforms: Vec<Platform>,
    pub(crate) devices: Vec<Device>,
    /// Why the other platforms are missing.
    pub(crate) failures: Vec<Error>,
}

static COMPLETE: OnceLock<&Inventory> = OnceLock::new();
static PARTIAL: Mutex<Option<&Inventory>> = Mutex::new(None);

#[inline]
pub(crate) fn get() -> Result<&'static Inventory> {
    os::check_not_forked()?;
    match COMPLETE.get() {
        Some(inventory) => Ok(inventory),
        None => refresh(),
    }
}

#[cold]
fn refresh() -> Result<&'static Inventory> {
    let (visibility, ceiling) = (Visibility::from_env()?, MemoryTier::ceiling()?);
    let is_tuned = env::is_on(TUNING_VARIABLE)?;
    env::is_on(cl::unregistered::SEARCH_VARIABLE)?;
    // Drivers start up during these calls, and some cannot do that on two threads at once.
    let mut latest = PARTIAL.lock();
    if let Some(inventory) = COMPLETE.get() {
        return Ok(inventory);
    }

    let handles = match cl::api() {
        Ok(_) => cl::Platform::all()
            .map_err(|error| error.during(ErrorKind::Driver, "cannot list OpenCL platforms"))?,
        Err(_) => Vec::new(),
    };
    let known = latest.map_or(&[][..], |inventory| &inventory.probed);
    let mut fresh = Inventory::default();
    for handle in handles {
        let first_index = fresh
            .probed
            .iter()
            .map(|platform| platform.roots().len())
            .sum();
        let probe = || {
            Platform::probe(handle, ceiling, is_tuned, |roots| {
                visibility.apply(roots, first_index)
            })
        };
        let platform = match known.iter().find(|platform| platform.handle() == handle) {
            Some(platform) => Ok(platform.clone()),
            None if latest.is_none() => outlast_shortage(probe),
            None => probe(),
        };
        match platform {
            Ok(platform) => fresh.add(platform),
            Err(error) => fresh.failures.push(error),
        }
    }

    // Callers hold `'static` slices, so a list is leaked, but only when a platform was added.
    let failure = fresh.failures.first().cloned();
    let inventory = match *latest {
        Some(old) if old.probed == fresh.probed && failure.is_some() => old,
        _ => {
            for error in &fresh.failures {
                log::warn!("an OpenCL platform is left out: {error}");
            }
            &*Box::leak(Box::new(fresh))
        }
    };
    *latest = Some(inventory);
    match failure {
        None => Ok(COMPLETE.get_or_init(|| inventory)),
        Some(error) if inventory.devices.is_empty() => {
            Err(error.during(ErrorKind::Driver, "no OpenCL platform works"))
        }
        Some(_) => Ok(inventory),
    }
}

fn outlast_shortage(probe: impl Fn() -> Result<Platform>) -> Result<Platform> {
    let mut platform = probe();
    poll_for(PATIENCE, || {
        let code = platform.as_ref().err().and_then(Error::opencl_code);
        let is_short = matches!(code, Some(CL_OUT_OF_HOST_MEMORY | CL_OUT_OF_RESOURCES));
        if is_short {
            platform = probe();
        }
        !is_short
    });
    platform
}

impl Inventory {
    fn add(&mut self, platform: Platform) {
        if !platform.devices().is_empty() {
            self.devices.extend_from_slice(platform.devices());
            self.platforms.push(platform.clone());
        }
        self.probed.push(platform);
    }
}
