//! Events, profiling and the timer.

use dpctl_test_utils::skip;
use std::time::Duration;

use dpctl_core::*;

use crate::rig::*;

fn profiling(rig: &Rig, in_order: bool) -> Queue {
    let options = QueueOptions {
        profiling: true,
        ..options(in_order)
    };
    Queue::new(&rig.context, rig.queue.device(), options).unwrap()
}

#[test]
fn a_default_event_is_complete_and_has_no_history() {
    let event = Event::completed();
    assert_eq!(event.status().unwrap(), EventStatus::Complete);
    assert!(event.wait_list().is_empty());
    assert_refused(event.profile(), ErrorKind::Profiling, &["no queue"]);
    assert_refused(
        event.native(false),
        ErrorKind::InvalidArgument,
        &["no OpenCL context"],
    );
}

#[test]
fn polling_alone_sees_a_command_end_and_its_results() {
    let rig = Rig::new();
    let x = rig.words(UsmKind::Shared, 8, 1);
    let event = rig.add(&rig.queue(false), &x, 1, &[]);
    eventually(EventStatus::Complete, || event.status().unwrap());
    assert_eq!(Host::of(&x).words(), [2; 8]);
}

#[test]
fn a_running_host_task_says_so() {
    let gate = Gate::on(&Rig::new().queue);
    eventually(EventStatus::Running, || gate.event.status().unwrap());
}

#[test]
fn a_wait_list_is_the_explicit_dependencies_even_afterwards() {
    let (rig, other) = (Rig::new(), Rig::new());
    let x = rig.words(UsmKind::Shared, 8, 1);
    let gate = Gate::on(&other.queue);
    let given = [
        rig.add(&rig.queue, &x, 1, &[]),
        Event::completed(),
        gate.event.clone(),
    ];
    let after: Vec<_> = given.iter().collect();
    let events = [
        rig.add(&rig.queue, &x, 1, &after),
        rig.queue.barrier(&after).unwrap(),
        rig.queue.host_task(&after, |_| Ok(())).unwrap(),
        fill(&rig.queue, x.as_ptr(), &[1, 2, 3], 9, &after).unwrap(),
    ];
    assert!(rig.queue.barrier(&[]).unwrap().wait_list().is_empty());
    drop(gate);
    rig.queue.wait().unwrap();
    for event in events.map(|event| event.clone()) {
        assert_eq!(event.wait_list(), given);
    }
}

/// Settling or dropping it recursively would overflow the stack.
#[test]
fn a_long_chain_of_dependencies_ends_and_drops() {
    let rig = Rig::new();
    let queues = [rig.queue(true), rig.queue(true)];
    // Without the gate, the chain would break wherever the device caught up.
    let gate = Gate::on(&rig.queue);
    let mut last = gate.event.clone();
    for queue in queues.iter().cycle().take(20_000) {
        last = queue.marker(&[&last]).unwrap();
    }
    drop(gate);
    last.wait().unwrap();
    assert_eq!(last.wait_list().len(), 1);
    assert!(
        last.wait_list()[0].wait_list().is_empty(),
        "nobody could ask, so it was let go"
    );
}

#[test]
fn on_end_calls_back_once_the_command_has_ended() {
    let gate = Gate::on(&Rig::new().queue);
    let (sender, receiver) = std::sync::mpsc::channel();
    let event = gate.event.clone();
    gate.event
        .on_end(move || sender.send(event.has_ended()).unwrap())
        .unwrap();
    assert!(receiver.recv_timeout(Duration::from_millis(20)).is_err());
    drop(gate);
    assert!(receiver.recv().unwrap());
}

#[test]
fn every_kind_of_command_has_ordered_times() {
    if !has_clock() {
        skip!("the driver has no clock");
    }
    let rig = Rig::new();
    let x = rig.words(UsmKind::Device, 64, 1);
    for queue in [profiling(&rig, true), profiling(&rig, false)] {
        let commands: [&dyn Fn() -> Event; 6] = [
            &|| rig.add(&queue, &x, 1, &[]),
            &|| queue.barrier(&[]).unwrap(),
            &|| queue.marker(&[]).unwrap(),
            &|| copy(&queue, x.as_ptr(), x.as_ptr(), 0, &[]).unwrap(),
            &|| fill(&queue, x.as_ptr(), &[1, 2, 3], 20, &[]).unwrap(),
            &|| queue.host_task(&[], |_| Ok(())).unwrap(),
        ];
        for (index, command) in commands.iter().enumerate() {
            let times = command().profile().unwrap();
            assert!(
                0 < times.submit && times.submit <= times.start && times.start <= times.end,
                "{index}: {times:?}"
            );
        }
    }
}

#[test]
fn times_need_a_profiling_queue() {
    let rig = Rig::new();
    assert_refused(
        rig.queue.barrier(&[]).unwrap().profile(),
        ErrorKind::Profiling,
        &["without profiling"],
    );
    assert_refused(
        Timer::start(&rig.queue),
        ErrorKind::Profiling,
        &["profiling"],
    );
}

#[test]
fn a_timer_spans_the_work_between_its_calls() {
    if !has_clock() {
        skip!("the driver has no clock");
    }
    let rig = Rig::new();
    let x = rig.words(UsmKind::Device, 1 << 20, 1);
    for queue in [profiling(&rig, true), profiling(&rig, false)] {
        let timer = Timer::start(&queue).unwrap();
        let kernel = rig.add(&queue, &x, 1, &[]);
        let elapsed = timer.stop().unwrap();
        let kernel = kernel.profile().unwrap().duration();
        assert!(
            Duration::ZERO < kernel && kernel <= elapsed.device,
            "{kernel:?} in {elapsed:?}"
        );
    }
}
