//! Judges the translation of SPIR-V from outside. `ci/spirv.sh` prepares the files, and runs this.

mod compare;
mod corpus;
mod damage;
mod speed;

use std::path::PathBuf;
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage:
  spirv-check compare NAME.*.spv...             run each module beside NAME.cl
  spirv-check record NAME.cl...                 keep what the sources write, for `compare` elsewhere
  spirv-check translate EVERY LIBRARY...        translate every so many of DPC++'s modules
  spirv-check sample COUNT FOLDER LIBRARY...    write a seeded sample of them out
  spirv-check build MODULE...                   build modules on the default device
  spirv-check damage COUNT MODULE...            build copies that have one word changed
  spirv-check speed MODULE                      time the module of speed.cl beside its source";

fn run(arguments: &[String]) -> Result {
    let paths = |names: &[String]| Vec::from_iter(names.iter().map(PathBuf::from));
    match arguments {
        [command, files @ ..] if command == "compare" => compare::run(&paths(files)),
        [command, files @ ..] if command == "record" => compare::record(&paths(files)),
        [command, files @ ..] if command == "build" => corpus::build(&paths(files)),
        [command, every, files @ ..] if command == "translate" => {
            corpus::translate(every.parse()?, &paths(files))
        }
        [command, count, folder, files @ ..] if command == "sample" => {
            corpus::sample(count.parse()?, folder.as_ref(), &paths(files))
        }
        [command, count, files @ ..] if command == "damage" => {
            damage::run(count.parse()?, &paths(files))
        }
        [command, module] if command == "speed" => speed::run(module.as_ref()),
        _ => Err(USAGE.into()),
    }
}

fn main() -> ExitCode {
    match run(&Vec::from_iter(std::env::args().skip(1))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("spirv-check: {error}");
            ExitCode::FAILURE
        }
    }
}
