//! `dpctl bench`

use std::io::Write;
use std::time::{Duration, Instant};

use dpctl::{Device, DeviceBuffer, Queue};

use crate::output::{size, title, with_progress};
use crate::{Choice, Result};

const SOURCE: &str = "
    kernel void count(global uint *launches) { ++*launches; }

    kernel void triad(global float4 *a, global const float4 *b, global const float4 *c) {
        size_t i = get_global_id(0);
        a[i] = b[i] + 3 * c[i];
    }";
const STREAM_LENGTH: u32 = 200;
const TIME_PER_FIGURE: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    choice: Choice,
    /// The size of each buffer, if the device has room
    #[arg(long, value_name = "MIB", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    size: u32,
}

pub(crate) fn run(options: &Options, out: &mut dyn Write) -> Result {
    let mut failures = 0;
    for device in options.choice.at_least_one()? {
        writeln!(out, "{}", title(&device))?;
        if let Err(error) = bench(&device, u64::from(options.size) << 20, out) {
            if error.is::<std::io::Error>() {
                return Err(error);
            }
            failures += 1;
            writeln!(out, "  FAILED: {error}")?;
        }
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of the devices failed").into()),
    }
}

fn bench(device: &Device, bytes: u64, out: &mut dyn Write) -> Result {
    let queue = Queue::builder().device(device).build()?;
    let bundle = with_progress("compiling", || queue.compile(SOURCE))?;
    latency(&queue, &bundle.kernel("count")?, out)?;
    bandwidth(&queue, &bundle.kernel("triad")?, bytes, out)
}

fn latency(queue: &Queue, count: &dpctl::Kernel, out: &mut dyn Write) -> Result {
    let mut counter = DeviceBuffer::<u32>::zeroed(queue, 1)?;
    let mut launches = 0;
    for (name, length) in [
        ("launch and wait", 1),
        ("launch in a stream", STREAM_LENGTH),
    ] {
        let time = median(name, queue, || {
            launches += length;
            // SAFETY: one work-item touches one element.
            (0..length)
                .try_for_each(|_| unsafe { queue.launch(count, 1, (&mut counter,)) }.map(drop))
        })?;
        verify(name, queue.download(&counter)? == [launches])?;
        writeln!(out, "  {name:20}{:9.1} us", time * 1e6 / f64::from(length))?;
    }
    Ok(())
}

fn bandwidth(queue: &Queue, triad: &dpctl::Kernel, bytes: u64, out: &mut dyn Write) -> Result {
    let device = queue.device();
    let room = (device.info().global_mem_size / 16).min(device.info().max_mem_alloc_size);
    let bytes = bytes.min(1 << room.max(1 << 10).ilog2());
    let len = bytes as usize / size_of::<f32>();
    let allocate = || DeviceBuffer::<f32>::zeroed(queue, len);
    let (mut a, mut b, mut c) = (allocate()?, allocate()?, allocate()?);
    let mut host = vec![1.0f32; len];

    let mut report =
        |name: &str, passes: u64, step: &mut dyn FnMut() -> dpctl::Result<()>| -> Result {
            let speed = (passes * bytes) as f64 / median(name, queue, step)? / 1e9;
            Ok(writeln!(
                out,
                "  {name:20}{speed:9.1} GB/s  ({passes} x {})",
                size(bytes)
            )?)
        };
    // Each step feeds the next, so the last result vouches for them all.
    report("copy to the device", 1, &mut || {
        queue.copy_from_slice(&mut a, &host)
    })?;
    report("copy on the device", 2, &mut || {
        queue.copy(&mut b, &a).map(drop)
    })?;
    report("fill", 1, &mut || queue.fill(&mut c, 2.0).map(drop))?;
    report("triad", 3, &mut || {
        // SAFETY: each work-item touches its own four elements, and writes only `a`.
        unsafe { queue.launch(triad, len / 4, (&mut a, &b, &c)) }.map(drop)
    })?;
    report("copy to the host", 1, &mut || {
        queue.copy_to_slice(&mut host, &a)
    })?;
    verify("the bandwidth test", host.iter().all(|&value| value == 7.0))
}

/// The median seconds that `step` and the wait for it take, after one round to warm up.
fn median(
    name: &str,
    queue: &Queue,
    mut step: impl FnMut() -> dpctl::Result<()>,
) -> dpctl::Result<f64> {
    let mut time = || {
        let start = Instant::now();
        step().and_then(|()| queue.wait()).map(|()| start.elapsed())
    };
    with_progress(name, || {
        time()?;
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < 3 || start.elapsed() < TIME_PER_FIGURE {
            times.push(time()?);
        }
        times.sort_unstable();
        Ok(times[times.len() / 2].as_secs_f64())
    })
}

fn verify(name: &str, is_right: bool) -> Result {
    if is_right {
        Ok(())
    } else {
        Err(format!("{name} gave a wrong result").into())
    }
}
