//! What the tests share.

use std::sync::mpsc;
use std::time::Duration;

use dpctl::{BufferArg, Context, ErrorKind, Event, Kernel, Queue, Result, Selector};
use dpctl_test_utils::{Mode, Setup, isolated};

pub(crate) const SOURCE: &str = include_str!("kernels.cl");
/// Only a test that is failing waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn kernel(queue: &Queue, name: &str) -> Kernel {
    queue.compile(SOURCE).unwrap().kernel(name).unwrap()
}

pub(crate) fn unordered() -> Queue {
    Queue::builder().out_of_order(true).build().unwrap()
}

/// A queue in a context of its own.
pub(crate) fn elsewhere() -> Queue {
    let context = Context::new(&[Selector::default().select().unwrap()]).unwrap();
    Queue::builder().context(&context).build().unwrap()
}

/// Runs `body` here, and again where the host and the device have separate copies of memory.
pub(crate) fn also_discrete(body: fn()) {
    isolated(Setup::new().mode(Mode::Discrete), body);
    body();
}

/// `out[i] = input[i] + amount` for four elements, which both must have.
pub(crate) fn add(queue: &Queue, amount: i32, input: impl BufferArg, out: impl BufferArg) -> Event {
    // SAFETY: the tests pass four `i32`s on each side, and `out` by `&mut`.
    unsafe { queue.launch(&kernel(queue, "add"), 4, (amount, input, out)) }.unwrap()
}

/// Holds commands back until it is opened or dropped.
pub(crate) struct Gate {
    pub(crate) event: Event,
    opener: mpsc::Sender<bool>,
}

impl Gate {
    pub(crate) fn new(queue: &Queue) -> Self {
        let (opener, verdict) = mpsc::channel();
        let own = Queue::builder().context(&queue.context()).build().unwrap();
        let event = own.try_host_task(move || match verdict.recv() {
            Ok(false) => Err("the gate failed".into()),
            _ => Ok(()),
        });
        Self {
            event: event.unwrap(),
            opener,
        }
    }

    /// A handle to `queue` whose commands wait for the gate.
    pub(crate) fn before(&self, queue: &Queue) -> Queue {
        queue.after([&self.event])
    }

    /// Checks that `events` wait for the gate, then opens it.
    #[track_caller]
    pub(crate) fn release(self, events: &[&Event]) {
        for event in events {
            assert!(
                !event.wait_timeout(Duration::from_millis(50)).unwrap(),
                "it did not wait"
            );
        }
    }

    /// Opens it while the caller is blocked in its next call.
    pub(crate) fn release_soon(self) {
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(100));
            drop(self);
        });
    }

    pub(crate) fn fail(self) {
        self.opener.send(false).unwrap();
    }
}

/// Checks that `result` is an error of `kind` whose message holds all of `words`.
#[track_caller]
pub(crate) fn refused<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = result.err().expect("it was accepted");
    assert_eq!(error.kind(), kind, "{error}");
    let message = error.to_string();
    assert!(
        words.iter().all(|word| message.contains(word)),
        "not all of {words:?} in: {message}"
    );
}

/// Whether a build's log has the compiler's warnings. Mesa's rusticl drops them.
pub(crate) fn has_warnings() -> bool {
    let device = Selector::default().select().unwrap();
    device.platform().name() != "rusticl"
}
