//! The drivers that the tests cannot run, as the test driver imitates them, and a driver with no row.

use std::ffi::c_void;
use std::time::Duration;

use dpctl_core::*;
use dpctl_test_utils::{Mode, Quirk, Setup, Vendor, cl, isolated, test_driver};

use crate::rig::*;

fn strict() -> Setup {
    Setup::new().strict(1)
}

fn coarse(setup: Setup) -> Setup {
    setup.env("DPCTL_MEMORY_TIER", "coarse")
}

/// `vendor`'s name, and one of its quirks alone.
fn like(vendor: Vendor, quirk: Quirk) -> Setup {
    strict().mode(Mode::Name(vendor)).mode(Mode::Quirk(quirk))
}

/// A queue and `add` for each of two devices, in one context.
fn on_both_devices() -> [Rig; 2] {
    let devices = Device::all().unwrap();
    let context = Context::new(devices, None).unwrap();
    [0, 1].map(|index| Rig::on(context.clone(), &devices[index]))
}

#[test]
fn the_hosts_writes_survive_the_move_of_another_allocation() {
    isolated(coarse(strict()), || {
        let rig = Rig::new();
        for kind in [UsmKind::Shared, UsmKind::Host] {
            let [moved, kept] = [1, 2].map(|value| rig.words(kind, 4, value));
            let added = rig.add(&rig.queue, &moved, 10, &[]);
            added.wait_quietly().unwrap();
            Host::of(&kept).words().fill(3);
            added.wait().unwrap();
            assert_eq!(Host::of(&moved).words(), [11; 4]);
            assert_eq!(Host::of(&kept).words(), [3; 4]);
        }
    });
}

#[test]
fn usm_without_concurrent_access_shares_no_allocation_with_the_host() {
    isolated(strict(), || {
        let queue = Queue::for_device(&default_device(), options(true)).unwrap();
        assert_eq!(queue.context().memory_tier(), MemoryTier::IntelUsm);
        let made = KINDS.map(|kind| {
            let before = test_driver::counters().allocations;
            let _live = [(); 3].map(|()| queue.allocate(AllocationRequest::new(kind, 8)).unwrap());
            test_driver::counters().allocations - before
        });
        assert_eq!(made, [1, 3, 3]);
    });
}

#[test]
fn the_first_bytes_that_the_host_writes_reach_the_device_on_rusticl() {
    isolated(
        like(Vendor::Rusticl, Quirk::InvalidatingMapsUploadNothing),
        || {
            let rig = Rig::new();
            let memory = rig.allocate(UsmKind::Shared, 16);
            Host::of(&memory).words().fill(5);
            rig.add(&rig.queue, &memory, 1, &[]).wait().unwrap();
            assert_eq!(Host::of(&memory).words(), [6; 4]);
        },
    );
}

#[test]
fn a_partial_write_keeps_what_the_host_wrote_beside_it_on_rusticl() {
    isolated(
        like(Vendor::Rusticl, Quirk::PartialWritesDropTheRest),
        || {
            let rig = Rig::new();
            let (memory, nine) = (rig.allocate(UsmKind::Shared, 16), 9u32.to_ne_bytes());
            let (queue, second) = (&rig.queue, memory.as_ptr().wrapping_byte_add(4));
            let writes: [&dyn Fn() -> Result<Event>; 2] =
                [&|| fill(queue, second, &nine, 1, &[]), &|| {
                    copy(queue, second, nine.as_ptr().cast(), 4, &[])
                }];
            for write in writes {
                Host::of(&memory).words().fill(5);
                write().unwrap().wait().unwrap();
                assert_eq!(Host::of(&memory).words(), [5, 9, 5, 5]);
            }

            // The host's changes to viewed memory go to the device as a partial write too.
            let memory = rig.allocate(UsmKind::Shared, 16);
            Host::of(&memory).words().fill(5);
            let with_view = queue.with_buffer_view(memory.as_ptr(), 16, |_| {
                queue.wait().unwrap();
                Host::of(&memory).words()[1] = 9;
                rig.download(&memory)
            });
            assert_eq!(with_view.unwrap(), [5, 9, 5, 5]);
        },
    );
}

#[test]
fn a_copy_of_ordinary_memory_waits_its_turn_on_intels_gpus() {
    isolated(like(Vendor::IntelGpu, Quirk::HostCopiesOvertake), || {
        let rig = Rig::new();
        for queue in [rig.queue(true), rig.queue(false)] {
            let memory = rig.words(UsmKind::Device, 4, 1);
            let (sevens, mut results) = ([7u32; 4], [0u32; 4]);
            let gate = Gate::on(&queue);
            rig.add(&queue, &memory, 1, &[]);
            queue.barrier(&[]).unwrap();
            copy(
                &queue,
                results.as_mut_ptr().cast(),
                memory.as_ptr(),
                16,
                &[],
            )
            .unwrap();
            queue.barrier(&[]).unwrap();
            copy(&queue, memory.as_ptr(), sevens.as_ptr().cast(), 16, &[]).unwrap();
            drop(gate);
            queue.wait().unwrap();
            assert_eq!((results, rig.download(&memory)), ([2; 4], vec![7; 4]));
        }
    });
}

#[test]
fn a_program_for_the_second_device_has_its_kernels() {
    let unnamed = Setup::new()
        .strict(2)
        .mode(Mode::Quirk(Quirk::NamesOfFirstDevice));
    for setup in [unnamed.clone(), unnamed.mode(Mode::Name(Vendor::IntelGpu))] {
        isolated(setup.env("DPCTL_CACHE_MAX_BYTES", "0"), || {
            let devices = Device::all().unwrap();
            let context = Context::new(devices, None).unwrap();
            let bundle = KernelBundle::from_source(&context, &devices[1], "kernel void k() {}", "");
            assert_eq!(Vec::from_iter(bundle.unwrap().kernel_names()), ["k"]);
        });
    }
}

#[test]
fn a_launch_refuses_the_memory_of_another_device() {
    isolated(Setup::new().strict(2), || {
        let [first, second] = on_both_devices();
        let one = 1u32.to_ne_bytes();
        for kind in KINDS {
            let memory = first.words(kind, 4, 1);
            let args = [
                Arg::Pointer(memory.as_ptr()),
                Arg::Scalar(ScalarType::U32, &one),
            ];
            let launched = launch(&second.queue, &second.add, 4, &args, &[]);
            if kind == UsmKind::Host {
                launched.unwrap().wait().unwrap();
                assert_eq!(Host::of(&memory).words(), [2; 4]);
            } else {
                let words = ["parameter 0", "opencl:gpu:0", "opencl:gpu:1", "copy"];
                assert_refused(launched, ErrorKind::ContextMismatch, &words);
            }
        }
    });
}

#[test]
fn copies_fills_and_hints_take_the_memory_of_another_device() {
    // More than the host holds of such a copy at a time.
    const LEN: usize = (4 << 20) + 3;

    isolated(Setup::new().strict(2), || {
        let [first, second] = on_both_devices();
        for (to_kind, from_kind) in KINDS
            .into_iter()
            .flat_map(|to| KINDS.map(|from| (to, from)))
        {
            let len = if to_kind == from_kind { LEN } else { 5 };
            let (to, from) = (
                second.words(to_kind, len, 0),
                first.words(from_kind, len, 0),
            );
            for (value, queue) in [(1u32, &first.queue), (2, &second.queue)] {
                let gate = Gate::on(queue);
                fill(queue, from.as_ptr(), &value.to_ne_bytes(), len, &[]).unwrap();
                queue.prefetch(from.as_ptr(), 4, &[]).unwrap();
                queue.mem_advise(from.as_ptr(), 4, 1, &[]).unwrap();
                let copied = copy(queue, to.as_ptr(), from.as_ptr(), 4 * len, &[]).unwrap();
                drop(gate);
                copied.wait().unwrap();
                assert!(
                    first.download(&to) == vec![value; len],
                    "{from_kind} to {to_kind}"
                );
            }
        }
    });
}

#[test]
fn strided_copies_and_fills_take_the_memory_of_another_device() {
    const ELEMENTS: Elements = Elements {
        size: 4,
        shape: &[2],
    };

    isolated(Setup::new().strict(2), || {
        let [first, second] = on_both_devices();
        let (queue, seven) = (&first.queue, 7u32.to_ne_bytes());
        for (writer, reader) in [(&first, &second), (&second, &first), (&second, &second)] {
            let to = writer.words(UsmKind::Device, 4, 1);
            let from = reader.words(UsmKind::Device, 4, 2);
            let mut ordinary = [0u32; 4];
            let copy_every_other = |to, from: *mut c_void| {
                let (to, from) = ((to, &[8][..]), (from.cast_const(), &[8][..]));
                // SAFETY: both sides have four words, and outlive the wait.
                unsafe { queue.copy_strided(to, from, ELEMENTS, &[], Duration::ZERO) }.unwrap()
            };
            let gate = Gate::on(queue);
            // SAFETY: as above.
            unsafe { queue.fill_strided((from.as_ptr(), &[8]), &seven, &[2], &[]) }.unwrap();
            copy_every_other(to.as_ptr(), from.as_ptr());
            copy_every_other(ordinary.as_mut_ptr().cast(), to.as_ptr());
            drop(gate);
            queue.wait().unwrap();
            assert_eq!(writer.download(&to), [7, 1, 7, 1]);
            assert_eq!(ordinary, [7, 0, 7, 0]);
        }
    });
}

#[test]
fn a_view_of_usm_is_proven_or_refused() {
    /// Adds 1 through a view of the second of two allocations, which may share one of the driver's.
    fn add_through_view(rig: &Rig, kind: UsmKind) -> Result<Vec<u32>> {
        let [_, memory] = [(); 2].map(|()| rig.words(kind, 4, 1));
        let add = |view| {
            let args = [
                Arg::Buffer(view),
                Arg::Scalar(ScalarType::U32, &1u32.to_ne_bytes()),
            ];
            launch(&rig.queue, &rig.add, 4, &args, &[])?.wait()
        };
        rig.queue.with_buffer_view(memory.as_ptr(), 16, add)??;
        Ok(rig.download(&memory))
    }
    let refused = |view| assert_refused(view, ErrorKind::Unsupported, &["DPCTL_MEMORY_TIER"]);

    isolated(like(Vendor::IntelGpu, Quirk::BuffersDoNotAliasUsm), || {
        let rig = Rig::new();
        for kind in KINDS {
            refused(add_through_view(&rig, kind));
        }
    });
    isolated(strict().mode(Mode::Name(Vendor::IntelGpu)), || {
        let rig = Rig::new();
        let [device, shared, host] = KINDS.map(|kind| add_through_view(&rig, kind));
        assert_eq!([device.unwrap(), host.unwrap()], [[2; 4]; 2]);
        refused(shared);
    });
    isolated(strict(), || {
        refused(add_through_view(&Rig::new(), UsmKind::Device))
    });
}

#[test]
fn a_launch_behind_a_host_task_lists_its_indirect_memory_on_intels_gpus() {
    let setup = Setup::new().strict(2).mode(Mode::Name(Vendor::IntelGpu));
    isolated(
        setup.mode(Mode::Quirk(Quirk::BlockedLaunchesIgnoreFlags)),
        || {
            let [first, rig] = on_both_devices();
            let (kernel, one) = (
                rig.bundle.kernel("add_through").unwrap(),
                1u32.to_ne_bytes(),
            );
            let elsewhere = first.allocate(UsmKind::Device, 4);
            let table = rig.allocate(UsmKind::Shared, 8);
            let [declared, undeclared] =
                [4, 1 << 20].map(|bytes| rig.allocate(UsmKind::Host, bytes));
            for memory in [&elsewhere, &declared] {
                rig.context.set_indirect_use(memory.as_ptr(), true).unwrap();
            }
            let add_through = |target: &Allocation, is_gated: bool| {
                Host::of(target).words()[0] = 1;
                (Host::of(&table).bytes()).copy_from_slice(&target.as_ptr().addr().to_ne_bytes());
                let gate = is_gated.then(|| Gate::on(&rig.queue));
                let args = [
                    Arg::Pointer(table.as_ptr()),
                    Arg::Scalar(ScalarType::U32, &one),
                ];
                let added = launch(&rig.queue, &kernel, 1, &args, &[]).unwrap();
                drop(gate);
                added.wait().unwrap();
                assert_eq!(Host::of(target).words()[0], 2);
            };
            add_through(&declared, true);
            // The kernel's list must not go on naming what has been freed.
            drop(declared);
            rig.context.trim_pool().unwrap();
            add_through(&undeclared, false);
        },
    );
}

#[test]
fn a_shared_context_fills_unknown_memory_without_the_drivers_fill() {
    let unnamed = strict().mode(Mode::Quirk(Quirk::FillsNeedSvm));
    for setup in [unnamed, like(Vendor::Rocm, Quirk::FillsNeedSvm)] {
        isolated(setup, || {
            let queue = Queue::for_device(&default_device(), options(false)).unwrap();
            let context = queue.context().native(false).unwrap();
            for (pattern, count) in [(&b"a"[..], 1), (b"abc", 100_000), (b"abcd", 70_001)] {
                let bytes = pattern.len() * count;
                let mut ordinary = vec![0u8; bytes + 2];
                let filled = fill(
                    &queue,
                    ordinary[1..].as_mut_ptr().cast(),
                    pattern,
                    count,
                    &[],
                );
                filled.unwrap().wait().unwrap();
                assert!(ordinary == [&[0], &pattern.repeat(count)[..], &[0]].concat());

                // SAFETY: the context is alive. The host never touches this memory, which is unmapped.
                let foreign =
                    unsafe { cl::api().clSVMAlloc(context, cl::CL_MEM_READ_WRITE, bytes, 0) };
                let (filled, mut copied) =
                    (fill(&queue, foreign, pattern, count, &[]), vec![0u8; bytes]);
                let to = copied.as_mut_ptr().cast();
                copy(&queue, to, foreign, bytes, &[&filled.unwrap()])
                    .unwrap()
                    .wait()
                    .unwrap();
                assert!(copied == pattern.repeat(count));
            }
        });
    }
}

#[test]
fn a_range_past_32_bits_runs_whole_or_is_refused_on_rocm() {
    const SOURCE: &str = "kernel void size(global ulong *out) {
        if (get_group_id(0) == get_num_groups(0) - 1) *out = get_global_size(0);
    }";

    isolated(like(Vendor::Rocm, Quirk::NarrowRanges), || {
        let queue = Queue::for_device(&default_device(), options(true)).unwrap();
        let bundle = KernelBundle::from_source(queue.context(), queue.device(), SOURCE, "");
        let kernel = bundle.unwrap().kernel("size").unwrap();
        let out = queue
            .allocate(AllocationRequest::new(UsmKind::Shared, 8))
            .unwrap();
        let run =
            |items| launch(&queue, &kernel, items, &[Arg::Pointer(out.as_ptr())], &[])?.wait();
        let items = (1 << 32) + 4096;
        run(items).unwrap();
        assert_eq!(Host::of(&out).bytes(), items.to_ne_bytes());
        let prime = (1 << 32) + 15;
        assert_refused(run(prime), ErrorKind::Range, &["group size"]);
    });
}

#[test]
fn flushes_are_few_on_rocm_and_work_still_starts_unasked() {
    isolated(like(Vendor::Rocm, Quirk::FlushesDrain), || {
        let rig = Rig::new();
        let (memory, other) = (rig.words(UsmKind::Device, 4, 0), rig.queue(true));
        let before = test_driver::calls("clFlush");
        let added = [(); 400].map(|()| rig.add(&rig.queue, &memory, 1, &[]));
        rig.add(&other, &memory, 1, &[&added[399]]).wait().unwrap();
        let flushes = test_driver::calls("clFlush") - before;
        assert!(flushes < 200, "{flushes} flushes");
        assert_eq!(rig.download(&memory), [401; 4]);

        let unasked = rig.add(&rig.queue, &memory, 1, &[]).native(true).unwrap();
        let api = cl::api();
        // SAFETY: we hold a reference to the event.
        eventually(Ok(cl::CL_COMPLETE), || unsafe {
            cl::info!(
                value,
                api.clGetEventInfo(unasked, cl::CL_EVENT_COMMAND_EXECUTION_STATUS)
            )
        });

        let asked = rig.add(&rig.queue, &memory, 1, &[]);
        assert!(asked.wait_timeout(Duration::from_secs(60)).unwrap());
    });
}

#[test]
fn sub_groups_come_from_the_extension_before_opencl_2_1() {
    isolated(like(Vendor::Rocm, Quirk::SubGroupsByExtension), || {
        let rig = Rig::new();
        let (device, kernel) = (rig.queue.device().info(), rig.add.info());
        assert!(device.sub_groups);
        assert_eq!(device.sub_group_sizes, [64]);
        assert_eq!(
            device.max_num_sub_groups as usize,
            device.max_work_group_size / 64
        );
        assert_eq!(kernel.max_sub_group_size, 64);
        assert_eq!(
            kernel.max_num_sub_groups as usize,
            kernel.work_group_size / 64
        );
    });
}

#[test]
fn read_only_data_does_not_keep_a_program_out_of_the_cache_on_rocm() {
    isolated(like(Vendor::Rocm, Quirk::ConstantsAreVariables), || {
        let context = Rig::new().context;
        let builds = test_driver::calls("clBuildProgram");
        Rig::in_context(context);
        assert_eq!(test_driver::calls("clBuildProgram"), builds);
    });
}

#[test]
fn a_device_that_fails_its_queries_hides_no_other() {
    for broken in [0, 1] {
        isolated(
            Setup::new()
                .pocl_devices(2)
                .mode(Mode::BrokenDevice(broken)),
            || {
                let [working] = Device::all().unwrap() else {
                    panic!("one device works");
                };
                assert_eq!(working.native(false).unwrap(), cl::devices()[1 - broken]);
                let queue = Queue::for_device(working, options(true)).unwrap();
                queue.barrier(&[]).unwrap().wait().unwrap();
            },
        );
    }
}

#[test]
fn memory_that_the_driver_aligns_to_64_bytes_is_padded() {
    isolated(
        coarse(strict()).mode(Mode::Quirk(Quirk::EmbeddedProfile)),
        || {
            let rig = Rig::new();
            for kind in KINDS {
                for (bytes, alignment) in [(128, 0), (128, 8), (256, 256), (1 << 20, 0)] {
                    let request = AllocationRequest {
                        alignment,
                        ..AllocationRequest::new(kind, bytes)
                    };
                    let all = [1, 2, 3].map(|value| (rig.queue.allocate(request).unwrap(), value));
                    for (memory, value) in &all {
                        assert_eq!(memory.as_ptr().addr() % alignment.max(128), 0);
                        fill(&rig.queue, memory.as_ptr(), &[*value], bytes, &[]).unwrap();
                    }
                    rig.queue.wait().unwrap();
                    for (memory, value) in &all {
                        assert!(
                            rig.download(memory)
                                == vec![u32::from_ne_bytes([*value; 4]); bytes / 4]
                        );
                    }
                }
            }
        },
    );
}

#[test]
fn a_struct_of_a_32_bit_module_has_pointers_of_that_width() {
    /// `kernel void k(struct { global uint *p; uint n; } s) {}`, as each instruction's opcode and operands.
    const INSTRUCTIONS: [(u32, &[u32]); 14] = [
        (17, &[4]),          // Capability Addresses
        (17, &[6]),          // Capability Kernel
        (14, &[1, 2]),       // MemoryModel Physical32 OpenCL
        (15, &[6, 6, 0x6b]), // EntryPoint Kernel %6 "k"
        (19, &[1]),          // %1 = TypeVoid
        (21, &[2, 32, 0]),   // %2 = TypeInt 32
        (32, &[3, 5, 2]),    // %3 = TypePointer CrossWorkgroup %2
        (30, &[4, 3, 2]),    // %4 = TypeStruct %3 %2
        (33, &[5, 1, 4]),    // %5 = TypeFunction %1 %4
        (54, &[1, 6, 0, 5]), // %6 = Function
        (55, &[4, 7]),       // %7 = FunctionParameter %4
        (248, &[8]),         // %8 = Label
        (253, &[]),          // Return
        (56, &[]),           // FunctionEnd
    ];

    isolated(strict().mode(Mode::Quirk(Quirk::NarrowAddresses)), || {
        let mut words = vec![0x0723_0203, 0x0001_0000, 0, 9, 0];
        for (opcode, operands) in INSTRUCTIONS {
            words.push((operands.len() as u32 + 1) << 16 | opcode);
            words.extend(operands);
        }
        let device = default_device();
        let context = Context::new(std::slice::from_ref(&device), None).unwrap();
        let bundle =
            KernelBundle::from_spirv(&context, &device, bytemuck::cast_slice(&words), "", &[]);
        let kind = bundle.unwrap().kernel("k").unwrap().parameters()[0].kind();
        assert_eq!(kind, ParameterKind::Value { size: Some(8) });
    });
}
