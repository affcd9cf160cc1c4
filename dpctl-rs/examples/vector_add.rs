//! Adds two vectors on the best device.

use dpctl::{DeviceBuffer, Queue};

const SOURCE: &str = "
    kernel void add(global const float *a, global const float *b, global float *sum) {
        size_t i = get_global_id(0);
        sum[i] = a[i] + b[i];
    }";

fn main() -> dpctl::Result<()> {
    let queue = Queue::new()?;
    let add = queue
        .compile(SOURCE)?
        .typed::<(&[f32], &[f32], &mut [f32])>("add")?;

    let numbers: Vec<f32> = (0..100_000).map(|i| i as f32).collect();
    let a = queue.upload(&numbers)?;
    let b = queue.upload(&vec![0.5f32; a.len()])?;
    let mut sum = DeviceBuffer::<f32>::zeroed(&queue, a.len())?;

    // SAFETY: work-item `i` touches element `i`, and all three buffers have one for each.
    unsafe { add.launch(&queue, a.len(), (&a, &b, &mut sum))? };

    let sum = queue.download(&sum)?;
    assert!(sum.iter().zip(&numbers).all(|(sum, a)| *sum == a + 0.5));
    println!(
        "{} added {} pairs: {:?} ...",
        queue.device(),
        sum.len(),
        &sum[..4]
    );
    Ok(())
}
