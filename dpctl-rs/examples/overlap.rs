//! Streams data through a device in chunks, so that one chunk's copies overlap another's kernel.
//!
//! Three queues upload, compute and download. No event is passed around: each chunk's views order
//! its own three commands, and leave it independent of the other chunks.

use std::time::Instant;

use dpctl::{DeviceBuffer, HostBuffer, Queue};

const SOURCE: &str = "
    kernel void scramble(global uint *data) {
        uint value = data[get_global_id(0)];
        for (int round = 0; round < 16; round++) {
            value = rotate(value * 2654435761u, 13u);
        }
        data[get_global_id(0)] = value;
    }";

fn main() -> dpctl::Result<()> {
    let (upload, compute, download) = (Queue::new()?, Queue::new()?, Queue::new()?);
    // Oclgrind interprets kernels, so it gets a small problem.
    let is_slow = compute.device().platform().name() == "Oclgrind";
    let len: usize = if is_slow { 1 << 12 } else { 1 << 22 };
    let chunk_len = len / 8;
    let scramble = compute.compile(SOURCE)?.kernel("scramble")?;

    let input = HostBuffer::from_slice(&upload, &Vec::from_iter(0..len as u32))?;
    let mut work = DeviceBuffer::<u32>::zeroed(&compute, len)?;
    let mut output = HostBuffer::<u32>::zeroed(&download, len)?;

    let start = Instant::now();
    let sources = input.view(..)?.chunks(chunk_len)?;
    let chunks = work.view_mut(..)?.chunks(chunk_len)?;
    let results = output.view_mut(..)?.chunks(chunk_len)?;
    for ((source, mut chunk), result) in sources.zip(chunks).zip(results) {
        upload.copy(&mut chunk, source)?;
        // SAFETY: each work-item touches its own element of `chunk`.
        unsafe { compute.launch(&scramble, chunk.len(), (&mut chunk,))? };
        download.copy(result, &chunk)?;
    }
    let submitted = start.elapsed();
    let output = output.read()?;
    println!(
        "{}: submitted in {submitted:.1?}, done in {:.1?}",
        compute.device(),
        start.elapsed()
    );

    let on_host =
        |seed: u32| (0..16).fold(seed, |v, _| v.wrapping_mul(2_654_435_761).rotate_left(13));
    assert!(
        (0..len)
            .step_by(101)
            .all(|i| output[i] == on_host(i as u32))
    );
    Ok(())
}
