//! Native queues that it is too early to release: see `Quirks::early_release_deadlocks`.
//!
//! The driver gives no sign that its thread has let go of a command, so all we can do is leave it
//! ample time. A new queue takes over a lingering one if it can, which keeps their number down.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl_sys::cl_command_queue_properties;
use parking_lot::Mutex;

use crate::cl;
use crate::context::Backend;
use crate::device::Device;
use crate::host::{exit, monitor};

/// The thread needs microseconds, but may lose its core meanwhile.
const GRACE: Duration = Duration::from_millis(500);

/// What a queue was made with.
#[derive(PartialEq)]
pub(super) struct Make {
    pub(super) device: Device,
    pub(super) properties: cl_command_queue_properties,
}

struct Lingering {
    queue: cl::Queue,
    backend: Arc<Backend>,
    /// `None` for a queue that other code knows, which is never reused.
    make: Option<Make>,
    until: Instant,
}

struct List {
    /// Oldest first.
    queues: VecDeque<Lingering>,
    /// Whether the monitor will call [`release_due`].
    reminder_set: bool,
}

static LIST: Mutex<List> = Mutex::new(List {
    queues: VecDeque::new(),
    reminder_set: false,
});

/// Releases an idle queue in a while.
pub(super) fn add(queue: cl::Queue, backend: &Arc<Backend>, make: Option<Make>) {
    let mut list = LIST.lock();
    list.queues.push_back(Lingering {
        queue,
        backend: Arc::clone(backend),
        make,
        until: Instant::now() + GRACE,
    });
    if !std::mem::replace(&mut list.reminder_set, true) {
        drop(list);
        monitor::later(release_due);
    }
}

/// A queue that is as good as a new one, and must come back through [`add`].
pub(super) fn take(backend: &Arc<Backend>, make: &Make) -> Option<cl::Queue> {
    let mut list = LIST.lock();
    let fits =
        |old: &Lingering| Arc::ptr_eq(&old.backend, backend) && old.make.as_ref() == Some(make);
    let index = list.queues.iter().rposition(fits)?;
    list.queues.remove(index).map(|old| old.queue)
}

fn release_due() {
    // The driver's own exit handlers may be running.
    if exit::has_begun() {
        return;
    }
    let (mut list, now) = (LIST.lock(), Instant::now());
    let due = list.queues.partition_point(|old| old.until <= now);
    let _released: Vec<_> = list.queues.drain(..due).collect();
    let more = !list.queues.is_empty();
    list.reminder_set = more;
    drop(list);
    if more {
        monitor::later(release_due);
    }
}
