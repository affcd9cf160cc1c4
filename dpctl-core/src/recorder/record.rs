//! What the rest of the library reports.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::Time;
use super::layout::Place;
use crate::range::NdRange;

/// A number that nothing else in a trace has, for a track or whatever else needs one.
pub(crate) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Something that takes time.
pub(crate) enum Work {
    Launch {
        kernel: Arc<str>,
        range: NdRange,
    },
    /// A copy or fill of the user's. One that takes several commands has a record for each.
    Transfer {
        name: &'static str,
        bytes: usize,
        is_later_step: bool,
    },
    /// The block of shared memory at `address` goes between the host and the device.
    Move {
        name: &'static str,
        bytes: usize,
        address: usize,
    },
    /// One chunk of a staged copy.
    Staging {
        bytes: usize,
    },
    /// A command that runs no code and moves no bytes, such as a barrier.
    Sync(&'static str),
    HostTask,
    /// A binding that must stay responsive makes one long wait of many that time out.
    Wait {
        has_timed_out: bool,
    },
    Build(Build),
    /// The driver allocates or frees a region.
    Allocation {
        name: &'static str,
        bytes: usize,
    },
    /// A span of the user's, within `depth` others.
    Span {
        name: String,
        depth: usize,
    },
}

impl Work {
    pub(crate) fn transfer(name: &'static str, bytes: usize) -> Self {
        Self::Transfer {
            name,
            bytes,
            is_later_step: false,
        }
    }
}

pub(crate) struct Build {
    /// Says where the program came from.
    pub(crate) name: &'static str,
    /// The same for two builds if either could have served for both. `None` if that is not known.
    pub(crate) program: Option<String>,
    /// The names of its first kernels.
    pub(crate) kernels: Option<String>,
}

/// Stands for a command, so that the arrows to its dependents can start where it was drawn.
pub(crate) type Node = Arc<OnceLock<Place>>;
pub(crate) type Nodes = SmallVec<[Node; 2]>;

/// A native queue, as the trace shows it.
pub(crate) struct QueueTrack {
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) device: String,
    pub(crate) is_in_order: bool,
    /// Tells its context and device from others. Queues that agree in this share a clock.
    pub(crate) clock: (usize, usize),
}

#[allow(
    clippy::large_enum_variant,
    reason = "most are slices, and a box would cost each command an allocation"
)]
pub(crate) enum Record {
    Slice(Slice),
    /// The bytes that a context's allocations use, and those that it holds from the driver.
    Memory {
        time: Time,
        context: usize,
        used: usize,
        reserved: usize,
    },
}

impl Record {
    /// When it ended, if it is the work of a thread of the host.
    pub(super) fn end_on_host(&self) -> Option<Time> {
        match self {
            Self::Slice(Slice {
                timing: Timing::Thread { end, .. },
                ..
            }) => Some(*end),
            _ => None,
        }
    }
}

/// Work that has ended. The slices that it comes `after` have been recorded before it.
pub(crate) struct Slice {
    pub(crate) work: Work,
    pub(crate) timing: Timing,
    pub(crate) node: Option<Node>,
    pub(crate) after: Nodes,
    pub(crate) has_failed: bool,
}

/// Where and when work ran.
pub(crate) enum Timing {
    Thread {
        id: u64,
        start: Time,
        end: Time,
        /// Whether every other slice of the thread lies within it, around it or apart from it.
        nests: bool,
    },
    Queue {
        track: Arc<QueueTrack>,
        /// The times before and after the call that enqueued it.
        submitted: (Time, Time),
        /// It is known to have ended by then.
        seen: Time,
        stamps: Stamps,
    },
}

/// What is known about when a command ran.
#[derive(Clone, Copy)]
pub(crate) enum Stamps {
    /// The driver's times, on the device's clock. `queued` may be missing.
    Device {
        queued: Option<u64>,
        start: u64,
        end: u64,
    },
    /// The driver has none. It is taken to have run from when it could until it was seen to end.
    Estimated,
    /// It takes no time to speak of, so it is drawn where it could first have run.
    Instant,
}
