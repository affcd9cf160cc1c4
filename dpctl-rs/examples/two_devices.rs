//! Splits one job over two devices, or else over two halves of one.

use dpctl::{Context, Device, Queue, Selector, SharedBuffer};

const SOURCE: &str = "
    kernel void square(ulong first, global ulong *out) {
        ulong n = first + get_global_id(0);
        out[get_global_id(0)] = n * n;
    }";

/// Two devices that can share a context. A lone device that cannot be split does both halves.
fn two_devices() -> dpctl::Result<[Device; 2]> {
    let best = Selector::default().select()?;
    let mut devices = best.platform().devices();
    if devices.len() < 2 {
        let half = best.info().max_compute_units as usize / 2;
        devices = best
            .partition_by_counts(&[half, half])
            .unwrap_or_else(|reason| {
                println!("Using two queues on one device: {reason}");
                vec![best.clone(), best]
            });
    }
    Ok([devices[0].clone(), devices[1].clone()])
}

fn main() -> dpctl::Result<()> {
    let devices = two_devices()?;
    let context = Context::new(&devices)?;
    let queue_on = |device| Queue::builder().context(&context).device(device).build();
    let queues = [queue_on(&devices[0])?, queue_on(&devices[1])?];

    // Each device gets a buffer of its own, so that its memory can live next to it.
    let half = 500_000;
    let mut halves = Vec::new();
    for (index, queue) in queues.iter().enumerate() {
        let square = queue.compile(SOURCE)?.kernel("square")?;
        let mut out = SharedBuffer::<u64>::zeroed(queue, half)?;
        // SAFETY: each work-item writes its own element of `out`.
        unsafe { queue.launch(&square, half, ((index * half) as u64, &mut out))? };
        halves.push(out);
    }

    // Both are running by now.
    let squares = halves[0].read()?.iter().chain(halves[1].read()?);
    assert!(squares.zip(0u64..).all(|(&square, n)| square == n * n));
    for device in &devices {
        println!(
            "{half} squares on {} compute units of {device}",
            device.info().max_compute_units
        );
    }
    Ok(())
}
