//! What a worker does. Nothing else in the thorough check calls the driver.

use std::io::Write;

use dpctl_core::Device;
use dpctl_core::self_test::{self, Check, Verdict};
use serde_json::json;

use super::worker::send;
use crate::{Choice, Result};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Job {
    /// Describe the chosen devices
    List,
    /// Run the checks on the one chosen device, until one fails
    Run,
}

impl Job {
    pub(super) fn run(self, choice: &Choice, checks: &[&Check], out: &mut dyn Write) -> Result {
        let chosen = match (choice.at_least_one(), self) {
            (Err(error), Self::List) => return Ok(send(out, &error.to_string().into())?),
            (chosen, _) => Vec::from_iter(chosen?.iter().map(|device| device.filter_string())),
        };
        let mut devices = Device::all()?
            .iter()
            .filter(|d| chosen.contains(&d.filter_string()));
        match self {
            Self::List => Ok(send(out, &devices.map(describe).collect())?),
            Self::Run => devices.try_for_each(|device| run_checks(device, checks, out)),
        }
    }
}

fn describe(device: &Device) -> serde_json::Value {
    let (platform, info) = (device.platform(), device.info());
    let mut facts = vec![
        ("platform", format!("{platform}, {}", platform.version())),
        ("device", info.version.clone()),
        ("driver", info.driver_version.clone()),
        ("memory tier", device.memory_tier().to_string()),
        ("row", self_test::describe_row(device).to_owned()),
    ];
    facts.extend(
        self_test::notes(device)
            .into_iter()
            .map(|note| ("note", note)),
    );
    json!({"filter": device.filter_string(), "name": device.name(), "facts": facts})
}

fn run_checks(device: &Device, checks: &[&Check], out: &mut dyn Write) -> Result {
    for check in checks {
        match check.run(device) {
            Ok(Verdict::Held(detail)) => send(out, &json!({"held": detail}))?,
            Ok(Verdict::Skipped(reason)) => send(out, &json!({"skipped": reason}))?,
            // The failure may have left the driver in a bad state, so the rest get a new process.
            Err(error) => return Ok(send(out, &json!({"failed": error.to_string()}))?),
        }
    }
    Ok(())
}
