//! Filter strings, such as `opencl:gpu:0,cpu`.

use std::fmt;

use smallvec::SmallVec;

use super::{MAX_SELECTOR_BYTES, parse_index};
use crate::error::{Result, bail};
use crate::{Device, DeviceType};

const BACKENDS: [&str; 4] = ["opencl", "level_zero", "cuda", "hip"];

/// A union of terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Filter(SmallVec<[Term; 2]>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Term {
    backend: Option<&'static str>,
    kind: Option<DeviceType>,
    index: Option<usize>,
}

impl Filter {
    pub(super) fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_SELECTOR_BYTES {
            bail!(
                InvalidSelector,
                "a filter string has at most {MAX_SELECTOR_BYTES} bytes, not {}",
                text.len()
            );
        }
        let mut terms = SmallVec::new();
        for term in text.split(',').filter(|term| !term.is_empty()) {
            match Term::parse(term) {
                Ok(term) => terms.push(term),
                Err(problem) => bail!(
                    InvalidSelector,
                    "invalid filter string {text:?}: {problem}; write terms like \"opencl:gpu:0\" \
                     or \"cpu\", separated by commas"
                ),
            }
        }
        Ok(Self(terms))
    }

    /// Whether `device` matches, with indices counted among the `listed` devices.
    pub(super) fn matches(&self, device: &Device, listed: &[Device]) -> bool {
        self.0.iter().any(|term| match term.index {
            None => term.admits(device),
            Some(index) => {
                listed.iter().filter(|other| term.admits(other)).nth(index) == Some(device)
            }
        })
    }

    /// Whether any term can match an OpenCL device.
    pub(super) fn allows_opencl(&self) -> bool {
        self.0.is_empty() || self.0.iter().any(Term::allows_opencl)
    }
}

impl Term {
    fn parse(text: &str) -> Result<Self, String> {
        let mut term = Self::default();
        for token in text.split(':').filter(|token| !token.is_empty()) {
            let (what, repeated) = if let Some(kind) = parse_type(token) {
                ("device type", term.kind.replace(kind).is_some())
            } else if let Some(backend) = BACKENDS.into_iter().find(|&name| name == token) {
                ("backend", term.backend.replace(backend).is_some())
            } else if let Some(index) = parse_index(token) {
                ("index", term.index.replace(index).is_some())
            } else {
                return Err(format!(
                    "{token:?} is not a backend ({}), a device type (cpu, gpu, accelerator) or an index",
                    BACKENDS.join(", ")
                ));
            };
            if repeated {
                return Err(format!("{text:?} has more than one {what}"));
            }
        }
        Ok(term)
    }

    fn allows_opencl(&self) -> bool {
        self.backend.is_none_or(|backend| backend == "opencl")
    }

    fn admits(&self, device: &Device) -> bool {
        self.allows_opencl() && self.kind.is_none_or(|kind| kind == device.device_type())
    }
}

fn parse_type(token: &str) -> Option<DeviceType> {
    match token {
        "cpu" => Some(DeviceType::Cpu),
        "gpu" => Some(DeviceType::Gpu),
        "accelerator" => Some(DeviceType::Accelerator),
        _ => None,
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms = self.0.iter().map(|term| {
            let tokens = [
                term.backend.map(str::to_owned),
                term.kind.map(|kind| kind.to_string()),
                term.index.map(|index| index.to_string()),
            ];
            let tokens: Vec<_> = tokens.into_iter().flatten().collect();
            if tokens.is_empty() {
                ":".to_owned()
            } else {
                tokens.join(":")
            }
        });
        f.write_str(&terms.collect::<Vec<_>>().join(","))
    }
}
