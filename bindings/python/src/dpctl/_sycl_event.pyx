"""Events."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uintptr_t

cimport dpctl._backend as c
from dpctl._ffi cimport checked, failure, make_capsule, take_capsule
from dpctl._pending cimport wait_for_event

from dpctl.enum_types import backend_type, event_status_type

cdef object BLANK = object()


cdef class SyclEvent:
    """A submitted command.

    `SyclEvent()` is already complete. `SyclEvent(capsule)` consumes a "SyclEventRef" capsule.
    """

    def __cinit__(self, arg=None):
        if arg is BLANK:
            return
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

    def wait(self):
        """Blocks until the command has ended. Raises `RuntimeError` if it failed."""
        wait_for_event(self._ref)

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
    def profiling_info_submit(self):
        """Waits, then gives the device's time of submission in ns; 0 without profiling."""
        wait_for_event(self._ref)
        return c.DPCTLEvent_GetProfilingInfoSubmit(self._ref)

    @property
    def profiling_info_start(self):
        """Waits, then gives the device's time of the start in ns; 0 without profiling."""
        wait_for_event(self._ref)
        return c.DPCTLEvent_GetProfilingInfoStart(self._ref)

    @property
    def profiling_info_end(self):
        """Waits, then gives the device's time of the end in ns; 0 without profiling."""
        wait_for_event(self._ref)
        return c.DPCTLEvent_GetProfilingInfoEnd(self._ref)


cdef api c.DPCTLSyclEventRef SyclEvent_GetEventRef(SyclEvent event) noexcept:
    return event._ref


cdef api SyclEvent SyclEvent_Make(c.DPCTLSyclEventRef ref):
    return SyclEvent._create(c.DPCTLEvent_Copy(ref))
