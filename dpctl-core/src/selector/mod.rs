//! Chooses a device.

mod filter;
mod rank;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use filter::Filter;

use crate::device::{Aspect, Device, DeviceType};
use crate::diagnosis::Diagnosis;
use crate::error::{Error, Result, error};

/// A rule that scores devices, to pick the best. A tie goes to the earlier device.
///
/// The default prefers a GPU, then a CPU, then an accelerator.
///
/// A filter string parses into one. It is a comma-separated union of terms, and a term has up
/// to three colon-separated parts in any order: a backend (`opencl`), a type (`cpu`, `gpu` or
/// `accelerator`) and an index among the devices that match the rest. The order of terms states
/// no preference: `cpu,gpu` picks a GPU if there is one.
#[derive(Clone, Default)]
pub struct Selector(Rule);

type ScoreFn = dyn Fn(&Device) -> Option<u32> + Send + Sync;

#[derive(Clone, Default)]
enum Rule {
    #[default]
    Any,
    Type(DeviceType),
    Aspects {
        required: Vec<Aspect>,
        excluded: Vec<Aspect>,
    },
    Filter(Filter),
    Custom(Arc<ScoreFn>),
    /// One of the devices that the other selector likes best, chosen by this rank.
    ForRank(Arc<Selector>, usize),
}

impl Selector {
    /// Picks the first CPU.
    pub fn cpu() -> Self {
        Self(Rule::Type(DeviceType::Cpu))
    }

    /// Picks the first GPU.
    pub fn gpu() -> Self {
        Self(Rule::Type(DeviceType::Gpu))
    }

    /// Picks the first accelerator.
    pub fn accelerator() -> Self {
        Self(Rule::Type(DeviceType::Accelerator))
    }

    /// Picks as the default does, among devices with all of `required` and none of `excluded`.
    pub fn aspects(required: &[Aspect], excluded: &[Aspect]) -> Self {
        Self(Rule::Aspects {
            required: required.to_vec(),
            excluded: excluded.to_vec(),
        })
    }

    /// Picks the device that `score` rates highest. `None` rules a device out.
    pub fn from_fn(score: impl Fn(&Device) -> Option<u32> + Send + Sync + 'static) -> Self {
        Self(Rule::Custom(Arc::new(score)))
    }

    /// Gives each process of an MPI job its own device, by its rank on this machine.
    ///
    /// The ranks take the devices that tie for this selector's best score, in order, and start over if
    /// there are too few. Only one platform's count, since two drivers may list the same hardware.
    pub fn for_local_rank(self) -> Result<Self> {
        Ok(Self(Rule::ForRank(Arc::new(self), rank::local_rank()?)))
    }

    /// How well `device` suits, or `None` if it is ruled out.
    pub fn score(&self, device: &Device) -> Option<u32> {
        self.score_among(device, Device::all().unwrap_or_default())
    }

    fn score_among(&self, device: &Device, listed: &[Device]) -> Option<u32> {
        let admitted = match &self.0 {
            Rule::Any => true,
            Rule::Type(kind) => return (device.device_type() == *kind).then_some(2000),
            Rule::Aspects { required, excluded } => {
                required.iter().all(|&aspect| device.has(aspect))
                    && !excluded.iter().any(|&aspect| device.has(aspect))
            }
            Rule::Filter(filter) => filter.matches(device, listed),
            Rule::Custom(score) => return score(device),
            Rule::ForRank(among, rank) => {
                let (score, best) = among.best_among(listed)?;
                let is_equal = |other: &&Device| {
                    other.platform() == best.platform()
                        && among.score_among(other, listed) == Some(score)
                };
                let equals: Vec<_> = listed.iter().filter(is_equal).collect();
                return (equals.get(rank.checked_rem(equals.len())?) == Some(&device))
                    .then_some(score);
            }
        };
        admitted.then_some(match device.device_type() {
            DeviceType::Gpu => 1500,
            DeviceType::Cpu => 1300,
            DeviceType::Accelerator => 1075,
            DeviceType::Custom | DeviceType::Unknown => 1000,
        })
    }

    /// The best device. If there is none, the error says what exists and what to install.
    pub fn select(&self) -> Result<Device> {
        match self.best_among(Device::all()?) {
            Some((_, device)) => Ok(device.clone()),
            None => Err(self.no_match()),
        }
    }

    fn best_among<'a>(&self, listed: &'a [Device]) -> Option<(u32, &'a Device)> {
        let scored = listed
            .iter()
            .filter_map(|device| Some((self.score_among(device, listed)?, device)));
        // `max_by_key` keeps the last of equals.
        scored.rev().max_by_key(|&(score, _)| score)
    }

    #[cold]
    fn no_match(&self) -> Error {
        let note = match &self.0 {
            Rule::Filter(filter) if !filter.allows_opencl() => {
                ": opencl is the only backend, for NVIDIA, AMD and Intel GPUs too"
            }
            _ => "",
        };
        error!(
            NoDevice,
            "no device matches {self}{note}\n{}",
            Diagnosis::collect()
        )
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(filter: &str) -> Result<Self> {
        Filter::parse(filter).map(|filter| Self(Rule::Filter(filter)))
    }
}

/// Says in words what is asked for.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Rule::Any => f.write_str("the default selector"),
            Rule::Type(kind) => write!(f, "the {kind} selector"),
            Rule::Aspects { required, excluded } => {
                let required = required.iter().map(|aspect| aspect.to_string());
                let excluded = excluded.iter().map(|aspect| format!("not {aspect}"));
                write!(
                    f,
                    "the aspects [{}]",
                    required.chain(excluded).collect::<Vec<_>>().join(", ")
                )
            }
            Rule::Filter(filter) => write!(f, "the filter \"{filter}\""),
            Rule::Custom(_) => f.write_str("the custom selector"),
            Rule::ForRank(among, rank) => write!(f, "{among}, for local rank {rank}"),
        }
    }
}

impl fmt::Debug for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Selector({self})")
    }
}
