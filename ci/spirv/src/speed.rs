//! Times the kernels of `speed.cl` as source and as SPIR-V, and translation beside the
//! driver's build.

use std::fs;
use std::path::Path;
use std::time::Instant;

use dpctl::{DeviceType, KernelBundle, Queue, Range};
use dpctl_spirv::{Module, Target};

use crate::Result;

const TILE: usize = 16;
const ROUNDS: usize = 21;
/// Each kernel, and the side of its matrices on a processor. On a GPU it is four times as long.
const KERNELS: [(&str, usize); 4] = [
    ("product", 512),
    ("tiled_product", 512),
    ("reduction", 2048),
    ("stencil", 2048),
];

pub(crate) fn run(module: &Path) -> Result {
    let (queue, module) = (Queue::new()?, fs::read(module)?);
    println!("{}", queue.device());
    // This build also pays for starting the driver's compiler.
    let source = queue.compile(include_str!("../speed.cl"))?;
    let (_, translating) = timed(|| Ok(Module::parse(&module)?.translate(&Target::default())?))?;
    let (translated, both) = timed(|| Ok(KernelBundle::from_spirv(&module).build(&queue)?))?;
    let building = both - translating;
    println!(
        "translating takes {translating:.2} ms and the driver's build {building:.0} ms: {:.3}x",
        translating / building
    );
    let scale = if queue.device().device_type() == DeviceType::Gpu {
        4
    } else {
        1
    };
    for (name, side) in KERNELS {
        let side = scale * side;
        let [source, translated] = medians(&queue, [&source, &translated], name, side)?;
        println!(
            "{name:<14} {side:>5}²  source {source:8.3} ms  translated {translated:8.3} ms  {:.2}x",
            translated / source
        );
    }
    Ok(())
}

/// The milliseconds that the kernel `name` of each bundle takes. They take turns, and must agree.
fn medians(
    queue: &Queue,
    bundles: [&KernelBundle; 2],
    name: &str,
    side: usize,
) -> Result<[f64; 2]> {
    // Sums of small integers are exact, in any order.
    let input = queue.upload(&Vec::from_iter((0..side * side).map(|at| (at % 7) as f32)))?;
    let range = Range::xy(side, side).in_groups_of(Range::xy(TILE, TILE));
    let kernels = [bundles[0].kernel(name)?, bundles[1].kernel(name)?];
    let zeros = vec![0f32; side * side];
    let (mut out, mut results) = (queue.upload(&zeros)?, Vec::new());
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        for (kernel, times) in kernels.iter().zip(&mut times) {
            if round == 0 {
                out = queue.upload(&zeros)?;
            }
            let ((), time) = timed(|| {
                // SAFETY: the kernels stay within two matrices with this side.
                unsafe { queue.launch(kernel, range, (&mut out, &input, side as i32)) }?;
                Ok(queue.wait()?)
            })?;
            times.push(time);
            if round == 0 {
                results.push(queue.download(&out)?);
            }
        }
    }
    if results[0] != results[1] || results[0] == zeros {
        return Err(format!("kernel {name} gives a wrong result").into());
    }
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    }))
}

/// What `work` gives, and the milliseconds that it takes.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, 1e3 * start.elapsed().as_secs_f64()))
}
