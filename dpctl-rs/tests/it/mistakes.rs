//! The mistakes that people make with libraries like this one, and what each must give.

use std::thread;
use std::time::Duration;

use dpctl::ErrorKind::{
    Build, ContextMismatch, InvalidArgument, InvalidPointer, KernelArgument, KernelNotFound,
    NoDevice, OutOfMemory, Profiling, Range as BadRange, Unsupported,
};
use dpctl::{Device, DeviceBuffer, KernelBundle, Local, Queue, Range, SharedBuffer, Timer, Value};
use dpctl_test_utils::{Driver, Mode, Setup, isolated, test_driver};

use crate::arguments::Mixed;
use crate::support::{Gate, SOURCE, add, also_discrete, elsewhere, kernel, refused, unordered};

#[test]
fn programs_that_do_not_build_and_misspelt_kernels() {
    let queue = Queue::new().unwrap();
    refused(
        queue.compile("\nkernel void k() { oops; }"),
        Build,
        &[":2:", "oops"],
    );
    let windows = format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"));
    let bundle = queue.compile(&windows).unwrap();
    refused(
        bundle.kernel("ad"),
        KernelNotFound,
        &["`ad`", "`add`", "`increment`"],
    );

    let module = include_bytes!("../../examples/kernels/power.spv");
    refused(
        KernelBundle::from_spirv(&module[..module.len() - 4]).build(&queue),
        Build,
        &["cut short"],
    );
    refused(
        KernelBundle::from_spirv(SOURCE.as_bytes()).build(&queue),
        Build,
        &["not a SPIR-V"],
    );
    let too_wide = KernelBundle::from_spirv(module).specialize(0, 3i64);
    refused(too_wide.build(&queue), InvalidArgument, &["4 bytes", "8"]);
}

#[test]
fn wrong_launches_after_a_good_one_change_nothing() {
    let queue = Queue::new().unwrap();
    let (add, values) = (kernel(&queue, "add"), kernel(&queue, "values"));
    let (x, mut y) = (
        queue.upload(&[1; 4]).unwrap(),
        queue.upload(&[0; 4]).unwrap(),
    );
    let stranger = elsewhere().upload(&[1; 4]).unwrap();
    let local_bytes = queue.device().info().local_mem_size.to_string();
    let (vector, mixed) = ([0f32; 4], Value(Mixed(0, 0.0)));
    // SAFETY: the first launch stays within four elements, and the others do not run.
    unsafe {
        queue.launch(&add, 4, (1, &x, &mut y)).unwrap();
        refused(
            queue.launch(&add, 4, (2, &x)),
            KernelArgument,
            &["takes 3", "given 2"],
        );
        refused(
            queue.launch(&add, 4, (2f32, &x, &mut y)),
            KernelArgument,
            &["`int amount`", "`float`"],
        );
        refused(
            queue.launch(&add, 4, (2i64, &x, &mut y)),
            KernelArgument,
            &["`int amount`", "`long`"],
        );
        refused(
            queue.launch(&add, 4, (2, 0u64, &mut y)),
            KernelArgument,
            &["`int* in`", "`ulong`"],
        );
        refused(
            queue.launch(&add, Range::x(4).in_groups_of(3), (2, &x, &mut y)),
            BadRange,
            &["[3]", "[4]"],
        );
        refused(
            queue.launch(&add, 4, (2, &stranger, &mut y)),
            ContextMismatch,
            &["another context"],
        );
        refused(
            queue.launch(&add, 4, (2, stranger.as_ptr(), &mut y)),
            ContextMismatch,
            &["another context"],
        );
        for len in [1 << 28, usize::MAX] {
            let args = (&mut y, vector, mixed, Local::<f32>::new(len), &x);
            refused(
                queue.launch(&values, 1, args),
                KernelArgument,
                &["local memory", &local_bytes],
            );
        }
    }
    assert_eq!(queue.download(&y).unwrap(), [2; 4]);
}

#[test]
fn copies_of_the_wrong_length_or_context_write_nothing() {
    let queue = Queue::new().unwrap();
    let (long, mut short) = (
        queue.upload(&[1; 5]).unwrap(),
        queue.upload(&[2; 4]).unwrap(),
    );
    refused(
        queue.copy(&mut short, &long),
        InvalidPointer,
        &["5 elements into 4"],
    );
    refused(
        queue.copy_from_slice(&mut short, &[1; 5]),
        InvalidPointer,
        &["5 elements into 4"],
    );
    refused(
        queue.copy_from_vec(&mut short, vec![1; 3]),
        InvalidPointer,
        &["3 elements into 4"],
    );
    refused(
        queue.copy_to_slice(&mut [0; 4], &long),
        InvalidPointer,
        &["5 elements into 4"],
    );
    refused(
        elsewhere().fill(&mut short, 1),
        ContextMismatch,
        &["another context"],
    );
    assert_eq!(queue.download(&short).unwrap(), [2; 4]);
}

#[test]
fn an_allocation_above_the_limit_leaves_the_queue_working() {
    let queue = Queue::new().unwrap();
    let device = queue.device();
    let limit = device.info().max_mem_alloc_size as usize;
    let words = [
        "shared",
        &(limit + 1).to_string(),
        &limit.to_string(),
        device.name(),
    ];
    refused(
        SharedBuffer::<u8>::zeroed(&queue, limit + 1),
        OutOfMemory,
        &words,
    );
    refused(
        DeviceBuffer::<u64>::zeroed(&queue, usize::MAX / 4),
        OutOfMemory,
        &["`u64`", "overflow"],
    );
    assert_eq!(queue.download(&queue.upload(&[1]).unwrap()).unwrap(), [1]);
}

#[test]
fn a_device_without_unified_memory_says_so() {
    isolated(Setup::new().env("DPCTL_MEMORY_TIER", "none"), || {
        refused(
            Queue::new().unwrap().upload(&[1]),
            Unsupported,
            &["no unified shared memory"],
        );
    });
}

#[test]
fn dropping_what_a_pending_command_uses_neither_blocks_nor_corrupts() {
    also_discrete(|| {
        let (queue, other) = (unordered(), unordered());
        let gate = Gate::new(&queue);
        let (x, mut y) = (
            queue.upload(&[1; 4]).unwrap(),
            queue.upload(&[0; 4]).unwrap(),
        );
        let pending = add(&gate.before(&queue), 1, &x, &mut y);
        // The gate is still shut, so a drop that waited would never return.
        thread::spawn(move || drop((x, y, queue))).join().unwrap();
        let fresh = [(); 4].map(|()| other.upload(&[7; 4]).unwrap());
        gate.release(&[&pending]);
        pending.wait().unwrap();
        assert!(
            fresh
                .iter()
                .all(|buffer| other.download(buffer).unwrap() == [7; 4])
        );
    });
}

#[test]
fn a_copy_from_a_temporary_returns_at_once_and_keeps_its_source() {
    let queue = Queue::new().unwrap();
    // So large that freeing it would unmap it.
    let len = 40 << 20;
    let mut buffer = DeviceBuffer::<u8>::zeroed(&queue, len).unwrap();
    let gate = Gate::new(&queue);
    let copy = gate
        .before(&queue)
        .copy_from_vec(&mut buffer, vec![9; len])
        .unwrap();
    gate.release(&[&copy]);
    assert!(queue.download(&buffer).unwrap() == vec![9; len]);
}

#[test]
fn two_threads_launch_one_kernel() {
    let queue = unordered();
    let (add, x) = (kernel(&queue, "add"), queue.upload(&[0]).unwrap());
    let work = |first: i32| {
        let mut out = DeviceBuffer::<i32>::zeroed(&queue, 1000).unwrap();
        for (amount, slot) in (first..).zip(out.view_mut(..).unwrap().chunks(1).unwrap()) {
            // SAFETY: both have one element.
            unsafe { queue.launch(&add, 1, (amount, &x, slot)) }.unwrap();
        }
        assert!(
            queue
                .download(&out)
                .unwrap()
                .into_iter()
                .eq(first..first + 1000)
        );
    };
    thread::scope(|scope| {
        scope.spawn(|| work(0));
        scope.spawn(|| work(5000));
    });
}

#[test]
fn a_launch_may_be_the_last_statement() {
    let cold = tempfile::tempdir().unwrap();
    isolated(Setup::new().env("POCL_CACHE_DIR", cold.path()), || {
        let queue = Queue::new().unwrap();
        let (x, mut y) = (
            queue.upload(&[1; 4]).unwrap(),
            queue.upload(&[0; 4]).unwrap(),
        );
        add(&queue, 1, &x, &mut y);
    });
}

#[test]
#[cfg(unix)]
fn a_forked_child_gets_an_error_at_once() {
    isolated(Setup::new().timeout(Duration::from_secs(60)), || {
        let queue = Queue::new().unwrap();
        let increment = kernel(&queue, "increment");
        let mut x = SharedBuffer::from_slice(&queue, &[1]).unwrap();
        assert_eq!(x.read().unwrap(), [1]);
        let mut status = -1;
        // SAFETY: the child only makes calls that are refused, and then leaves at once.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let errors = [
                    queue.launch(&increment, 1, (&mut x,)).err(),
                    x.read().err(),
                    Queue::new().err(),
                ];
                let advises = |error: dpctl::Error| {
                    error.kind() == dpctl::ErrorKind::Forked && error.to_string().contains("spawn")
                };
                libc::_exit(
                    errors
                        .map(|error| i32::from(!error.is_some_and(advises)))
                        .iter()
                        .sum(),
                );
            }
            libc::waitpid(child, &raw mut status, 0);
        }
        assert_eq!(status, 0);
    });
}

#[test]
fn a_machine_without_opencl_has_no_devices_and_a_remedy() {
    for (setup, remedy) in [
        (Setup::new().no_drivers(), "pocl"),
        (
            Setup::new().no_loader(),
            if cfg!(windows) {
                "OpenCL.dll"
            } else {
                "ocl-icd"
            },
        ),
    ] {
        isolated(setup, || {
            assert_eq!(Device::all().unwrap(), []);
            refused(Queue::new(), NoDevice, &["install", remedy]);
        });
    }
}

#[test]
fn empty_platforms_and_odd_strings_hide_nothing() {
    isolated(
        Setup::new()
            .mode(Mode::EmptyPlatform)
            .mode(Mode::OddStrings),
        || {
            let queue = Queue::new().unwrap();
            assert!(queue.device().name().ends_with('\u{fffd}'));
            let error = queue.compile("oops").unwrap_err();
            assert!(
                error
                    .build_log()
                    .is_some_and(|log| log.contains("oops") && !log.contains('\0'))
            );
        },
    );
}

#[test]
fn partitions_by_nothing_and_times_without_profiling_are_errors() {
    isolated(Setup::new().driver(Driver::Pocl), || {
        let device = Queue::new().unwrap().device();
        refused(device.partition_equally(0), InvalidArgument, &[]);
        refused(device.partition_by_counts(&[]), InvalidArgument, &[]);
    });
    let queue = Queue::new().unwrap();
    refused(
        queue.marker().unwrap().profile(),
        Profiling,
        &["without profiling"],
    );
    refused(Timer::start(&queue), Profiling, &["profiling"]);
}

#[test]
fn a_failed_launch_and_failing_releases_give_one_error_and_no_panic() {
    isolated(Setup::new().test_driver(), || {
        for release in [
            "clReleaseEvent",
            "clReleaseKernel",
            "clReleaseProgram",
            "clReleaseCommandQueue",
            "clReleaseContext",
        ] {
            let queue = elsewhere();
            let (increment, mut x) = (kernel(&queue, "increment"), queue.upload(&[1]).unwrap());
            // SAFETY: the buffer has one element.
            let mut launch = || unsafe { queue.launch(&increment, 1, (&mut x,)) };
            let fault = test_driver::fail_call_of("clEnqueueNDRangeKernel", 1);
            refused(
                launch(),
                dpctl::ErrorKind::Driver,
                &["clEnqueueNDRangeKernel"],
            );
            drop(fault);
            let event = launch().unwrap();
            assert_eq!(queue.download(&x).unwrap(), [2]);
            let fault = test_driver::fail_call_of(release, 1);
            drop((event, increment, x, queue));
            let has_fired =
                || fault.fired().is_some() || (thread::sleep(Duration::from_millis(10)), false).1;
            assert!((0..1000).any(|_| has_fired()), "{release} was never called");
        }
    });
}
