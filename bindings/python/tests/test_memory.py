"""Allocations, views of them, and their pickles."""

import copy
import gc
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import Gate, UsmArray

import dpctl
from dpctl.memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared, as_usm_memory

KINDS = {"device": MemoryUSMDevice, "shared": MemoryUSMShared, "host": MemoryUSMHost}
PICKLES = Path(__file__).parent / "pickles"


def test_too_large_an_allocation_says_why_and_harms_nothing(queue):
    limit = queue.sycl_device.max_mem_alloc_size
    with pytest.raises(dpctl.memory.USMAllocationError) as caught:
        MemoryUSMShared(limit + 1, queue=queue)
    for part in ("shared", str(limit + 1), str(limit), queue.name):
        assert part in str(caught.value)
    assert len(MemoryUSMShared(8, queue=queue)) == 8


def test_sizes_and_alignments(queue):
    assert MemoryUSMDevice(8, alignment=4096, queue=queue)._pointer % 4096 == 0
    with pytest.raises(dpctl.memory.USMAllocationError, match="power of two"):
        MemoryUSMDevice(8, alignment=3)
    for size in (0, -1):
        with pytest.raises(ValueError, match=f"{size} bytes"):
            MemoryUSMDevice(size)


def test_device_memory_is_not_a_buffer():
    with pytest.raises(TypeError):
        memoryview(MemoryUSMDevice(8))


@pytest.mark.parametrize("view", [memoryview, as_usm_memory, lambda m: as_usm_memory(UsmArray(m))])
def test_a_view_keeps_its_memory_and_then_frees_it(queue, view):
    def is_live():
        pointer = {"data": (address, True)}
        try:
            return as_usm_memory(UsmArray(other, **pointer)).nbytes == 1
        except ValueError:
            return False

    other, memory = MemoryUSMShared(1, queue=queue), MemoryUSMShared(8, queue=queue)
    address, kept = memory._pointer, view(memory)
    del memory
    assert is_live()
    del kept
    assert not is_live()


def test_memory_in_a_cycle_with_its_queue_is_freed(queue):
    class Owner(dpctl.SyclQueue):
        pass

    context = dpctl.SyclContext([queue.sycl_device])
    owner = Owner(context, queue.sycl_device)
    owner.memory = MemoryUSMDevice(1 << 22, queue=owner)
    before = context.pool_cached_bytes
    del owner
    gc.collect()
    assert context.pool_cached_bytes >= before + (1 << 22)


def test_the_pool_can_be_trimmed_and_turned_off(queue):
    own = dpctl.SyclQueue(dpctl.SyclContext([queue.sycl_device]), queue.sycl_device)
    context = own.sycl_context
    MemoryUSMDevice(1 << 22, queue=own)
    assert 0 < context.pool_cached_bytes <= context.pool_limit
    context.trim_pool()
    assert context.pool_cached_bytes == 0
    context.pool_limit = 0
    MemoryUSMDevice(1 << 22, queue=own)
    assert (context.pool_limit, context.pool_cached_bytes) == (0, 0)


def test_memory_freed_behind_a_command_counts_as_deferred(queue):
    own = dpctl.SyclQueue(dpctl.SyclContext([queue.sycl_device]), queue.sycl_device)
    context = own.sycl_context
    gate = Gate(context)
    own.submit_barrier([gate.event])
    MemoryUSMDevice(1 << 22, queue=own)
    deferred = context.pool_deferred_bytes
    gate.open()
    own.wait()
    assert (deferred, context.pool_deferred_bytes) == (1 << 22, 0)


def test_copy_makes_new_memory_even_of_the_same_kind(queue):
    first = MemoryUSMShared(2, queue=queue)
    first.copy_from_host(b"ab")
    second = MemoryUSMShared(first, copy=True)
    first.memset()
    assert (second.tobytes(), second.sycl_queue) == (b"ab", queue)


def test_a_view_cannot_change_context(queue):
    elsewhere = dpctl.SyclQueue(dpctl.SyclContext([queue.sycl_device]), queue.sycl_device)
    memory = MemoryUSMDevice(2, queue=queue)
    memory.copy_from_host(b"ab")
    with pytest.raises(ValueError, match="another context"):
        MemoryUSMDevice(memory, queue=elsewhere)
    moved = MemoryUSMDevice(memory, queue=elsewhere, copy=True)
    assert (moved.tobytes(), moved.get_usm_type(queue)) == (b"ab", "unknown")


@pytest.mark.parametrize(
    "changes",
    [
        {"shape": (17,)},
        {"shape": (3,), "typestr": "<f8"},
        {"offset": 1},
        {"strides": (2,)},
        {"strides": (1, 1)},
        {"data": (np.zeros(1).ctypes.data, True)},
        {"syclobj": 3},
    ],
)
def test_an_interface_that_leaves_its_allocation_is_refused(queue, changes):
    with pytest.raises(ValueError, match=r"do not fit|strides|allocation|syclobj"):
        as_usm_memory(UsmArray(MemoryUSMShared(16, queue=queue), **changes))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickling_with_every_protocol(protocol):
    memory = MemoryUSMDevice(2)
    memory.copy_from_host(b"ab")
    assert pickle.loads(pickle.dumps(memory, protocol)).tobytes() == b"ab"
    assert copy.deepcopy(memory)._pointer != memory._pointer
    with pytest.raises(TypeError, match="pickle"):
        pickle.dumps(memory.sycl_queue, protocol)


@pytest.mark.parametrize("version", [0, 1])
def test_stored_pickles_still_load(version):
    """Version 0 was written by Intel's dpctl 0.22.1. Add a file for each new version."""
    stored = pickle.loads((PICKLES / f"version-{version}.pickle").read_bytes())
    for name, kind in KINDS.items():
        assert (type(stored[name]), stored[name].tobytes()) == (kind, bytes(range(16)))
    assert stored["enums"] == [dpctl.device_type.gpu, dpctl.backend_type.opencl]


def test_the_version_that_is_written_has_a_stored_pickle():
    load, (data, kind, version) = MemoryUSMHost(1).__reduce__()
    assert (PICKLES / f"version-{version}.pickle").exists()
    with pytest.raises(ValueError, match="newer"):
        load(data, kind, version + 1)


def test_sharing_between_processes_is_refused_with_the_reason():
    assert not dpctl.memory.IPCMemoryHandle.is_available()
    for name in ("IPCMemoryHandle", "MemoryIPCDevice", "SyclIPCGetMemHandle"):
        with pytest.raises(RuntimeError, match="between processes"):
            getattr(dpctl.memory, name)(MemoryUSMDevice(1))
