//! Seeing where a stretch of a program spends its time.

use std::fmt;
use std::path::Path;

use dpctl_core::trace;

use crate::Result;

/// Records what every thread and queue does between [`start`](Self::start) and [`stop`](Self::stop).
/// Queues need no profiling for this, and traces may overlap.
///
/// ```
/// let queue = dpctl::Queue::new()?;
/// let mut buffer = dpctl::DeviceBuffer::zeroed(&queue, 1 << 20)?;
/// let trace = dpctl::Trace::start()?;
/// for step in 0..10 {
///     let _span = dpctl::Span::new("step");
///     queue.fill(&mut buffer, step)?.wait()?;
/// }
/// println!("{}", trace.stop()?);
/// # Ok::<(), dpctl::Error>(())
/// ```
///
/// `DPCTL_TRACE=FILE` and `dpctl trace` do the same for a whole program, unchanged.
#[must_use = "a trace ends when it is dropped"]
pub struct Trace(trace::Trace);

impl Trace {
    /// Lets the commands in flight end, and starts to record.
    pub fn start() -> Result<Self> {
        trace::Trace::start(None).map(Self)
    }

    /// Like [`Self::start`], and keeps the trace at `path`, as JSON that Perfetto opens. An earlier trace
    /// in that file is replaced, and anything else there is an error.
    pub fn start_with_file(path: impl AsRef<Path>) -> Result<Self> {
        trace::Trace::start(Some(path.as_ref())).map(Self)
    }

    /// Lets the commands in flight end, and reports on all that was recorded.
    pub fn stop(self) -> Result<TraceReport> {
        self.0.stop().map(TraceReport)
    }
}

/// What a [`Trace`] shows. It prints as a table of the time that each kernel, transfer and span took,
/// followed by advice.
#[derive(Clone)]
pub struct TraceReport(trace::Report);

impl TraceReport {
    /// The timeline, as an SVG document.
    pub fn svg(&self) -> &str {
        self.0.svg()
    }
}

impl fmt::Display for TraceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names a stretch of the host's work in a [`Trace`], from now until it is dropped.
#[must_use = "a span ends when it is dropped"]
pub struct Span(trace::Span);

impl Span {
    /// Starts a span on the calling thread's track. It does nothing unless something is being traced.
    #[inline]
    pub fn new(name: &str) -> Self {
        Self(trace::Span::new(name))
    }
}

debug_as_core!(Trace);
debug_as_core!(TraceReport);
debug_as_core!(Span);
