"""Threads, signals, `fork`, exit, and drivers that are absent or misbehave."""

import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import Gate

import dpctl
from dpctl.memory import MemoryUSMDevice


def test_threads_share_a_kernel_a_queue_and_the_pool(queue, kernels):
    add = kernels.add

    def work(amount):
        for _ in range(100):
            memory, result = MemoryUSMDevice(64, queue=queue), np.empty(16, "i4")
            event = queue.memcpy_async(memory, np.full(16, 1000, "i4"), 64)
            event = queue.submit_async(add, [memory, amount], [16], None, [event])
            queue.memcpy_async(result, memory, 64, [event]).wait()
            assert (result == 1000 + amount).all()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


BLOCKING = "event timeout queue submit memcpy profiling numpy asarray interface upload"


@pytest.fixture(params=BLOCKING.split())
def blocked_call(request, kernels, gate):
    """A call that cannot return until the gate opens."""
    if request.param == "profiling":
        request.getfixturevalue("clock")
    queue = dpctl.SyclQueue(property=["in_order", "enable_profiling"])
    event = queue.submit_barrier([gate.event])
    array = queue.zeros(4, "i4", "shared")
    yield {
        "event": event.wait,
        "timeout": lambda: event.wait(timeout=1000),
        "numpy": array.numpy,
        "asarray": lambda: np.asarray(array),
        "interface": lambda: dpctl.memory.as_usm_memory(array),
        "upload": lambda: queue.upload(np.zeros(100_000)),
        "queue": queue.wait,
        "submit": lambda: queue.submit(kernels.add, [MemoryUSMDevice(4), 1], [1]),
        "memcpy": lambda: queue.memcpy(bytearray(4), MemoryUSMDevice(4), 4),
        "profiling": lambda: event.profiling_info_end,
    }[request.param]
    gate.open()
    queue.wait()


def test_other_threads_run_and_drop_objects_during_a_wait(blocked_call, gate):
    def meanwhile():
        MemoryUSMDevice(4, queue=dpctl.SyclQueue()).sycl_queue.submit_barrier([gate.event])
        gate.open()

    thread = threading.Timer(0.05, meanwhile)
    thread.start()
    blocked_call()
    assert gate.event.execution_status is dpctl.event_status_type.complete
    thread.join()


def interrupt_soon():
    main = threading.get_ident()
    thread = threading.Timer(0.1, signal.pthread_kill, [main, signal.SIGINT])
    thread.start()
    return thread


@pytest.fixture
def ctrl_c():
    # A shell starts a background job with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_interrupts_a_wait(blocked_call):
    thread = interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        blocked_call()
    thread.join()


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_interrupts_a_wait_for_many_brief_commands(queue: dpctl.SyclQueue) -> None:
    gates = [Gate(queue.sycl_context) for _ in range(200)]
    events, main = [gate.event for gate in gates], threading.get_ident()
    interrupted = threading.Event()

    def open_one_by_one() -> None:
        while gates:
            if len(gates) == 170:
                signal.pthread_kill(main, signal.SIGINT)
            interrupted.wait(0.005)
            gates.pop(0).open()

    thread = threading.Thread(target=open_one_by_one)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        dpctl.SyclEvent.wait_for(events)
    still_closed = len(gates)
    interrupted.set()
    thread.join()
    assert still_closed > 0


ENDLESS_KERNEL = """
    import os, signal, threading
    from support import shared
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt_an_endless_kernel(wait):
        queue = dpctl.SyclQueue()
        source = "kernel void k(volatile global int *endless) { while (*endless) {} }"
        kernel = dpctl.compiler.create_kernel_bundle_from_source(queue, source).get_sycl_kernel("k")
        endless = shared(queue, [0])
        # The same launch is brief at first, so nothing but the data tells the last one from them.
        for _ in range(200):
            wait(queue, queue.submit_async(kernel, [endless], [1]))
        endless[0] = 1
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        signal.alarm(30)
        try:
            wait(queue, queue.submit_async(kernel, [endless], [1]))
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            os._exit(0)
"""


@pytest.mark.parametrize("waiter", ["event", "queue"])
@pytest.mark.usefixtures("not_rusticl")
def test_ctrl_c_interrupts_a_kernel_that_never_ends(
    run_python: Callable[..., str], waiter: str
) -> None:
    script = f"""{ENDLESS_KERNEL}
    interrupt_an_endless_kernel(lambda queue, event: {waiter}.wait())
    """
    assert run_python(script) == "interrupted\n"


@pytest.mark.usefixtures("not_rusticl")
def test_ctrl_c_interrupts_a_wait_in_the_child_of_another_thread(
    run_python: Callable[..., str],
) -> None:
    script = f"""{ENDLESS_KERNEL}
    def fork():
        if os.fork() == 0:
            interrupt_an_endless_kernel(lambda queue, event: event.wait())
        os.wait()

    thread = threading.Thread(target=fork)
    thread.start()
    thread.join()
    """
    assert run_python(script) == "interrupted\n"


def test_a_queue_wait_ends_though_another_thread_keeps_the_queue_busy():
    queue = dpctl.SyclQueue(property="in_order")
    context, done = queue.sycl_context, threading.Event()
    gates = [Gate(context)]
    queue.submit_barrier([gates[0].event])

    def keep_busy():
        # A command is always pending, and each stays so for longer than a slice of the wait.
        for _ in range(100):
            gates.append(Gate(context))
            queue.submit_barrier([gates[-1].event])
            if done.wait(0.15):
                break
            gates.pop(0).open()
        for gate in gates:
            gate.open()

    thread = threading.Thread(target=keep_busy)
    thread.start()
    queue.wait()
    assert thread.is_alive()
    done.set()
    thread.join()


def test_a_build_lets_other_threads_run(queue):
    source = f"kernel void k(global float *x) {{ *x = sin(*x + {time.time_ns()}.f); }}"
    turns = 0
    with ThreadPoolExecutor(1) as pool:
        build = pool.submit(dpctl.compiler.create_kernel_bundle_from_source, queue, source)
        while not build.done():
            time.sleep(0.0001)
            turns += 1
    assert build.result().has_sycl_kernel("k")
    assert turns > 5


@pytest.mark.parametrize(
    "ending",
    [
        "queue.submit_async(kernels.spin, [shared(queue, [0]), 20_000_000], [1])",
        "queue.memcpy_async(bytearray(1 << 26), bytes(1 << 26), 1 << 26)",
        "atexit.register(queue.submit_async, kernels.add, [shared(queue, [0]), 1], [1])",
        "threading.Thread(target=lambda: [queue.submit(kernels.add, [shared(queue, [0]), 1], [1])"
        " for _ in range(10**9)], daemon=True).start(); time.sleep(0.3)",
    ],
    ids=["launch", "copy", "atexit", "daemon"],
)
def test_exit_with_work_in_flight(run_python, ending):
    script = f"""
        import atexit, threading, time
        from support import build, shared
        queue = dpctl.SyclQueue()
        kernels = build(queue)
        print("built")
        {ending}
    """
    assert run_python(script) == "built\n"


def test_a_forked_child_is_told_to_spawn(run_python):
    script = """
        import os, sys
        from support import build, shared
        queue = dpctl.SyclQueue()
        add, data = build(queue).add, shared(queue, [0])
        event = queue.submit(add, [data, 1], [1])
        if os.fork() == 0:
            for call in (
                lambda: queue.submit(add, [data, 1], [1]),
                lambda: queue.memcpy(bytearray(4), data, 4),
                lambda: dpctl.memory.MemoryUSMShared(4, queue=queue),
                dpctl.SyclQueue,
                queue.wait,
                event.wait,
            ):
                try:
                    call()
                except Exception as error:
                    print("spawn" in str(error) or error)
            sys.exit()
        assert os.wait()[1] == 0
        queue.submit(add, [data, 1], [1])
        print(data[0])
    """
    assert run_python(script).split() == ["True"] * 6 + ["2"]


def test_importing_starts_no_driver_so_a_fork_may_follow(run_python):
    script = """
        import os
        if os.fork() == 0:
            print(len(dpctl.memory.MemoryUSMDevice(3).tobytes()))
        else:
            assert os.wait()[1] == 0
    """
    assert run_python(script) == "3\n"


@pytest.mark.parametrize("variable", ["OCL_ICD_VENDORS", "DPCTL_OPENCL_LIBRARY"])
def test_without_a_driver_lists_are_empty_and_errors_give_the_remedy(
    run_python, tmp_path, variable
):
    script = """
        import pytest
        assert dpctl.get_devices() == dpctl.get_platforms() == []
        with pytest.raises(dpctl.SyclQueueCreationError, match="(?i)install|DPCTL_OPENCL_LIBRARY"):
            dpctl.SyclQueue()
        with pytest.raises(dpctl.SyclDeviceCreationError, match="(?i)install|DPCTL_OPENCL_LIBRARY"):
            dpctl.select_device_with_aspects("fp64")
    """
    run_python(script, **{variable: str(tmp_path), "OCL_ICD_FILENAMES": ""})


def test_odd_platforms_and_strings_hide_nothing(run_python, test_driver):
    script = """
        print(dpctl.get_num_devices(), ascii(dpctl.SyclDevice().name[-1]))
        try:
            dpctl.compiler.create_kernel_bundle_from_source(dpctl.SyclQueue(), "misspelt x;")
        except dpctl.compiler.SyclKernelBundleCompilationError as error:
            print("misspelt" in str(error))
    """
    output = run_python(script, **test_driver("empty-platform,broken-platform,odd-strings"))
    assert output.split() == [str(dpctl.get_num_devices()), r"'\ufffd'", "True"]


def test_failures_reach_the_caller_and_a_retry_works(run_python, test_driver):
    script = """
        import ctypes, pytest
        from support import build, opencl
        queue = dpctl.SyclQueue()
        args = build(queue).add, [dpctl.memory.MemoryUSMDevice(4), 1], [1]
        driver, first = opencl(), ctypes.c_uint64(1)

        driver.dpctl_test_driver_fail_call(b"clEnqueueNDRangeKernel", first)
        with pytest.raises(dpctl.SyclKernelSubmitError, match="clEnqueueNDRangeKernel"):
            queue.submit(*args)

        manager = dpctl.utils.SequentialOrderManager[queue]
        for observe in (
            lambda event: queue.wait(),
            lambda event: event.wait(),
            lambda event: dpctl.SyclEvent.wait_for([event, dpctl.SyclEvent()]),
            lambda event: [event.execution_status for _ in iter(int, 1)],
            lambda event: queue.submit(*args, dEvents=[event]),
            lambda event: (manager.add_event_pair([], event), manager.wait()),
        ):
            driver.dpctl_test_driver_fail_command(first)
            event = queue.submit_async(*args)
            with pytest.raises(RuntimeError, match="failed"):
                observe(event)
            queue.submit(*args, dEvents=manager.submitted_events)
    """
    run_python(script, **test_driver())
