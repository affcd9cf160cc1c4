"""Waiting with a time limit, awaiting, and durations."""

import asyncio

import numpy as np
import pytest
from support import Gate

import dpctl


def test_a_wait_with_a_time_limit(queue, kernels, gate):
    data = queue.zeros(1, "i4", "shared")
    view = np.asarray(data)
    event = queue.launch(kernels.add, 1, data, 1, after=gate.event)
    for seconds in (0, 0.06):
        with pytest.raises(TimeoutError, match="goes on"):
            event.wait(timeout=seconds)
    for seconds in (-1, float("nan")):
        with pytest.raises(ValueError, match="timeout"):
            event.wait(seconds)
    gate.open_soon()
    event.wait(timeout=float("inf"))
    assert view[0] == 1


def test_the_loop_runs_while_an_event_is_awaited(queue, kernels, gate):
    data = queue.zeros(1, "i4", "shared")
    view = np.asarray(data)

    async def main():
        asyncio.get_running_loop().call_soon(gate.open)
        await queue.launch(kernels.add, 1, data, 1, after=gate.event)
        assert view[0] == 1
        await dpctl.SyclEvent()

    asyncio.run(main())


def test_a_stuck_event_keeps_no_other_waiter_waiting(queue, gate):
    async def main():
        stuck = [asyncio.ensure_future(gate.event) for _ in range(2000)]
        with Gate(queue.sycl_context) as other:
            asyncio.get_running_loop().call_soon(other.open)
            await other.event
        assert not any(task.done() for task in stuck)
        gate.open()
        await asyncio.gather(*stuck)

    asyncio.run(main())


def test_a_waiter_may_give_up_and_its_loop_may_close(gate):
    async def wait(timeout):
        await asyncio.wait_for(gate.event, timeout)

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(wait(0.01))
    gate.open_soon()
    asyncio.run(wait(None))


def test_each_way_to_wait_reports_a_failure(run_python, test_driver):
    script = """
        import asyncio, ctypes, pytest, support
        queue = dpctl.SyclQueue()
        add, memory = support.build(queue).add, dpctl.memory.MemoryUSMDevice(4, queue=queue)
        gate = support.Gate(queue.sycl_context)
        support.opencl().dpctl_test_driver_fail_command(ctypes.c_uint64(1))
        event = queue.launch(add, 1, memory, 1, after=gate.event)

        async def main():
            asyncio.get_running_loop().call_soon(gate.open)
            await event

        for wait in (lambda: asyncio.run(main()), lambda: event.wait(timeout=100)):
            with pytest.raises(RuntimeError, match="add"):
                wait()
    """
    run_python(script, **test_driver())


def test_a_duration_is_in_seconds_and_needs_profiling(queue, kernels, clock):
    timed = dpctl.SyclQueue(property="enable_profiling")
    event = timed.launch(kernels.spin, 1, timed.zeros(1, "u4"), 100_000)
    assert 0 < event.duration == (event.profiling_info_end - event.profiling_info_start) / 1e9
    with pytest.raises(RuntimeError, match="enable_profiling"):
        assert queue.submit_barrier().duration
