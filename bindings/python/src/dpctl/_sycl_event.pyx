"""Events."""

from cpython.exc cimport PyErr_CheckSignals
from libc.errno cimport EINTR, errno
from libc.stdint cimport uint64_t, uintptr_t
from posix.unistd cimport write

cimport dpctl._backend as c
from dpctl._ffi cimport checked, failure, make_capsule, refuse_extras, take_capsule, warn
from dpctl._handle cimport _Handle
from dpctl._pending cimport wait_at_most, wait_for_event

from dpctl.enum_types import backend_type, event_status_type

ctypedef uint64_t (*TimeGetter)(c.DPCTLSyclEventRef) noexcept nogil

cdef object BLANK = object()
# Where `announce` writes. The process has one such pipe.
cdef int announcements = -1


cdef void announce(void *number) noexcept nogil:
    """Runs on one of the library's threads when an awaited command has ended."""
    while write(announcements, &number, sizeof(number)) < 0 and errno == EINTR:
        pass


cdef object read_time(SyclEvent event, TimeGetter get, bint must_exist):
    wait_for_event(event._ref)
    c.DPCTLError_Clear()
    cdef uint64_t nanoseconds = get(event._ref)
    if c.DPCTLError_GetLastCode():
        problem = str(failure(RuntimeError))
        if "without profiling" in problem:
            problem += ' (make the queue with property="enable_profiling")'
        if must_exist:
            raise RuntimeError(problem)
        warn(f"the time is given as 0: {problem}")
    return nanoseconds


cdef class SyclEvent(_Handle):
    """SyclEvent(arg=None)\n--\n
    A submitted command. In a coroutine, `await event` is `wait()` without blocking the loop.

    `SyclEvent()` is already complete. `SyclEvent(capsule)` consumes a "SyclEventRef" capsule.
    """

    def __cinit__(self, arg=None, *extra, **unknown):
        if arg is BLANK:
            return
        refuse_extras(self, extra, unknown)
        if arg is None:
            self._ref = c.DPCTLEvent_Create()
        else:
            self._ref = <c.DPCTLSyclEventRef>take_capsule(arg, "SyclEventRef")
        if self._ref == NULL:
            raise TypeError(f'expected an unused "SyclEventRef" capsule or nothing, not {arg!r}')

    def __dealloc__(self):
        c.DPCTLEvent_Delete(self._ref)

    @staticmethod
    cdef SyclEvent _create(c.DPCTLSyclEventRef ref):
        if ref == NULL:
            raise failure(RuntimeError)
        cdef SyclEvent event = SyclEvent.__new__(SyclEvent, BLANK)
        event._ref = ref
        return event

    cdef c.DPCTLSyclEventRef get_event_ref(self) noexcept:
        return self._ref

    def addressof_ref(self):
        """The `DPCTLSyclEventRef` as a number, valid while this object lives."""
        return <uintptr_t>self._ref

    def _get_capsule(self):
        """A "SyclEventRef" capsule with a handle of its own."""
        return make_capsule(c.DPCTLEvent_Copy(self._ref), "SyclEventRef")

    def _has_succeeded(self):
        """For bookkeeping: unlike a status, this moves no memory back to the host."""
        c.DPCTLError_Clear()
        return c.DPCTLEvent_HasEnded(self._ref) and not c.DPCTLError_GetLastCode()

    def wait(self, timeout=None):
        """Blocks until the command has ended. Raises `RuntimeError` if it failed.

        After `timeout` seconds it raises `TimeoutError`, and the command goes on.
        """
        if timeout is None:
            wait_for_event(self._ref)
        elif timeout >= 0:
            wait_at_most(self._ref, timeout)
        else:
            raise ValueError(f"a timeout is a number of seconds from 0 up, not {timeout!r}")

    def __await__(self):
        if not c.DPCTLEvent_HasEnded(self._ref):
            # Importing it starts a thread, which only a program that awaits needs.
            from dpctl._awaiting import until_announced

            yield from until_announced(self._announce_end).__await__()
        wait_for_event(self._ref)

    def _announce_end(self, int pipe, size_t number):
        """Has `number` written to `pipe` once the command has ended."""
        global announcements
        announcements = pipe
        if not c.DPCTLEvent_OnEnd(self._ref, announce, <void *>number):
            raise failure(RuntimeError)

    @staticmethod
    def wait_for(event):
        """Waits for one event, or for all of a sequence before raising the first failure."""
        events = list(event) if hasattr(event, "__iter__") else [event]
        for item in events:
            if not isinstance(item, SyclEvent):
                raise TypeError(f"expected a SyclEvent, not {type(item).__name__}")
        errors = []
        for item in events:
            try:
                wait_for_event((<SyclEvent>item)._ref)
            except RuntimeError as error:
                errors.append(error)
            # A brief wait runs no signal handler, and many brief waits make a long one.
            PyErr_CheckSignals()
        if errors:
            raise errors[0]

    def get_wait_list(self):
        """The events that the command was told to wait for."""
        cdef c.DPCTLEventVectorRef events = c.DPCTLEvent_GetWaitList(self._ref)
        checked(events, RuntimeError)
        try:
            return [
                SyclEvent._create(c.DPCTLEventVector_GetAt(events, index))
                for index in range(c.DPCTLEventVector_Size(events))
            ]
        finally:
            c.DPCTLEventVector_Delete(events)

    @property
    def backend(self):
        """Always `backend_type.opencl`."""
        return backend_type.opencl

    @property
    def execution_status(self):
        """How far the command has got. Raises `RuntimeError` if it failed."""
        cdef c.DPCTLSyclEventStatusType status
        with nogil:
            status = c.DPCTLEvent_GetCommandExecutionStatus(self._ref)
        if status == c.DPCTL_UNKNOWN_STATUS:
            raise failure(RuntimeError)
        return event_status_type(<int>status + 1)

    @property
    def duration(self):
        """Waits, then gives the seconds that the command ran for, by the device's clock.

        Raises `RuntimeError` unless its queue has the property "enable_profiling".
        """
        start = read_time(self, c.DPCTLEvent_GetProfilingInfoStart, True)
        return max(read_time(self, c.DPCTLEvent_GetProfilingInfoEnd, True) - start, 0) / 1e9

    @property
    def profiling_info_submit(self):
        """Waits, then gives the device's time of submission in ns, or 0 and a warning."""
        return read_time(self, c.DPCTLEvent_GetProfilingInfoSubmit, False)

    @property
    def profiling_info_start(self):
        """Waits, then gives the device's time of the start in ns, or 0 and a warning."""
        return read_time(self, c.DPCTLEvent_GetProfilingInfoStart, False)

    @property
    def profiling_info_end(self):
        """Waits, then gives the device's time of the end in ns, or 0 and a warning."""
        return read_time(self, c.DPCTLEvent_GetProfilingInfoEnd, False)


cdef api c.DPCTLSyclEventRef SyclEvent_GetEventRef(SyclEvent event) noexcept:
    return event._ref


cdef api SyclEvent SyclEvent_Make(c.DPCTLSyclEventRef ref):
    return SyclEvent._create(c.DPCTLEvent_Copy(ref))
