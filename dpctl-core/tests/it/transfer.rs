//! Copies, fills and hints.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use dpctl_core::*;
use dpctl_test_utils::{Mode, Quirk, Setup, isolated, skip, test_driver};

use crate::rig::*;

fn at(memory: &Allocation, offset: usize) -> *mut c_void {
    memory.as_ptr().wrapping_byte_add(offset)
}

fn bytes_of(rig: &Rig, memory: &Allocation) -> Vec<u8> {
    bytemuck::cast_slice(&rig.download(memory)).to_vec()
}

#[test]
fn copies_run_between_all_kinds_of_memory_on_every_tier() {
    on_every_tier(Setup::new(), || {
        let rig = Rig::new();
        // Small ones may run on the calling thread.
        for len in [100, 100_000] {
            let data: Vec<u8> = (0..len).map(|i| (i % 251) as u8).collect();
            for (a, b) in KINDS.into_iter().flat_map(|a| KINDS.map(|b| (a, b))) {
                let (a, b, queue) = (
                    rig.allocate(a, len + 8),
                    rig.allocate(b, len + 8),
                    rig.queue(false),
                );
                let (mut first, mut second) = (vec![0u8; len], vec![0u8; len]);
                let mut last = Event::completed();
                let hops = [
                    data.as_ptr().cast_mut().cast(),
                    at(&a, 3),
                    at(&b, 8),
                    first.as_mut_ptr().cast(),
                    second.as_mut_ptr().cast(),
                ];
                for hop in hops.windows(2) {
                    last = copy(&queue, hop[1], hop[0], len, &[&last]).unwrap();
                }
                last.wait().unwrap();
                assert!(second == data);
            }
        }
    });
}

#[test]
fn fills_of_any_width_and_offset_touch_only_their_range() {
    on_every_tier(Setup::new(), || {
        let rig = Rig::new();
        let profiling = QueueOptions {
            profiling: true,
            ..options(false)
        };
        let through_the_driver = Queue::new(&rig.context, rig.queue.device(), profiling).unwrap();
        for queue in [&rig.queue, &through_the_driver] {
            for (width, offset) in (1..=16).flat_map(|width| [(width, 0), (width, 5)]) {
                let pattern: Vec<u8> = (1..=width as u8).collect();
                let mut expected = vec![0; 1024];
                expected[offset..][..width * 61].copy_from_slice(&pattern.repeat(61));

                let x = rig.words(KINDS[width % 3], 256, 0);
                fill(queue, at(&x, offset), &pattern, 61, &[])
                    .unwrap()
                    .wait()
                    .unwrap();
                assert_eq!(bytes_of(&rig, &x), expected, "{width} at {offset}");
                let mut ordinary = vec![0u8; 1024];
                fill(
                    queue,
                    ordinary[offset..].as_mut_ptr().cast(),
                    &pattern,
                    61,
                    &[],
                )
                .unwrap()
                .wait()
                .unwrap();
                assert_eq!(ordinary, expected);
            }
        }
    });
}

#[test]
fn bad_ranges_are_refused_and_nothing_is_written() {
    use ErrorKind::{ContextMismatch, InvalidArgument, InvalidPointer};
    let (rig, other) = (Rig::new(), Rig::new());
    let (queue, [x, y]) = (
        &rig.queue,
        [1, 2].map(|value| rig.words(UsmKind::Shared, 64, value)),
    );
    let (freed, foreign) = (
        rig.allocate(UsmKind::Shared, 256).as_ptr(),
        other.allocate(UsmKind::Device, 256),
    );
    let mut large = [0u8; 512];

    assert_refused(
        copy(queue, at(&x, 8), large.as_ptr().cast(), 249, &[]),
        InvalidPointer,
        &["destination", "249", "offset 8", "256"],
    );
    assert_refused(
        copy(queue, large.as_mut_ptr().cast(), at(&x, 0), 257, &[]),
        InvalidPointer,
        &["source", "257"],
    );
    assert_refused(
        copy(queue, at(&x, 256), at(&y, 0), 1, &[]),
        InvalidPointer,
        &["past the end"],
    );
    assert_refused(
        copy(queue, at(&x, 0), at(&y, 0), usize::MAX, &[]),
        InvalidPointer,
        &["no memory can"],
    );
    assert_refused(
        copy(queue, at(&x, 0), at(&x, 15), 16, &[]),
        InvalidPointer,
        &["overlap"],
    );
    assert_refused(
        copy(
            queue,
            large.as_mut_ptr().cast(),
            large.as_ptr().cast(),
            4,
            &[],
        ),
        InvalidPointer,
        &["overlap"],
    );
    assert_refused(
        copy(queue, at(&x, 0), null(), 4, &[]),
        InvalidPointer,
        &["source is null"],
    );
    assert_refused(
        copy(queue, at(&x, 0), freed, 4, &[]),
        InvalidPointer,
        &["freed"],
    );
    assert_refused(
        copy(queue, at(&x, 0), foreign.as_ptr(), 4, &[]),
        ContextMismatch,
        &["another context"],
    );
    assert_refused(
        fill(queue, at(&x, 4), &[0; 4], 64, &[]),
        InvalidPointer,
        &["past the end"],
    );
    assert_refused(
        fill(queue, at(&x, 0), &[0; 16], usize::MAX / 8 + 2, &[]),
        InvalidPointer,
        &["larger than any"],
    );
    assert_refused(
        fill(queue, at(&x, 0), &[], 1, &[]),
        InvalidArgument,
        &["pattern"],
    );
    assert_refused(
        fill(queue, null_mut(), &[0], 0, &[]),
        InvalidPointer,
        &["null"],
    );
    assert_refused(
        queue.prefetch(at(&x, 1), 256, &[]),
        InvalidPointer,
        &["past the end"],
    );
    assert_refused(queue.prefetch(null(), 0, &[]), InvalidPointer, &["null"]);
    queue.wait().unwrap();
    assert_eq!(
        (rig.download(&x), rig.download(&y), large),
        (vec![1; 64], vec![2; 64], [0; 512])
    );
}

#[test]
#[cfg(target_os = "linux")]
fn ordinary_memory_may_start_exactly_where_an_allocation_ends() {
    // Intel's driver gives large allocations whole pages.
    isolated(Setup::new().driver(dpctl_test_utils::Driver::Intel), || {
        let (rig, bytes) = (Rig::new(), 4 << 20);
        let map_after = |x: Allocation| {
            let end = at(&x, bytes);
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
            // SAFETY: the mapping replaces nothing.
            let page = unsafe { libc::mmap(end, 4096, libc::PROT_WRITE, flags, -1, 0) };
            (page == end).then_some((x, page))
        };
        let all: Vec<_> = (0..8)
            .map(|_| rig.words(UsmKind::Device, bytes / 4, 0))
            .collect();
        // They may lie side by side, so every other one makes way.
        let kept: Vec<_> = all.into_iter().step_by(2).collect();
        rig.context.trim_pool().unwrap();
        let Some((x, page)) = kept.into_iter().find_map(map_after) else {
            skip!("the page after each allocation is in use");
        };
        fill(&rig.queue, page, &[7], 4096, &[]).unwrap();
        copy(&rig.queue, x.as_ptr(), page, 4, &[]).unwrap();
        rig.queue.wait().unwrap();
        assert_eq!(rig.download(&x)[..2], [0x0707_0707, 0]);
    });
}

#[test]
fn a_fill_of_more_bytes_than_32_bits_count_reaches_its_end() {
    if default_device().platform().known_vendor() != PlatformVendor::Nvidia {
        skip!("only NVIDIA's driver miscounts, and a CPU takes long over 4 GiB");
    }
    // Without tuning, the pattern stays one byte wide.
    isolated(Setup::new().env("DPCTL_TUNING", "off"), || {
        let (rig, bytes) = (Rig::new(), (1 << 32) + 4096);
        let (x, mut last) = (rig.allocate(UsmKind::Device, bytes), 0u8);
        fill(&rig.queue, x.as_ptr(), &[7], bytes, &[]).unwrap();
        copy(
            &rig.queue,
            (&raw mut last).cast(),
            at(&x, bytes - 1),
            1,
            &[],
        )
        .unwrap();
        rig.queue.wait().unwrap();
        assert_eq!(last, 7);
    });
}

#[test]
fn empty_commands_and_hints_keep_their_place_in_the_order() {
    on_every_tier(Setup::new(), || {
        let rig = Rig::new();
        let (queue, x) = (rig.queue(false), rig.words(UsmKind::Shared, 8, 1));
        let gate = Gate::on(&rig.queue);
        let (after, ordinary) = (&[&gate.event], [0u8; 8]);
        let args = [
            Arg::Pointer(x.as_ptr()),
            Arg::Scalar(ScalarType::U32, &[1; 4]),
        ];
        let events = [
            copy(&queue, null_mut(), null(), 0, after),
            fill(&queue, x.as_ptr(), &[9], 0, after),
            launch(&queue, &rig.add, 0, &args, after),
            queue.prefetch(x.as_ptr(), 0, after),
            queue.prefetch(x.as_ptr(), 32, after),
            queue.prefetch(ordinary.as_ptr().cast(), 8, after),
            queue.mem_advise(x.as_ptr(), 32, 0, after),
            queue.mem_advise(null(), 99, -7, after),
        ]
        .map(Result::unwrap);
        assert_held_back(&events[0]);
        assert!(!events.iter().any(Event::has_ended));
        drop(gate);
        queue.wait().unwrap();
        assert_eq!(Host::of(&x).words(), [1; 8]);
    });
}

#[test]
fn a_small_copy_never_runs_ahead_of_its_queue_or_dependencies() {
    let rig = Rig::new();
    for ordered in [true, false] {
        let (x, mut out) = (rig.words(UsmKind::Host, 1, 1), 0u32);
        let gate = Gate::on(&rig.queue);
        let kernel = rig.add(&rig.queue, &x, 1, &[]);
        let event = match ordered {
            true => copy(&rig.queue, (&raw mut out).cast(), x.as_ptr(), 4, &[]),
            false => copy(
                &rig.queue(false),
                (&raw mut out).cast(),
                x.as_ptr(),
                4,
                &[&kernel],
            ),
        };
        drop(gate);
        event.unwrap().wait().unwrap();
        assert_eq!(out, 2);
    }
}

#[test]
fn another_contexts_host_memory_serves_a_copy_and_outlives_it() {
    let (rig, other) = (Rig::new(), Rig::new());
    let (x, source) = (
        rig.words(UsmKind::Device, 64, 0),
        other.words(UsmKind::Host, 64, 3),
    );
    let gate = Gate::on(&rig.queue);
    let result = copy(&rig.queue, x.as_ptr(), source.as_ptr(), 256, &[]);
    if other.context.memory_tier() <= MemoryTier::CoarseSvm {
        return assert_refused(result, ErrorKind::ContextMismatch, &["another context"]);
    }
    drop(source);
    let _successor = other.words(UsmKind::Host, 64, 4);
    drop(gate);
    result.unwrap().wait().unwrap();
    assert_eq!(rig.download(&x), [3; 64]);
}

#[test]
fn a_large_fill_keeps_its_pattern_across_the_threads_that_share_it() {
    let rig = Rig::new();
    let (pattern, count) = ([1, 2, 3, 4, 5, 6, 7], 1_300_001);
    let x = rig.words(UsmKind::Device, 7 * count / 4 + 2, 0);
    fill(&rig.queue, at(&x, 1), &pattern, count, &[])
        .unwrap()
        .wait()
        .unwrap();
    let bytes = bytes_of(&rig, &x);
    assert!(bytes[1..][..7 * count] == pattern.repeat(count));
    assert_eq!((bytes[0], bytes[7 * count + 1]), (0, 0));
}

#[test]
fn prefetch_migrates() {
    isolated(Setup::new().mode(Mode::Discrete), || {
        let rig = Rig::new();
        let x = rig.allocate(UsmKind::Shared, 4096);
        rig.queue.prefetch(x.as_ptr(), 4096, &[]).unwrap();
        let counters = test_driver::counters();
        let migrations = u64::from(rig.context.platform().known_vendor() != PlatformVendor::Nvidia);
        assert_eq!(
            (counters.migrations, counters.bytes_to_device),
            (migrations, 4096)
        );
        rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
        assert_eq!(test_driver::counters().bytes_to_device, 4096);
    });
}

#[test]
fn large_copies_are_staged_and_large_fills_widened_where_that_pays() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        let len = (9 << 20) + 12;
        let data: Vec<u8> = (0..len).map(|i| (i % 251) as u8).collect();
        let x = rig.allocate(UsmKind::Device, len);
        let gate = Gate::on(&rig.queue);
        let upload = copy(&rig.queue, x.as_ptr(), data.as_ptr().cast(), len, &[]).unwrap();
        fill(&rig.queue, at(&x, 3), &[7, 8], 1 << 20, &[]).unwrap();
        assert_held_back(&upload);
        drop(gate);
        rig.queue.wait().unwrap();
        let mut expected = data;
        expected[3..][..2 << 20].copy_from_slice(&[7, 8].repeat(1 << 20));
        assert!(bytes_of(&rig, &x) == expected);
        assert!(
            test_driver::counters().live.buffers > 0,
            "nothing was staged"
        );
        drop((x, upload, rig));
        eventually(Default::default(), held);
    });
}

#[test]
fn an_upload_sends_what_the_download_before_it_fetches() {
    let pass_through_the_host = || {
        let rig = Rig::new();
        let (other, mut between) = (rig.queue(true), [0u32; 8]);
        let [x, y] = [0; 2].map(|_| rig.words(UsmKind::Device, 8, 0));
        let between = between.as_mut_ptr().cast::<c_void>();
        for round in 1..=40 {
            rig.add(&rig.queue, &x, 1, &[]);
            let down = copy(&rig.queue, between, x.as_ptr(), 32, &[]).unwrap();
            let (queue, after) = match round % 2 {
                0 => (&rig.queue, &[][..]),
                _ => (&other, &[&down][..]),
            };
            let up = copy(queue, y.as_ptr(), between.wrapping_byte_add(16), 16, after);
            up.unwrap().wait().unwrap();
            assert_eq!(rig.download(&y)[..4], [round; 4]);
        }
        // Once other code has the context, it is the driver that fills ordinary memory.
        rig.context.native(false).unwrap();
        for round in 1..=40u32 {
            rig.add(&rig.queue, &x, 1, &[]);
            fill(&rig.queue, between, &round.to_ne_bytes(), 8, &[]).unwrap();
            copy(&rig.queue, y.as_ptr(), between, 32, &[]).unwrap();
            rig.queue.wait().unwrap();
            assert_eq!(rig.download(&y), [round; 8]);
        }
    };
    for tier in ["coarse", "buffer"] {
        let setup = Setup::new()
            .strict(1)
            .mode(Mode::Quirk(Quirk::UploadsReadEarly));
        isolated(setup.env("DPCTL_MEMORY_TIER", tier), pass_through_the_host);
    }
    pass_through_the_host();
}
