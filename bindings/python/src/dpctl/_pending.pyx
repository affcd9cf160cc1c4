"""Waiting for commands in a way that Ctrl-C can interrupt, and then releasing what they used."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uint64_t, uintptr_t

cimport dpctl._backend as c
from dpctl._ffi cimport failure, take_text, warn
from dpctl._sycl_event cimport SyclEvent

import os
import threading
import time
from collections import OrderedDict, deque

include "_holds.pxi"

# Python runs signal handlers on this thread only, so the others wait without a time limit.
cdef unsigned long main_thread = threading.main_thread().ident


def _adapt_to_fork():
    global main_thread
    main_thread = PyThread_get_thread_ident()
    reset_holds_lock()


os.register_at_fork(after_in_child=_adapt_to_fork)


cdef int wait_one_slice(c.DPCTLSyclEventRef event, c.DPCTLSyclQueueRef queue) except -1:
    """Waits for the event, or for the queue if that is not NULL, and says if the wait is over.

    If it is, the library's last error says whether it failed. If not, signal handlers have run.
    """
    cdef bint sliced = <unsigned long>PyThread_get_thread_ident() == main_thread
    cdef bint ended = True
    with nogil:
        c.DPCTLError_Clear()
        if sliced and queue:
            ended = c.DPCTLQueue_WaitFor(queue, SLICE_NS)
        elif sliced:
            ended = c.DPCTLEvent_WaitFor(event, SLICE_NS)
        elif queue:
            c.DPCTLQueue_Wait(queue)
        else:
            c.DPCTLEvent_Wait(event)
    if ended or c.DPCTLError_GetLastCode():
        return True
    PyErr_CheckSignals()
    return False


cdef int finish_wait(c.DPCTLSyclEventRef event, c.DPCTLSyclQueueRef queue) except -1:
    # Releasing calls the library, so the wait's own error has to be read first.
    error = failure(RuntimeError) if c.DPCTLError_GetLastCode() else None
    release_after_wait(event, queue)
    if error is not None:
        raise error
    cdef const char *advice = c.DPCTLService_TakeAdvice()
    return 0 if advice == NULL else warn(take_text(advice))


cdef int wait_for_event(c.DPCTLSyclEventRef event) except -1:
    """Raises the command's failure, or whatever a signal handler raises meanwhile."""
    while not wait_one_slice(event, NULL):
        pass
    return finish_wait(event, NULL)


cdef int wait_until_ended(c.DPCTLSyclEventRef event) except -1:
    """Like `wait_for_event`, and leaves the command's failure for someone else to report."""
    while not wait_one_slice(event, NULL):
        pass
    # A brief wait runs no signal handler, and many brief waits make a long one.
    PyErr_CheckSignals()
    return release_after_wait(event, NULL)


cdef int wait_at_most(c.DPCTLSyclEventRef event, double seconds) except -1:
    """Like `wait_for_event`, and raises `TimeoutError` once the time is up."""
    cdef double deadline = time.monotonic() + seconds, left = seconds
    cdef bint ended
    while True:
        with nogil:
            c.DPCTLError_Clear()
            ended = c.DPCTLEvent_WaitFor(event, <uint64_t>min(left * 1e9, <double>SLICE_NS))
        if ended or c.DPCTLError_GetLastCode():
            return finish_wait(event, NULL)
        PyErr_CheckSignals()
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError(f"the command has not ended within {seconds:g} s, and goes on")


cdef int wait_for_queue(c.DPCTLSyclQueueRef queue) except -1:
    """Like `wait_for_event`, for everything submitted so far."""
    cdef c.DPCTLSyclEventRef barrier = NULL
    try:
        while not wait_one_slice(NULL, queue):
            # Each slice also covers what other threads have submitted since the last, which
            # could go on for ever. A barrier marks where this wait may stop.
            if barrier == NULL:
                if threading.active_count() > 1:
                    barrier = c.DPCTLQueue_SubmitBarrier(queue)
            elif c.DPCTLEvent_HasEnded(barrier) and wait_one_slice(barrier, NULL):
                break
        return finish_wait(NULL, queue)
    finally:
        c.DPCTLEvent_Delete(barrier)


cdef SyclEvent conclude(
    c.DPCTLSyclQueueRef queue, c.DPCTLSyclEventRef ref, object objects, bint wait
):
    """Takes a submission's result, and sees that `objects` outlive the command."""
    cdef SyclEvent event = SyclEvent._create(ref)
    try:
        if wait:
            wait_for_event(ref)
            objects = None
    finally:
        # An interrupted wait also leaves the command running.
        if objects is not None:
            keep_alive(objects, event, ref, queue)
    return event
