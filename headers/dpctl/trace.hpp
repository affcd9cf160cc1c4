// Seeing where a stretch of a program spends its time.

#pragma once

#include "exception.hpp"

namespace dpctl {

/// What a `trace` shows.
struct trace_report {
    /// The time that each kernel, transfer and span took, followed by advice, for people to read.
    std::string table;
    /// The timeline, as an SVG document.
    std::string svg;
};

/// Records what every thread and queue does, until it is stopped or destroyed. Queues need no
/// profiling for this, and traces may overlap.
class trace {
  public:
    /// Lets the commands in flight end, and starts to record.
    trace() : handle_(detail::checked(DPCTLTrace_Start(nullptr))) {}
    /// Also keeps the trace at `path`, as JSON that Perfetto opens. An earlier trace in that file
    /// is replaced, and anything else there is an error.
    explicit trace(const std::string &path)
        : handle_(detail::checked(DPCTLTrace_Start(path.c_str()))) {}

    /// Lets the commands in flight end, which the destructor does not, and reports. Only the first
    /// call succeeds.
    trace_report stop() const {
        auto report =
            detail::own<DPCTLTraceReport_Delete>(detail::checked(DPCTLTrace_Stop(handle_.get())));
        return {detail::take_string(DPCTLTraceReport_GetTable(report.get())),
                detail::take_string(DPCTLTraceReport_GetSVG(report.get()))};
    }

  private:
    std::unique_ptr<DPCTLTrace, detail::deleter<DPCTLTrace_Delete>> handle_;
};

/// Names a stretch of the host's work in a trace, from now until it is destroyed. It records
/// nothing unless something is being traced.
class trace_span {
  public:
    explicit trace_span(const char *name) : handle_(detail::checked(DPCTLTraceSpan_Create(name))) {}
    explicit trace_span(const std::string &name) : trace_span(name.c_str()) {}

  private:
    std::unique_ptr<DPCTLTraceSpan, detail::deleter<DPCTLTraceSpan_Delete>> handle_;
};

} // namespace dpctl
