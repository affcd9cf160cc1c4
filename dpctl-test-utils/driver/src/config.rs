//! The words of `DPCTL_TEST_DRIVER`.

use std::collections::HashMap;
use std::env;
use std::num::NonZeroU64;
use std::sync::LazyLock;

use dpctl_test_opencl::*;

use crate::fatal;
use crate::faults::{Plan, Sequel, Target};
use crate::function::Function;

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
    config
});

#[derive(Default)]
pub(crate) struct Config {
    pub(crate) discrete: bool,
    pub(crate) empty_platform: bool,
    pub(crate) broken_platform: bool,
    pub(crate) odd_strings: bool,
    pub(crate) numa: bool,
    pub(crate) nvidia_name: bool,
    pub(crate) opencl_1_2: bool,
    /// By the device's index over all platforms.
    pub(crate) types: HashMap<usize, cl_device_type>,
    pub(crate) budget: Option<u64>,
    pub(crate) fault: Option<Plan>,
}

impl Config {
    fn add(&mut self, word: &str) -> Option<()> {
        let plan = |target, nth: &str| {
            Some(Plan::new(
                target,
                nth.parse::<NonZeroU64>().ok()?,
                Sequel::Nothing,
            ))
        };
        match word.split_once('=') {
            None => *self.switch(word)? = true,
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
            "nvidia-name" => &mut self.nvidia_name,
            "numa" => &mut self.numa,
            "opencl-1.2" => &mut self.opencl_1_2,
            _ => return None,
        })
    }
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
