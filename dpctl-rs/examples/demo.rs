//! Lists the devices, then runs a tiled matrix product that feeds a reduction, and checks both.

use dpctl::{Device, DeviceBuffer, KernelBundle, Local, Queue, Range, SharedBuffer};

const SOURCE: &str = concat!(
    include_str!("kernels/matmul.cl"),
    include_str!("kernels/reduce.cl")
);
const ROWS: usize = 100;
const INNER: usize = 50;
const COLUMNS: usize = 70;
const TILE: usize = 16;
const GROUP: usize = 128;

fn main() -> dpctl::Result<()> {
    for device in Device::all()? {
        let filter = device.filter_string().unwrap_or_default();
        println!(
            "{filter:16} {device} (memory tier: {})",
            device.memory_tier()
        );
    }
    // Out of order: only the buffers say that the reduction follows the product.
    let queue = Queue::builder()
        .out_of_order(true)
        .profiling(true)
        .build()?;
    println!("Running on {}", queue.device());

    let bundle = KernelBundle::from_source(SOURCE)
        .define("TILE", TILE)
        .build(&queue)?;
    let matmul = bundle.typed::<(u32, u32, u32, &[f32], &[f32], &mut [f32])>("matmul")?;
    let reduce = bundle.typed::<(u32, &[f32], &mut [f32], Local<f32>)>("reduce")?;

    // Small whole numbers, so that every sum is exact in any order.
    let a_host: Vec<f32> = (0..ROWS * INNER).map(|i| (i % 7) as f32 - 2.0).collect();
    let b_host: Vec<f32> = (0..INNER * COLUMNS)
        .map(|i| (i % 11) as f32 - 4.0)
        .collect();
    let (a, b) = (queue.upload(&a_host)?, queue.upload(&b_host)?);
    let mut c = DeviceBuffer::<f32>::zeroed(&queue, ROWS * COLUMNS)?;
    let mut sums = SharedBuffer::<f32>::zeroed(&queue, c.len().div_ceil(GROUP))?;

    let tiles = Range::yx(ROWS, COLUMNS)
        .in_groups_of(Range::yx(TILE, TILE))
        .rounded_up();
    let args = (ROWS as u32, INNER as u32, COLUMNS as u32, &a, &b, &mut c);
    // SAFETY: the kernel stays within matrices of these shapes, and writes only `c`.
    let product = unsafe { matmul.launch(&queue, tiles, args)? };

    let groups = Range::x(c.len()).in_groups_of(GROUP).rounded_up();
    let args = (c.len() as u32, &c, &mut sums, Local::<f32>::new(GROUP));
    // SAFETY: the kernel reads within `c`, and writes one element of `sums` for each group.
    let reduction = unsafe { reduce.launch(&queue, groups, args)? };

    let expected: Vec<f32> = (0..ROWS * COLUMNS)
        .map(|i| (i / COLUMNS, i % COLUMNS))
        .map(|(row, column)| {
            (0..INNER)
                .map(|k| a_host[row * INNER + k] * b_host[k * COLUMNS + column])
                .sum()
        })
        .collect();
    let total = |values: &[f32]| values.iter().copied().map(f64::from).sum::<f64>();
    let sum = total(sums.read()?);
    assert!(
        queue.download(&c)? == expected,
        "the product differs from the host's"
    );
    assert_eq!(sum, total(&expected), "the sum differs from the host's");
    println!("{ROWS}x{INNER} times {INNER}x{COLUMNS}, and its sum of {sum}, match the host's");

    // Some drivers have no clock.
    if queue.device().info().profiling_timer_resolution > 0 {
        println!(
            "product: {:.1?} on the device",
            product.profile()?.duration()
        );
        println!("sum: {:.1?} on the device", reduction.profile()?.duration());
    }
    Ok(())
}
