//! Timing the work of the host's threads.

use std::cell::Cell;

use super::format::THREAD_PREFIX;
use super::{
    Node, Nodes, Record, Recorder, Slice, Time, Timing, Work, is_on, new_id, now, with_recorder,
};
use crate::os;

#[derive(Clone, Copy)]
struct Thread {
    id: u64,
    /// Whether it is one of ours that runs no code of the user's.
    is_internal: bool,
}

/// The calling thread. This works during its destructors too.
fn this_thread() -> Thread {
    thread_local!(static THREAD: Cell<Option<Thread>> = const { Cell::new(None) });
    THREAD.get().unwrap_or_else(|| {
        let name = os::thread_name();
        let thread = Thread {
            id: new_id(),
            is_internal: name.starts_with("dpctl-")
                && name != "dpctl-task"
                && !os::is_main_thread(),
        };
        THREAD.set(Some(thread));
        thread
    })
}

impl Recorder {
    /// The id of the calling thread's track, which has a name from now on.
    fn track_of_this_thread(&mut self) -> u64 {
        let id = this_thread().id;
        self.layout.name_track(id, || match os::is_main_thread() {
            true => format!("{THREAD_PREFIX}main thread"),
            false => format!("{THREAD_PREFIX}thread {}", os::thread_name()),
        });
        id
    }
}

/// Starts to time the calling thread's work, if anything is being traced.
#[inline]
pub(crate) fn start(work: impl FnOnce() -> Work) -> Option<Stopwatch> {
    is_on().then(|| HostWork::new(work(), None, Nodes::new()).start())
}

/// Like [`start`], for a wait. Those of our own threads hold the user up only through other work.
#[inline]
pub(crate) fn start_wait() -> Option<Stopwatch> {
    let wait = || Work::Wait {
        has_timed_out: false,
    };
    (is_on() && !this_thread().is_internal).then(|| start(wait))?
}

/// Work that some thread is going to do.
pub(crate) struct HostWork(Box<Slice>);

impl HostWork {
    #[cold]
    pub(crate) fn new(work: Work, node: Option<Node>, after: Nodes) -> Self {
        let timing = Timing::Thread {
            id: 0,
            start: 0,
            end: 0,
            nests: true,
        };
        Self(Box::new(Slice {
            work,
            timing,
            node,
            after,
            has_failed: false,
        }))
    }

    pub(crate) fn node(&self) -> Option<Node> {
        self.0.node.clone()
    }

    pub(crate) fn start(self) -> Stopwatch {
        Stopwatch(Some(self.0), now())
    }
}

/// Records its work when it is dropped, which must be on the thread that started it.
pub(crate) struct Stopwatch(Option<Box<Slice>>, Time);

impl Stopwatch {
    /// Stops, for a wait that has given up.
    #[cold]
    pub(crate) fn time_out(self) {
        let has_timed_out = true;
        self.stop_as(Some(Work::Wait { has_timed_out }), false);
    }

    /// Stops, for work that is known better now than at the start.
    pub(crate) fn stop_as(mut self, work: Option<Work>, has_failed: bool) {
        if let Some(slice) = &mut self.0 {
            slice.has_failed = has_failed;
            if let Some(work) = work {
                slice.work = work;
            }
        }
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let (start, end) = (self.1, now());
        let Some(slice) = self.0.take() else { return };
        with_recorder(|recorder| {
            let timing = Timing::Thread {
                id: recorder.track_of_this_thread(),
                start,
                end,
                nests: true,
            };
            recorder.add(Record::Slice(Slice { timing, ..*slice }));
        });
    }
}

/// A named stretch of the program's own work, which ends when this is dropped.
#[derive(Debug)]
pub struct Span(Option<OpenSpan>);

#[derive(Debug)]
struct OpenSpan {
    name: String,
    id: u64,
    thread: u64,
    depth: usize,
    start: Time,
}

impl Span {
    /// Starts a span on the calling thread's track. It does nothing unless something is being traced.
    #[inline]
    pub fn new(name: &str) -> Self {
        Self(is_on().then(|| OpenSpan::new(name)))
    }
}

impl OpenSpan {
    fn new(name: &str) -> Self {
        let id = new_id();
        let (thread, depth) = with_recorder(|recorder| {
            let thread = recorder.track_of_this_thread();
            let open = recorder.open_spans.entry(thread).or_default();
            open.push(id);
            (thread, open.len() - 1)
        });
        Self {
            name: name.to_owned(),
            id,
            thread,
            depth,
            start: now(),
        }
    }

    fn end(self, recorder: &mut Recorder, end: Time) {
        // A fork does not know its parent's spans.
        let Some(open) = recorder.open_spans.get_mut(&self.thread) else {
            return;
        };
        let Some(index) = open.iter().rposition(|&id| id == self.id) else {
            return;
        };
        open.remove(index);
        // The spans of coroutines overlap, and may end on another thread.
        let nests = index == open.len() && this_thread().id == self.thread;
        let (name, depth, id, start) = (self.name, self.depth, self.thread, self.start);
        recorder.add(Record::Slice(Slice {
            work: Work::Span { name, depth },
            timing: Timing::Thread {
                id,
                start,
                end,
                nests,
            },
            node: None,
            after: Nodes::new(),
            has_failed: false,
        }));
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let Some(span) = self.0.take().filter(|_| !os::exit_has_ended_threads()) {
            let end = now();
            with_recorder(|recorder| span.end(recorder, end));
        }
    }
}
