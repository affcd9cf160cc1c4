# Which waits are sure enough to be brief that Ctrl-C can wait for them. Part of _pending.pyx.
#
# A wait that can be interrupted has to poll. That costs little on most drivers, but Intel's CPU
# driver runs a kernel on the thread that waits for it, in about half the time that handing it to
# another thread takes. So launches on that driver come with a digest of their kernel, their ranges
# and the magnitudes of their scalars. A wait for the latest one is left to the driver if the same
# wait for the same digest was brief, and no other command has been left running since.

cdef enum:
    BRIEF_NS = 1_000_000
    REMEMBERED = 64

# A launch, as one kind of wait sees it. A digest of 0 is never brief.
cdef struct Forecast:
    uint64_t digest
    uint64_t serial
    int64_t submitted_ns

cdef uint64_t[REMEMBERED] brief_digests
# The latest command. Its handles are only compared.
cdef Forecast latest
cdef c.DPCTLSyclQueueRef latest_queue = NULL
cdef c.DPCTLSyclEventRef latest_event = NULL
cdef bint latest_has_ended = True
cdef uint64_t left_running = 0


cdef inline int64_t now_ns() noexcept:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return <int64_t>time.tv_sec * 1_000_000_000 + time.tv_nsec


cdef void note_submission(
    c.DPCTLSyclQueueRef queue, c.DPCTLSyclEventRef event, uint64_t digest
) noexcept:
    """Must hear of every command."""
    global latest, latest_queue, latest_event, latest_has_ended, left_running
    left_running += not latest_has_ended
    latest_queue, latest_event, latest_has_ended = queue, event, False
    if digest:
        latest = Forecast(mix(digest, left_running), latest.serial + 1, now_ns())
    else:
        latest = Forecast(0, latest.serial + 1, 0)


cdef void delete_event(c.DPCTLSyclEventRef event) noexcept:
    """Deletes a handle, whose address the next one may get."""
    global latest_event
    if event == latest_event:
        latest_event = NULL
    c.DPCTLEvent_Delete(event)


cdef Forecast forecast(bint covers_latest, bint whole_queue) noexcept:
    if not covers_latest or latest_has_ended:
        return Forecast(0, 0, 0)
    cdef uint64_t digest = mix(latest.digest, whole_queue) if latest.digest else 0
    return Forecast(digest, latest.serial, latest.submitted_ns)


cdef inline uint64_t *slot_of(uint64_t digest) noexcept:
    return &brief_digests[(digest >> 32) % REMEMBERED]


cdef inline bint is_brief(Forecast wait) noexcept:
    return wait.digest != 0 and slot_of(wait.digest)[0] == wait.digest


cdef void note_end(Forecast wait) noexcept:
    global latest_has_ended
    if wait.serial == latest.serial:
        latest_has_ended = True
    if wait.digest:
        slot_of(wait.digest)[0] = wait.digest if now_ns() - wait.submitted_ns < BRIEF_NS else 0
