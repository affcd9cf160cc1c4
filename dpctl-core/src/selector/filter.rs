//! Filter strings, such as `opencl:gpu:0,cpu`.

use std::fmt;

use smallvec::SmallVec;

use crate::device::visibility::{MAX_SELECTOR_BYTES, parse_index};
use crate::device::{Device, DeviceType};
use crate::error::{Result, bail};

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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::error::ErrorKind;
    use crate::fuzz::seeded;

    #[test]
    fn tokens_come_in_any_order_and_empty_ones_are_dropped() {
        for (text, canonical) in [
            ("1:cpu:opencl", "opencl:cpu:1"),
            ("opencl::01", "opencl:1"),
            ("::1", "1"),
            ("cpu:,,gpu,", "cpu,gpu"),
            ("cuda:accelerator:2147483647", "cuda:accelerator:2147483647"),
            (":", ":"),
            (",", ""),
            ("", ""),
        ] {
            assert_eq!(Filter::parse(text).unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let too_long = "cpu,".repeat(MAX_SELECTOR_BYTES);
        for text in [
            "CPU",
            " cpu",
            "+1",
            "-1",
            "*",
            "cpu;gpu",
            "0.1",
            "all",
            "host",
            "acc",
            "fpga",
            "custom",
            "native_cpu",
            "cpu:gpu",
            "0:1",
            "opencl:cuda",
            "opencl:cpu:0:0",
            "cpu,bad",
            "2147483648",
            &too_long,
        ] {
            let error = Filter::parse(text).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidSelector, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

        #[test]
        fn whatever_parses_prints_back_to_itself(text in r"(opencl|hip|cpu|gpu|:|:|,|[0-9]|\PC){0,8}") {
            if let Ok(filter) = Filter::parse(&text) {
                prop_assert_eq!(Filter::parse(&filter.to_string()).unwrap(), filter);
            }
        }

        #[test]
        fn the_order_of_tokens_does_not_matter(
            (index, tokens) in (0..i32::MAX).prop_flat_map(|index| {
                let tokens = vec!["opencl".to_owned(), "gpu".to_owned(), index.to_string(), String::new()];
                (Just(index), Just(tokens).prop_shuffle())
            })
        ) {
            let filter = Filter::parse(&tokens.join(":")).unwrap();
            prop_assert_eq!(filter.to_string(), format!("opencl:gpu:{index}"));
        }
    }
}
