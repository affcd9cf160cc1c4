# What follows a submission. Part of _sycl_queue.pyx.
#
# A wait that Ctrl-C can interrupt has to poll. That costs nothing on most drivers, but Intel's CPU
# driver runs a kernel on the thread that waits for it, in about two thirds of the time that handing
# it to another thread takes. So there, a blocking launch uses the driver's own wait if it repeats a
# launch that was brief, and nothing that it could be held up by has been submitted since.

cdef int64_t BRIEF_NS = 1_000_000

# How many commands have been left running, on any queue.
cdef uint64_t left_running = 0
# How many threads are in a blocking command.
cdef size_t blocked_threads = 0


cdef SyclEvent conclude(c.DPCTLSyclEventRef ref, object objects, bint wait, bint brief=False):
    """Takes a submission's result, and sees that `objects` outlive the command."""
    global blocked_threads, left_running
    cdef SyclEvent event = SyclEvent._create(ref)
    cdef bint has_ended = False
    blocked_threads += wait
    try:
        if wait:
            wait_for_event(ref, not brief or blocked_threads > 1)
            has_ended = True
    finally:
        blocked_threads -= wait
        if not has_ended:
            left_running += 1
            if objects is not None:
                keep_alive(ref, objects)
    return event


cdef inline uint64_t mix(uint64_t digest, uint64_t word) noexcept:
    return (digest ^ word) * 0x9E3779B97F4A7C15ULL + 1


cdef inline int64_t now_ns() noexcept:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return <int64_t>time.tv_sec * 1_000_000_000 + time.tv_nsec


cdef bint waiter_runs_kernels(SyclQueue queue) except -1:
    if queue._waiter_runs_kernels is None:
        device = queue._device
        queue._waiter_runs_kernels = device.is_cpu and "Intel" in device.sycl_platform.vendor
    return queue._waiter_runs_kernels


cdef SyclEvent conclude_repeatable(c.DPCTLSyclEventRef ref, SyclKernel kernel, uint64_t digest):
    """Waits for a launch that `digest` stands for."""
    digest = mix(digest, left_running)
    cdef bint brief = kernel._brief_launch == digest
    cdef int64_t start = now_ns()
    cdef SyclEvent event = conclude(ref, None, True, brief)
    kernel._brief_launch = digest if now_ns() - start < BRIEF_NS else 0
    return event
