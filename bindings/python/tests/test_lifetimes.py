"""What asynchronous commands keep alive, and when they let go."""

import gc
import weakref

import numpy as np
import pytest
from support import UsmArray

import dpctl
from dpctl.memory import MemoryUSMDevice, MemoryUSMShared


@pytest.mark.parametrize("waiter", ["event", "queue"])
def test_a_temporary_source_lives_until_its_copy_ends(queue, gate, waiter):
    memory = MemoryUSMDevice(1 << 20, queue=queue)
    source = np.full(1 << 20, 7, "u1")
    alive = weakref.ref(source)
    event = queue.memcpy_async(memory, source, 1 << 20, [gate.event])
    del source
    gc.collect()
    assert alive() is not None
    gate.open()
    (event if waiter == "event" else queue).wait()
    assert alive() is None
    assert (memory.copy_to_host() == 7).all()


def test_a_destination_outlives_its_queue_and_event_and_cannot_move(queue, gate):
    target = bytearray(2)
    dpctl.SyclQueue().memcpy_async(target, b"ab", 2, [gate.event])
    gc.collect()
    with pytest.raises(BufferError):
        target.append(0)


def test_a_stream_without_waits_lets_go_behind_a_stuck_command(queue, gate):
    stuck = dpctl.SyclQueue().memcpy_async(bytearray(1), b"a", 1, [gate.event])
    memory, references = MemoryUSMDevice(8, queue=queue), []
    for _ in range(200):
        source = np.zeros(1)
        references.append(weakref.ref(source))
        event = queue.memcpy_async(memory, source, 8)
        while event.execution_status is not dpctl.event_status_type.complete:
            pass
    assert sum(reference() is not None for reference in references) < 10
    gate.open()
    stuck.wait()


def test_another_librarys_array_outlives_its_launch(queue, kernels, gate):
    array = UsmArray(MemoryUSMShared(4, queue=queue))
    alive = weakref.ref(array)
    event = queue.submit_async(kernels.add, [array, 1], [1], None, [gate.event])
    del array
    assert alive() is not None
    gate.open()
    event.wait()
    assert alive() is None


def test_a_destructor_may_submit_more(queue, gate):
    class Resubmits(bytearray):
        def __del__(self):
            queue.memcpy_async(copies, b"ab", 2).wait()

    copies = bytearray(2)
    for _ in range(5):
        queue._submit_keep_args_alive([Resubmits()], [gate.event])
    assert copies == bytes(2)
    gate.open()
    queue.wait()
    assert copies == b"ab"


def test_memory_dropped_under_a_kernel_is_not_reused(queue, kernels, gate):
    old = MemoryUSMDevice(4096, queue=queue)
    event = queue.submit_async(kernels.add, [old, 1], [1024], None, [gate.event])
    del old
    other = dpctl.SyclQueue()
    new = MemoryUSMDevice(4096, queue=other)
    new.memset()
    gate.open()
    event.wait()
    assert new.tobytes() == bytes(4096)


def test_keeping_arrays_alive_moves_no_memory_back(run_python, test_driver):
    script = """
        from support import build, counter, shared
        queue = dpctl.SyclQueue(property="in_order")
        add, data = build(queue).add, shared(queue, [0] * 1024)
        device = dpctl.memory.MemoryUSMDevice(8, queue=queue)
        manager = dpctl.utils.SequentialOrderManager[queue]
        before = counter("bytes_to_host")
        for _ in range(200):
            manager.add_event_pair([], queue.submit_async(add, [data, 1], [1024]))
            queue.memcpy_async(device, bytes(8), 8)
        manager.wait()
        print(data[0], counter("bytes_to_host") - before)
    """
    assert run_python(script, **test_driver("discrete")) == "200 4096\n"


def test_every_driver_object_is_released(run_python, test_driver):
    script = """
        import time
        from support import build, counter, shared

        def use():
            device = dpctl.SyclDevice()
            queue = dpctl.SyclQueue(dpctl.SyclContext([device]), device)
            data = shared(queue, [0])
            event = queue.submit_async(build(queue).add, [data, 1], [1])
            queue.memcpy_async(bytearray(4), data, 4, [event]).get_wait_list()
            queue._get_capsule(), queue.sycl_context._get_capsule(), event._get_capsule()
            dpctl.SyclQueue(queue._get_capsule()).wait()

        use()
        names = "contexts", "queues", "programs", "kernels", "events", "allocations"
        deadline = time.monotonic() + 30
        while any(map(counter, names)) and time.monotonic() < deadline:
            time.sleep(0.01)
        print({name: counter(name) for name in names if counter(name)})
    """
    assert run_python(script, **test_driver()) == "{}\n"
