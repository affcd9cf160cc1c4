"""Threads that share the package's own state. `ci/dist-test.sh` runs these without the GIL."""

import subprocess
import sys
import sysconfig
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dpctl
from dpctl.memory import MemoryUSMDevice
from dpctl.utils import SequentialOrderManager

THREADS = 4

pytestmark = pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python always has the GIL"
)


def together(work):
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def test_importing_leaves_the_gil_off():
    script = "import dpctl, sys; sys.exit(sys._is_gil_enabled())"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_threads_sources_are_let_go_after_a_wait(queue):
    def work(number):
        memory, references = MemoryUSMDevice(8, queue=queue), []
        for round in range(500):
            source = np.full(1, round)
            references.append(weakref.ref(source))
            after = queue.memcpy_async(memory, source, 8, [queue.submit_barrier()])
            if round % 8 == number:
                after.wait()
        return references

    references = [reference for some in together(work) for reference in some]
    queue.wait()
    assert not any(reference() is not None for reference in references)


def test_threads_that_take_views_leave_a_right_count(run_python, test_driver):
    script = """
        from support import build, counter
        from test_threads import together

        queue = dpctl.SyclQueue()
        add, memory = build(queue).add, dpctl.memory.MemoryUSMShared(4096, queue=queue)
        memory.memset(0)
        together(lambda _: [memoryview(memory).release() for _ in range(20_000)])

        before = counter("bytes_to_host")
        queue.submit(add, [memory, 1], [1])
        assert counter("bytes_to_host") == before, "it moves though nobody has a view"
        view = memoryview(memory)
        queue.submit(add, [memory, 1], [1])
        assert view[0] == 2
    """
    run_python(script, **test_driver("discrete"))


def test_threads_share_an_order_manager():
    manager = SequentialOrderManager[dpctl.SyclQueue()]

    def work(_):
        for _ in range(2000):
            manager.add_event_pair([], [dpctl.SyclEvent(), dpctl.SyclEvent()])
            assert len(manager.submitted_events) == 2

    together(work)
    SequentialOrderManager.clear()
