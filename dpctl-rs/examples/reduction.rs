//! Adds up 100,000 numbers in local memory, in passes that never return to the host.

use dpctl::{DeviceBuffer, Local, Queue, Range};

fn main() -> dpctl::Result<()> {
    let queue = Queue::new()?;
    let reduce =
        queue
            .compile(include_str!("kernels/reduce.cl"))?
            .typed::<(u32, &[f32], &mut [f32], Local<f32>)>("reduce")?;
    let group = 1 << reduce.kernel().info().work_group_size.clamp(2, 256).ilog2();

    let numbers: Vec<f32> = (0..100_003).map(|i| (i % 10) as f32).collect();
    let mut values = queue.upload(&numbers)?;
    while values.len() > 1 {
        let mut sums = DeviceBuffer::zeroed(&queue, values.len().div_ceil(group))?;
        let range = Range::x(values.len()).in_groups_of(group).rounded_up();
        let args = (
            values.len() as u32,
            &values,
            &mut sums,
            Local::<f32>::new(group),
        );
        // SAFETY: the kernel reads within `values`, and writes one element of `sums` per group.
        unsafe { reduce.launch(&queue, range, args)? };
        // The old buffer's memory stays until the kernel has finished with it.
        values = sums;
    }

    let sum = queue.download(&values)?[0];
    assert_eq!(sum, numbers.iter().sum());
    println!("{} says that the sum is {sum}", queue.device());
    Ok(())
}
