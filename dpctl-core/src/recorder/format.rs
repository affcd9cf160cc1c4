//! The part of the trace-event format that we write, and read back.
//!
//! A file is a JSON array of [`Event`]s, one on each line. The first is the [`HEADER`].

use std::borrow::Cow;

use super::json::{Json, Parsed, Parser, object, words};

/// The name of the metadata event that marks a trace as ours, and says when and by which run it was made.
pub(crate) const HEADER: &str = "dpctl_trace";
pub(crate) const PROCESS_NAME: &str = "process_name";
pub(crate) const TRACK_NAME: &str = "thread_name";
/// What the names of threads' tracks start with, and those of queues do not.
pub(crate) const THREAD_PREFIX: &str = "host: ";
/// The names of the slices of [`Category::Move`].
pub(crate) const MOVE_TO_DEVICE: &str = "move to device";
pub(crate) const MOVE_TO_HOST: &str = "move to host";

object! {
    Event {
        "name" name: Cow<'a, str>,
        "cat" category: Option<Category>,
        "ph" phase: Phase,
        /// In microseconds, as the duration is.
        "ts" time: f64,
        "dur" duration: Option<f64>,
        "pid" pid: u64,
        "tid" track: u64,
        /// Pairs the two ends of an arrow.
        "id" id: Option<u64>,
        /// With "e", an arrow ends at the slice around its time, and not at the next one.
        "bp" binding: Option<Cow<'a, str>>,
        "args" args: Args<'a>,
    }
}

words! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    Phase {
        #[default]
        Metadata = "M",
        Slice = "X",
        Counter = "C",
        ArrowStart = "s",
        ArrowEnd = "f",
    }
}

words! {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    Category {
        Kernel = "kernel",
        Transfer = "transfer",
        Move = "move",
        Task = "task",
        Staging = "staging",
        Sync = "sync",
        Wait = "wait",
        Build = "build",
        Allocation = "allocation",
        Span = "span",
        Dependency = "dependency",
    }
}

object! {
    /// The details that a viewer shows for an event.
    Args {
        /// That of a process or a track.
        "name" name: Option<Cow<'a, str>>,
        "run" run: Option<Cow<'a, str>>,
        /// When the process's times count from, in microseconds since 1970.
        "epoch" epoch: Option<u64>,
        /// In OpenCL's order, as the next two are.
        "global_size" global_size: Option<Cow<'a, [usize]>>,
        "local_size" local_size: Option<Cow<'a, [usize]>>,
        "global_offset" global_offset: Option<Cow<'a, [usize]>>,
        "bytes" bytes: Option<u64>,
        "GB/s" bandwidth: Option<f64>,
        /// Whether it is a later step of a transfer that has been counted.
        "continued" is_later_step: bool,
        "address" address: Option<Cow<'a, str>>,
        "program" program: Option<Cow<'a, str>>,
        "kernels" kernels: Option<Cow<'a, str>>,
        "depth" depth: Option<u64>,
        "used" used: Option<u64>,
        "reserved" reserved: Option<u64>,
        "estimated" is_estimated: bool,
        "timed_out" has_timed_out: bool,
        "failed" has_failed: bool,
    }
}
