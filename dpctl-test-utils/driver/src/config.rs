//! The words of `DPCTL_TEST_DRIVER`.

use std::collections::HashMap;
use std::env;
use std::num::NonZeroU64;
use std::sync::LazyLock;

use dpctl_test_opencl::*;

use crate::fatal;
use crate::faults::{Plan, Sequel, Target};
use crate::function::Function;
use crate::quirks::Quirk;

pub(crate) static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let mut config = Config::default();
    let words = env::var_os("DPCTL_TEST_DRIVER").unwrap_or_default();
    for word in words
        .to_string_lossy()
        .split(',')
        .filter(|word| !word.is_empty())
    {
        if config.add(word).is_none() {
            fatal(format_args!(
                "cannot understand `{word}` in DPCTL_TEST_DRIVER"
            ));
        }
    }
    config.strict |= !config.quirks.is_empty();
    config.discrete |= config.strict;
    config
});

#[derive(Default)]
pub(crate) struct Config {
    pub(crate) discrete: bool,
    pub(crate) strict: bool,
    pub(crate) quirks: Vec<Quirk>,
    vendor: Option<Vendor>,
    pub(crate) empty_platform: bool,
    pub(crate) broken_platform: bool,
    pub(crate) odd_strings: bool,
    pub(crate) numa: bool,
    pub(crate) opencl_1_2: bool,
    /// By the device's index over all platforms.
    pub(crate) types: HashMap<usize, cl_device_type>,
    pub(crate) broken_device: Option<usize>,
    pub(crate) budget: Option<u64>,
    pub(crate) fault: Option<Plan>,
    pub(crate) hangs_in: Option<Function>,
    pub(crate) crashes_in: Option<Function>,
}

/// A driver whose name the platforms can take.
#[derive(Clone, Copy)]
enum Vendor {
    Nvidia,
    IntelGpu,
    Rocm,
    Rusticl,
}

impl Config {
    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// The name of every platform, unless they keep their own.
    pub(crate) fn platform_name(&self) -> Option<&'static str> {
        match self.vendor {
            Some(Vendor::Nvidia) => Some("NVIDIA CUDA"),
            Some(Vendor::IntelGpu) => Some("Intel(R) OpenCL Graphics"),
            Some(Vendor::Rocm) => Some("AMD Accelerated Parallel Processing"),
            Some(Vendor::Rusticl) => Some("rusticl"),
            None => self.strict.then_some("Strict OpenCL"),
        }
    }

    /// Whether we provide Intel's USM extension in the real driver's place.
    pub(crate) fn emulates_usm(&self) -> bool {
        self.strict && !self.opencl_1_2 && matches!(self.vendor, None | Some(Vendor::IntelGpu))
    }

    fn add(&mut self, word: &str) -> Option<()> {
        let plan = |target, nth: &str| {
            Some(Plan::new(
                target,
                nth.parse::<NonZeroU64>().ok()?,
                Sequel::Nothing,
            ))
        };
        match word.split_once('=') {
            None => match (word.strip_suffix("-name"), Quirk::named(word)) {
                (Some(name), _) => self.vendor = Some(vendor(name)?),
                (_, Some(quirk)) => self.quirks.push(quirk),
                _ => *self.switch(word)? = true,
            },
            Some(("broken-device", index)) => self.broken_device = Some(index.parse().ok()?),
            Some(("hang-in", name)) => self.hangs_in = Some(Function::named(name)?),
            Some(("crash-in", name)) => self.crashes_in = Some(Function::named(name)?),
            Some(("budget", bytes)) => self.budget = Some(bytes.parse().ok()?),
            Some(("fail-command", nth)) => self.fault = Some(plan(Target::Command, nth)?),
            Some(("fail-call", call)) => {
                self.fault = Some(match call.split_once(':') {
                    Some((name, nth)) => plan(Target::call_of(Function::named(name)?)?, nth)?,
                    None => plan(Target::AnyCall, call)?,
                });
            }
            Some((kind, index)) => {
                self.types.insert(index.parse().ok()?, device_type(kind)?);
            }
        }
        Some(())
    }

    fn switch(&mut self, word: &str) -> Option<&mut bool> {
        Some(match word {
            "discrete" => &mut self.discrete,
            "empty-platform" => &mut self.empty_platform,
            "broken-platform" => &mut self.broken_platform,
            "odd-strings" => &mut self.odd_strings,
            "strict" => &mut self.strict,
            "numa" => &mut self.numa,
            "opencl-1.2" => &mut self.opencl_1_2,
            _ => return None,
        })
    }
}

fn vendor(word: &str) -> Option<Vendor> {
    Some(match word {
        "nvidia" => Vendor::Nvidia,
        "intel-gpu" => Vendor::IntelGpu,
        "rocm" => Vendor::Rocm,
        "rusticl" => Vendor::Rusticl,
        _ => return None,
    })
}

fn device_type(word: &str) -> Option<cl_device_type> {
    Some(match word {
        "cpu" => CL_DEVICE_TYPE_CPU,
        "gpu" => CL_DEVICE_TYPE_GPU,
        "accelerator" => CL_DEVICE_TYPE_ACCELERATOR,
        "custom" => CL_DEVICE_TYPE_CUSTOM,
        _ => return None,
    })
}
