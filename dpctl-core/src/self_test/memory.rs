//! Checks of allocations, copies, fills and moves.

use std::time::Duration;

use super::rig::{KINDS, OnHost, Rig, add, compare, line, random_bytes};
use super::{HELD, Verdict};
use crate::arg::{Arg, ScalarType, UsmKind};
use crate::context::AllocationRequest;
use crate::device::Device;
use crate::error::{ErrorKind, Result, bail};

const HOST_VISIBLE: [UsmKind; 2] = [UsmKind::Shared, UsmKind::Host];

pub(super) fn allocations(device: &Device) -> Result<Verdict> {
    let (rig, mut live) = (Rig::new(device)?, Vec::new());
    for kind in KINDS {
        for (bytes, alignment) in [(1, 0), (100, 0), (100, 0), (5000, 4096), (1 << 20, 0)] {
            let memory = rig.queue.allocate(AllocationRequest {
                alignment,
                ..AllocationRequest::new(kind, bytes)
            })?;
            if memory.as_ptr().addr() % alignment.max(128) != 0 {
                bail!(Driver, "{memory:?} is not aligned");
            }
            let contents = random_bytes(live.len() as u64, bytes);
            rig.write(&memory, &contents)?;
            live.push((memory, contents));
        }
    }
    for (memory, contents) in &live {
        rig.expect(format_args!("{memory:?}"), memory, contents)?;
    }
    HELD
}

pub(super) fn copies(device: &Device) -> Result<Verdict> {
    let rig = Rig::new(device)?;
    let small = KINDS
        .iter()
        .flat_map(|&to| KINDS.map(|from| (to, from, 70_001)));
    // This one is large enough for the paths that share a copy among threads.
    let large = (UsmKind::Device, UsmKind::Device, 9 << 20);
    for (seed, (to_kind, from_kind, bytes)) in (0..).zip(small.chain([large])) {
        let (source, mut expected) = (random_bytes(seed, bytes), random_bytes(!seed, bytes));
        let (from, to) = (
            rig.upload(from_kind, &source)?,
            rig.upload(to_kind, &expected)?,
        );
        let (target, origin) = (
            to.as_ptr().wrapping_byte_add(3),
            from.as_ptr().wrapping_byte_add(1),
        );
        // SAFETY: both sides are the context's memory, which nothing else uses.
        unsafe { rig.queue.copy(target, origin, bytes - 8, &[]) }?;
        expected[3..][..bytes - 8].copy_from_slice(&source[1..][..bytes - 8]);
        let what = format!("a copy from {from_kind} to {to_kind} memory");
        rig.expect(what, &to, &expected)?;

        let mut fetched = vec![0; bytes];
        let (target, origin) = (fetched.as_mut_ptr().cast(), to.as_ptr());
        // SAFETY: the vector outlives the wait.
        unsafe { (rig.queue).copy_eagerly(target, origin, bytes, &[], Duration::MAX) }?.wait()?;
        compare(
            format_args!("a blocking copy from {to_kind} memory"),
            &fetched,
            &expected,
        )?;
    }
    HELD
}

pub(super) fn fills(device: &Device) -> Result<Verdict> {
    const BYTES: usize = 100_000;

    let rig = Rig::new(device)?;
    let cases = [(1, 1), (4, 4), (4, 3), (3, 0), (16, 32), (128, 128)].map(|(width, offset)| {
        let (pattern, count) = (random_bytes(width as u64, width), (BYTES - 200) / width);
        let mut expected = vec![0; BYTES];
        expected[offset..][..count * width].copy_from_slice(&pattern.repeat(count));
        (pattern, count, offset, expected)
    });
    for kind in KINDS {
        for (pattern, count, offset, expected) in &cases {
            let memory = rig.upload(kind, &vec![0; BYTES])?;
            let start = memory.as_ptr().wrapping_byte_add(*offset);
            // SAFETY: it is the context's memory, which nothing else uses.
            unsafe { rig.queue.fill(start, pattern, *count, &[]) }?;
            let what = format!("a fill of {kind} memory with {} bytes", pattern.len());
            rig.expect(what, &memory, expected)?;
        }
    }
    // From now on, memory that the library does not know may be other code's SVM.
    rig.context().native(false)?;
    for (pattern, count, offset, expected) in &cases {
        let mut ordinary = vec![0u8; BYTES];
        let start = ordinary[*offset..].as_mut_ptr().cast();
        // SAFETY: the range lies in the vector, which outlives the wait.
        unsafe { rig.queue.fill(start, pattern, *count, &[]) }?.wait()?;
        compare("a fill of ordinary memory", &ordinary, expected)?;
    }
    HELD
}

pub(super) fn host_writes(device: &Device) -> Result<Verdict> {
    let rig = Rig::new(device)?;
    let kernel = rig.kernel("add")?;
    for kind in HOST_VISIBLE {
        let memory = rig.allocate(kind, 1000)?;
        // The first round finds the memory as it was allocated, and the others as a wait returned it.
        for (seed, step) in (0..).zip(["launch", "fill", "copy", "launch"]) {
            let mut expected = random_bytes(seed, memory.size());
            // SAFETY: no command is in flight.
            unsafe { OnHost::of(&memory).bytes() }.copy_from_slice(&expected);
            match step {
                "launch" => {
                    add(&rig.queue, &kernel, &memory, 1, &[])?.wait()?;
                    expected
                        .iter_mut()
                        .for_each(|byte| *byte = byte.wrapping_add(1));
                }
                "fill" => {
                    // SAFETY: it is the context's memory, which nothing else uses.
                    unsafe { rig.queue.fill(memory.as_ptr(), &[7], 8, &[]) }?.wait()?;
                    expected[..8].fill(7);
                }
                _ => {
                    rig.write(&memory, &[9; 8])?;
                    expected[..8].fill(9);
                }
            }
            let what = format!("{kind} memory after the host's writes and a {step}");
            // SAFETY: no command is in flight.
            compare(what, unsafe { OnHost::of(&memory).bytes() }, &expected)?;
        }
    }
    HELD
}

pub(super) fn neighbours(device: &Device) -> Result<Verdict> {
    let rig = Rig::new(device)?;
    let kernel = rig.kernel("add")?;
    for kind in HOST_VISIBLE {
        let (moved, kept) = (rig.upload(kind, &[0; 64])?, rig.upload(kind, &[0; 64])?);
        for round in 1..=20 {
            let added = add(&rig.queue, &kernel, &moved, 1, &[])?;
            // The host writes while the kernel runs, or else just before its memory comes back.
            if round % 2 == 0 {
                added.wait_quietly()?;
            }
            // SAFETY: no command uses this allocation.
            unsafe { OnHost::of(&kept).bytes() }.fill(round);
            added.wait()?;
            for (memory, writer) in [(&moved, "a kernel"), (&kept, "the host")] {
                let what = format!("the {kind} memory that {writer} wrote");
                // SAFETY: no command is in flight.
                compare(what, unsafe { OnHost::of(memory).bytes() }, &[round; 64])?;
            }
        }
    }
    HELD
}

pub(super) fn views(device: &Device) -> Result<Verdict> {
    const HALF: usize = 4096;

    let (rig, mut refused) = (Rig::new(device)?, Vec::new());
    let (kernel, range) = (rig.kernel("add")?, line(64)?);
    for kind in KINDS {
        // The second allocation may lie some way into one of the driver's.
        let _first = rig.upload(kind, &[0; 2 * HALF])?;
        let memory = rig.upload(kind, &[1; 2 * HALF])?;
        let second_half = memory.as_ptr().wrapping_byte_add(HALF);
        let added = rig.queue.with_buffer_view(second_half, HALF, |view| {
            let args = [Arg::Buffer(view), Arg::Scalar(ScalarType::U8, &[2])];
            // SAFETY: the view is live, and larger than the range.
            unsafe { rig.queue.launch(&kernel, &range, &args, &[]) }?.wait()
        });
        match added {
            Err(error) if error.kind() == ErrorKind::Unsupported => refused.push(kind.to_string()),
            added => {
                added??;
                let mut expected = [1; 2 * HALF];
                expected[HALF..][..64].fill(3);
                rig.expect(
                    format_args!("{kind} memory after a launch on its view"),
                    &memory,
                    &expected,
                )?;
            }
        }
    }
    match refused.len() {
        0 => HELD,
        3 => Ok(Verdict::Skipped("every view is refused".into())),
        _ => Ok(Verdict::Held(format!(
            "refused for {} memory",
            refused.join(" and ")
        ))),
    }
}
