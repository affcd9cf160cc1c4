//! Waiting, awaiting, host tasks and timing.

use dpctl_test_utils::skip;
use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use dpctl::{ErrorKind, Event, EventStatus, Queue, Timer};

use crate::support::{Gate, PATIENCE, elsewhere, refused, unordered};

struct Signal(mpsc::Sender<()>);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.send(()).unwrap();
    }
}

#[test]
fn awaiting_wakes_the_latest_waker_when_the_command_ends() {
    let queue = unordered();
    let mut buffer = queue.upload(&[0]).unwrap();
    let gate = Gate::new(&queue);
    let event = gate.before(&queue).fill(&mut buffer, 1).unwrap();
    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Signal(sender)));

    let mut future = pin!(event.into_future());
    let mut poll = |waker| future.as_mut().poll(&mut Context::from_waker(waker));
    assert!(poll(Waker::noop()).is_pending() && poll(&waker).is_pending());
    assert!(woken.recv_timeout(Duration::from_millis(50)).is_err());
    drop(gate);
    woken.recv_timeout(PATIENCE).unwrap();
    assert!(matches!(poll(&waker), Poll::Ready(Ok(()))));
}

#[test]
fn awaiting_gives_the_commands_failure() {
    let queue = Queue::new().unwrap();
    pollster::block_on(async {
        Event::completed().await.unwrap();
        let task = queue.try_host_task(|| {
            std::thread::sleep(Duration::from_millis(20));
            Err("no luck".into())
        });
        refused(task.unwrap().await, ErrorKind::CommandFailed, &["no luck"]);
    });
}

#[test]
fn explicit_dependencies_and_barriers_order_host_tasks() {
    let (queue, other) = (unordered(), elsewhere());
    let log = Arc::new(Mutex::new(Vec::new()));
    let note = |queue: &Queue, word| {
        let log = Arc::clone(&log);
        queue
            .host_task(move || log.lock().unwrap().push(word))
            .unwrap()
    };
    let gate = Gate::new(&other);
    let first = note(&gate.before(&queue), "first");
    queue.barrier().unwrap();
    let second = note(&queue, "second");
    let joined = other.after([&first, &second]).marker().unwrap();
    let third = note(&other, "third");
    assert_eq!(joined.wait_list(), [first, second]);
    assert_eq!(joined.status().unwrap(), EventStatus::Submitted);
    assert!(!other.wait_timeout(Duration::ZERO).unwrap());
    gate.release(&[&third]);
    other.wait().unwrap();
    assert_eq!(*log.lock().unwrap(), ["first", "second", "third"]);
}

#[test]
fn a_panicking_task_reaches_the_handler_and_stops_its_dependents() {
    let (sender, reports) = mpsc::channel();
    let handler = move |error: &dpctl::Error| sender.send(error.to_string()).unwrap();
    let queue = Queue::builder().error_handler(handler).build().unwrap();
    let failed = queue.host_task(|| panic!("on purpose")).unwrap();
    let (ran, runs) = mpsc::channel();
    let dependent = queue
        .after([&failed])
        .host_task(move || ran.send(()).unwrap())
        .unwrap();
    refused(
        dependent.wait_and_throw(),
        ErrorKind::CommandFailed,
        &["on purpose"],
    );
    assert!(reports.try_recv().unwrap().contains("on purpose"));
    assert!(runs.try_recv().is_err());
    queue.host_task(|| ()).unwrap().wait().unwrap();
}

#[test]
fn a_timer_spans_the_commands_in_between() {
    if Queue::new()
        .unwrap()
        .device()
        .info()
        .profiling_timer_resolution
        == 0
    {
        skip!("the driver has no clock");
    }
    let queue = Queue::builder()
        .out_of_order(true)
        .profiling(true)
        .build()
        .unwrap();
    let mut buffer = queue.upload(&vec![0u8; 1 << 22]).unwrap();
    let timer = Timer::start(&queue).unwrap();
    let fill = queue.fill(&mut buffer, 1).unwrap();
    let (elapsed, profile) = (timer.stop().unwrap(), fill.profile().unwrap());
    assert!(profile.start < profile.end && profile.duration() <= elapsed.device);
}
