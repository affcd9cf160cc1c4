//! Launches: ranges, pointer arguments, and the cost of the path.

use dpctl_core::*;
use dpctl_test_utils::{CountingAllocator, Setup, isolated, skip, test_driver};

use crate::rig::*;

#[test]
fn a_range_reaches_the_kernel_in_the_order_it_names() {
    let rig = Rig::new();
    let (kernel, out) = (
        rig.bundle.kernel("sizes").unwrap(),
        rig.allocate(UsmKind::Shared, 24),
    );
    for (order, expected) in [
        (AxisOrder::FastestFirst, [2, 6, 20, 1, 3, 5]),
        (AxisOrder::FastestLast, [20, 6, 2, 5, 3, 1]),
    ] {
        let [global, local] =
            [[2, 6, 20], [1, 3, 5]].map(|extents| Extents::new(&extents, order).unwrap());
        let range = NdRange {
            global,
            local: Some(local),
            offset: None,
        };
        // SAFETY: the kernel writes six words.
        unsafe {
            rig.queue
                .launch(&kernel, &range, &[Arg::Pointer(out.as_ptr())], &[])
        }
        .unwrap()
        .wait()
        .unwrap();
        assert_eq!(Host::of(&out).words(), expected);
    }
}

#[test]
fn local_memory_serves_a_reduction() {
    let rig = Rig::new();
    let (kernel, x) = (
        rig.bundle.kernel("sum").unwrap(),
        rig.words(UsmKind::Device, 64, 3),
    );
    let range = NdRange {
        local: Some(range(32).global),
        ..range(64)
    };
    // SAFETY: the kernel touches 64 words, and 32 local ones.
    unsafe {
        rig.queue.launch(
            &kernel,
            &range,
            &[Arg::Pointer(x.as_ptr()), Arg::Local(128)],
            &[],
        )
    }
    .unwrap()
    .wait()
    .unwrap();
    let sums = rig.download(&x);
    assert_eq!((sums[0], sums[1], sums[32]), (96, 3, 96));
}

#[test]
fn interior_end_and_null_pointers_are_arguments() {
    on_every_tier(Setup::new(), || {
        let rig = Rig::new();
        let (kernel, x) = (
            rig.bundle.kernel("span").unwrap(),
            rig.words(UsmKind::Shared, 1024, 0),
        );
        let [begin, end] =
            [40, 4096].map(|offset| Arg::Pointer(x.as_ptr().wrapping_byte_add(offset)));
        launch(
            &rig.queue,
            &kernel,
            1,
            &[begin, end, Arg::Pointer(std::ptr::null())],
            &[],
        )
        .unwrap()
        .wait()
        .unwrap();
        assert_eq!(Host::of(&x).words()[10], 1014);
        // NVIDIA's driver ignores a null that follows a pointer.
        for (third, expected) in [(end, 2014), (Arg::Pointer(std::ptr::null()), 1014)] {
            launch(&rig.queue, &kernel, 1, &[begin, end, third], &[])
                .unwrap()
                .wait()
                .unwrap();
            assert_eq!(Host::of(&x).words()[10], expected);
        }
    });
}

#[test]
fn a_pointer_that_cannot_be_right_is_refused() {
    let (rig, other) = (Rig::new(), Rig::new());
    let add = |pointer| {
        launch(
            &rig.queue,
            &rig.add,
            1,
            &[
                Arg::Pointer(pointer),
                Arg::Scalar(ScalarType::U32, &1u32.to_ne_bytes()),
            ],
            &[],
        )
    };
    let (foreign, mine) = (
        other.words(UsmKind::Shared, 1, 0),
        rig.words(UsmKind::Shared, 1, 0),
    );
    let freed = rig.allocate(UsmKind::Shared, 4).as_ptr();
    assert_refused(
        add(foreign.as_ptr()),
        ErrorKind::ContextMismatch,
        &["another context", "`add`", "x"],
    );
    assert_refused(add(freed), ErrorKind::InvalidPointer, &["freed", "`add`"]);
    let args = [
        Arg::Pointer(foreign.as_ptr()),
        Arg::Scalar(ScalarType::U32, &[0; 4]),
    ];
    assert_refused(
        launch(&other.queue, &rig.add, 1, &args, &[]),
        ErrorKind::ContextMismatch,
        &["`add`", "another context"],
    );

    let mut ordinary = 5u32;
    match add((&raw mut ordinary).cast()) {
        Ok(event) => {
            event.wait().unwrap();
            assert_eq!(ordinary, 6);
        }
        refused => {
            assert!(rig.context.memory_tier() <= MemoryTier::CoarseSvm);
            assert_refused(refused, ErrorKind::InvalidPointer, &["not in any USM"]);
        }
    }
    add(mine.as_ptr()).unwrap().wait().unwrap();
    assert_eq!(
        (rig.download(&mine), other.download(&foreign)),
        (vec![1], vec![0])
    );
}

#[test]
fn pointers_in_structs_and_in_memory_are_followed() {
    if is_on_buffer_tier() {
        skip!("the buffer tier refuses stored pointers");
    }
    on_every_tier(Setup::new(), || {
        let rig = Rig::new();
        let [in_struct, through] =
            ["add_in_struct", "add_through"].map(|name| rig.bundle.kernel(name).unwrap());
        for kind in KINDS {
            let x = rig.words(kind, 8, 1);
            let job = [2, x.as_ptr().addr()];
            launch(
                &rig.queue,
                &in_struct,
                8,
                &[Arg::Raw(bytemuck::bytes_of(&job))],
                &[],
            )
            .unwrap()
            .wait()
            .unwrap();
            assert!(kind == UsmKind::Device || Host::of(&x).words() == [3; 8]);

            let table = rig.allocate(UsmKind::Shared, 8);
            Host::of(&table)
                .bytes()
                .copy_from_slice(&x.as_ptr().addr().to_ne_bytes());
            rig.context.set_indirect_use(x.as_ptr(), true).unwrap();
            let args = [
                Arg::Pointer(table.as_ptr()),
                Arg::Scalar(ScalarType::U32, &4u32.to_ne_bytes()),
            ];
            launch(&rig.queue, &through, 8, &args, &[])
                .unwrap()
                .wait()
                .unwrap();
            assert!(kind == UsmKind::Device || Host::of(&x).words() == [7; 8]);
            assert_eq!(rig.download(&x), [7; 8]);
        }
        // The kernels must not hold on to what was declared and is gone.
        rig.context.trim_pool().unwrap();
        let table = rig.allocate(UsmKind::Shared, 64);
        Host::of(&table).bytes()[..8].copy_from_slice(&(table.as_ptr().addr() + 8).to_ne_bytes());
        Host::of(&table).words()[2] = 1;
        let args = [
            Arg::Pointer(table.as_ptr()),
            Arg::Scalar(ScalarType::U32, &4u32.to_ne_bytes()),
        ];
        launch(&rig.queue, &through, 1, &args, &[])
            .unwrap()
            .wait()
            .unwrap();
        assert_eq!(Host::of(&table).words()[2], 5);
    });
}

#[test]
fn an_argument_is_set_again_when_its_address_means_new_memory() {
    let rig = Rig::new();
    rig.context.set_pool_limit(0).unwrap();
    for round in 0..20 {
        let x = rig.words(KINDS[round % 3], 1 << 16, 1);
        rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
        assert_eq!(rig.download(&x), vec![2; 1 << 16]);
    }
}

#[test]
fn a_short_range_is_one_group_where_the_driver_would_search_for_that() {
    isolated(with_nvidias_name(), || {
        let rig = Rig::new();
        let kernel = rig.bundle.kernel("sizes").unwrap();
        let out = rig.allocate(UsmKind::Shared, 24);
        let group = |extents: &[usize]| {
            let global = Extents::new(extents, AxisOrder::FastestLast).unwrap();
            let (range, args) = (
                NdRange {
                    global,
                    local: None,
                    offset: None,
                },
                [Arg::Pointer(out.as_ptr())],
            );
            // SAFETY: the kernel writes six words.
            unsafe { rig.queue.launch(&kernel, &range, &args, &[]) }
                .unwrap()
                .wait()
                .unwrap();
            Host::of(&out).words()[3..].to_vec()
        };
        assert_eq!(group(&[4, 6, 10]), [10, 1, 1]);
        // A longer one is left to the driver, which would refuse it as one group.
        let long = 2 * default_device().info().max_work_group_size;
        assert!((group(&[long])[0] as usize) < long);
    });
}

#[test]
fn a_range_beyond_32_bits_runs_whole_or_is_refused() {
    const SOURCE: &str = "
        kernel void census(global uint *out, ulong width, ulong items) {
            ulong i = get_global_id(0) + width * get_global_id(1);
            if ((i & 0xfffff) == 0xfffff) atomic_inc(out);
            if (i == items - 1) out[1] = get_global_size(0) * get_global_size(1) == items;
        }";
    // Two billion work-items take a CPU a second or two, so it is spared the ranges that would run.
    let is_gpu = default_device().platform().known_vendor() == PlatformVendor::Nvidia;
    let rig = Rig::new();
    let bundle = KernelBundle::from_source(&rig.context, rig.queue.device(), SOURCE, "").unwrap();
    let census = bundle.kernel("census").unwrap();
    let (prime, even) = ((1 << 32) + 15, (1 << 31) + (1 << 20));
    let on_any = [
        ([even, 1], Some(256)),
        ([1 << 32, 1], Some(1)),
        ([prime, 1], None),
    ];
    let on_gpu = [
        ([even, 1], Some(1)),
        ([even, 1], None),
        ([2 * even, 1], Some(256)),
        ([1, 2 * even], None),
        ([65537, 65537], None),
    ];
    for (global, width) in on_any
        .into_iter()
        .skip(usize::from(is_rusticl()))
        .chain(on_gpu.into_iter().filter(|_| is_gpu))
    {
        let extents = |xy: [usize; 2]| Extents::new(&xy, AxisOrder::FastestFirst).unwrap();
        let range = NdRange {
            global: extents(global),
            local: width.map(|width| extents([width, 1])),
            offset: None,
        };
        let (out, items) = (rig.words(UsmKind::Device, 2, 0), global[0] * global[1]);
        let scalars = [global[0], items].map(usize::to_ne_bytes);
        let args = [
            Arg::Pointer(out.as_ptr()),
            Arg::Scalar(ScalarType::U64, &scalars[0]),
            Arg::Scalar(ScalarType::U64, &scalars[1]),
        ];
        // SAFETY: the kernel touches two words.
        match unsafe { rig.queue.launch(&census, &range, &args, &[]) } {
            Ok(event) => {
                event.wait().unwrap();
                assert_eq!(rig.download(&out), [(items >> 20) as u32, 1], "{range:?}");
            }
            refused => assert_refused(refused, ErrorKind::Range, &["`census`", "count"]),
        }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_launch_allocates_only_its_event_and_queries_nothing() {
    isolated(Setup::new().test_driver(), || {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Device, 8, 0);
        let mut last = rig.add(&rig.queue, &x, 1, &[]);
        last.wait().unwrap();
        // Whether there is a flush goes by the driver.
        let other_calls = || test_driver::counters().calls - test_driver::calls("clFlush");
        let (calls, allocations) = (other_calls(), ALLOCATOR.allocations());
        for k in 0..100 {
            last = rig.add(&rig.queue, &x, k, &[&last]);
            last.wait().unwrap();
        }
        assert_eq!(ALLOCATOR.allocations() - allocations, 100);
        // Set the scalar, enqueue, wait, release; and a look at the queue every so often.
        let calls = other_calls() - calls;
        assert!(is_rusticl() || test_driver::calls("clFlush") < 10);
        assert!((390..=410).contains(&calls), "{calls}");
    });
}
