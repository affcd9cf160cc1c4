//! Launches whose events are dropped, on a driver whose events are costly.

use dpctl_core::*;
use dpctl_test_utils::{isolated, test_driver};

use crate::rig::*;

fn with_bursts(body: impl Fn(&Rig, &Allocation)) {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Device, 8, 0);
        body(&rig, &x);
        drop((rig, x));
        eventually(Default::default(), held);
    });
}

/// Adds 5 in five launches, and returns the last one's event.
fn burst(rig: &Rig, queue: &Queue, x: &Allocation) -> Event {
    (0..4).for_each(|_| drop(rig.add(queue, x, 1, &[])));
    rig.add(queue, x, 1, &[])
}

fn markers() -> u64 {
    test_driver::calls("clEnqueueMarkerWithWaitList")
}

#[test]
fn dropped_events_are_never_made() {
    with_bursts(|rig, x| {
        let (before, calls) = (markers(), test_driver::counters().calls);
        (0..200).for_each(|_| drop(burst(rig, &rig.queue, x)));
        // One call a launch, besides setting the arguments once.
        let counters = test_driver::counters();
        assert!(counters.calls - calls < 1010, "{}", counters.calls - calls);
        // Only the first launch, which had no dropped event to go by, has one.
        assert_eq!((counters.live.events, markers()), (1, before));
        rig.queue.wait().unwrap();
        assert_eq!(markers(), before + 1);
        assert_eq!(rig.download(x), [1000; 8]);
    });
}

#[test]
fn events_that_are_kept_need_no_markers() {
    with_bursts(|rig, x| {
        let before = markers();
        let events: Vec<_> = (0..50).map(|_| rig.add(&rig.queue, x, 1, &[])).collect();
        events.iter().for_each(|event| event.wait().unwrap());
        assert_eq!(markers(), before);
    });
}

#[test]
fn a_burst_ends_without_waiting_for_what_follows_it() {
    with_bursts(|rig, x| {
        let last = burst(rig, &rig.queue, x);
        let gate = Gate::on(&rig.queue(true));
        let behind = rig.add(&rig.queue, x, 100, &[&gate.event]);
        last.wait().unwrap();
        assert_held_back(&behind);
        assert_eq!(rig.download(x), [5; 8]);
        drop(gate);
        behind.wait().unwrap();
    });
}

#[test]
fn a_copy_closes_a_burst_that_nobody_has_an_event_for() {
    with_bursts(|rig, x| {
        let (y, before) = (rig.words(UsmKind::Device, 8, 0), markers());
        drop(burst(rig, &rig.queue, x));
        let moved = copy(&rig.queue, y.as_ptr(), x.as_ptr(), 32, &[]);
        moved.unwrap().wait().unwrap();
        assert_eq!((markers(), rig.download(&y)), (before, vec![5; 8]));
    });
}

#[test]
fn a_burst_holds_back_its_dependents_on_other_queues_and_contexts() {
    with_bursts(|rig, x| {
        let elsewhere = Rig::new();
        for queue in [rig.queue(true), rig.queue(false), elsewhere.queue(true)] {
            let gate = Gate::on(&rig.queue);
            let dependent = queue.marker(&[&burst(rig, &rig.queue, x)]).unwrap();
            assert_held_back(&dependent);
            drop(gate);
            dependent.wait().unwrap();
        }
        assert_eq!(rig.download(x), [15; 8]);
    });
}

#[test]
fn freed_memory_waits_for_the_burst_that_uses_it_and_for_no_later_launch() {
    with_bursts(|rig, x| {
        let y = rig.words(UsmKind::Device, 8, 0);
        let (address, gate) = (y.as_ptr(), Gate::on(&rig.queue));
        drop(burst(rig, &rig.queue, &y));
        drop(y);
        assert_ne!(rig.allocate(UsmKind::Device, 32).as_ptr(), address);
        let before = markers();
        drop(burst(rig, &rig.queue, x));
        assert_eq!(markers(), before + 1, "the free's burst did not end");
        drop(gate);
    });
}

#[test]
fn other_code_finds_events_where_it_looks() {
    with_bursts(|rig, x| {
        let last = burst(rig, &rig.queue, x);
        let before = markers();
        rig.queue.native(false).unwrap();
        assert_eq!(markers(), before + 1, "other code's work could get ahead");
        // SAFETY: `last` keeps its native event alive.
        let wrapped = unsafe { Event::from_native(last.native(false).unwrap()) }.unwrap();
        assert_eq!(wrapped, last);
        burst(rig, &rig.queue, x).wait().unwrap();
        assert_eq!(markers(), before + 1, "a shared queue had a burst");
    });
}

#[test]
fn a_profiling_queue_times_each_launch() {
    with_bursts(|rig, x| {
        let profiling = QueueOptions {
            profiling: true,
            ..options(true)
        };
        let queue = Queue::new(&rig.context, rig.queue.device(), profiling).unwrap();
        let profile = burst(rig, &queue, x).profile().unwrap();
        assert!(0 < profile.start && profile.start <= profile.end);
    });
}

#[test]
fn the_failure_of_a_burst_or_of_a_dependency_before_it_reaches_the_waiter() {
    with_bursts(|rig, x| {
        drop(burst(rig, &rig.queue, x));
        let _fault = test_driver::fail_command(1);
        assert_refused(
            rig.queue.wait(),
            ErrorKind::CommandFailed,
            &["CL_OUT_OF_RESOURCES"],
        );

        let failing = rig.queue(true).host_task(&[], |_| Err("no luck".into()));
        drop(rig.add(&rig.queue, x, 1, &[&failing.unwrap()]));
        drop(burst(rig, &rig.queue, x));
        assert_refused(rig.queue.wait(), ErrorKind::CommandFailed, &["no luck"]);
    });
}

#[test]
fn a_refused_marker_refuses_the_next_command_but_not_a_wait() {
    with_bursts(|rig, x| {
        let refuse_marker = || test_driver::fail_call_of("clEnqueueMarkerWithWaitList", 1);
        let (last, fault) = (burst(rig, &rig.queue, x), refuse_marker());
        let zero = fill(&rig.queue, x.as_ptr(), &[0], 32, &[]);
        assert_refused(zero, ErrorKind::Driver, &["clEnqueueMarkerWithWaitList"]);
        drop(fault);

        let fault = refuse_marker();
        last.wait().unwrap();
        assert!(fault.fired().is_some());
        assert_eq!(rig.download(x), [5; 8]);

        let gate = Gate::on(&rig.queue);
        let last = burst(rig, &rig.queue, x);
        drop(fault);
        for _ in 0..40 {
            let _fault = refuse_marker();
            assert!(!last.has_ended());
        }
        drop(gate);
        last.wait().unwrap();
    });
}

/// The launches go to the real driver, which is the one that might wait for a flush.
#[test]
fn a_burst_runs_though_nobody_asks() {
    isolated(with_nvidias_name(), || {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Device, 8, 0);
        drop(burst(&rig, &rig.queue, &x));
        assert_eq!(test_driver::counters().live.events, 1, "no burst formed");
        let before = markers();
        eventually(vec![5; 8], || rig.download(&x));
        assert_eq!(markers(), before, "somebody asked");
    });
}

#[test]
fn one_switch_turns_tuning_off() {
    isolated(like_nvidia().env("DPCTL_TUNING", "off"), || {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Device, 8, 0);
        let flushes = test_driver::calls("clFlush");
        drop(burst(&rig, &rig.queue, &x));
        assert_eq!(test_driver::calls("clFlush") - flushes, 5);
        assert_eq!(test_driver::counters().live.events, 5);
    });
}

#[test]
fn threads_that_wait_and_threads_that_drop_can_share_a_queue() {
    with_bursts(|rig, x| {
        std::thread::scope(|scope| {
            for thread in 0..4 {
                scope.spawn(move || {
                    for _ in 0..200 {
                        let last = burst(rig, &rig.queue, x);
                        match thread {
                            0 => last.wait().unwrap(),
                            1 => rig.queue.wait().unwrap(),
                            _ => {}
                        }
                    }
                });
            }
        });
        rig.queue.wait().unwrap();
        assert_eq!(rig.download(x), [4000; 8]);
    });
}
