//! `dpctl check`

use std::io::Write;

use dpctl::{Device, HostBuffer, Queue, SharedBuffer};
use dpctl_core::self_test;

use crate::output::{table, title, with_progress};
use crate::{Choice, Result, thorough};

const SOURCE: &str = "
    kernel void check(global const int *device, global const int *host, global int *shared) {
        size_t i = get_global_id(0);
        shared[i] += device[i] * host[i];
    }";
const LEN: i32 = 4096;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    thorough: thorough::Options,
}

pub(crate) fn run(Options { choice, thorough }: &Options, out: &mut dyn Write) -> Result {
    if thorough.is_on {
        return thorough::run(choice, thorough, out);
    }
    let devices = choice.at_least_one()?;
    let mut failures = 0;
    for device in &devices {
        let title = title(device);
        match with_progress(format_args!("checking {device}"), || check(device)) {
            Ok(()) => table(out, "", &[["ok    ".to_owned(), title]])?,
            Err(error) => {
                failures += 1;
                table(out, "", &[["FAILED".to_owned(), title]])?;
                for line in error.to_string().lines() {
                    writeln!(out, "        {line}")?;
                }
            }
        }
        let mut listed = dpctl_core::Device::all()?.iter();
        let same = listed.find(|other| other.filter_string() == device.filter_string());
        for note in same.into_iter().flat_map(self_test::notes) {
            writeln!(out, "        note: {note}")?;
        }
    }
    match failures {
        0 => Ok(()),
        _ if failures == devices.len() => {
            Err(format!("no device works\n{}", dpctl::diagnose()).into())
        }
        _ => Err(format!("{failures} of {} devices failed", devices.len()).into()),
    }
}

/// Uses all three kinds of memory, and passes the shared one back and forth.
fn check(device: &Device) -> Result {
    let failed = |step: &'static str| move |error| format!("cannot {step}: {error}");
    let queue = Queue::builder().device(device).build()?;
    let numbers = Vec::from_iter(0..LEN);
    let on_device = queue
        .upload(&numbers)
        .map_err(failed("allocate device memory"))?;
    let on_host =
        HostBuffer::from_slice(&queue, &numbers).map_err(failed("allocate host memory"))?;
    let mut shared = SharedBuffer::<i32>::zeroed(&queue, numbers.len())
        .map_err(failed("allocate shared memory"))?;
    let kernel = queue
        .compile(SOURCE)
        .and_then(|bundle| bundle.kernel("check"))
        .map_err(failed("compile"))?;

    for round in 1..=2 {
        shared
            .write()
            .map_err(failed("write shared memory"))?
            .fill(round);
        // SAFETY: each work-item touches its own element, and each buffer has one for each.
        let launch =
            unsafe { queue.launch(&kernel, numbers.len(), (&on_device, &on_host, &mut shared)) };
        launch
            .and_then(|event| event.wait())
            .map_err(failed("launch"))?;
        let results = shared.read().map_err(failed("read shared memory"))?;
        if let Some((i, got)) = (0..).zip(results).find(|&(i, &got)| got != round + i * i) {
            return Err(
                format!("wrong result: element {i} is {got}, not {}", round + i * i).into(),
            );
        }
    }
    Ok(())
}
