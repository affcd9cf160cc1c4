//! Allocation, the registry, the pool and deferred free.

use dpctl_core::*;
use dpctl_test_utils::{Driver, Setup, isolated, skip, test_driver};

use crate::rig::*;

const MIB: usize = 1 << 20;

#[test]
fn every_kind_and_alignment_works_on_every_tier() {
    on_every_tier(Setup::new(), || {
        let rig = Rig::new();
        for kind in KINDS {
            for alignment in [0, 1, 64, 256, 4096, 64 << 10, 2 * MIB] {
                let request = AllocationRequest {
                    alignment,
                    ..AllocationRequest::new(kind, 400)
                };
                let x = rig.queue.allocate(request).unwrap();
                assert_eq!(x.as_ptr().addr() % alignment.max(128), 0);
                if kind == UsmKind::Device {
                    fill(&rig.queue, x.as_ptr(), &5u32.to_ne_bytes(), 100, &[]).unwrap();
                } else {
                    Host::of(&x).words().fill(5);
                }
                rig.add(&rig.queue, &x, 2, &[]).wait().unwrap();
                assert!(kind == UsmKind::Device || Host::of(&x).words() == [7; 100]);
                assert_eq!(rig.download(&x), [7; 100]);
            }
        }
    });
}

#[test]
fn impossible_requests_are_refused_and_the_queue_still_works() {
    let rig = Rig::new();
    let ask = |bytes, alignment| {
        rig.queue.allocate(AllocationRequest {
            alignment,
            ..AllocationRequest::new(UsmKind::Shared, bytes)
        })
    };
    assert_refused(ask(0, 0), ErrorKind::InvalidArgument, &["0 bytes"]);
    assert_refused(
        ask(8, 48),
        ErrorKind::InvalidArgument,
        &["power of two", "48"],
    );
    let device = rig.queue.device();
    let limit = device.info().max_mem_alloc_size;
    for bytes in [limit as usize + 1, usize::MAX] {
        assert_refused(
            ask(bytes, 0),
            ErrorKind::OutOfMemory,
            &[
                "shared",
                &bytes.to_string(),
                &limit.to_string(),
                device.name(),
            ],
        );
    }
    assert_refused(ask(8, 1 << 63), ErrorKind::OutOfMemory, &["aligned to"]);
    assert_eq!(rig.download(&rig.words(UsmKind::Shared, 2, 9)), [9, 9]);
}

#[test]
fn the_registry_knows_exactly_the_live_bytes() {
    let (rig, other) = (Rig::new(), Rig::new());
    for (kind, bytes) in KINDS.into_iter().zip([4096, 1, 3 * MIB + 5]) {
        let (x, neighbour) = (rig.allocate(kind, bytes), rig.allocate(kind, bytes));
        let start = x.as_ptr();
        for offset in [0, bytes / 2, bytes - 1] {
            let info = rig
                .context
                .pointer_info(start.wrapping_byte_add(offset))
                .unwrap();
            assert_eq!(
                (info.kind, info.base, info.len, info.device),
                (kind, start, bytes, rig.queue.device())
            );
        }
        assert!(
            rig.context
                .pointer_info(start.wrapping_byte_add(bytes))
                .is_none()
        );
        assert!(other.context.pointer_info(start).is_none());
        drop(x);
        assert!(rig.context.pointer_info(start).is_none());
        assert!(rig.context.pointer_info(neighbour.as_ptr()).is_some());
    }
    assert!(rig.context.pointer_info((&raw const rig).cast()).is_none());
    assert!(rig.context.pointer_info(std::ptr::null()).is_none());
}

#[test]
fn a_wrong_free_frees_nothing() {
    let (rig, other) = (Rig::new(), Rig::new());
    let x = rig
        .queue
        .allocate_raw(AllocationRequest::new(UsmKind::Host, 64))
        .unwrap();
    // SAFETY: `x` is raw memory that nothing uses.
    let free = |context: &Context, pointer| unsafe { context.free(pointer) };
    assert_refused(
        free(&rig.context, x.wrapping_byte_add(8)),
        ErrorKind::InvalidPointer,
        &["8 bytes into"],
    );
    assert_refused(
        free(&other.context, x),
        ErrorKind::ContextMismatch,
        &["another context"],
    );
    assert_refused(
        free(&rig.context, (&raw const x).cast_mut().cast()),
        ErrorKind::InvalidPointer,
        &["not in any"],
    );
    free(&rig.context, x).unwrap();
    assert_refused(free(&rig.context, x), ErrorKind::InvalidPointer, &["freed"]);
}

#[test]
fn memory_dropped_under_a_pending_kernel_is_not_reused_until_it_ends() {
    let rig = Rig::new();
    for (kind, len) in KINDS.into_iter().zip([64, MIB, 64]) {
        let (queue, x) = (rig.queue(false), rig.words(kind, len, 0));
        let (address, gate) = (x.as_ptr(), Gate::on(&queue));
        let slow = rig.add(&queue, &x, 1, &[&gate.event]);
        drop((x, queue));
        let fresh = rig.words(kind, len, 7);
        assert_ne!(fresh.as_ptr(), address);
        drop(gate);
        slow.wait().unwrap();
        assert_eq!(rig.download(&fresh), vec![7; len]);
        rig.context.pool_stats().unwrap();
        assert_eq!(rig.allocate(kind, 4 * len).as_ptr(), address);
    }
}

#[test]
fn the_pool_reuses_caps_trims_and_switches_off() {
    isolated(
        Setup::new()
            .test_driver()
            .env("DPCTL_POOL_MAX_BYTES", "10M"),
        || {
            let rig = Rig::new();
            let from_driver = || test_driver::counters().allocated_bytes as usize;
            drop(rig.allocate(UsmKind::Device, 4 * MIB));
            let calls = test_driver::counters().calls;
            drop(rig.allocate(UsmKind::Device, 4 * MIB - 100));
            assert_eq!(test_driver::counters().calls, calls);

            let five: Vec<_> = (0..5)
                .map(|_| rig.allocate(UsmKind::Device, 4 * MIB))
                .collect();
            let stats = rig.context.pool_stats().unwrap();
            assert_eq!(
                (stats.used, stats.reserved, stats.cached, stats.limit),
                (20 * MIB, 20 * MIB, 0, 10 * MIB)
            );
            // Freed behind a command, and then nobody calls again.
            let gate = Gate::on(&rig.queue);
            drop(five);
            assert_eq!(from_driver(), 20 * MIB);
            drop(gate);
            eventually(8 * MIB, from_driver);

            rig.context.trim_pool().unwrap();
            eventually(0, from_driver);
            rig.context.set_pool_limit(0).unwrap();
            let small = rig.allocate(UsmKind::Shared, 100);
            assert_eq!(from_driver(), 100);
            drop(small);
            eventually(0, from_driver);
        },
    );
    isolated(Setup::new().env("DPCTL_POOL_MAX_BYTES", "plenty"), || {
        assert_refused(
            Context::new(&[default_device()], None),
            ErrorKind::InvalidArgument,
            &["DPCTL_POOL_MAX_BYTES", "plenty"],
        );
    });
}

#[test]
fn cached_and_deferred_memory_is_given_back_before_an_allocation_fails() {
    isolated(Setup::new().test_driver(), || {
        let rig = Rig::new();
        test_driver::set_budget(Some(9 * MIB as u64));
        drop(rig.allocate(UsmKind::Host, 4 * MIB));
        let busy = rig.allocate(UsmKind::Device, 4 * MIB);
        rig.queue
            .host_task(&[], |_| {
                std::thread::sleep(std::time::Duration::from_millis(100));
                Ok(())
            })
            .unwrap();
        drop(busy);
        let large = rig.allocate(UsmKind::Shared, 8 * MIB);
        let _without_a_slab = rig.allocate(UsmKind::Device, 4096);
        let more = rig
            .queue
            .allocate(AllocationRequest::new(UsmKind::Device, MIB));
        assert_refused(
            more,
            ErrorKind::OutOfMemory,
            &["1048576 bytes of device", "8392704 of its"],
        );
        drop(large);
        rig.allocate(UsmKind::Device, MIB);
    });
}

#[test]
fn an_allocation_gets_the_memory_that_another_thread_is_collecting() {
    isolated(Setup::new().driver(Driver::Pocl).test_driver(), || {
        let rig = Rig::new();
        test_driver::set_budget(Some(MIB as u64));
        // The other thread either caches the freed block, or gives it back to the driver.
        for limit in [MIB, 0].repeat(1000) {
            rig.context.set_pool_limit(limit).unwrap();
            drop(rig.allocate(UsmKind::Host, MIB / 2));
            let busy = rig.allocate(UsmKind::Device, MIB / 2);
            let gate = Gate::on(&rig.queue);
            drop(busy);
            std::thread::scope(|scope| {
                let large = scope.spawn(|| rig.allocate(UsmKind::Shared, MIB));
                drop(gate);
                while !large.is_finished() {
                    rig.context.pool_stats().unwrap();
                    std::thread::yield_now();
                }
            });
        }
    });
}

/// Calls `body` with a device of 1 GiB, and the limit on its deferred memory.
fn with_small_device(body: impl FnOnce(&Rig, usize)) {
    let setup = Setup::new().driver(Driver::Pocl);
    isolated(setup.env("POCL_MEMORY_LIMIT", "1"), || {
        let rig = Rig::new();
        let limit = rig.queue.device().info().global_mem_size as usize / 8;
        body(&rig, limit);
    });
}

#[test]
fn allocation_waits_for_freed_memory_once_too_much_of_it_is_deferred() {
    with_small_device(|rig, limit| {
        let crawl = rig.bundle.kernel("crawl").unwrap();
        let (bytes, mut peak) = (limit / 4, 0);
        for _ in 0..20 {
            let x = rig.allocate(UsmKind::Device, bytes);
            let steps = 20_000_000u32.to_ne_bytes();
            let args = [
                Arg::Pointer(x.as_ptr()),
                Arg::Scalar(ScalarType::U32, &steps),
            ];
            launch(&rig.queue, &crawl, 1, &args, &[]).unwrap();
            drop(x);
            let stats = rig.context.pool_stats().unwrap();
            assert!(stats.reserved <= limit + bytes, "{stats:?}");
            peak = peak.max(stats.deferred);
        }
        assert!(peak > limit, "the device kept up, so nothing had to wait");
    });
}

#[test]
fn allocation_does_not_wait_for_ever_for_memory_that_its_own_thread_holds_back() {
    with_small_device(|rig, limit| {
        let gate = Gate::on(&rig.queue);
        (0..8).for_each(|_| drop(rig.allocate(UsmKind::Device, limit / 4)));
        assert_eq!(rig.context.pool_stats().unwrap().deferred, 2 * limit);
        drop(gate);
        eventually(0, || rig.context.pool_stats().unwrap().deferred);
    });
}

#[test]
fn a_hundred_thousand_allocations_are_distinct_and_share_few_regions() {
    if is_on_buffer_tier() {
        skip!("the buffer tier has a region for each allocation");
    }
    isolated(Setup::new().test_driver(), || {
        let rig = Rig::new();
        let mut live: Vec<_> = (0..100_000)
            .map(|i| rig.allocate(UsmKind::Device, 1 + i % 1000))
            .collect();
        assert!(test_driver::counters().allocations < 200);
        live.sort_by_key(Allocation::as_ptr);
        for pair in live.windows(2) {
            assert!(pair[0].as_ptr().wrapping_byte_add(pair[0].size()) < pair[1].as_ptr());
            assert_eq!(
                rig.context.pointer_info(pair[0].as_ptr()).unwrap().len,
                pair[0].size()
            );
        }
        drop((live, rig));
        eventually(Default::default(), held);
    });
}

#[test]
fn the_tier_none_allocates_nothing_and_says_why() {
    isolated(Setup::new().env("DPCTL_MEMORY_TIER", "none"), || {
        let queue = Queue::cached(&default_device()).unwrap();
        assert!(!queue.device().has(Aspect::UsmDeviceAllocations));
        let result = queue.allocate(AllocationRequest::new(UsmKind::Device, 8));
        assert_refused(result, ErrorKind::Unsupported, &["DPCTL_MEMORY_TIER"]);
        queue.host_task(&[], |_| Ok(())).unwrap().wait().unwrap();
    });
}
