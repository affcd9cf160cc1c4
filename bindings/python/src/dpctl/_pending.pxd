from libc.stdint cimport uint64_t

cimport dpctl._backend as c


cdef inline uint64_t mix(uint64_t digest, uint64_t word) noexcept:
    return (digest ^ word) * 0x9E3779B97F4A7C15ULL + 1


cdef void note_submission(
    c.DPCTLSyclQueueRef queue, c.DPCTLSyclEventRef event, uint64_t digest
) noexcept
cdef void delete_event(c.DPCTLSyclEventRef event) noexcept
cdef int keep_alive(c.DPCTLSyclEventRef event, object objects) except -1
cdef int wait_for_event(c.DPCTLSyclEventRef event) except -1
cdef int wait_for_queue(c.DPCTLSyclQueueRef queue) except -1
