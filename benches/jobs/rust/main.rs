//! Times whole jobs from Rust, beside `opencl3` and `ocl`, on the default device.
//!
//! With words as arguments, only the jobs whose names contain one of them run.

mod jobs;
mod libraries;

use std::env;
use std::process::Command;
use std::time::{Duration, Instant};

use jobs::{FRAMES, Job};
use libraries::{Dpctl, Items, Library, Ocl, OpenCl3};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 9;
const NAMES: [&str; 3] = ["dpctl-rs", "opencl3", "ocl"];
const START: &str = "Process start to first result";
const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const COPY_SIZES: [(&str, usize); 8] = [
    ("8 B", 8),
    ("4 KiB", 4 * KIB),
    ("64 KiB", 64 * KIB),
    ("256 KiB", 256 * KIB),
    ("1 MiB", MIB),
    ("4 MiB", 4 * MIB),
    ("16 MiB", 16 * MIB),
    ("256 MiB", 256 * MIB),
];

/// Each job with its name, the length of its input, and its number of steps.
fn all_jobs() -> Vec<(String, Job, usize, u32)> {
    let whole = [
        ("Jacobi, 256²", Job::Jacobi, 256 * 256, 500),
        ("Jacobi, 4096²", Job::Jacobi, 4096 * 4096, 30),
        (
            "Conjugate gradient, 256²",
            Job::ConjugateGradient,
            256 * 256,
            100,
        ),
        ("Frames of 8 MiB", Job::Frames, FRAMES * 2 * MIB, 16),
        ("Temporaries of 4 MiB", Job::Temporaries, MIB, 100),
    ];
    let mut jobs = Vec::from(whole.map(|(name, job, len, steps)| (name.into(), job, len, steps)));
    for (verb, job) in [("Upload", Job::Upload), ("Download", Job::Download)] {
        jobs.extend(COPY_SIZES.map(|(size, bytes)| {
            let steps = (64 * MIB / bytes).clamp(2, 500) as u32;
            (format!("{verb} {size}"), job, bytes / 4, steps)
        }));
    }
    jobs
}

fn is_close(result: &[f32], expected: &[f32]) -> bool {
    let tolerance = || 1e-3 * expected.iter().fold(0.0, |most, x| x.abs().max(most));
    let is_within = |limit| (result.iter().zip(expected)).all(|(a, b)| (a - b).abs() < limit);
    result == expected || is_within(tolerance())
}

/// The libraries take turns, and the first round only warms them up. `run` takes an index of [`NAMES`].
fn print_row(name: &str, run: impl Fn(usize) -> Result<Duration>) -> Result<()> {
    let mut samples = NAMES.map(|_| Vec::new());
    for library in (0..=ROUNDS).flat_map(|_| 0..NAMES.len()) {
        samples[library].push(run(library)?.as_secs_f64());
    }
    let medians = samples.map(|mut times| {
        *times[1..]
            .select_nth_unstable_by(ROUNDS / 2, f64::total_cmp)
            .1
    });
    let times = medians.map(|seconds| match seconds {
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    });
    let [ours, opencl3, ocl] = medians;
    println!(
        "| {name} | {} | {:.2} | {:.2} |",
        times.join(" | "),
        ours / opencl3,
        ours / ocl
    );
    Ok(())
}

/// The whole of a program that is timed from its start.
fn first_result<L: Library>(device_name: &str) -> Result<()> {
    let library = L::open(device_name)?;
    let (mut x, mut y, mut result) = (library.empty(2)?, library.empty(2)?, [0.0; 2]);
    library.upload(&mut x, &[1.0, 2.0])?;
    // SAFETY: both buffers have an element for each work-item.
    unsafe { library.launch("scale", Items::Line(2), &[&x], &mut y, Some(2.0)) }?;
    library.download(&mut result, &y)?;
    assert_eq!(result, [2.0, 4.0]);
    Ok(())
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1).filter(|word| word != "--bench"));
    let words = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--start", "dpctl-rs", device] => return first_result::<Dpctl>(device),
        ["--start", "opencl3", device] => return first_result::<OpenCl3>(device),
        ["--start", "ocl", device] => return first_result::<Ocl>(device),
        _ => arguments,
    };
    let is_wanted = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));

    let device = dpctl::Queue::new()?.device().info().name.clone();
    let libraries = (
        Dpctl::open(&device)?,
        OpenCl3::open(&device)?,
        Ocl::open(&device)?,
    );
    println!("Device: {device}\n");
    println!(
        "| Job | {} | Ours / opencl3 | Ours / ocl |",
        NAMES.join(" | ")
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, job, len, steps) in all_jobs().into_iter().filter(|job| is_wanted(&job.0)) {
        let input = Vec::from_iter((0..len).map(|i| (i * 7919 % 1009 + 1) as f32 / 1009.0));
        let expected = job.right_result(steps, &input);
        print_row(&name, |library| {
            let (each, result) = match library {
                0 => job.run(&libraries.0, steps, &input),
                1 => job.run(&libraries.1, steps, &input),
                _ => job.run(&libraries.2, steps, &input),
            }?;
            assert!(is_close(&result, &expected), "{} is wrong", NAMES[library]);
            Ok(each)
        })?;
    }
    if is_wanted(START) {
        print_row(START, |library| {
            let (mut program, start) = (Command::new(env::current_exe()?), Instant::now());
            let status = program
                .args(["--start", NAMES[library], &device])
                .status()?;
            assert!(status.success(), "{} has failed", NAMES[library]);
            Ok(start.elapsed())
        })?;
    }
    Ok(())
}
