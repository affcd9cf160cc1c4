//! Multiplies two matrices in tiles that fit local memory, and times it.

use dpctl::{KernelBundle, Queue, Range, SharedBuffer, Timer};

const SOURCE: &str = include_str!("kernels/matmul.cl");

fn main() -> dpctl::Result<()> {
    let queue = Queue::builder().profiling(true).build()?;
    if queue.device().info().profiling_timer_resolution == 0 {
        eprintln!("this driver has no clock");
        std::process::exit(77);
    }
    // Oclgrind interprets kernels, so it gets a small problem.
    let is_slow = queue.device().platform().name() == "Oclgrind";
    let [rows, inner, columns] = [500, 300, 400].map(|size| if is_slow { size / 10 } else { size });
    let tile = queue.device().info().max_work_group_size.isqrt().min(16);
    let bundle = KernelBundle::from_source(SOURCE)
        .define("TILE", tile)
        .build(&queue)?;
    let matmul = bundle.typed::<(u32, u32, u32, &[f32], &[f32], &mut [f32])>("matmul")?;

    // With a[i][k] = i and b[k][j] = j % 10, the product is inner * i * (j % 10).
    let a = queue.upload(&Vec::from_iter(
        (0..rows * inner).map(|n| (n / inner) as f32),
    ))?;
    let b = queue.upload(&Vec::from_iter(
        (0..inner * columns).map(|n| (n % columns % 10) as f32),
    ))?;
    let mut c = SharedBuffer::<f32>::zeroed(&queue, rows * columns)?;

    let range = Range::yx(rows, columns)
        .in_groups_of(Range::yx(tile, tile))
        .rounded_up();
    let mut multiply = || {
        let args = (rows as u32, inner as u32, columns as u32, &a, &b, &mut c);
        // SAFETY: the kernel stays within matrices of these shapes, and writes only `c`.
        unsafe { matmul.launch(&queue, range, args) }
    };
    // Some drivers finish compiling at the first launch.
    multiply()?;
    let timer = Timer::start(&queue)?;
    multiply()?;
    let time = timer.stop()?.device;

    for (n, &value) in c.read()?.iter().enumerate() {
        assert_eq!(value, (inner * (n / columns) * (n % columns % 10)) as f32);
    }
    let gflops = (2 * rows * inner * columns) as f64 / time.as_secs_f64() / 1e9;
    println!("{}: {time:.1?}, {gflops:.1} GFLOP/s", queue.device());
    Ok(())
}
