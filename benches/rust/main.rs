//! Times the safe Rust API beside raw OpenCL, `opencl3` and `ocl`, on the default device.
//!
//! Criterion measures one contender after another, so each operation is measured in several
//! rounds. The table at the end compares the medians of all their samples.
//!
//! If `DPCTL_BENCH_RELEASED` names a build of this program against the last release, that runs as a
//! child process and is one more contender.

mod contenders;

use std::io::{BufRead, BufReader, Write, stdin};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use contenders::{Contender, WORDS};
use criterion::{Criterion, SamplingMode};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 8;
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

const OPERATIONS: [(&str, Operation); 3] = [
    ("Launch, in a stream", |contender, count| {
        launches(contender, count, STREAM)
    }),
    ("Launch and wait", |contender, count| {
        launches(contender, count, 1)
    }),
    ("Copy 64 bytes and wait", small_copies),
];

/// Runs the operation with this index so many times.
type Runner = Box<dyn FnMut(usize, u64) -> Result<Duration>>;

fn in_this_process(mut contender: Box<dyn Contender>) -> Runner {
    Box::new(move |operation, count| OPERATIONS[operation].1(contender.as_mut(), count))
}

/// Has `program` do the running, through its [`serve`].
fn in_child(program: &std::ffi::OsStr) -> Result<Runner> {
    let mut command = Command::new(program);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let child = piped.arg("--serve").spawn()?;
    let (mut questions, answers) = child.stdin.zip(child.stdout).ok_or("no pipes")?;
    let mut answers = BufReader::new(answers).lines();
    Ok(Box::new(move |operation, count| {
        writeln!(questions, "{operation} {count}")?;
        let seconds = answers.next().ok_or("the child has ended")??;
        Ok(Duration::from_secs_f64(seconds.parse()?))
    }))
}

fn serve(mut run: Runner) -> Result<()> {
    for line in stdin().lines() {
        let line = line?;
        let (operation, count) = line.split_once(' ').ok_or("no count")?;
        println!("{}", run(operation.parse()?, count.parse()?)?.as_secs_f64());
    }
    Ok(())
}

fn main() -> Result<()> {
    let queue = dpctl::Queue::new()?;
    if std::env::args().any(|argument| argument == "--serve") {
        return serve(in_this_process(contenders::ours(&queue)?));
    }
    let all = contenders::all(&queue)?.into_iter();
    let mut runners =
        Vec::from_iter(all.map(|(name, contender)| (name, in_this_process(contender))));
    if let Some(program) = std::env::var_os("DPCTL_BENCH_RELEASED") {
        runners.insert(2, ("the release", in_child(&program)?));
    }
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();

    let names: Vec<_> = runners.iter().map(|(name, _)| *name).collect();
    let alignments = "--:|".repeat(names.len());
    let mut table = format!("| Operation | {} |\n|---|{alignments}\n", names.join(" | "));
    for (index, (operation, _)) in OPERATIONS.into_iter().enumerate() {
        let mut samples = vec![Vec::new(); runners.len()];
        let mut group = criterion.benchmark_group(operation);
        group.sampling_mode(SamplingMode::Flat);
        for round in 0..ROUNDS {
            for ((name, run), samples) in runners.iter_mut().zip(&mut samples) {
                let mut times = Vec::new();
                group.bench_function(format!("{name}, round {round}"), |bencher| {
                    bencher.iter_custom(|count| {
                        let elapsed = run(index, count).expect("the operation failed");
                        times.push(elapsed.as_secs_f64() / count as f64);
                        elapsed
                    });
                });
                // Those before the last ten were the warm-up.
                samples.extend(times.iter().rev().take(10));
            }
        }
        group.finish();

        let median = |mut samples: Vec<f64>| {
            samples.sort_by(f64::total_cmp);
            samples.get(samples.len() / 2).copied().unwrap_or(f64::NAN)
        };
        let medians: Vec<_> = samples.into_iter().map(median).collect();
        let cell = |time: &f64| format!("{:.2} µs ({:.2}×)", time * 1e6, time / medians[0]);
        let cells: Vec<_> = medians.iter().map(cell).collect();
        table += &format!("| {operation} | {} |\n", cells.join(" | "));
    }
    println!(
        "Device: {}. In brackets: the time as a multiple of raw OpenCL's.\n\n{table}",
        queue.device()
    );
    Ok(())
}
