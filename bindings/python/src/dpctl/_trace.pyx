"""Tracing a block of code, and naming spans of it."""

cimport cython

cimport dpctl._backend as c

from ._ffi cimport c_string, checked, take_text

import os


cdef class trace:
    """Records what every thread and queue does in a `with` block. Queues need no profiling.

    Afterwards it prints as a table of the time that each kernel, transfer and span took, with
    advice, and a notebook also shows the timeline. With a `path`, the trace is kept there as JSON
    that Perfetto opens. The block waits for the commands in flight, at its start and at its end.
    """

    cdef bytes path
    cdef c.DPCTLTraceRef recording
    cdef str table_text
    cdef str svg_text

    @cython.critical_section
    def __init__(self, path=None):
        self.path = None if path is None else os.fsencode(path)
        if self.path is not None and b"\0" in self.path:
            raise ValueError("the trace's path has a NUL character")

    def __dealloc__(self):
        c.DPCTLTrace_Delete(self.recording)

    @cython.critical_section
    def __enter__(self):
        if self.recording != NULL:
            raise RuntimeError("this trace is recording already: make another with dpctl.trace()")
        cdef bytes kept = self.path
        cdef const char *path = NULL
        cdef c.DPCTLTraceRef recording
        if kept is not None:
            path = kept
        with nogil:
            recording = c.DPCTLTrace_Start(path)
        checked(recording, OSError)
        self.recording, self.table_text, self.svg_text = recording, None, None
        return self

    @cython.critical_section
    def __exit__(self, kind, value, traceback):
        cdef c.DPCTLTraceRef recording = self.recording
        cdef c.DPCTLTraceReportRef report = NULL
        self.recording = NULL
        try:
            # Whoever presses Ctrl-C does not want to wait for the device.
            if kind is None or not issubclass(kind, KeyboardInterrupt):
                with nogil:
                    report = c.DPCTLTrace_Stop(recording)
                checked(report, RuntimeError)
                self.table_text = take_text(c.DPCTLTraceReport_GetTable(report))
                self.svg_text = take_text(c.DPCTLTraceReport_GetSVG(report))
        finally:
            c.DPCTLTraceReport_Delete(report)
            c.DPCTLTrace_Delete(recording)

    @property
    @cython.critical_section
    def svg(self):
        """The timeline, as an SVG document."""
        if self.svg_text is None:
            raise RuntimeError("a trace has no results until its `with` block has run to its end")
        return self.svg_text

    @cython.critical_section
    def __repr__(self):
        return self.table_text or "<dpctl.trace, with no results yet>"

    @cython.critical_section
    def _repr_html_(self):
        if self.svg_text is None:
            return None
        import html

        table = f'<pre style="white-space: pre-wrap">{html.escape(self.table_text)}</pre>'
        return f'{table}\n<div style="overflow-x: auto">{self.svg_text}</div>'


cdef class span:
    """Names a `with` block in a trace. It does nothing unless something is being traced."""

    cdef bytes name
    cdef c.DPCTLTraceSpanRef handle

    @cython.critical_section
    def __init__(self, name):
        if isinstance(name, str):
            # A file's name may hold bytes that are not text, and tracing must not stop a program.
            name = name.encode("utf-8", "replace").decode().replace("\0", "\ufffd")
        self.name = c_string(name, "a span's name")

    def __dealloc__(self):
        c.DPCTLTraceSpan_Delete(self.handle)

    @cython.critical_section
    def __enter__(self):
        if self.handle != NULL:
            raise RuntimeError("this span has not ended: make another with dpctl.span()")
        self.handle = c.DPCTLTraceSpan_Create(self.name)

    @cython.critical_section
    def __exit__(self, kind, value, traceback):
        c.DPCTLTraceSpan_Delete(self.handle)
        self.handle = NULL
