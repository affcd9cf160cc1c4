cimport dpctl._backend as c


cdef int keep_alive(
    object objects, object event, c.DPCTLSyclEventRef event_ref, c.DPCTLSyclQueueRef queue
) except -1
cdef int wait_for_event(c.DPCTLSyclEventRef event) except -1
cdef int wait_for_queue(c.DPCTLSyclQueueRef queue) except -1
