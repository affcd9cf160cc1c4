"""One shared queue for each device."""

from contextvars import ContextVar
from typing import TypeAlias

from ._sycl_context import SyclContext
from ._sycl_device import SyclDevice
from ._sycl_queue import SyclQueue

_Key: TypeAlias = SyclDevice | str | tuple[SyclContext, SyclDevice]


class _QueueCache:
    def __init__(self) -> None:
        self._queues: dict[_Key, SyclQueue] = {}

    def __copy__(self) -> "_QueueCache":
        other = _QueueCache()
        other._queues.update(self._queues)
        return other

    def get_or_create(self, key: _Key) -> tuple[SyclQueue, bool]:
        """The key's queue, and whether it is new to this cache."""
        if isinstance(key, str):
            key = SyclDevice(key)
        if (queue := self._queues.get(key)) is not None:
            return queue, False
        match key:
            case SyclDevice():
                queue, _ = self.get_or_create((SyclContext(key), key))
            case (SyclContext() as context, SyclDevice() as device):
                queue = SyclQueue(context, device)
            case _:
                raise TypeError(
                    f"expected a device, a filter string or a (context, device) pair, not {key!r}"
                )
        # Of two threads that race, both get the winner's queue.
        return self._queues.setdefault(key, queue), True


# Every thread shares the default, unless it sets a cache of its own.
_shared_cache = _QueueCache()
_global_device_queue_cache = ContextVar("global_device_queue_cache", default=_shared_cache)


def get_device_cached_queue(key: _Key) -> SyclQueue:
    """The one out-of-order queue for a device, a filter string or a (context, device) pair.

    It lasts as long as the process. Memory that is allocated without a queue uses it.
    """
    return _global_device_queue_cache.get().get_or_create(key)[0]
