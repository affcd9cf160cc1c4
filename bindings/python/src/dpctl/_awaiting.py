"""Waking coroutines when their commands end.

The library's threads never enter Python. Each writes a waiter's number into a pipe, and one Python
thread reads the pipe for every event loop of the process.
"""

import asyncio
import contextlib
import itertools
import os
import struct
import threading
from collections.abc import Callable

_NUMBER = struct.Struct("N")

_numbers = itertools.count()
_waiters: dict[int, "asyncio.Future[None]"] = {}
# Both ends stay open for the life of the process, since a command may outlive its waiter.
_read_end, _write_end = os.pipe()


def _finish(future: "asyncio.Future[None]") -> None:
    if not future.done():
        future.set_result(None)


def _wake(number: int) -> None:
    if (future := _waiters.pop(number, None)) is not None:
        # Its loop may have been closed meanwhile.
        with contextlib.suppress(RuntimeError):
            future.get_loop().call_soon_threadsafe(_finish, future)


def _serve() -> None:
    # A pipe never splits so short a write, so each read holds whole numbers.
    while data := os.read(_read_end, 8192 * _NUMBER.size):
        for (number,) in _NUMBER.iter_unpack(data):
            _wake(number)


threading.Thread(target=_serve, name="dpctl-await", daemon=True).start()


async def until_announced(subscribe: Callable[[int, int], None]) -> None:
    """Calls `subscribe(pipe, number)`, and sleeps until that number is written to that pipe."""
    number = next(_numbers)
    future = _waiters[number] = asyncio.get_running_loop().create_future()
    try:
        subscribe(_write_end, number)
        await future
    finally:
        _waiters.pop(number, None)
