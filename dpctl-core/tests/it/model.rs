//! The random programs of the library's self-test, on every tier and with every kind of tuning.
//!
//! `DPCTL_TEST_MODEL_PROGRAMS` sets how many are run, and `DPCTL_TEST_MODEL_SEED` the first seed.

use std::time::Duration;

use dpctl_core::self_test::Model;
use dpctl_core::trace::Trace;
use dpctl_test_utils::{Setup, Vendor, isolated};

use crate::rig::*;
use crate::sanitize::findings_of;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn programs() -> u64 {
    setting("DPCTL_TEST_MODEL_PROGRAMS", 20)
}

fn run(programs: u64, steps: usize, max_bytes: usize) {
    let model = Model::new(&default_device()).unwrap();
    let first = setting("DPCTL_TEST_MODEL_SEED", 0);
    for seed in first..first + programs {
        println!("seed {seed}");
        model.run(seed, steps, max_bytes).unwrap();
    }
}

fn patient(setup: Setup) -> Setup {
    setup.timeout(Duration::from_secs(120 + programs()))
}

#[test]
fn random_programs_match_the_host_on_every_tier() {
    on_every_tier(patient(Setup::new()), || run(programs(), 300, 70_000));
}

#[test]
fn random_programs_match_the_host_with_staged_copies_and_wide_fills() {
    isolated(patient(like_nvidia()), || run(programs() / 20, 40, 9 << 20));
}

#[test]
fn random_programs_match_the_host_with_memory_that_moves_on_touch() {
    let setup = patient(like_nvidia()).env("DPCTL_SHARED_MIGRATION", "on-touch");
    isolated(setup, || run(programs() / 10, 150, 1 << 20));
}

#[test]
fn random_programs_match_the_host_with_bursts_of_launches() {
    isolated(patient(like_nvidia()), || run(programs(), 300, 5000));
}

#[test]
fn random_programs_match_the_host_with_copies_and_fills_shared_among_threads() {
    run(programs() / 20, 40, 9 << 20);
}

#[test]
fn random_programs_match_the_host_with_tuning_off() {
    for setup in [Setup::new(), like_nvidia()] {
        let setup = patient(setup).env("DPCTL_TUNING", "off");
        isolated(setup, || run(programs() / 4, 300, 70_000));
    }
}

#[test]
fn random_programs_give_the_sanitizer_no_finding() {
    for (setup, max_bytes) in [(Setup::new(), 70_000), (like_nvidia(), 5000)] {
        let findings = findings_of(patient(setup), |setup| {
            isolated(setup, || run(programs() / 10, 300, max_bytes));
        });
        assert_eq!(findings, [""; 0]);
    }
}

#[test]
fn random_programs_match_the_host_while_traces_come_and_go() {
    for setup in [Setup::new(), like_nvidia()] {
        isolated(patient(setup), || {
            let model = Model::new(&default_device()).unwrap();
            let first = setting("DPCTL_TEST_MODEL_SEED", 0);
            for seed in first..first + programs() / 6 {
                let trace = (seed % 2 == 0).then(|| Trace::start(None).unwrap());
                model.run(seed, 300, 5000).unwrap();
                if let Some(trace) = trace {
                    let table = trace.stop().unwrap().to_string();
                    assert!(table.contains("\nCommand "), "{table}");
                }
            }
        });
    }
}

#[test]
fn random_programs_match_the_host_on_a_strict_driver() {
    for tier in ["usm", "coarse", "buffer"] {
        let setup = patient(Setup::new().strict(1)).env("DPCTL_MEMORY_TIER", tier);
        isolated(setup, || run(programs() / 6, 300, 5000));
    }
}

#[test]
fn random_programs_match_the_host_on_imitations_of_other_drivers() {
    for vendor in Vendor::ALL {
        let setup = patient(Setup::new().strict(1).imitating(vendor));
        isolated(setup, || run(programs() / 6, 300, 5000));
    }
}
