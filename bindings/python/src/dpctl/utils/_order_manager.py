"""Running commands one after another on an out-of-order queue."""

import threading
from collections.abc import Iterable

from .._sycl_event import SyclEvent
from .._sycl_queue import SyclQueue


def _event_list(events: SyclEvent | Iterable[SyclEvent]) -> list[SyclEvent]:
    listed = [events] if isinstance(events, SyclEvent) else list(events)
    for event in listed:
        if not isinstance(event, SyclEvent):
            raise TypeError(f"expected a SyclEvent, not {type(event).__name__}")
    return listed


def _extended(old: list[SyclEvent], new: list[SyclEvent]) -> list[SyclEvent]:
    # The newest events stay even if they have ended: on a discrete GPU it is waiting for one
    # that brings shared memory back to the host.
    return [event for event in old if not event._has_succeeded()] + new if new else old


class OrderManager:
    """The events that one queue's next command should wait for.

    Pass `submitted_events` as each command's dependencies, and its event to `add_event_pair`.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._host_tasks: list[SyclEvent] = []
        self._submitted: list[SyclEvent] = []

    def __copy__(self) -> "OrderManager":
        other = OrderManager()
        other.add_event_pair(self._host_tasks, self._submitted)
        return other

    def add_event_pair(
        self,
        host_task_ev: SyclEvent | Iterable[SyclEvent],
        comp_ev: SyclEvent | Iterable[SyclEvent],
    ) -> None:
        """Records clean-up and computation, and forgets earlier events that have succeeded."""
        host_tasks, submitted = _event_list(host_task_ev), _event_list(comp_ev)
        with self._lock:
            self._host_tasks = _extended(self._host_tasks, host_tasks)
            self._submitted = _extended(self._submitted, submitted)

    @property
    def host_task_events(self) -> list[SyclEvent]:
        """The recorded events of clean-up."""
        return list(self._host_tasks)

    @property
    def submitted_events(self) -> list[SyclEvent]:
        """The recorded events of computation."""
        return list(self._submitted)

    @property
    def num_host_task_events(self) -> int:
        """The length of `host_task_events`."""
        return len(self._host_tasks)

    @property
    def num_submitted_events(self) -> int:
        """The length of `submitted_events`."""
        return len(self._submitted)

    def wait(self) -> None:
        """Waits for all the events and forgets them, even if that raises a command's failure."""
        events = self._submitted + self._host_tasks
        try:
            SyclEvent.wait_for(events)
        except RuntimeError:
            self._forget(set(events))
            raise
        self._forget(set(events))

    def _forget(self, ended: set[SyclEvent]) -> None:
        with self._lock:
            self._host_tasks = [event for event in self._host_tasks if event not in ended]
            self._submitted = [event for event in self._submitted if event not in ended]


class OrderManagerMap:
    """Gives each queue its `OrderManager`, which all threads share."""

    def __init__(self) -> None:
        self._managers: dict[SyclQueue, OrderManager] = {}

    def __getitem__(self, queue: SyclQueue) -> OrderManager:
        if not isinstance(queue, SyclQueue):
            raise TypeError(f"expected a SyclQueue, not {type(queue).__name__}")
        return self._managers.get(queue) or self._managers.setdefault(queue, OrderManager())

    def clear(self) -> None:
        """Waits for every manager's events, and lets go of the queues."""
        for queue, manager in list(self._managers.items()):
            manager.wait()
            self._managers.pop(queue, None)


SequentialOrderManager = OrderManagerMap()
