//! Choosing a device.

use std::fmt;
use std::str::FromStr;

use crate::{Aspects, Context, Device, Error, ErrorKind, Result};

/// A rule that picks the best device. The default prefers a GPU, then a CPU.
///
/// A filter string parses into one. It is a comma-separated union of terms, each with any of a
/// backend (`opencl`), a type (`cpu`, `gpu` or `accelerator`) and an index, joined by colons.
/// The order of terms states no preference: `cpu,gpu` picks a GPU if there is one.
///
/// ```
/// use dpctl::{Aspects, Selector};
///
/// let first = "opencl:0".parse::<Selector>()?.select()?;
/// let precise = Selector::aspects(Aspects::FP64, Aspects::empty()).select()?;
/// let widest = Selector::from_fn(|device| Some(device.info().max_compute_units)).select()?;
/// # Ok::<(), dpctl::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Selector(dpctl_core::Selector);

impl Selector {
    /// Picks the first CPU.
    pub fn cpu() -> Self {
        Self(dpctl_core::Selector::cpu())
    }

    /// Picks the first GPU.
    pub fn gpu() -> Self {
        Self(dpctl_core::Selector::gpu())
    }

    /// Picks the first accelerator.
    pub fn accelerator() -> Self {
        Self(dpctl_core::Selector::accelerator())
    }

    /// Picks as the default does, among devices with all of `required` and none of `excluded`.
    pub fn aspects(required: Aspects, excluded: Aspects) -> Self {
        Self(dpctl_core::Selector::aspects(
            &required.to_core(),
            &excluded.to_core(),
        ))
    }

    /// Picks the device that `score` rates highest. `None` rules a device out.
    pub fn from_fn(score: impl Fn(&Device) -> Option<u32> + Send + Sync + 'static) -> Self {
        Self(dpctl_core::Selector::from_fn(move |device| {
            score(&Device(device.clone()))
        }))
    }

    /// Gives each process of an MPI job its own device, by its rank on this machine.
    ///
    /// The ranks take the devices of one platform that tie for this selector's best score, in order,
    /// and start over if there are too few. A process that no launcher has started is rank 0.
    ///
    /// ```
    /// let device = dpctl::Selector::default().for_local_rank()?.select()?;
    /// # Ok::<(), dpctl::Error>(())
    /// ```
    pub fn for_local_rank(self) -> Result<Self> {
        self.0.for_local_rank().map(Self)
    }

    /// How well `device` suits, or `None` if it is ruled out.
    pub fn score(&self, device: &Device) -> Option<u32> {
        self.0.score(&device.0)
    }

    /// The best device, or the first of equals. If there is none, the error says what was asked
    /// for, what exists and what to install.
    pub fn select(&self) -> Result<Device> {
        self.0.select().map(Device)
    }

    pub(crate) fn select_in(&self, context: &Context) -> Result<Device> {
        let devices = context.devices().into_iter().rev();
        let scored = devices.filter_map(|device| Some((self.score(&device)?, device)));
        let (_, best) = scored.max_by_key(|(score, _)| *score).ok_or_else(|| {
            let message = format!("no device of {context:?} matches {self}");
            Error::new(ErrorKind::NoDevice, message)
        })?;
        Ok(best)
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(filter: &str) -> Result<Self> {
        filter.parse().map(Self)
    }
}

/// Says in words what is asked for.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

debug_as_core!(Selector);
