//! Contexts, queues, ordering and host tasks.

use std::sync::{Arc, Mutex};

use dpctl_core::*;
use dpctl_test_utils::{Driver, Setup, cl, isolated, test_driver};

use crate::rig::*;

#[test]
fn queues_for_a_device_share_its_platforms_default_context() {
    let device = default_device();
    let [a, b] =
        [true, false].map(|in_order| Queue::for_device(&device, options(in_order)).unwrap());
    assert_ne!(a, b);
    assert!(a.is_in_order() && !b.is_in_order() && !a.has_profiling());
    assert_eq!(a.context(), b.context());
    assert_eq!(
        *a.context(),
        Context::default_for(device.platform()).unwrap()
    );
    assert_eq!(a.context().devices(), device.platform().devices());
    assert_ne!(
        *a.context(),
        Context::new(std::slice::from_ref(&device), None).unwrap()
    );
    assert_eq!(
        Queue::cached(&device).unwrap(),
        Queue::cached(&device).unwrap()
    );
}

#[test]
fn a_context_counts_duplicates_and_needs_a_device() {
    let twice = Context::new(&[default_device(), default_device()], None).unwrap();
    assert_eq!(twice.devices().len(), 2);
    let rig = Rig::in_context(twice);
    let x = rig.words(UsmKind::Device, 4, 1);
    rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
    assert_eq!(rig.download(&x), [2; 4]);
    assert_refused(
        Context::new(&[], None),
        ErrorKind::InvalidArgument,
        &["at least one"],
    );
}

#[test]
fn a_context_cannot_span_platforms() {
    isolated(
        Setup::new().driver(Driver::Pocl).driver(Driver::Intel),
        || {
            let result = Context::new(Device::all().unwrap(), None);
            assert_refused(result, ErrorKind::InvalidArgument, &["Portable", "Intel"]);
        },
    );
}

#[test]
fn two_devices_share_memory_and_events() {
    isolated(Setup::new().pocl_devices(2), || {
        let devices = Device::all().unwrap();
        let rig = Rig::in_context(Context::default_for(devices[0].platform()).unwrap());
        let second = Queue::for_device(&devices[1], options(false)).unwrap();
        let add = KernelBundle::from_source(&rig.context, &devices[1], SOURCE, "")
            .unwrap()
            .kernel("add")
            .unwrap();
        let x = second
            .allocate(AllocationRequest::new(UsmKind::Shared, 64))
            .unwrap();
        assert_eq!(
            *rig.context.pointer_info(x.as_ptr()).unwrap().device,
            devices[1]
        );
        Host::of(&x).words().fill(1);
        let first = rig.add(&rig.queue, &x, 2, &[]);
        let args = [
            Arg::Pointer(x.as_ptr()),
            Arg::Scalar(ScalarType::U32, &4u32.to_ne_bytes()),
        ];
        launch(&second, &add, 16, &args, &[&first])
            .unwrap()
            .wait()
            .unwrap();
        assert_eq!(Host::of(&x).words(), [7; 16]);

        let lonely = Context::new(&devices[..1], None).unwrap();
        assert_refused(
            Queue::new(&lonely, &devices[1], options(true)),
            ErrorKind::ContextMismatch,
            &["opencl:cpu:1"],
        );
    });
}

#[test]
fn a_queue_keeps_its_sub_device_alive() {
    for driver in [Driver::Pocl, Driver::Intel] {
        isolated(Setup::new().driver(driver), || {
            let part = default_device().partition_equally(1).unwrap().remove(0);
            let queue = Queue::cached(&part).unwrap();
            assert_eq!(queue, Queue::cached(&part).unwrap());
            let root = Context::default_for(default_device().platform()).unwrap();
            assert_refused(
                Queue::new(&root, &part, options(true)),
                ErrorKind::ContextMismatch,
                &["sub-device"],
            );
            drop(part);
            let rig = Rig::in_context(queue.context().clone());
            let x = rig.words(UsmKind::Shared, 8, 1);
            rig.add(&queue, &x, 1, &[]).wait().unwrap();
            assert_eq!(Host::of(&x).words(), [2; 8]);
        });
    }
}

#[test]
fn an_in_order_queue_holds_later_commands_and_an_out_of_order_one_does_not() {
    let rig = Rig::new();
    let [x, y] = [0; 2].map(|_| rig.words(UsmKind::Device, 8, 0));
    let unordered = rig.queue(false);
    rig.add(&rig.queue, &y, 0, &[]).wait().unwrap();
    let gates = [Gate::on(&rig.queue), Gate::on(&unordered)];
    let held = rig.add(&rig.queue, &x, 1, &[]);
    // These drivers run even an out-of-order queue's commands in turn.
    if rig.context.platform().known_vendor() != PlatformVendor::Nvidia && !is_rusticl() {
        rig.add(&unordered, &y, 1, &[]).wait().unwrap();
        unordered.marker(&[]).unwrap().wait().unwrap();
    }
    assert_held_back(&held);
    assert_eq!(held.status().unwrap(), EventStatus::Submitted);
    assert!(
        !rig.queue
            .wait_timeout(std::time::Duration::from_millis(5))
            .unwrap()
    );
    drop(gates);
    rig.queue.wait().unwrap();
    assert_eq!(rig.download(&x), [1; 8]);
}

#[test]
fn dependencies_cross_queues_and_contexts_without_blocking_submission() {
    let (rig, other) = (Rig::new(), Rig::new());
    for source in [rig.queue(true), rig.queue(false), other.queue(true)] {
        let x = rig.words(UsmKind::Shared, 8, 1);
        let gate = Gate::on(&source);
        let dependent = rig.add(
            &rig.queue(false),
            &x,
            1,
            &[&gate.event, &Event::completed()],
        );
        assert_held_back(&dependent);
        drop(gate);
        dependent.wait().unwrap();
        assert_eq!(Host::of(&x).words(), [2; 8]);
    }
}

/// On PoCL, later work overtakes two native barriers in a row. On Intel's driver, a marker
/// overtakes one.
#[test]
fn nothing_overtakes_a_barrier() {
    let rig = Rig::new();
    for shared_at in [None, Some(0), Some(1), Some(2)] {
        let (queue, x) = (rig.queue(false), rig.words(UsmKind::Device, 8, 0));
        let share = |step| (shared_at == Some(step)).then(|| queue.native(false).unwrap());
        let (earlier, listed) = (Gate::on(&queue), Gate::on(&rig.queue));
        share(0);
        queue.barrier(&[]).unwrap();
        share(1);
        let barrier = queue.barrier(&[&listed.event]).unwrap();
        share(2);
        let later = rig.add(&queue, &x, 1, &[]);
        let mut gates = vec![earlier, listed];
        gates.remove(usize::from(shared_at == Some(1)));
        assert_held_back(&later);
        assert_held_back(&barrier);
        assert_held_back(&queue.marker(&[]).unwrap());
        drop(gates);
        later.wait().unwrap();
    }
}

/// PoCL's own barriers would take minutes over this.
#[test]
fn thousands_of_barriers_may_be_pending() {
    let rig = Rig::new();
    let (queue, x) = (rig.queue(false), rig.words(UsmKind::Device, 1, 0));
    let gate = Gate::on(&queue);
    let count = 5000;
    for _ in 0..count {
        queue.barrier(&[]).unwrap();
        rig.add(&queue, &x, 1, &[]);
    }
    drop(gate);
    queue.wait().unwrap();
    assert_eq!(rig.download(&x), [count]);
}

#[test]
fn work_starts_without_a_wait_and_survives_everything_being_dropped() {
    let rig = Rig::new();
    let x = rig.words(UsmKind::Shared, 8, 1);
    let gate = Gate::on(&rig.queue);
    rig.add(&rig.queue, &x, 1, &[]);
    let (host, (sender, receiver)) = (Host::of(&x), std::sync::mpsc::channel());
    rig.queue
        .host_task(&[], move |_| Ok(sender.send(host.words()[7])?))
        .unwrap();
    drop((rig, x));
    drop(gate);
    assert_eq!(receiver.recv().unwrap(), 2);
}

#[test]
fn host_tasks_run_in_order_and_may_use_the_library() {
    let rig = Arc::new(Rig::new());
    let log = Arc::new(Mutex::new(Vec::new()));
    for index in 0..50 {
        let (log, inner) = (Arc::clone(&log), Arc::clone(&rig));
        let task = move |_| {
            let x = inner.words(UsmKind::Device, 1, index);
            log.lock().unwrap().extend(inner.download(&x));
            Ok(())
        };
        rig.queue.host_task(&[], task).unwrap();
    }
    rig.queue.wait().unwrap();
    assert_eq!(*log.lock().unwrap(), Vec::from_iter(0..50));
}

#[test]
fn a_failure_reaches_the_waiter_the_dependents_and_the_handler_once() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let handler: ErrorHandler = Arc::new(move |error| log.lock().unwrap().push(error.to_string()));
    let rig = Rig::in_context(Context::new(&[default_device()], Some(handler)).unwrap());
    let (other, x) = (Rig::new(), rig.words(UsmKind::Shared, 8, 1));

    let gate = Gate::on(&rig.queue);
    let failed = rig
        .queue
        .host_task(&[], |_| Err("disk full".into()))
        .unwrap();
    let near = rig.queue.marker(&[&failed]).unwrap();
    let far = other.queue.barrier(&[&near]).unwrap();
    let told = other
        .queue
        .host_task(&[&far], |inputs| {
            assert!(inputs.is_err());
            Ok(())
        })
        .unwrap();
    drop(gate);
    for event in [&told, &far, &near, &failed] {
        assert_refused(event.wait(), ErrorKind::CommandFailed, &["disk full"]);
    }
    assert!(failed.status().is_err());
    assert!(seen.lock().unwrap().is_empty());
    failed.wait_and_throw().unwrap_err();
    failed.wait_and_throw().unwrap_err();
    assert_eq!(*seen.lock().unwrap(), ["a host task failed: disk full"]);

    rig.add(&rig.queue, &x, 5, &[&failed]);
    assert_refused(rig.queue.wait(), ErrorKind::CommandFailed, &["disk full"]);
    rig.add(&rig.queue, &x, 1, &[]);
    rig.queue.wait().unwrap();
    assert_eq!(
        Host::of(&x).words(),
        [2; 8],
        "the dependent is skipped, and the queue works"
    );
}

#[test]
fn a_panicking_host_task_fails_its_event() {
    let queue = Queue::for_device(&default_device(), options(true)).unwrap();
    queue.host_task(&[], |_| panic!("on purpose")).unwrap();
    assert_refused(
        queue.wait_and_throw(),
        ErrorKind::CommandFailed,
        &["panicked", "on purpose"],
    );
    queue.barrier(&[]).unwrap().wait().unwrap();
}

/// Left to itself, Intel's driver deadlocks within a few dozen rounds of this.
#[test]
fn a_queue_may_be_dropped_the_moment_its_work_ends() {
    let rig = Rig::new();
    let x = rig.words(UsmKind::Device, 1, 0);
    for _ in 0..300 {
        let event = rig.add(&rig.queue(false), &x, 1, &[]);
        while !event.has_ended() {
            std::thread::yield_now();
        }
    }
    assert_eq!(rig.download(&x), [300]);
}

#[test]
fn a_queue_is_released_wherever_its_last_barrier_falls() {
    isolated(Setup::new().test_driver(), || {
        let context = Context::new(&[default_device()], None).unwrap();
        for earlier in (0..20).cycle().take(400) {
            let queue = Queue::new(&context, &default_device(), options(false)).unwrap();
            (0..earlier).for_each(|_| queue.marker(&[]).unwrap().wait().unwrap());
            queue.barrier(&[]).unwrap().wait().unwrap();
        }
        drop(context);
        eventually(Default::default(), held);
    });
}

#[test]
fn an_error_handler_may_own_memory() {
    let rig = Rig::new();
    let owned = rig.allocate(UsmKind::Device, 8);
    let error_handler: Option<ErrorHandler> = Some(Arc::new(move |_| println!("{owned:?}")));
    let queue = Queue::new(
        &rig.context,
        rig.queue.device(),
        QueueOptions {
            error_handler,
            ..options(true)
        },
    )
    .unwrap();
    let event = queue.marker(&[]).unwrap();
    rig.queue.marker(&[&event]).unwrap();
    queue.wait().unwrap();
    drop((queue, event));
    // Retiring the dependent lets go of the first queue, and so of its handler.
    (0..40).for_each(|_| drop(rig.queue.marker(&[]).unwrap()));
    rig.queue.wait().unwrap();
    eventually(0, || rig.context.pool_stats().unwrap().used);
}

/// A gate is not enough here: NVIDIA's driver holds a migration back for a user event, but not for
/// a kernel that is running.
#[test]
fn commands_that_do_little_still_follow_a_running_kernel() {
    const STEPS: u32 = 1 << 18;
    let rig = Rig::new();
    let (crawl, y) = (
        rig.bundle.kernel("crawl").unwrap(),
        rig.words(UsmKind::Shared, 8, 0),
    );
    let (x, elsewhere) = (rig.words(UsmKind::Device, 1, 0), rig.queue(true));
    let args = [
        Arg::Pointer(x.as_ptr()),
        Arg::Scalar(ScalarType::U32, &STEPS.to_ne_bytes()),
    ];
    let mut wrong = Vec::new();
    for in_order in [true, false] {
        let queue = rig.queue(in_order);
        let other = || elsewhere.marker(&[]).unwrap();
        let commands: [(&str, &dyn Fn() -> Result<Event>); 7] = [
            ("barrier", &|| queue.barrier(&[])),
            ("barrier with a list", &|| queue.barrier(&[&other()])),
            ("marker", &|| queue.marker(&[])),
            ("marker with a list", &|| queue.marker(&[&other()])),
            ("prefetch", &|| queue.prefetch(y.as_ptr(), 32, &[])),
            ("advice", &|| queue.mem_advise(y.as_ptr(), 32, 0, &[])),
            ("host task", &|| queue.host_task(&[], |_| Ok(()))),
        ];
        for (name, command) in commands {
            rig.add(&queue, &y, 1, &[]);
            let kernel = launch(&queue, &crawl, 1, &args, &[]).unwrap();
            if !in_order {
                queue.barrier(&[]).unwrap();
            }
            command().unwrap().wait().unwrap();
            let seen = rig.download(&x)[0];
            kernel.wait().unwrap();
            if seen != rig.download(&x)[0] {
                wrong.push((name, in_order));
            }
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn on_intels_driver_a_used_out_of_order_queue_lingers_and_is_reused_unless_shared() {
    isolated(Setup::new().driver(Driver::Intel).test_driver(), || {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Device, 8, 0);
        let queues = || test_driver::counters().live.queues;
        let before = queues();
        for _ in 0..100 {
            rig.add(&rig.queue(false), &x, 1, &[]).wait().unwrap();
        }
        // The monitor may hold a few timelines for a moment.
        assert!(queues() < before + 50);
        eventually(before, queues);

        let shared = rig.queue(false);
        let native = shared.native(true).unwrap();
        shared.wait().unwrap();
        drop(shared);
        assert_ne!(rig.queue(false).native(false).unwrap(), native);
        assert_eq!(rig.download(&x), [100; 8]);
    });
}

#[test]
fn a_queue_that_other_code_can_find_through_an_event_is_never_reused() {
    isolated(Setup::new().driver(Driver::Intel), || {
        let rig = Rig::new();
        let (queue, x) = (rig.queue(false), rig.words(UsmKind::Device, 8, 0));
        let event = rig.add(&queue, &x, 1, &[]);
        queue.wait().unwrap();
        let (api, native) = (cl::api(), event.native(false).unwrap());
        // SAFETY: the event is live, and so is its queue, which the other code retains.
        let found = unsafe {
            let query = cl::CL_EVENT_COMMAND_QUEUE;
            let found = cl::info!(value, api.clGetEventInfo(native, query)).unwrap();
            cl::check(api.clRetainCommandQueue(found)).unwrap();
            found
        };
        drop((event, queue, x));
        assert_ne!(rig.queue(false).native(false).unwrap(), found);
    });
}
