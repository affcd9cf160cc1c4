"""Commands in flight: waiting for them, and keeping the objects that they use alive.

No other thread ever enters Python for this. Objects are released by later submissions and waits,
and those whose commands outlast the interpreter are never released: the library lets the commands
end as the process exits, and their memory has to be there.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int64_t, uint64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cimport dpctl._backend as c
from dpctl._ffi cimport failure

import threading
from collections import deque

include "_forecast.pxi"

# The longest that Ctrl-C goes unnoticed.
cdef uint64_t SLICE_NS = 50_000_000
# How many holds a submission and a wait each pay to have checked.
cdef Py_ssize_t CREDIT_OF_SUBMISSION = 2
cdef Py_ssize_t CREDIT_OF_WAIT = 32

cdef unsigned long main_thread = threading.main_thread().ident


cdef class Hold:
    cdef c.DPCTLSyclEventRef event
    cdef object objects

    def __dealloc__(self):
        c.DPCTLEvent_Delete(self.event)


# Oldest first. One list serves all queues, since a command may outlive its queue.
cdef object holds = deque()
Py_INCREF(holds)
cdef Py_ssize_t credit = 0


cdef int release_ended(Py_ssize_t earned) except -1:
    """Releases the oldest holds that have ended, and all such holds once that is paid for.

    Releasing runs destructors, and so other threads and calls of this function.
    """
    global credit
    cdef Hold hold
    while holds and c.DPCTLEvent_HasEnded((<Hold>holds[0]).event):
        holds.popleft()
    credit += earned
    if credit < len(holds):
        return 0
    credit = 0
    ended = []
    for _ in range(len(holds)):
        if not holds:
            break
        hold = holds[0]
        if c.DPCTLEvent_HasEnded(hold.event):
            ended.append(holds.popleft())
        else:
            holds.rotate(-1)
    return 0


cdef int keep_alive(c.DPCTLSyclEventRef event, object objects) except -1:
    """Keeps `objects` until `event` has ended."""
    cdef Hold hold = Hold.__new__(Hold)
    hold.event = c.DPCTLEvent_Copy(event)
    hold.objects = objects
    holds.append(hold)
    return release_ended(CREDIT_OF_SUBMISSION)


cdef inline bint handles_signals() noexcept:
    return <unsigned long>PyThread_get_thread_ident() == main_thread


cdef int finish_wait(Forecast wait, Py_ssize_t earned) except -1:
    note_end(wait)
    error = failure(RuntimeError) if c.DPCTLError_GetLastCode() else None
    if holds:
        release_ended(earned)
    if error is not None:
        raise error
    return 0


cdef int wait_for_event(c.DPCTLSyclEventRef event) except -1:
    """Raises the command's failure, or whatever a signal handler raises meanwhile."""
    cdef Forecast wait = forecast(event == latest_event, False)
    cdef bint sliced = not is_brief(wait) and handles_signals()
    cdef bint ended = True
    while True:
        with nogil:
            c.DPCTLError_Clear()
            if sliced:
                ended = c.DPCTLEvent_WaitFor(event, SLICE_NS)
            else:
                c.DPCTLEvent_Wait(event)
        if ended or c.DPCTLError_GetLastCode():
            return finish_wait(wait, CREDIT_OF_WAIT)
        PyErr_CheckSignals()


cdef int wait_for_queue(c.DPCTLSyclQueueRef queue) except -1:
    """Like `wait_for_event`, for everything submitted so far."""
    cdef Forecast wait = forecast(queue == latest_queue, True)
    cdef bint sliced = not is_brief(wait) and handles_signals()
    cdef bint ended = True
    cdef c.DPCTLSyclEventRef barrier = NULL
    try:
        while True:
            with nogil:
                c.DPCTLError_Clear()
                if sliced:
                    ended = c.DPCTLQueue_WaitFor(queue, SLICE_NS)
                else:
                    c.DPCTLQueue_Wait(queue)
            if ended or c.DPCTLError_GetLastCode():
                return finish_wait(wait, len(holds))
            PyErr_CheckSignals()
            # Each slice also covers what other threads have submitted since the last, which
            # could go on for ever. A barrier marks where this wait may stop.
            if barrier == NULL:
                if threading.active_count() > 1:
                    barrier = c.DPCTLQueue_SubmitBarrier(queue)
            elif c.DPCTLEvent_HasEnded(barrier):
                return wait_for_event(barrier)
    finally:
        c.DPCTLEvent_Delete(barrier)
