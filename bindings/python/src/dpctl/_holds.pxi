# Keeping Python objects alive while a command uses their memory. Part of _pending.pyx.
#
# A hold is one command's claim on some objects. No other thread ever enters Python to release one,
# so later submissions and waits do it. Holds that outlast the interpreter are never released: the
# library lets their commands end as the process exits, and their memory has to be there.
#
# A wait releases the holds of what it waited for. Every wait and every new hold also checks a few
# others in turn, so that each is released in the end, and no call costs more because many commands
# are running.

cdef extern from *:
    # Guards the holds where there is no GIL. Like the GIL, it lets a destructor come here again.
    """
    #ifdef Py_GIL_DISABLED
    static PyMutex holds_mutex;
    static _Thread_local int holds_depth;
    static void lock_holds(void) { if (holds_depth++ == 0) PyMutex_Lock(&holds_mutex); }
    static void unlock_holds(void) { if (--holds_depth == 0) PyMutex_Unlock(&holds_mutex); }
    static void reset_holds_lock(void) { if (holds_depth == 0) holds_mutex = (PyMutex){0}; }
    #else
    #define reset_holds_lock()
    #define lock_holds()
    #define unlock_holds()
    #endif
    """
    void lock_holds()
    void unlock_holds()
    # For a forked child, which lacks the thread that may hold the lock.
    void reset_holds_lock()


cdef enum:
    # How many running commands a call may find before it stops looking for ended ones.
    CHECKS_PER_SUBMISSION = 2
    CHECKS_PER_WAIT = 32
    # How deeply releases may nest, when destructors submit or wait.
    MAX_NESTED_RELEASES = 4


@cython.final
@cython.internal
cdef class Hold:
    cdef object objects
    # The `SyclEvent` that owns `event_ref`.
    cdef object event
    # NULL once the hold has been taken out of `by_event` and `by_queue`.
    cdef c.DPCTLSyclEventRef event_ref
    cdef size_t queue_hash


# Each hold by the address of its event's handle, oldest first.
cdef object by_event = OrderedDict()
Py_INCREF(by_event)
# Each queue's holds, as the keys of a dict. The queue is known by its hash, since it may have
# several handles and a command may outlive them all. Two queues with one hash do no harm.
cdef dict by_queue = {}
# The holds in the order in which they will be checked. A released one leaves when its turn comes.
cdef object turns = deque()


class _Releases(threading.local):
    """One thread's releases in progress."""

    def __init__(self) -> None:
        self.depth = 0
        self.waiting = deque()


cdef object releases = _Releases()


cdef int keep_alive(
    object objects, object event, c.DPCTLSyclEventRef event_ref, c.DPCTLSyclQueueRef queue
) except -1:
    """Keeps `objects` until `event`, a `SyclEvent` of `queue` that has no hold yet, has ended."""
    cdef Hold hold
    cdef list ended = []
    lock_holds()
    try:
        # A small copy has often ended by now.
        if not c.DPCTLEvent_HasEnded(event_ref):
            hold = Hold.__new__(Hold)
            hold.objects, hold.event, hold.event_ref = objects, event, event_ref
            hold.queue_hash = c.DPCTLQueue_Hash(queue)
            by_queue.setdefault(hold.queue_hash, {})[hold] = None
            by_event[<uintptr_t>event_ref] = hold
            turns.append(hold)
        take_others(ended, CHECKS_PER_SUBMISSION)
    finally:
        unlock_holds()
    return release(ended)


cdef int release_after_wait(c.DPCTLSyclEventRef event, c.DPCTLSyclQueueRef queue) except -1:
    """Follows a wait for `event`, or for `queue` if that is not NULL."""
    if not turns:
        return 0
    cdef list ended = []
    lock_holds()
    try:
        if queue:
            for hold in list(by_queue.get(c.DPCTLQueue_Hash(queue), ())):
                take_if_ended(hold, ended)
        elif (hold := by_event.get(<uintptr_t>event)) is not None:
            take_if_ended(hold, ended)
        take_others(ended, CHECKS_PER_WAIT)
    finally:
        unlock_holds()
    return release(ended)


cdef int take_if_ended(Hold hold, list ended) except -1:
    """Moves the hold to `ended` if its command has ended, and says whether it is gone.

    Any allocation may start the garbage collector, and so destructors that come here themselves.
    The hold may therefore be gone already.
    """
    if hold.event_ref == NULL:
        return True
    if not c.DPCTLEvent_HasEnded(hold.event_ref):
        return False
    del by_event[<uintptr_t>hold.event_ref]
    hold.event_ref = NULL
    cdef dict of_queue = by_queue[hold.queue_hash]
    del of_queue[hold]
    if not of_queue:
        del by_queue[hold.queue_hash]
    ended.append(hold)
    return True


cdef int take_others(list ended, Py_ssize_t checks) except -1:
    """Takes the oldest holds for as long as they have ended, and then gives the others turns."""
    while (oldest := next(iter(by_event), None)) is not None:
        if not take_if_ended(by_event[oldest], ended):
            break
    for _ in range(len(turns)):
        if checks == 0 or not turns:
            break
        hold = turns.popleft()
        if not take_if_ended(hold, ended):
            turns.append(hold)
            checks -= 1
    return 0


cdef int release(list ended) except -1:
    """Drops the objects of holds that have been taken.

    That runs destructors, which may wait and so release the next hold, and so on without limit.
    Past a small depth, the holds are left to the call that is already releasing.
    """
    cdef Hold hold
    if not ended:
        return 0
    waiting = releases.waiting
    waiting.extend(ended)
    if releases.depth == MAX_NESTED_RELEASES:
        return 0
    releases.depth += 1
    while waiting:
        hold = waiting.popleft()
        hold.objects = hold.event = None
    releases.depth -= 1
    return 0
