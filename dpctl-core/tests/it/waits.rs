//! Waits that must neither hang nor return early.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use dpctl_core::*;
use dpctl_test_utils::cl::{CL_COMPLETE, api};
use dpctl_test_utils::{Driver, Setup, isolated, test_driver};

use crate::interop::Partner;
use crate::rig::*;

/// Left to themselves, the threads deadlock inside Intel's driver.
#[test]
fn many_threads_may_wait_on_out_of_order_queues() {
    isolated(Setup::new(), || {
        let rig = Rig::new();
        let queues = [rig.queue(false), rig.queue(false)];
        let chain_and_wait = |seed| {
            let (x, mut rng) = (
                rig.words(UsmKind::Device, 1, 0),
                fastrand::Rng::with_seed(seed),
            );
            let chains = if is_rusticl() { 200 } else { 4000 };
            for _ in 0..chains {
                let link = |last, _| rig.add(&queues[rng.usize(..2)], &x, 1, &[&last]);
                (0..3).fold(Event::completed(), link).wait().unwrap();
            }
            assert_eq!(rig.download(&x), [3 * chains]);
        };
        thread::scope(|scope| {
            (0..4).for_each(|seed| _ = scope.spawn(move || chain_and_wait(seed)))
        });
    });
}

#[test]
fn failing_queries_and_waits_neither_end_a_command_nor_free_its_memory() {
    for function in ["clGetEventInfo", "clWaitForEvents"] {
        isolated(Setup::new().test_driver(), || {
            let Partner { foreign, rig } = Partner::new();
            let (queue, x) = (rig.queue(true), rig.words(UsmKind::Device, 8, 1));
            // A gate of ours would be known to be closed without asking the driver.
            let held_by = foreign.user_event();
            // SAFETY: the handle is alive.
            let kernel = rig.add(
                &queue,
                &x,
                1,
                &[&unsafe { Event::from_native(held_by) }.unwrap()],
            );
            let (address, fault) = (
                x.as_ptr(),
                test_driver::keep_failing(Some(function), 1, Duration::MAX),
            );
            drop(x);
            thread::scope(|scope| {
                let waiter = scope.spawn(|| kernel.wait());
                assert!(!(0..100).any(|_| kernel.has_ended()));
                assert!(!queue.wait_timeout(Duration::from_millis(200)).unwrap());
                assert_ne!(rig.allocate(UsmKind::Device, 32).as_ptr(), address);
                assert!(!waiter.is_finished() && fault.fired().is_some());
                // SAFETY: the user event is pending.
                unsafe { api().clSetUserEventStatus(held_by, CL_COMPLETE) };
                waiter.join().unwrap().unwrap();
            });
        });
    }
}

#[test]
fn a_burst_ends_even_if_the_driver_never_gives_it_a_marker() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Device, 8, 0);
        (0..3).for_each(|_| drop(rig.add(&rig.queue, &x, 1, &[])));
        let fault =
            test_driver::keep_failing(Some("clEnqueueMarkerWithWaitList"), 1, Duration::MAX);
        assert!(rig.queue.wait_timeout(Duration::MAX).unwrap());
        assert!(fault.fired().is_some());
        assert_eq!(rig.download(&x), [3; 8]);
    });
}

#[test]
fn a_refused_flush_or_opening_of_a_gate_is_repeated_until_it_works() {
    isolated(
        Setup::new().test_driver().env("DPCTL_TUNING", "off"),
        || {
            let rig = Rig::new();
            for function in ["clFlush", "clSetUserEventStatus"] {
                let before = test_driver::calls(function);
                let fault = test_driver::keep_failing(Some(function), 1, Duration::MAX);
                let task = rig.queue.host_task(&[], |_| Ok(())).unwrap();
                eventually(true, || test_driver::calls(function) > before + 10);
                drop(fault);
                task.wait().unwrap();
            }
            drop(rig);
            eventually(Default::default(), held);
        },
    );
}

#[test]
fn host_tasks_that_take_every_thread_do_not_starve_the_work_that_they_wait_for() {
    const TASK_THREADS: usize = 256;
    isolated(Setup::new(), || {
        let (rig, other) = (Arc::new(Rig::new()), Arc::new(Rig::new()));
        let all_have_started = Arc::new(Barrier::new(TASK_THREADS));
        let queues: Vec<_> = (0..TASK_THREADS).map(|_| rig.queue(true)).collect();
        for queue in &queues {
            let (other, all_have_started) = (Arc::clone(&other), Arc::clone(&all_have_started));
            let task = move |_| {
                all_have_started.wait();
                // A fill of ordinary memory that is too large for the calling thread, and a callback.
                let (queue, mut bytes) = (other.queue(true), vec![0u8; 1 << 16]);
                let filled = fill(&queue, bytes.as_mut_ptr().cast(), &[1], bytes.len(), &[])?;
                let (sender, receiver) = mpsc::channel();
                filled.on_end(move || sender.send(()).unwrap())?;
                Ok(receiver.recv()?)
            };
            queue.host_task(&[], task).unwrap();
        }
        queues.iter().for_each(|queue| queue.wait().unwrap());
    });
}

#[test]
fn every_failure_reaches_the_handler_and_the_last_still_reaches_the_queues_waiter() {
    const FAILURES: usize = 1000;
    let heard = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&heard);
    let options = QueueOptions {
        error_handler: Some(Arc::new(move |_| _ = count.fetch_add(1, Ordering::Relaxed))),
        ..options(true)
    };
    let queue = Queue::for_device(&default_device(), options).unwrap();
    let fail = |number| queue.host_task(&[], move |_| Err(format!("number {number}").into()));
    let events: Vec<_> = (0..FAILURES).map(|number| fail(number).unwrap()).collect();
    events[FAILURES - 1].wait_quietly().unwrap();
    assert!(events[..FAILURES - 1].iter().all(|e| e.wait().is_err()));
    assert_refused(
        queue.wait_and_throw(),
        ErrorKind::CommandFailed,
        &["number 999"],
    );
    assert_eq!(heard.load(Ordering::Relaxed), FAILURES);
}

#[test]
fn a_wait_with_a_time_limit_keeps_every_core_of_intels_driver_at_work() {
    isolated(Setup::new().driver(Driver::Intel).test_driver(), || {
        // The array is larger than a Rust thread's stack, and fits those of the driver's own threads.
        let source = "kernel void deep(global uint *x) {
            volatile uint big[640 << 10];
            for (uint i = 0; i < 640 << 10; i++) big[i] = i;
            x[get_global_id(0)] = big[7];
        }";
        let rig = Rig::new();
        let bundle = KernelBundle::from_source(&rig.context, rig.queue.device(), source, "");
        let (deep, x) = (
            bundle.unwrap().kernel("deep").unwrap(),
            rig.words(UsmKind::Device, 256, 0),
        );
        let one_by_one = NdRange {
            local: Some(range(1).global),
            ..range(256)
        };
        let before = test_driver::calls("clWaitForEvents");
        // SAFETY: there is a word for each work-item.
        let event = unsafe {
            rig.queue
                .launch(&deep, &one_by_one, &[Arg::Pointer(x.as_ptr())], &[])
        };
        assert!(
            event
                .unwrap()
                .wait_timeout(Duration::from_secs(60))
                .unwrap()
        );
        eventually(true, || test_driver::calls("clWaitForEvents") > before);
        assert_eq!(rig.download(&x), [7; 256]);
    });
}
