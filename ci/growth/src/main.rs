//! Runs each scenario with some objects and with ten times as many, and compares the steps taken.
//!
//! A step is a basic block of Rust code, on any thread. `ci/growth.sh` has the compiler report each
//! one, so a walk over any list is counted without the library knowing, and the driver's own work
//! and the machine's speed are not.

mod rig;
mod scenarios;

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};

use libtest_mimic::{Arguments, Failed, Trial};

use crate::rig::{Result, Rig};

const FEW: usize = 200;
/// Linear growth gives 10, and a search tree a little more. Quadratic growth tends to 100.
const MAX_RATIO: f64 = 15.0;

static STEPS: AtomicU64 = AtomicU64::new(0);

/// LLVM's SanitizerCoverage calls this in each basic block.
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc() {
    // An atomic addition would be several times slower, and the odd lost step does not matter.
    STEPS.store(STEPS.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
}

type Scenario = fn(&Rig, usize) -> Result<()>;

fn steps(scenario: Scenario, count: usize) -> Result<u64> {
    let rig = Rig::new()?;
    let before = STEPS.load(Ordering::Relaxed);
    scenario(&rig, count)?;
    Ok(STEPS.load(Ordering::Relaxed) - before)
}

/// A run that the machine holds up takes extra steps to poll, so a scenario gets a few tries.
fn check(scenario: Scenario) -> std::result::Result<(), Failed> {
    for _ in 0..3 {
        let (few, many) = (steps(scenario, FEW)?, steps(scenario, 10 * FEW)?);
        if few == 0 {
            return Err("this build counts no steps: run ci/growth.sh".into());
        }
        let ratio = many as f64 / few as f64;
        print!("{few} steps, then {ratio:.1} times as many ... ");
        if ratio <= MAX_RATIO {
            return Ok(());
        }
    }
    Err(format!("ten times the objects took over {MAX_RATIO} times the steps").into())
}

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads = Some(1);
    let trials = (scenarios::ALL.iter()).map(|&(name, run)| Trial::test(name, move || check(run)));
    let conclusion = libtest_mimic::run(&arguments, trials.collect());
    match conclusion.num_passed {
        0 => ExitCode::FAILURE,
        _ => conclusion.exit_code(),
    }
}
