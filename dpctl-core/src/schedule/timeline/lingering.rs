//! Native queues that it is too early to release, on a driver whose early releases deadlock.
//!
//! The driver gives no sign that its thread has let go of a command, so all we can do is leave it
//! ample time. A new queue takes over a lingering one if it can, which keeps their number down.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use opencl_sys::cl_command_queue_properties;

use crate::backend::Backend;
use crate::cl;
use crate::device::Device;
use crate::schedule::{Scheduler, exit, monitor};
use crate::sync::Mutex;

/// The thread needs microseconds, but may lose its core meanwhile.
const GRACE: Duration = Duration::from_millis(500);

/// Two native queues of one kind can stand in for each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct QueueKind {
    context: usize,
    device: usize,
    properties: cl_command_queue_properties,
}

impl QueueKind {
    pub(super) fn new(backend: &Backend, device: &Device, properties: u64) -> Self {
        Self {
            context: backend.id(),
            device: device.handle().raw().addr(),
            properties,
        }
    }
}

struct Lingering {
    queue: Arc<cl::Queue>,
    /// Keeps the queue's context and device alive, and so their addresses from being reused.
    _scheduler: Arc<Scheduler>,
}

struct Table {
    /// By kind, which is `None` for a queue that must not be reused, and then by age.
    queues: BTreeMap<(Option<QueueKind>, u64), Lingering>,
    added: u64,
}

static TABLE: Mutex<Table> = Mutex::new(Table {
    queues: BTreeMap::new(),
    added: 0,
});

/// Keeps an idle queue for a while.
pub(super) fn add(queue: &Arc<cl::Queue>, scheduler: &Arc<Scheduler>, kind: Option<QueueKind>) {
    let lingering = Lingering {
        queue: Arc::clone(queue),
        _scheduler: Arc::clone(scheduler),
    };
    let mut table = TABLE.lock();
    table.added += 1;
    let key = (kind, table.added);
    table.queues.insert(key, lingering);
    drop(table);
    monitor::later(GRACE, move || {
        // The driver's own exit handlers may be running.
        if !exit::has_begun() {
            let _released = TABLE.lock().queues.remove(&key);
        }
    });
}

/// A queue that is as good as a new one, and must come back through [`add`].
pub(super) fn take(kind: QueueKind) -> Option<Arc<cl::Queue>> {
    let queues = &mut TABLE.lock().queues;
    let of_kind = (Some(kind), 0)..(Some(kind), u64::MAX);
    let (&newest, _) = queues.range(of_kind).next_back()?;
    queues.remove(&newest).map(|lingering| lingering.queue)
}
