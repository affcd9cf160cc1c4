//! The coarse tier, where host and device hold separate copies.

use std::time::Duration;

use dpctl_core::*;
use dpctl_test_utils::{Mode, Setup, isolated, test_driver};

use crate::rig::*;

fn discrete(body: impl FnOnce()) {
    isolated(Setup::new().mode(Mode::Discrete), body);
}

fn moved() -> (u64, u64) {
    let counters = test_driver::counters();
    (counters.bytes_to_device, counters.bytes_to_host)
}

#[test]
fn host_and_kernel_take_turns() {
    let rig = Rig::new();
    for kind in [UsmKind::Shared, UsmKind::Host] {
        let x = rig.words(kind, 8, 0);
        for round in 0..100 {
            Host::of(&x).words().iter_mut().for_each(|word| *word += 10);
            let event = rig.add(&rig.queue, &x, 1, &[]);
            if round % 2 == 0 {
                event.wait()
            } else {
                rig.queue.wait()
            }
            .unwrap();
        }
        assert_eq!(Host::of(&x).words(), [1100; 8]);
    }
}

#[test]
fn a_chain_of_launches_moves_memory_once_each_way() {
    discrete(|| {
        let rig = Rig::new();
        assert!(!rig.queue.device().has(Aspect::UsmAtomicSharedAllocations));
        let (x, _bystander) = (
            rig.allocate(UsmKind::Shared, 4096),
            rig.allocate(UsmKind::Shared, 4096),
        );
        Host::of(&x).words().fill(0);
        let queues = [rig.queue(true), rig.queue(false)];
        let mut last = Event::completed();
        for queue in queues.iter().cycle().take(100) {
            last = rig.add(queue, &x, 1, &[&last]);
        }
        last.wait().unwrap();
        assert_eq!(Host::of(&x).words(), [100; 1024]);
        assert_eq!(moved(), (4096, 4096));
    });
}

#[test]
fn a_host_task_sees_an_earlier_result_that_a_later_command_reads_beside_it() {
    let rig = Rig::new();
    let (queue, y) = (rig.queue(false), rig.words(UsmKind::Device, 1, 0));
    let x = rig.words(UsmKind::Shared, 1, 0);
    // Not every driver lets a command overtake one that is held back on the same queue.
    let [first_gate, task_gate, reader_gate] = [(); 3].map(|()| Gate::on(&rig.queue(true)));
    let (added, host) = (rig.add(&queue, &x, 5, &[&first_gate.event]), Host::of(&x));
    let check = move |_| Ok((host.words() == [5]).then_some(()).ok_or("stale")?);
    let task = rig
        .queue
        .host_task(&[&added, &task_gate.event], check)
        .unwrap();
    let reader = copy(&queue, y.as_ptr(), x.as_ptr(), 4, &[&added]).unwrap();
    // This keeps the block with the device while the task runs.
    copy(
        &queue,
        y.as_ptr(),
        x.as_ptr(),
        4,
        &[&reader, &reader_gate.event],
    )
    .unwrap();
    drop(first_gate);
    reader.wait_quietly().unwrap();
    drop(task_gate);
    task.wait().unwrap();
}

#[test]
fn an_exported_event_that_nobody_waits_for_does_not_keep_its_context() {
    discrete(|| {
        for in_order in [true, false] {
            let rig = Rig::new();
            let queue = rig.queue(in_order);
            let gate = Gate::on(&queue);
            queue.marker(&[&gate.event]).unwrap().native(false).unwrap();
        }
        eventually(Default::default(), held);
    });
}

#[test]
fn memory_is_back_when_any_later_event_is_seen_to_end() {
    let (rig, other) = (Rig::new(), Rig::new());
    let x = rig.words(UsmKind::Shared, 8, 1);
    let kernel = rig.add(&rig.queue, &x, 1, &[]);
    other.queue.marker(&[&kernel]).unwrap().wait().unwrap();
    assert_eq!(Host::of(&x).words(), [2; 8]);
}

#[test]
fn a_host_task_between_pending_kernels_sees_and_is_seen() {
    let (rig, other) = (Rig::new(), Rig::new());
    for task_queue in [rig.queue(true), rig.queue(false), other.queue(false)] {
        let (queue, x) = (rig.queue(false), rig.words(UsmKind::Shared, 8, 1));
        let (host, gate) = (Host::of(&x), Gate::on(&rig.queue));
        rig.add(&queue, &x, 1, &[&gate.event]);
        // The task follows the kernel only by way of a barrier that is not the last.
        let barrier = queue.barrier(&[]).unwrap();
        queue.barrier(&[]).unwrap();
        let task = task_queue.host_task(&[&barrier], move |_| {
            host.words().iter_mut().for_each(|word| *word *= 10);
            Ok(())
        });
        let last = rig.add(&queue, &x, 3, &[&task.unwrap()]);
        drop(gate);
        last.wait().unwrap();
        assert_eq!(host.words(), [23; 8]);
    }
}

#[test]
fn pending_work_on_other_memory_delays_neither_host_tasks_nor_waits() {
    let rig = Rig::new();
    let [x, y] = [0; 2].map(|_| rig.words(UsmKind::Shared, 8, 1));
    let gate = Gate::on(&rig.queue);
    rig.add(&rig.queue, &x, 1, &[]);
    rig.queue.host_task(&[], |_| Ok(())).unwrap();
    let (free, host) = (rig.queue(true), Host::of(&y));
    rig.add(&free, &y, 1, &[]);
    free.host_task(&[], move |_| {
        host.words()[0] *= 10;
        Ok(())
    })
    .unwrap();
    rig.add(&free, &y, 1, &[]).wait().unwrap();
    assert_eq!(host.words()[..2], [21, 3]);
    drop(gate);
    rig.queue.wait().unwrap();
    assert_eq!(Host::of(&x).words(), [2; 8]);
}

#[test]
fn on_request_memory_moves_only_when_asked() {
    discrete(|| {
        let rig = Rig::new();
        let request = AllocationRequest {
            host_access: HostAccess::OnRequest,
            ..AllocationRequest::new(UsmKind::Shared, 4096)
        };
        let x = rig.queue.allocate(request).unwrap();
        fill(&rig.queue, x.as_ptr(), &[0], 4096, &[]).unwrap();
        for _ in 0..3 {
            rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
        }
        assert_eq!(moved(), (0, 0));
        rig.add(&rig.queue, &x, 1, &[]);
        x.bring_to_host().unwrap();
        x.bring_to_host().unwrap();
        assert_eq!(Host::of(&x).words(), [4; 1024]);
        assert_eq!(moved(), (0, 4096));
    });
}

#[test]
fn freed_memory_is_not_fetched_and_its_successor_is_the_hosts_at_once() {
    discrete(|| {
        let rig = Rig::new();
        let x = rig.allocate(UsmKind::Shared, 4096);
        let address = x.as_ptr();
        rig.add(&rig.queue, &x, 1, &[]);
        drop(x);
        rig.queue.wait().unwrap();
        rig.context.pool_stats().unwrap();
        let y = rig.allocate(UsmKind::Shared, 4096);
        assert_eq!((y.as_ptr(), moved().1), (address, 0));
        Host::of(&y).words().fill(6);
        assert_eq!(rig.download(&y), [6; 1024]);
    });
}

#[test]
fn a_failed_move_is_no_error_in_an_unrelated_context() {
    discrete(|| {
        let (rig, other) = (Rig::new(), Rig::new());
        let x = rig.words(UsmKind::Shared, 8, 1);
        let kernel = rig.add(&rig.queue, &x, 1, &[]);
        let fault = test_driver::keep_failing(Some("clEnqueueSVMMap"), 1, Duration::MAX);
        assert_refused(kernel.wait(), ErrorKind::Driver, &["clEnqueueSVMMap"]);
        other.queue.marker(&[]).unwrap().wait().unwrap();
        other.queue.host_task(&[], |inputs| Ok(inputs?)).unwrap();
        other.queue.wait().unwrap();
        drop(fault);
        kernel.wait().unwrap();
        assert_eq!(Host::of(&x).words(), [2; 8]);
    });
}

#[test]
fn a_wait_for_memory_is_not_held_up_by_the_tasks_of_other_memory() {
    let rig = Rig::new();
    let [x, y] = [0; 2].map(|_| rig.words(UsmKind::Shared, 8, 1));
    let (gate, tasks) = (Gate::on(&rig.queue), rig.queue(true));
    let stuck = rig.add(&rig.queue, &x, 1, &[]);
    let free = rig.add(&rig.queue(true), &y, 1, &[]);
    for kernel in [&stuck, &free] {
        tasks.host_task(&[kernel], |_| Ok(())).unwrap();
    }
    free.wait().unwrap();
    assert_eq!(Host::of(&y).words(), [2; 8]);
    drop(gate);
}

#[test]
fn a_failed_move_is_an_error_and_loses_nothing() {
    discrete(|| {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Shared, 8, 1);
        let fault = test_driver::fail_command(1);
        assert!(rig.add(&rig.queue, &x, 0, &[]).wait().is_err());
        assert_eq!(fault.disarm(), Some("clEnqueueSVMUnmap"));
        Host::of(&x).words().fill(5);

        let kernel = rig.add(&rig.queue, &x, 1, &[]);
        let (fault, fetched) = (test_driver::fail_command(1), moved().1);
        assert!(kernel.wait().is_err());
        assert_eq!(fault.disarm(), Some("clEnqueueSVMMap"));
        kernel.wait().unwrap();
        assert_eq!(
            moved().1 - fetched,
            2 * 128,
            "the second wait fetches it again"
        );
        assert_eq!(Host::of(&x).words(), [6; 8]);
    });
}
