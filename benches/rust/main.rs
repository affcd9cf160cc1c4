//! Times the safe Rust API beside raw OpenCL, `opencl3` and `ocl`, on the default device.
//!
//! Criterion measures one contender after another, so each operation is measured in several
//! rounds. The table at the end compares the medians of all their samples.

mod contenders;

use std::time::{Duration, Instant};

use contenders::{Contender, WORDS};
use criterion::{Criterion, SamplingMode};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 4;
/// A stream is waited for this often, so that its backlog does not depend on the sample's size.
const STREAM: u64 = 2000;

/// Does something `count` times, checks the result, and returns how long the doing took.
type Operation = fn(&mut dyn Contender, u64) -> Result<Duration>;

fn launches(contender: &mut dyn Contender, count: u64, batch: u64) -> Result<Duration> {
    contender.write(&[0; WORDS])?;
    let start = Instant::now();
    for k in 1..=count {
        contender.add(k as u32, k % batch == 0 || k == count)?;
    }
    let elapsed = start.elapsed();
    assert_eq!(contender.read()?[0], (count * (count + 1) / 2) as u32);
    Ok(elapsed)
}

fn small_copies(contender: &mut dyn Contender, count: u64) -> Result<Duration> {
    let start = Instant::now();
    for k in 1..=count {
        contender.write(&[k as u32; WORDS])?;
    }
    let elapsed = start.elapsed();
    assert_eq!(contender.read()?, [count as u32; WORDS]);
    Ok(elapsed)
}

fn main() -> Result<()> {
    let operations: [(&str, Operation); 3] = [
        ("Launch, in a stream", |contender, count| {
            launches(contender, count, STREAM)
        }),
        ("Launch and wait", |contender, count| {
            launches(contender, count, 1)
        }),
        ("Copy 64 bytes and wait", small_copies),
    ];
    let queue = dpctl::Queue::new()?;
    let mut contenders = contenders::all(&queue)?;
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();

    let names = contenders.each_ref().map(|(name, _)| *name).join(" | ");
    let mut table = format!("| Operation | {names} |\n|---|--:|--:|--:|--:|\n");
    for (operation, run) in operations {
        let mut samples = contenders.each_ref().map(|_| Vec::new());
        let mut group = criterion.benchmark_group(operation);
        group.sampling_mode(SamplingMode::Flat);
        for round in 0..ROUNDS {
            for ((name, contender), samples) in contenders.iter_mut().zip(&mut samples) {
                let mut times = Vec::new();
                group.bench_function(format!("{name}, round {round}"), |bencher| {
                    bencher.iter_custom(|count| {
                        let elapsed = run(contender.as_mut(), count).expect("the operation failed");
                        times.push(elapsed.as_secs_f64() / count as f64);
                        elapsed
                    });
                });
                // Those before the last ten were the warm-up.
                samples.extend(times.iter().rev().take(10));
            }
        }
        group.finish();

        let medians = samples.map(|mut samples: Vec<f64>| {
            samples.sort_by(f64::total_cmp);
            samples.get(samples.len() / 2).copied().unwrap_or(f64::NAN)
        });
        let cells = medians.map(|time| format!("{:.2} µs ({:.2}×)", time * 1e6, time / medians[0]));
        table += &format!("| {operation} | {} |\n", cells.join(" | "));
    }
    println!(
        "Device: {}. In brackets: the time as a multiple of raw OpenCL's.\n\n{table}",
        queue.device()
    );
    Ok(())
}
