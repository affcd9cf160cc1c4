//! Tracing a stretch of a program, and naming spans of it.
//!
//! `DPCTL_TRACE=FILE` and `dpctl trace` trace a whole program, with no call. Spans show there too.

use dpctl_core::trace::{Span, Trace};

use crate::boundary::guard;
use crate::ffi::{OwnedText, Text, give, give_text};
use crate::types::*;

/// Lets the commands in flight end, and then records what every thread and queue does. With a `path`,
/// which may be NULL, the trace is kept there as JSON that Perfetto opens. An earlier trace in that file
/// is replaced, and anything else there is an error. Traces may overlap.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrace_Start(path: Text) -> DPCTLTraceRef {
    guard(|| give(Trace::start(path.optional_path("path")?)?))
}

/// Lets the commands in flight end, stops recording, and reports on the trace. Only the first call
/// succeeds.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrace_Stop(trace: DPCTLTraceRef) -> DPCTLTraceReportRef {
    guard(|| give(trace.get()?.stop()?))
}

/// Deletes the handle. A trace that has not been stopped ends here, without the commands in flight.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTrace_Delete(trace: DPCTLTraceRef) {
    guard(|| trace.delete())
}

/// A table of the time that each kernel, transfer and span took, followed by advice. It is UTF-8, for
/// people to read, and has no final newline.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTraceReport_GetTable(report: DPCTLTraceReportRef) -> OwnedText {
    guard(|| give_text(&report.get()?.to_string()))
}

/// The timeline, as an SVG document.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTraceReport_GetSVG(report: DPCTLTraceReportRef) -> OwnedText {
    guard(|| give_text(report.get()?.svg()))
}

/// Deletes the handle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTraceReport_Delete(report: DPCTLTraceReportRef) {
    guard(|| report.delete())
}

/// Starts a span on the calling thread's track, which lasts until it is deleted. It records nothing
/// unless something is being traced. `name` is UTF-8, and is copied.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTraceSpan_Create(name: Text) -> DPCTLTraceSpanRef {
    guard(|| give(Span::new(&name.get("span's name")?.to_string_lossy())))
}

/// Ends the span, on any thread and in any order.
#[unsafe(no_mangle)]
extern "C" fn DPCTLTraceSpan_Delete(span: DPCTLTraceSpanRef) {
    guard(|| span.delete())
}
