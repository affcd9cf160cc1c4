//! `dpctl ls`

use std::io::Write;

use dpctl::Device;
use serde_json::{Map, Value};

use crate::output::{note, size, table};
use crate::{Choice, Result, descriptors};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    choice: Choice,
    /// Show the platforms; twice, also every descriptor
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Print an array with every descriptor of each device
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(options: &Options, out: &mut dyn Write) -> Result {
    let devices = options.choice.matching()?;
    if let Err(reason) = options.choice.at_least_one() {
        note(format_args!("dpctl: {reason}\n"));
    }
    if options.json {
        let all = devices
            .iter()
            .map(|device| Value::Object(descriptors::of(device)));
        return Ok(writeln!(out, "{:#}", Value::from_iter(all))?);
    }
    if options.verbose == 0 {
        return Ok(table(
            out,
            "",
            &Vec::from_iter(devices.iter().map(summary)),
        )?);
    }
    for devices in devices.chunk_by(|a, b| a.platform() == b.platform()) {
        let platform = devices[0].platform();
        writeln!(
            out,
            "{platform} ({}), {}",
            platform.vendor(),
            platform.version()
        )?;
        if options.verbose == 1 {
            table(out, "  ", &Vec::from_iter(devices.iter().map(summary)))?;
            continue;
        }
        for device in devices {
            table(out, "  ", &[summary(device)])?;
            table(out, "    ", &rows("", &descriptors::of(device)))?;
        }
    }
    Ok(())
}

fn summary(device: &Device) -> [String; 5] {
    let info = device.info();
    [
        device.filter_string().unwrap_or_default(),
        format!("{} tier", device.memory_tier()),
        format!("{} units", info.max_compute_units),
        size(info.global_mem_size),
        device.name().to_owned(),
    ]
}

/// One row for each value, with the names of nested ones joined by dots.
fn rows(prefix: &str, values: &Map<String, Value>) -> Vec<[String; 2]> {
    let rows_of = |(name, value): (&String, &Value)| match value {
        Value::Object(nested) => rows(&format!("{prefix}{name}."), nested),
        _ => vec![[format!("{prefix}{name}"), text(value)]],
    };
    values.iter().flat_map(rows_of).collect()
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(" "),
        _ => value.to_string(),
    }
}
