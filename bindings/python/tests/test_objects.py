"""What the standard library's tools find: copies, pickles, weak references and signatures."""

import copy
import inspect
import pickle
import weakref

import pytest
from support import elsewhere

import dpctl
from dpctl.memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared

MEMORY_CLASSES = [MemoryUSMDevice, MemoryUSMShared, MemoryUSMHost]
HANDLES = {
    "platform": dpctl.SyclPlatform,
    "device": dpctl.SyclDevice,
    "context": dpctl.SyclContext,
    "queue": dpctl.SyclQueue,
    "event": dpctl.SyclEvent,
    "accessor": lambda: dpctl.LocalAccessor("f4", [1]),
    "work-group memory": lambda: dpctl.WorkGroupMemory(4),
    "raw": lambda: dpctl.RawKernelArg(b"1"),
    "buffer": lambda: dpctl.opencl.BufferArg(0),
}


@pytest.mark.parametrize("name", HANDLES)
def test_a_handle_is_its_own_copy_and_has_no_pickle(name):
    handle = HANDLES[name]()
    assert copy.copy(handle) is handle
    assert copy.deepcopy({"key": handle})["key"] is handle
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        with pytest.raises(TypeError, match="only in this process"):
            pickle.dumps(handle, protocol)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("make", MEMORY_CLASSES)
def test_a_copy_of_memory_stays_in_its_context(queue, make, duplicate):
    memory = make(2, queue=elsewhere(queue))
    memory.copy_from_host(b"ab")
    other = duplicate(memory)
    memory.memset()
    assert (type(other), other.sycl_queue, other.tobytes()) == (make, memory.sycl_queue, b"ab")


def test_every_object_takes_a_weak_reference(queue):
    objects = [make() for make in HANDLES.values()] + [make(1) for make in MEMORY_CLASSES]
    objects.append(queue.empty(1, "u1"))
    alive = weakref.WeakSet(objects)
    assert len(alive) == len(objects)
    objects.clear()
    assert not alive


@pytest.mark.parametrize("make", [*HANDLES.values(), lambda: MemoryUSMHost(1)])
def test_help_shows_a_constructors_parameters(make):
    kind = type(make())
    assert "kwargs" not in inspect.signature(kind).parameters
    assert "--" not in kind.__doc__
