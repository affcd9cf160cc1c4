"""Copies, fills and hints."""

import ctypes

import numpy as np
import pytest
from support import shared

from dpctl.memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared

REAL = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


@pytest.fixture(params=[MemoryUSMDevice, MemoryUSMShared, MemoryUSMHost])
def memory(request, queue):
    memory = request.param(64, queue=queue)
    memory.memset()
    return memory


@pytest.mark.parametrize("dtype", REAL)
def test_copy_counts_elements(queue, memory, dtype):
    values, back = np.arange(1, 5).astype(dtype), np.zeros(4, dtype)
    queue.copy(memory, values, 3, dtype)
    queue.copy_async(back, memory, 4, dtype=np.dtype(dtype)).wait()
    assert list(back) == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("dtype", "value"), [*((dtype, 100) for dtype in REAL), ("c8", 1 - 2j), ("c16", 3 + 4j)]
)
def test_fill_counts_elements(queue, memory, dtype, value):
    first = queue.fill_async(memory, value, 3, dtype=dtype)
    queue.fill_async(memory, np.dtype(dtype).type(7), 1, [first], dtype).wait()
    assert list(memory.copy_to_host().view(dtype)[:4]) == [7, value, value, 0]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("u1", 256),
        ("u4", -1),
        ("i4", 1.5),
        ("f4", 1e300),
        ("f8", 1j),
        ("f8", np.complex128(1j)),
        ("c8", "1"),
        ("f2", 1),
        (">i4", 1),
        (None, 1),
    ],
)
def test_fill_refuses_what_the_dtype_cannot_hold(queue, dtype, value):
    with pytest.raises(ValueError, match="dtype"):
        queue.fill(MemoryUSMDevice(16, queue=queue), value, 1, dtype)


def test_memset_takes_the_low_byte_and_stops_at_the_end(queue, memory):
    queue.memset(memory, 0x101, 1000)
    queue.memset_async(memory, -1, 2).wait()
    assert memory.tobytes() == b"\xff" * 2 + b"\x01" * 62


def test_fills_and_hints_take_views_of_usm_only(queue):
    data = shared(queue, [0] * 4)
    queue.fill(data[1:3], 9, 2, "i4")
    queue.prefetch(data[1:])
    queue.mem_advise(data, 0, 0)
    assert list(data) == [0, 9, 9, 0]
    for call in (queue.fill, queue.memset, queue.mem_advise):
        with pytest.raises(TypeError, match="not a view of USM"):
            call(bytearray(4), 1, 1)


def test_nothing_is_written_past_an_end(queue, memory):
    host = np.ones(128, "u1")
    for call in (
        lambda: queue.memcpy(memory, host, 65),
        lambda: queue.memcpy(host[:8], memory, 9),
        lambda: queue.memcpy_async(memory, host[:8], 9),
        lambda: queue.copy(memory, host, 9, "f8"),
        lambda: queue.fill(memory, 1, 17, "i4"),
        lambda: queue.fill(memory, 1, 1 << 62, "i8"),
        lambda: memory.copy_from_host(host),
        lambda: memory.copy_to_host(host[:63]),
    ):
        with pytest.raises(ValueError, match="do not fit") as caught:
            call()
        assert isinstance(caught.value, RuntimeError)
    for count in (-1, 1 << 62):
        with pytest.raises(OverflowError):
            queue.copy(memory, host, count, "f8")
    assert memory.tobytes() == bytes(64)
    assert host.all()


def test_an_overlapping_copy_is_refused(queue):
    data = shared(queue, range(4))
    with pytest.raises(RuntimeError, match="overlap"):
        queue.copy(data[1:], data, 3, "i4")
    assert list(data) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6.0).reshape(2, 3),
        np.arange(6, dtype="i2").reshape(2, 3).T,
        np.arange(3).astype("datetime64[s]"),
        np.array([(1, 2)], [("One", "i4"), ("Other", "i4")]),
    ],
)
def test_any_contiguous_array_goes_there_and_back(queue, array):
    memory = MemoryUSMDevice(array.nbytes, queue=queue)
    memory.copy_from_host(array)
    assert np.array_equal(memory.copy_to_host(np.zeros_like(array)), array)


def test_buffers_that_a_copy_would_damage_are_refused(queue):
    memory = MemoryUSMDevice(8, queue=queue)
    for objects in (np.array([None]), np.array([(None,)], [("a", "O")]), (ctypes.py_object * 1)()):
        with pytest.raises(TypeError, match="Python objects"):
            memory.copy_to_host(objects)
    with pytest.raises(BufferError):
        memory.copy_to_host(bytes(8))
    with pytest.raises(ValueError, match="contiguous"):
        memory.copy_to_host(np.zeros(16, "u1")[::2])
