"""Timing blocks of code on the host and on the device."""

import time
from collections.abc import Callable
from typing import NamedTuple

from ._sycl_event import SyclEvent
from ._sycl_queue import SyclQueue
from .utils import SequentialOrderManager


class HostDeviceDuration(NamedTuple):
    """Elapsed time by each clock."""

    host_dt: float
    device_dt: float


def _mark_in_order(queue: SyclQueue) -> SyclEvent:
    manager = SequentialOrderManager[queue]
    event = queue._submit_marker(manager.submitted_events)
    manager.add_event_pair([], event)
    return event


_MARKS: dict[str, Callable[[SyclQueue], SyclEvent]] = {
    "queue_barrier": SyclQueue.submit_barrier,
    "order_manager": _mark_in_order,
}


class SyclTimer:
    """Adds up the time of `with timer(queue):` blocks. The queue needs "enable_profiling".

    `host_timer` returns seconds, and every result is multiplied by `time_scale`. The device's time
    runs between two barriers, or with `device_timer="order_manager"` between two steps of the
    queue's `SequentialOrderManager`.
    """

    def __init__(
        self,
        host_timer: Callable[[], float] = time.perf_counter,
        device_timer: str | None = None,
        time_scale: float = 1,
    ) -> None:
        name = "queue_barrier" if device_timer is None else device_timer
        if name not in _MARKS:
            raise ValueError(f"{name!r} is not a device timer: choose from {', '.join(_MARKS)}")
        self.timer = host_timer
        self.time_scale = time_scale
        self.queue: SyclQueue | None = None
        self._mark = _MARKS[name]
        self._open: list[tuple[SyclQueue, SyclEvent, float]] = []
        self._unread: list[tuple[SyclEvent, SyclEvent]] = []
        self._host_seconds = 0.0
        self._device_ns = 0

    def __call__(self, queue: SyclQueue | None = None) -> "SyclTimer":
        """Chooses the queue for the next block."""
        if not isinstance(queue, SyclQueue):
            raise TypeError(f"expected a SyclQueue, not {type(queue).__name__}")
        if not queue.has_enable_profiling:
            raise ValueError('timing needs a queue made with property="enable_profiling"')
        self.queue = queue
        return self

    def __enter__(self) -> "SyclTimer":
        if self.queue is None:
            raise RuntimeError("the timer has no queue: write `with timer(queue):`")
        self._open.append((self.queue, self._mark(self.queue), self.timer()))
        return self

    def __exit__(self, *exception: object) -> None:
        queue, first, start = self._open.pop()
        self._host_seconds += self.timer() - start
        self._unread.append((first, self._mark(queue)))

    @property
    def dt(self) -> HostDeviceDuration:
        """The total of the blocks that have ended. It waits for their commands."""
        while self._unread:
            first, last = self._unread[-1]
            self._device_ns += max(last.profiling_info_start - first.profiling_info_end, 0)
            self._unread.pop()
        return HostDeviceDuration(
            self._host_seconds * self.time_scale, self._device_ns * 1e-9 * self.time_scale
        )
