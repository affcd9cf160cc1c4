cimport dpctl._backend as c


cdef int keep_alive(c.DPCTLSyclEventRef event, object objects) except -1
cdef int wait_for_event(c.DPCTLSyclEventRef event, bint interruptible=*) except -1
cdef int wait_for_queue(c.DPCTLSyclQueueRef queue) except -1
