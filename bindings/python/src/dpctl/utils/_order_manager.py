"""Running commands one after another on an out-of-order queue."""

import itertools
import threading
from collections import OrderedDict, deque
from collections.abc import Iterable

from .._sycl_event import SyclEvent
from .._sycl_queue import SyclQueue

# How many unfinished events a record may find before it stops looking for ones that have succeeded.
# Checking them all would make a long stream of commands take quadratic time.
_CHECKS_PER_RECORD = 32


def _event_list(events: SyclEvent | Iterable[SyclEvent]) -> list[SyclEvent]:
    listed = [events] if isinstance(events, SyclEvent) else list(events)
    for event in listed:
        if not isinstance(event, SyclEvent):
            raise TypeError(f"expected a SyclEvent, not {type(event).__name__}")
    return listed


class _EventLog:
    """Events in the order of their recording. Using it needs the manager's lock."""

    def __init__(self) -> None:
        self._events: OrderedDict[int, SyclEvent] = OrderedDict()
        self._numbers = itertools.count()
        # The numbers of the events, in the order in which they will be checked.
        self._turns: deque[int] = deque()

    def __len__(self) -> int:
        return len(self._events)

    def events(self) -> list[SyclEvent]:
        return list(self._events.values())

    def extend(self, events: list[SyclEvent]) -> None:
        # The newest events stay even if they have ended: on a discrete GPU it is waiting for one
        # that brings shared memory back to the host.
        if events:
            numbered = {next(self._numbers): event for event in events}
            self._events.update(numbered)
            self._forget_some_successes()
            self._turns.extend(numbered)

    def _forget_some_successes(self) -> None:
        checks = _CHECKS_PER_RECORD
        for _ in range(len(self._turns)):
            # A destructor that runs here may wait, and so forget events.
            if not self._turns:
                break
            number = self._turns.popleft()
            event = self._events.get(number)
            if event is None or event._has_succeeded():
                self._events.pop(number, None)
                continue
            self._turns.append(number)
            checks -= 1
            if checks == 0:
                break

    def forget(self, ended: set[SyclEvent]) -> None:
        kept = OrderedDict(item for item in self._events.items() if item[1] not in ended)
        self._events, self._turns = kept, deque(kept)


class OrderManager:
    """The events that one queue's next command should wait for.

    Pass `submitted_events` as each command's dependencies, and its event to `add_event_pair`.
    """

    def __init__(self) -> None:
        # A destructor that runs under the lock may ask for the events.
        self._lock = threading.RLock()
        self._host_tasks = _EventLog()
        self._submitted = _EventLog()

    def __copy__(self) -> "OrderManager":
        other = OrderManager()
        other.add_event_pair(self.host_task_events, self.submitted_events)
        return other

    def add_event_pair(
        self,
        host_task_ev: SyclEvent | Iterable[SyclEvent],
        comp_ev: SyclEvent | Iterable[SyclEvent],
    ) -> None:
        """Records clean-up and computation, and forgets earlier events that have succeeded.

        While dozens of events are unfinished, forgetting one may take several calls.
        """
        host_tasks, submitted = _event_list(host_task_ev), _event_list(comp_ev)
        with self._lock:
            self._host_tasks.extend(host_tasks)
            self._submitted.extend(submitted)

    @property
    def host_task_events(self) -> list[SyclEvent]:
        """The recorded events of clean-up."""
        with self._lock:
            return self._host_tasks.events()

    @property
    def submitted_events(self) -> list[SyclEvent]:
        """The recorded events of computation."""
        with self._lock:
            return self._submitted.events()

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
        events = self.submitted_events + self.host_task_events
        try:
            SyclEvent.wait_for(events)
        except RuntimeError:
            self._forget(set(events))
            raise
        self._forget(set(events))

    def _forget(self, ended: set[SyclEvent]) -> None:
        with self._lock:
            self._host_tasks.forget(ended)
            self._submitted.forget(ended)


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
