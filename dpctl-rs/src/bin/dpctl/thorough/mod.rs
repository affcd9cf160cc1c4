//! `dpctl check --thorough`
//!
//! This process never calls the driver. A [`worker`] does, for each device, and is replaced if it hangs or
//! crashes. The devices are checked side by side, so that the time limit holds for any number of them.

mod job;
mod worker;

use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{env, thread};

use clap::builder::PossibleValuesParser;
use dpctl_core::self_test::{CHECKS, Check};
use serde_json::Value;

use self::job::Job;
use self::worker::{Report, Worker};
use crate::output::{table, with_progress};
use crate::{Choice, Result};

/// The variables that change what the checks see.
const SETTINGS: [&str; 6] = [
    "DPCTL_MEMORY_TIER",
    "DPCTL_OPENCL_LIBRARY",
    "DPCTL_SHARED_MIGRATION",
    "DPCTL_SPIRV",
    "DPCTL_TUNING",
    "ONEAPI_DEVICE_SELECTOR",
];
/// The name and the assumption of the report's last line.
const EXIT: (&str, &str) = ("exit", "the process ends cleanly");

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    /// Test what the library assumes of each driver, and print a report to paste into a bug
    #[arg(id = "thorough", long = "thorough")]
    pub(crate) is_on: bool,
    /// Run only this thorough check; may be repeated
    #[arg(long, value_name = "CHECK", requires = "thorough", hide_possible_values = true,
        value_parser = PossibleValuesParser::new(CHECKS.iter().map(|check| check.name)))]
    only: Vec<String>,
    /// End the thorough checks after this long, and each one after a third of it
    #[arg(long, value_name = "SECONDS", requires = "thorough", default_value_t = 55,
        value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: u32,
    #[arg(long, hide = true, requires = "thorough")]
    worker: Option<Job>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Held,
    Skipped,
    Failed,
    Crashed,
    Hung,
    NotRun,
}

impl Status {
    fn is_good(self) -> bool {
        matches!(self, Self::Held | Self::Skipped)
    }

    fn word(self) -> &'static str {
        match self {
            Self::Held => "ok",
            Self::Skipped => "skipped",
            Self::Failed => "FAILED",
            Self::Crashed => "CRASHED",
            Self::Hung => "HUNG",
            Self::NotRun => "NOT RUN",
        }
    }
}

struct Outcome {
    status: Status,
    time: Duration,
    detail: String,
}

/// When the whole run must end, and how long one step of it may take.
#[derive(Clone, Copy)]
struct Limits {
    end: Instant,
    step: Duration,
}

impl Limits {
    /// The worker's next message, or else why there is none.
    fn next(self, worker: &mut Worker) -> io::Result<Result<Value, (Status, String)>> {
        let allowed = Instant::now() + self.step;
        Ok(match worker.next(allowed.min(self.end))? {
            Report::Message(message) => Ok(message),
            Report::Ended(status) if status.success() => Ok(Value::Null),
            Report::Ended(status) => {
                Err((Status::Crashed, format!("the process ended with {status}")))
            }
            Report::Silence if allowed > self.end => Err(out_of_time()),
            Report::Silence => {
                let seconds = self.step.as_secs_f64();
                Err((Status::Hung, format!("no answer in {seconds:.1} s")))
            }
        })
    }
}

fn out_of_time() -> (Status, String) {
    (
        Status::NotRun,
        "the time ran out: raise --time-limit".into(),
    )
}

pub(crate) fn run(choice: &Choice, options: &Options, out: &mut dyn Write) -> Result {
    let is_chosen =
        |check: &&Check| options.only.is_empty() || options.only.iter().any(|n| n == check.name);
    let checks = &Vec::from_iter(CHECKS.iter().filter(is_chosen));
    if let Some(job) = options.worker {
        return job.run(choice, checks, out);
    }
    let total = Duration::from_secs(options.time_limit.into());
    let limits = Limits {
        end: Instant::now() + total,
        step: total / 3,
    };
    let (version, system, processor) = (
        env!("CARGO_PKG_VERSION"),
        env::consts::OS,
        env::consts::ARCH,
    );
    writeln!(out, "dpctl {version} on {system}, {processor}")?;
    for name in SETTINGS {
        if let Some(value) = env::var_os(name) {
            writeln!(out, "{name}={}", value.to_string_lossy())?;
        }
    }
    let devices = list_devices(limits)?;
    let outcomes = with_progress("checking, for up to a minute", || {
        thread::scope(|scope| {
            let start = |device| {
                thread::Builder::new()
                    .spawn_scoped(scope, move || check_device(device, checks, limits))
            };
            let threads = Vec::from_iter(devices.iter().map(start));
            let join = |thread: io::Result<thread::ScopedJoinHandle<_>>| {
                thread?
                    .join()
                    .map_err(|_| io::Error::other("a thread panicked"))?
            };
            threads
                .into_iter()
                .map(join)
                .collect::<io::Result<Vec<_>>>()
        })
    })?;
    for (device, outcomes) in devices.iter().zip(&outcomes) {
        print_device(device, checks, outcomes, out)?;
    }
    match outcomes
        .iter()
        .flatten()
        .filter(|outcome| !outcome.status.is_good())
        .count()
    {
        0 => Ok(writeln!(out, "\nNo check failed.")?),
        count => Err(format!(
            "{count} of the checks did not pass: please report that, with all of the output"
        )
        .into()),
    }
}

fn list_devices(limits: Limits) -> Result<Vec<Value>> {
    let own_arguments = env::args_os().skip(2);
    let mut worker = Worker::start(["--worker=list".into()].into_iter().chain(own_arguments))?;
    match limits.next(&mut worker)? {
        Ok(Value::Array(devices)) => Ok(devices),
        Ok(Value::String(reason)) => Err(reason.into()),
        other => {
            let reason = other.err().map(|(_, reason)| reason).unwrap_or_default();
            let output = worker.take_other_output().join("\n");
            Err(format!("cannot list the devices: {reason}\n{output}").into())
        }
    }
}

/// One outcome for each check, and one for the exit unless the last check went badly.
fn check_device(device: &Value, checks: &[&Check], limits: Limits) -> io::Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    while let rest @ [_, ..] = &checks[outcomes.len().min(checks.len())..] {
        if Instant::now() >= limits.end {
            let (time, (status, detail)) = (Duration::ZERO, out_of_time());
            outcomes.push(Outcome {
                status,
                time,
                detail,
            });
            continue;
        }
        let mut arguments = vec!["--thorough", "--worker=run", text(&device["filter"])];
        arguments.extend(rest.iter().flat_map(|check| ["--only", check.name]));
        let mut worker = Worker::start(&arguments)?;
        for step in 0..=rest.len() {
            let outcome = await_outcome(&mut worker, limits, step == rest.len())?;
            let can_go_on = outcome.status.is_good();
            outcomes.push(outcome);
            if !can_go_on {
                break;
            }
        }
    }
    Ok(outcomes)
}

fn await_outcome(worker: &mut Worker, limits: Limits, is_exit: bool) -> io::Result<Outcome> {
    let start = Instant::now();
    let (status, mut detail) = match limits.next(worker)? {
        Ok(Value::Null) if is_exit => (Status::Held, String::new()),
        Ok(message) => {
            let keys = [
                ("held", Status::Held),
                ("skipped", Status::Skipped),
                ("failed", Status::Failed),
            ];
            let found = keys
                .into_iter()
                .find_map(|(key, status)| Some((status, message[key].as_str()?.into())));
            found.unwrap_or((Status::Crashed, "the process ended without a result".into()))
        }
        Err(trouble) => trouble,
    };
    let output = worker.take_other_output();
    if !status.is_good() {
        detail.extend(output.iter().map(|line| format!("\n> {line}")));
    }
    let time = start.elapsed();
    Ok(Outcome {
        status,
        time,
        detail,
    })
}

fn print_device(
    device: &Value,
    checks: &[&Check],
    outcomes: &[Outcome],
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(
        out,
        "\n{}  {}",
        text(&device["filter"]),
        text(&device["name"])
    )?;
    let facts = device["facts"].as_array().into_iter().flatten();
    let facts = facts.map(|fact| [0, 1].map(|column| text(&fact[column]).to_owned()));
    table(out, "  ", &Vec::from_iter(facts))?;
    writeln!(out)?;
    let names = checks
        .iter()
        .map(|check| (check.name, check.assumption))
        .chain([EXIT]);
    for (
        (name, assumption),
        Outcome {
            status,
            time,
            detail,
        },
    ) in names.zip(outcomes)
    {
        let line = format!(
            "  {:8} {name:16}{:5.1} s",
            status.word(),
            time.as_secs_f64()
        );
        if status.is_good() || *status == Status::NotRun {
            writeln!(out, "{}", format!("{line}  {detail}").trim_end())?;
        } else {
            writeln!(out, "{line}  assumed: {assumption}")?;
            detail
                .lines()
                .try_for_each(|line| writeln!(out, "{:11}{line}", ""))?;
        }
    }
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
