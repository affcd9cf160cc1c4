//! A device that is lost.

use std::sync::mpsc;
use std::time::Duration;

use dpctl_core::sys::{CL_DEVICE_NOT_AVAILABLE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};
use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated, skip, test_driver};

use crate::interop::Partner;
use crate::rig::*;

/// What NVIDIA's driver answers after a kernel has faulted.
const AFTER_FAULT: i32 = -9999;

#[track_caller]
fn assert_lost<T: std::fmt::Debug>(result: Result<T>, kernels: &[&str]) {
    let words = [&["the device was lost"], kernels].concat();
    assert_refused(result, ErrorKind::CommandFailed, &words);
}

/// Launches `add`, and then a burst of `add` and `crawl`, whose event it returns.
fn burst(rig: &Rig, x: &Allocation) -> Event {
    (0..2).for_each(|_| drop(rig.add(&rig.queue, x, 1, &[])));
    let args = [
        Arg::Pointer(x.as_ptr()),
        Arg::Scalar(ScalarType::U32, &[0; 4]),
    ];
    let crawl = rig.bundle.kernel("crawl").unwrap();
    launch(&rig.queue, &crawl, 1, &args, &[]).unwrap()
}

#[test]
fn every_way_of_waiting_for_a_burst_ends_and_names_its_kernels() {
    let ways: [fn(&Queue, &Event) -> Result<()>; 5] = [
        |queue, _| queue.wait(),
        |queue, _| queue.wait_timeout(Duration::MAX).map(drop),
        |_, event| event.wait(),
        |_, event| {
            while event.status()? != EventStatus::Complete {}
            Ok(())
        },
        |_, event| {
            let (sender, receiver) = mpsc::channel();
            event.on_end(move || sender.send(()).unwrap())?;
            receiver.recv().unwrap();
            event.known_outcome().unwrap()
        },
    ];
    isolated(like_nvidia(), || {
        for wait in ways {
            let rig = Rig::new();
            let x = rig.words(UsmKind::Device, 8, 0);
            let last = burst(&rig, &x);
            let _fault = test_driver::lose_device(1, AFTER_FAULT);
            assert_lost(wait(&rig.queue, &last), &["`add`", "`crawl`", "-9999"]);
        }
    });
}

#[test]
fn a_lost_context_says_so_at_once_and_keeps_its_memory() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Device, 8, 0);
        drop(burst(&rig, &x));
        // This status can also pass, so it takes the library a while to be sure.
        let fault = test_driver::lose_device(1, CL_OUT_OF_RESOURCES);
        assert_lost(rig.queue.wait(), &[]);
        drop(fault);

        let (calls, device) = (test_driver::counters().calls, rig.queue.device().clone());
        assert_lost(rig.queue.wait(), &[]);
        assert_lost(rig.queue.marker(&[]), &[]);
        assert_lost(fill(&rig.queue, x.as_ptr(), &[0], 4, &[]), &[]);
        assert_lost(rig.queue.host_task(&[], |_| Ok(())), &[]);
        assert_lost(
            rig.queue
                .allocate(AllocationRequest::new(UsmKind::Device, 4)),
            &[],
        );
        assert_lost(Queue::new(&rig.context, &device, options(true)), &[]);
        assert_lost(
            KernelBundle::from_source(&rig.context, &device, SOURCE, ""),
            &[],
        );
        assert_eq!(test_driver::counters().calls, calls);

        drop((x, rig));
        eventually((Default::default(), 1), held);
        let rig = Rig::new();
        assert_eq!(rig.download(&rig.words(UsmKind::Device, 1, 7)), [7]);
    });
}

#[test]
fn a_driver_that_refuses_everything_for_a_while_has_not_lost_its_device() {
    // The second shortage outlasts the time after which the first would count as a loss.
    for (status, milliseconds) in [(CL_OUT_OF_RESOURCES, 300), (CL_OUT_OF_HOST_MEMORY, 2500)] {
        isolated(like_nvidia(), || {
            let rig = Rig::new();
            let x = rig.words(UsmKind::Device, 8, 0);
            let (last, fault) = (burst(&rig, &x), test_driver::lose_device(1, status));
            std::thread::scope(|scope| {
                let waiter = scope.spawn(|| last.wait());
                assert!(
                    !last
                        .wait_timeout(Duration::from_millis(milliseconds))
                        .unwrap()
                );
                drop(fault);
                waiter.join().unwrap().unwrap();
            });
            assert_eq!(rig.download(&x), [2; 8]);
        });
    }
}

#[test]
fn a_device_with_no_room_for_another_queue_is_not_lost() {
    isolated(Setup::new().test_driver(), || {
        let rig = Rig::new();
        test_driver::set_budget(Some(0));
        let fault = test_driver::keep_failing(Some("clCreateCommandQueue"), 1, Duration::MAX);
        let refused = (rig.queue).allocate(AllocationRequest::new(UsmKind::Device, 4));
        assert_refused(refused, ErrorKind::OutOfMemory, &[]);
        assert!(fault.disarm().is_some());
        test_driver::set_budget(None);
        assert_eq!(rig.download(&rig.words(UsmKind::Device, 1, 7)), [7]);
    });
}

#[test]
fn a_wait_on_a_lost_device_still_outlasts_a_running_host_task_and_later_tasks_are_told() {
    isolated(Setup::new().test_driver(), || {
        let rig = Rig::new();
        let gate = Gate::on(&rig.queue);
        eventually(EventStatus::Running, || gate.event.status().unwrap());
        let (sender, receiver) = mpsc::channel();
        let later = rig
            .queue
            .host_task(&[], move |inputs| Ok(sender.send(inputs)?));
        let _fault = test_driver::lose_device(1, CL_DEVICE_NOT_AVAILABLE);
        assert_lost(rig.queue.marker(&[]), &[]);
        assert_held_back(&gate.event);
        drop(gate);
        assert_lost(later.unwrap().wait(), &[]);
        assert_lost(receiver.recv().unwrap(), &[]);
    });
}

#[test]
fn a_wait_for_other_codes_event_ends_when_its_device_is_lost() {
    isolated(Setup::new().test_driver(), || {
        let Partner { foreign, rig } = Partner::new();
        // SAFETY: the handle is alive.
        let event = unsafe { Event::from_native(foreign.user_event()) }.unwrap();
        // With this, the library knows nothing of the event's context.
        drop(rig);
        let _fault = test_driver::lose_device(1, CL_OUT_OF_RESOURCES);
        assert_lost(event.wait(), &[]);
    });
}

#[test]
fn a_real_fault_on_a_gpu_names_the_kernels_in_flight() {
    if default_device().platform().known_vendor() != PlatformVendor::Nvidia {
        skip!("only on NVIDIA's driver does the process survive a kernel's fault");
    }
    for in_order in [true, false] {
        isolated(Setup::new(), || {
            let rig = Rig::new();
            let source = "kernel void stray(global uint *x) { x[1ul << 36] = 1; }";
            let bundle = KernelBundle::from_source(&rig.context, rig.queue.device(), source, "");
            let stray = bundle.unwrap().kernel("stray").unwrap();
            let (queue, x) = (rig.queue(in_order), rig.words(UsmKind::Shared, 8, 0));
            rig.add(&queue, &x, 1, &[]);
            launch(&queue, &stray, 1, &[Arg::Pointer(x.as_ptr())], &[]).unwrap();
            // The fault may be noticed before this is accepted.
            _ = queue
                .barrier(&[])
                .and_then(|_| queue.host_task(&[], |_| Ok(())));
            assert_lost(queue.wait(), &["`stray`", "-9999"]);
            assert_lost(queue.marker(&[]), &["`stray`"]);
        });
    }
}
