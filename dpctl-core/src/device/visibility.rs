//! `ONEAPI_DEVICE_SELECTOR`, which hides devices from the whole process.

use std::sync::LazyLock;

use super::{AffinityDomain, Device, DeviceType};
use crate::error::{ErrorKind, Result, bail};

pub(crate) const VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";
/// The longest value of the variable, and the longest filter string.
pub(crate) const MAX_SELECTOR_BYTES: usize = 4096;

/// A parsed value of the variable, with only the rules that OpenCL devices can match.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Visibility {
    shown: Vec<Rule>,
    hidden: Vec<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Rule {
    kind: Option<DeviceType>,
    /// An index for the root device and for each level of sub-devices. `None` is `*`.
    path: Vec<Option<usize>>,
}

impl Visibility {
    /// The variable as it was when first asked for.
    pub(crate) fn from_env() -> Result<&'static Self> {
        static VALUE: LazyLock<Result<Visibility>> = LazyLock::new(|| {
            let value = std::env::var_os(VARIABLE);
            Visibility::parse(
                &value
                    .as_ref()
                    .map_or("*:*".into(), |value| value.to_string_lossy()),
            )
        });
        VALUE.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_SELECTOR_BYTES {
            bail!(
                InvalidSelector,
                "{VARIABLE} has at most {MAX_SELECTOR_BYTES} bytes, not {}",
                text.len()
            );
        }
        match Self::parse_terms(&text.to_ascii_lowercase()) {
            Ok(visibility) => Ok(visibility),
            Err(problem) => bail!(
                InvalidSelector,
                "invalid {VARIABLE} {text:?}: {problem}; write terms like \"opencl:gpu\" or \
                 \"*:0,1\", separated by semicolons, or unset it"
            ),
        }
    }

    fn parse_terms(text: &str) -> Result<Self, String> {
        let (mut shown, mut hidden) = (Vec::new(), Vec::new());
        let mut hiding = false;
        for (position, term) in text
            .strip_suffix(';')
            .unwrap_or(text)
            .split(';')
            .enumerate()
        {
            if let Some(term) = term.strip_prefix('!') {
                if position == 0 {
                    shown.push(Rule {
                        kind: None,
                        path: vec![None],
                    });
                }
                hiding = true;
                hidden.extend(parse_term(term)?);
            } else if hiding {
                return Err(format!("{term:?} comes after a term with \"!\""));
            } else {
                shown.extend(parse_term(term)?);
            }
        }
        Ok(Self { shown, hidden })
    }

    /// What to list for one platform's `roots`, the first of which has `first_index` overall.
    pub(crate) fn apply(&self, roots: &[Device], first_index: usize) -> Result<Vec<Device>> {
        let mut listed = Vec::new();
        for (index, root) in (first_index..).zip(roots) {
            self.visit(root, &[index], &mut listed)?;
        }
        Ok(listed)
    }

    fn visit(&self, device: &Device, path: &[usize], listed: &mut Vec<Device>) -> Result<()> {
        let kind = device.device_type();
        if self.shows(kind, path) {
            listed.push(device.clone());
        }
        if self
            .shown
            .iter()
            .any(|rule| rule.path.len() > path.len() && rule.follows(kind, path))
        {
            let parts = match device.partition_by_affinity(AffinityDomain::NextPartitionable) {
                // A device that cannot be split has no sub-devices to show.
                Err(error) if error.kind() == ErrorKind::Unsupported => Vec::new(),
                parts => parts?,
            };
            for (index, part) in parts.iter().enumerate() {
                self.visit(part, &[path, &[index]].concat(), listed)?;
            }
        }
        Ok(())
    }

    fn shows(&self, kind: DeviceType, path: &[usize]) -> bool {
        let mut shown = self
            .shown
            .iter()
            .filter(|rule| rule.path.len() == path.len());
        // Hiding a device also hides its parts.
        let mut hidden = self
            .hidden
            .iter()
            .filter(|rule| rule.path.len() <= path.len());
        shown.any(|rule| rule.follows(kind, path)) && !hidden.any(|rule| rule.follows(kind, path))
    }
}

impl Rule {
    fn parse(text: &str) -> Option<Self> {
        let of_type = |kind| {
            Some(Self {
                kind: Some(kind),
                path: vec![None],
            })
        };
        match text {
            "cpu" => of_type(DeviceType::Cpu),
            "gpu" => of_type(DeviceType::Gpu),
            _ => {
                let step = |step| {
                    if step == "*" {
                        Some(None)
                    } else {
                        parse_index(step).map(Some)
                    }
                };
                let path: Vec<_> = text.split('.').map(step).collect::<Option<_>>()?;
                (path.len() <= 3).then_some(Self { kind: None, path })
            }
        }
    }

    /// Whether the rule agrees with `path` as far as both go.
    fn follows(&self, kind: DeviceType, path: &[usize]) -> bool {
        let mut steps = self.path.iter().zip(path);
        self.kind.is_none_or(|wanted| wanted == kind)
            && steps.all(|(wanted, &index)| wanted.is_none_or(|wanted| wanted == index))
    }
}

fn parse_term(term: &str) -> Result<Vec<Rule>, String> {
    let Some((backend, devices)) = term.split_once(':') else {
        return Err(format!("{term:?} is not of the form backend:devices"));
    };
    let rule = |text| {
        Rule::parse(text).ok_or_else(|| format!("{text:?} is not *, cpu, gpu or a device number"))
    };
    let rules = devices.split(',').map(rule).collect::<Result<_, _>>()?;
    match backend {
        "opencl" | "*" => Ok(rules),
        "level_zero" | "cuda" | "hip" | "native_cpu" => Ok(Vec::new()),
        _ => Err(format!("{backend:?} is not a backend")),
    }
}

/// Decimal digits, with no sign, that fit a C `int`.
pub(crate) fn parse_index(token: &str) -> Option<usize> {
    let digits = token.bytes().all(|byte| byte.is_ascii_digit());
    digits
        .then(|| token.parse::<i32>().ok()?.try_into().ok())
        .flatten()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::device::DeviceType::{Cpu, Gpu};
    use crate::fuzz::seeded;

    /// Which devices of a machine with a CPU, a GPU and another CPU `text` shows.
    fn shown(text: &str) -> Vec<usize> {
        let visibility = Visibility::parse(text).unwrap();
        let kinds = [Cpu, Gpu, Cpu];
        (0..3)
            .filter(|&index| visibility.shows(kinds[index], &[index]))
            .collect()
    }

    #[test]
    fn terms_unite_and_subtract() {
        for (text, expected) in [
            ("*:*", &[0, 1, 2][..]),
            ("OpenCL:CPU;", &[0, 2]),
            ("opencl:2,0;*:0", &[0, 2]),
            ("opencl:gpu;level_zero:*", &[1]),
            ("!opencl:1", &[0, 2]),
            ("!cuda:*", &[0, 1, 2]),
            ("*:cpu;!*:0", &[2]),
            ("cuda:*;!opencl:0", &[]),
            ("opencl:7", &[]),
            ("opencl:0.*", &[]),
            ("opencl:*;!opencl:0.1.*", &[0, 1, 2]),
        ] {
            assert_eq!(shown(text), expected, "{text}");
        }
    }

    #[test]
    fn malformed_values_are_refused() {
        let too_long = "*:*;".repeat(MAX_SELECTOR_BYTES);
        for text in [
            "",
            ";",
            "cpu",
            "opencl",
            "*",
            "opencl:",
            "opencl:cpu:0",
            "opencl:cpu.0",
            "opencl:fpga",
            "opencl:acc",
            "opencl:accelerator",
            "metal:*",
            "opencl: cpu",
            "opencl:0.0.0.0",
            "opencl:-1",
            "!opencl:0;opencl:1",
            "*:*;;",
            &too_long,
        ] {
            let error = Visibility::parse(text).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidSelector, "{text}");
            assert!(error.to_string().contains(VARIABLE));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

        #[test]
        fn any_text_parses_alike_in_either_case(text in r"(opencl|cuda|cpu|gpu|[*:;,.! 0-9]|\PC){0,12}") {
            let upper = Visibility::parse(&text.to_ascii_uppercase());
            prop_assert_eq!(Visibility::parse(&text).ok(), upper.ok());
        }

        #[test]
        fn numbers_select_as_sets_do(
            plus in prop::collection::vec(0..5usize, 1..4),
            minus in prop::collection::vec(0..5usize, 0..4),
        ) {
            let terms = plus.iter().map(|n| format!("opencl:{n};"));
            let text: String = terms.chain(minus.iter().map(|n| format!("!*:{n};"))).collect();
            let expected: Vec<_> = (0..3).filter(|n| plus.contains(n) && !minus.contains(n)).collect();
            prop_assert_eq!(shown(&text), expected);
        }
    }
}
