//! Finds the platforms and devices, once.
//!
//! A platform that fails is left out, so that it hides no other, and is tried again by every
//! later call until it answers. A platform that has answered is never read again, so its
//! devices keep their identity.

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};
use crate::selector::Visibility;
use crate::{Device, MemoryTier, Platform, cl};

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
    cl::check_not_forked()?;
    match COMPLETE.get() {
        Some(inventory) => Ok(inventory),
        None => refresh(),
    }
}

#[cold]
fn refresh() -> Result<&'static Inventory> {
    let (visibility, ceiling) = (Visibility::from_env()?, MemoryTier::ceiling()?);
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
            Platform::probe(handle, ceiling, |roots| {
                visibility.apply(roots, first_index)
            })
        };
        let platform = match known.iter().find(|platform| platform.handle() == handle) {
            Some(platform) => Ok(platform.clone()),
            // One passing fault should not move the default device to another platform.
            None => probe().or_else(|_| probe()),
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

impl Inventory {
    fn add(&mut self, platform: Platform) {
        if !platform.devices().is_empty() {
            self.devices.extend_from_slice(platform.devices());
            self.platforms.push(platform.clone());
        }
        self.probed.push(platform);
    }
}
