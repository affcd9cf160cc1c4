"""Counting who may touch shared or host memory, so that waits leave it on the device if nobody can.

Every call to the library here keeps the GIL, or the lender's own lock where there is none, so that
the count and the library's setting agree.
"""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo

cimport dpctl._backend as c
from dpctl._ffi cimport failure
from dpctl._sycl_queue cimport SyclQueue

import os
from weakref import WeakSet

# A forked child cannot ask the library for anything, so memory that moves is lent across a fork.
cdef object moving = WeakSet()
cdef list loans_for_fork = []


def _lend_all():
    loans_for_fork.extend([(<Lender>lender).lend(None) for lender in list(moving)])


def _stop_moving():
    for lender in moving:
        (<Lender>lender).moves = False
    loans_for_fork.clear()


os.register_at_fork(
    before=_lend_all, after_in_parent=loans_for_fork.clear, after_in_child=_stop_moving
)


@cython.final
@cython.no_gc_clear
cdef class Loan:
    """A Python buffer over a whole allocation, which the host may touch while this lives."""

    def __dealloc__(self):
        if self.lender is not None:
            with cython.critical_section(self.lender):
                self.lender.loans -= 1
                if self.lender.loans == 0:
                    self.lender.pause()

    def __getbuffer__(self, Py_buffer *view, int flags):
        if self.lender is None:
            raise BufferError("a loan comes from an array")
        PyBuffer_FillInfo(view, self, self.lender.start, self.lender.size, False, flags)


@cython.final
@cython.no_gc_clear
cdef class Lender:
    """One allocation's count of loans."""

    cdef int pause(self) noexcept:
        # If this fails, the memory only moves more often than it has to.
        return self.moves and c.DPCTLUSM_SetMigration(
            self.start, self.context._ref, c.DPCTL_MIGRATE_PAUSED
        )

    cdef int lend_for_good(self) except -1:
        """For an address or a view whose end we will not hear of."""
        cdef c.DPCTLSyclContextRef context = self.context._ref
        with cython.critical_section(self):
            if self.moves and self.loans == 0:
                if not c.DPCTLUSM_SetMigration(self.start, context, c.DPCTL_MIGRATE_DEFAULT):
                    raise failure(RuntimeError)
            self.loans += 1
        return 0

    cdef Loan lend(self, object owner):
        cdef Loan loan = Loan.__new__(Loan)
        self.lend_for_good()
        loan.lender, loan.owner = self, owner
        return loan


cdef Lender lender_of(void *start, size_t size, SyclQueue queue):
    cdef Lender lender = Lender.__new__(Lender)
    lender.start, lender.size, lender.context = <c.DPCTLSyclUSMRef>start, size, queue._context
    lender.moves = queue._device.memory_tier in ("coarse", "buffer")
    if lender.moves:
        moving.add(lender)
    return lender
