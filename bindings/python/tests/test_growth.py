"""No call costs more for commands that it does not concern, and no chain overflows the stack."""

import resource
import subprocess
import weakref
from collections.abc import Callable
from pathlib import Path

import pytest
from support import Gate

import dpctl

RunPython = Callable[..., str]


@pytest.fixture(scope="module")
def check_counter(tmp_path_factory: pytest.TempPathFactory) -> str:
    library = tmp_path_factory.mktemp("counter") / "count_checks.so"
    source = Path(__file__).parent / "extensions/count_checks.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-ldl", "-o", library], check=True)
    return str(library)


def test_a_call_checks_no_more_commands_when_ten_times_as_many_are_running(
    run_python: RunPython, check_counter: str
) -> None:
    script = """
        import ctypes
        from support import Gate
        checks = ctypes.c_long.in_dll(ctypes.CDLL(None), "checks")

        def most_checks(call):
            most = 0
            for _ in range(300):
                checks.value = 0
                call()
                most = max(most, checks.value)
            return most

        for running in 50, 500:
            busy, idle = dpctl.SyclQueue(), dpctl.SyclQueue()
            gate, manager = Gate(busy.sycl_context), dpctl.utils.SequentialOrderManager[busy]
            for _ in range(running):
                event = busy._submit_keep_args_alive([bytearray()], [gate.event])
                manager.add_event_pair(event, event)
            calls = {
                "queue.wait": idle.wait,
                "event.wait": dpctl.SyclEvent().wait,
                "submission": lambda: busy._submit_keep_args_alive([bytearray()], [gate.event]),
                "add_event_pair": lambda: manager.add_event_pair(event, event),
            }
            print(*(f"{name}={most_checks(call)}" for name, call in calls.items()))
            gate.open()
            busy.wait()
    """
    few, many = (line.split() for line in run_python(script, LD_PRELOAD=check_counter).splitlines())
    assert few == many
    assert not any(count.endswith("=0") for count in few), "the counter is not in the calls' way"


class Held:
    """Any object that can be weakly referenced."""


@pytest.mark.parametrize("waiter", ["event", "queue"])
def test_a_wait_releases_its_own_objects_among_many_running_commands(
    queue: dpctl.SyclQueue, gate: Gate, waiter: str
) -> None:
    own_queue, own_gate, held = dpctl.SyclQueue(), Gate(queue.sycl_context), Held()
    alive = weakref.ref(held)
    for index in range(400):
        queue._submit_keep_args_alive([Held()], [gate.event])
        if index == 200:
            event = own_queue._submit_keep_args_alive([held], [own_gate.event])
    del held
    own_gate.open()
    # Another handle of the same queue serves as well.
    (event if waiter == "event" else dpctl.SyclQueue(own_queue._get_capsule())).wait()
    assert alive() is None


def test_the_order_manager_forgets_successes_among_many_running_commands(
    queue: dpctl.SyclQueue, gate: Gate
) -> None:
    manager = type(dpctl.utils.SequentialOrderManager[queue])()
    running = [queue._submit_marker([gate.event]) for _ in range(200)]
    manager.add_event_pair([], running)
    for _ in range(1000):
        manager.add_event_pair([], dpctl.SyclEvent())
    assert manager.submitted_events[:200] == running
    assert manager.num_submitted_events < 220


def test_destructors_that_wait_do_not_nest_deeply(queue: dpctl.SyclQueue) -> None:
    pending: list[tuple[Gate, dpctl.SyclEvent]] = []
    depths: list[int] = []
    depth = 0

    def end_the_next_command() -> None:
        if pending:
            gate, event = pending.pop(0)
            gate.open()
            event.wait()

    class Waits:
        def __del__(self) -> None:
            nonlocal depth
            depth += 1
            depths.append(depth)
            end_the_next_command()
            depth -= 1

    for _ in range(100):
        gate = Gate(queue.sycl_context)
        pending.append((gate, queue._submit_keep_args_alive([Waits()], [gate.event])))
    end_the_next_command()
    assert len(depths) == 100
    assert max(depths) < 10


def test_a_chain_of_owners_is_dropped_in_a_child_and_at_exit(run_python: RunPython) -> None:
    script = """
        import ctypes, os
        from ctypes import c_char_p, c_size_t, c_void_p, py_object

        # What a C extension calls to make a memory object that keeps another one alive.
        api, capsule = ctypes.pythonapi, dpctl.memory._memory.__pyx_capi__["Memory_Make"]
        api.PyCapsule_GetName.restype, api.PyCapsule_GetPointer.restype = c_char_p, c_void_p
        name = api.PyCapsule_GetName(py_object(capsule))
        signature = ctypes.PYFUNCTYPE(py_object, c_void_p, c_size_t, c_void_p, py_object)
        make = signature(api.PyCapsule_GetPointer(py_object(capsule), name))

        queue = dpctl.SyclQueue()
        last = dpctl.memory.MemoryUSMShared(4, queue=queue)
        for _ in range(50_000):
            last = make(last._pointer, 4, queue.addressof_ref(), last)
        if os.fork() == 0:
            del last
            os._exit(0)
        print(os.wait()[1], flush=True)
    """
    # A stack of this size overflows if each link takes a frame.
    # Python 3.14 reads the limit only as it starts.
    before = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, before[1]))
    try:
        assert run_python(script) == "0\n"
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, before)
