//! Checks of queues and events.

use std::thread;
use std::time::Duration;

use super::rig::{Download, KINDS, Rig, add, hold_up, options};
use super::{HELD, Verdict};
use crate::arg::UsmKind;
use crate::context::Context;
use crate::device::Device;
use crate::error::{ErrorKind, Result, bail, error};
use crate::queue::QueueOptions;
use crate::threads::poll_for;

pub(super) fn progress(device: &Device) -> Result<Verdict> {
    const PATIENCE: Duration = Duration::from_secs(10);

    let (rig, elsewhere) = (Rig::new(device)?, Rig::new(device)?);
    let (kernel, other) = (rig.kernel("add")?, rig.another_queue(options(false))?);
    let memory = rig.upload(UsmKind::Device, &[0; 64])?;
    let first = add(&rig.queue, &kernel, &memory, 1, &[])?;
    let second = add(&other, &kernel, &memory, 1, &[&first])?;
    let bridged = elsewhere.queue.marker(&[&second])?;
    let last = add(&rig.queue, &kernel, &memory, 1, &[&bridged])?;
    if !poll_for(PATIENCE, || last.has_ended()) {
        bail!(
            Driver,
            "commands that nobody waits for have not ended after {PATIENCE:?}"
        );
    }
    rig.expect("the result of three launches", &memory, &[3; 64])?;
    HELD
}

pub(super) fn order(device: &Device) -> Result<Verdict> {
    static NINES: [u8; 64] = [9; 64];

    let rig = Rig::new(device)?;
    let kernel = rig.kernel("add")?;
    for (in_order, name) in [(true, "an in-order"), (false, "an out-of-order")] {
        let queue = rig.another_queue(options(in_order))?;
        let barrier = || (!in_order).then(|| queue.barrier(&[])).transpose();
        for kind in KINDS {
            let memory = rig.upload(kind, &[1; 64])?;
            hold_up(&queue)?;
            // Some drivers let work overtake a barrier only if a second one follows it.
            barrier().and(barrier())?;
            add(&queue, &kernel, &memory, 1, &[])?;
            barrier()?;
            let download = Download::start(&queue, &memory)?;
            barrier()?;
            // SAFETY: the source is static, and the queue's order covers the destination.
            unsafe { queue.copy(memory.as_ptr(), NINES.as_ptr().cast(), NINES.len(), &[]) }?;
            queue.wait()?;
            download.expect(
                format_args!("a download of {kind} memory on {name} queue"),
                &[2; 64],
            )?;
            rig.expect(
                format_args!("an upload to {kind} memory on {name} queue"),
                &memory,
                &NINES,
            )?;

            let onward = rig.upload(kind, &[0; 64])?;
            add(&queue, &kernel, &memory, 1, &[])?;
            barrier()?;
            Download::start(&queue, &memory)?.pass_on(&queue, &onward)?;
            rig.expect(
                format_args!("an upload of a pending download on {name} queue"),
                &onward,
                &[10; 64],
            )?;
        }
    }
    HELD
}

pub(super) fn profiling(device: &Device) -> Result<Verdict> {
    if !device.info().queue_profiling {
        return Ok(Verdict::Skipped("the device has no profiling".into()));
    }
    let rig = Rig::new(device)?;
    let queue = rig.another_queue(QueueOptions {
        profiling: true,
        ..options(true)
    })?;
    let (kernel, memory) = (rig.kernel("add")?, rig.upload(UsmKind::Device, &[0; 64])?);
    let events = [
        ("launch", add(&queue, &kernel, &memory, 1, &[])?),
        ("barrier", queue.barrier(&[])?),
    ];
    for (name, event) in events {
        let times = match event.profile() {
            // The library has seen that the driver's times are made up, and gives none.
            Err(error) if error.kind() == ErrorKind::Profiling && error.opencl_code().is_none() => {
                return Ok(Verdict::Skipped(error.to_string()));
            }
            times => times?,
        };
        if times.end == 0 || times.start > times.end {
            bail!(Driver, "a {name} has the times {times:?}");
        }
    }
    HELD
}

pub(super) fn threads(device: &Device) -> Result<Verdict> {
    const ROUNDS: u8 = 50;

    let rig = Rig::new(device)?;
    let kernel = rig.kernel("add")?;
    let work = |kind| -> Result<()> {
        let (queue, memory) = (
            rig.another_queue(options(false))?,
            rig.upload(kind, &[0; 64])?,
        );
        for _ in 0..ROUNDS {
            let _temporary = rig.allocate(kind, 1 << 20)?;
            add(&queue, &kernel, &memory, 1, &[])?.wait()?;
        }
        rig.expect(
            format_args!("one thread's {kind} memory"),
            &memory,
            &[ROUNDS; 64],
        )
    };
    thread::scope(|scope| {
        let start = |kind| thread::Builder::new().spawn_scoped(scope, move || work(kind));
        KINDS.map(start).into_iter().try_for_each(|started| {
            let thread =
                started.map_err(|error| error!(Driver, "cannot start a thread: {error}"))?;
            thread
                .join()
                .map_err(|_| error!(Driver, "a thread panicked"))?
        })
    })?;
    HELD
}

pub(super) fn devices(device: &Device) -> Result<Verdict> {
    let Some(peer) = device
        .platform()
        .devices()
        .iter()
        .find(|&peer| peer != device)
    else {
        return Ok(Verdict::Skipped("the platform has one device".into()));
    };
    // Some drivers answer for a context's first device alone, so ours is the second.
    let context = Context::new(&[peer.clone(), device.clone()], None)?;
    let (theirs, ours) = (Rig::on(&context, peer)?, Rig::on(&context, device)?);
    let (kernel, mut refused) = (ours.kernel("add")?, Vec::new());
    for kind in KINDS {
        let (from, to) = (theirs.upload(kind, &[1; 64])?, ours.upload(kind, &[0; 64])?);
        // SAFETY: both sides are the context's memory, which nothing else uses.
        unsafe { ours.queue.copy(to.as_ptr(), from.as_ptr(), 64, &[]) }?;
        add(&ours.queue, &kernel, &to, 1, &[])?;
        ours.expect(
            format_args!("a copy of {kind} memory from {peer}"),
            &to,
            &[2; 64],
        )?;
        match add(&ours.queue, &kernel, &from, 2, &[]) {
            Err(error) if error.kind() == ErrorKind::ContextMismatch => {
                refused.push(kind.to_string())
            }
            added => {
                added?.wait()?;
                theirs.expect(
                    format_args!("a launch on {kind} memory of {peer}"),
                    &from,
                    &[3; 64],
                )?;
            }
        }
    }
    if refused.is_empty() {
        return HELD;
    }
    let kinds = refused.join(" and ");
    Ok(Verdict::Held(format!(
        "launches refuse the other device's {kinds} memory"
    )))
}
