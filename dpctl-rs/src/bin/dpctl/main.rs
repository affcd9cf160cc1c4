//! The `dpctl` command.

mod bench;
mod build;
mod check;
mod child;
mod descriptors;
mod ls;
mod output;
mod sanitize;
mod thorough;
mod trace;
mod translate;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use dpctl::{Device, Selector};

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const FILTER_HELP: &str = "A FILTER picks devices by type and index: `gpu`, `cpu:0`, `opencl:gpu:1`, \
    or a list such as `gpu,cpu`. `dpctl ls` shows each device's own.";

/// Lists, checks and measures OpenCL devices, and builds kernels for them
#[derive(Parser)]
#[command(name = "dpctl", version, after_help = FILTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices
    #[command(after_help = FILTER_HELP)]
    Ls(ls::Options),
    /// Allocate, compile, launch and verify on each device, or say why there is none
    #[command(after_help = FILTER_HELP)]
    Check(check::Options),
    /// Compile OpenCL C or SPIR-V, and print the log or each kernel's parameters and limits
    #[command(after_help = FILTER_HELP)]
    Build(build::Options),
    /// Print the OpenCL C that a SPIR-V module is translated to
    #[command(after_help = FILTER_HELP)]
    Translate(translate::Options),
    /// Measure launch latency and memory bandwidth on each device
    #[command(after_help = FILTER_HELP)]
    Bench(bench::Options),
    /// Run a program, and report where its time goes
    Trace(trace::Options),
    /// Run a program, and report its writes out of bounds, other misuses of memory, and leaks
    Sanitize(sanitize::Options),
}

#[derive(clap::Args)]
struct Choice {
    /// Only the devices that match [default: all]
    filter: Option<Selector>,
}

impl Choice {
    fn matching(&self) -> dpctl::Result<Vec<Device>> {
        let mut devices = Device::all()?;
        if let Some(filter) = &self.filter {
            devices.retain(|device| filter.score(device).is_some());
        }
        Ok(devices)
    }

    /// Like [`Self::matching`], but finding none is an error that says why.
    fn at_least_one(&self) -> dpctl::Result<Vec<Device>> {
        self.filter.clone().unwrap_or_default().select()?;
        self.matching()
    }
}

fn main() -> ExitCode {
    let out = &mut io::stdout().lock();
    let result = match Arguments::parse().command {
        Command::Ls(options) => ls::run(&options, out),
        Command::Check(options) => check::run(&options, out),
        Command::Build(options) => build::run(&options, out),
        Command::Translate(options) => translate::run(&options, out),
        Command::Bench(options) => bench::run(&options, out),
        Command::Trace(options) => trace::run(&options, out),
        Command::Sanitize(options) => sanitize::run(&options),
    };
    let Err(error) = result.and_then(|()| Ok(out.flush()?)) else {
        return ExitCode::SUCCESS;
    };
    if error.downcast_ref::<io::Error>().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    output::note(format_args!("dpctl: {error}\n"));
    ExitCode::FAILURE
}
