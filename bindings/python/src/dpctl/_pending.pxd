cimport dpctl._backend as c
from dpctl._sycl_event cimport SyclEvent


cdef enum:
    # The longest that a call may wait without looking for Ctrl-C.
    SLICE_NS = 50_000_000


cdef int keep_alive(
    object objects, object event, c.DPCTLSyclEventRef event_ref, c.DPCTLSyclQueueRef queue
) except -1
cdef SyclEvent conclude(
    c.DPCTLSyclQueueRef queue, c.DPCTLSyclEventRef ref, object objects, bint wait
)
cdef int wait_until_ended(c.DPCTLSyclEventRef event) except -1
cdef int wait_for_event(c.DPCTLSyclEventRef event) except -1
cdef int wait_at_most(c.DPCTLSyclEventRef event, double seconds) except -1
cdef int wait_for_queue(c.DPCTLSyclQueueRef queue) except -1
