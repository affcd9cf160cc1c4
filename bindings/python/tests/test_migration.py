"""When shared memory comes back from a discrete device."""

import textwrap

import numpy as np
import pytest

import dpctl
from dpctl.memory import MemoryUSMShared

PRELUDE = """
import numpy as np, support, warnings
from dpctl.memory import MemoryUSMShared, as_usm_memory
queue, n = dpctl.SyclQueue(), 1 << 18
add = support.build(queue).add

def returns(memory, steps=3):
    "How often the memory comes back during some launches, each of which is waited for."
    before = support.counter("bytes_to_host")
    for _ in range(steps):
        queue.launch(add, n, memory, 1).wait()
    return (support.counter("bytes_to_host") - before) // (4 * n)

def zeros():
    memory = MemoryUSMShared(4 * n, queue=queue)
    np.asarray(memory)[:] = 0
    return memory
"""


@pytest.fixture
def run(run_python, test_driver):
    def run(script, **variables):
        variables |= test_driver("discrete,nvidia-name")
        run_python(PRELUDE + textwrap.dedent(script), **variables)

    return run


def test_a_memory_object_comes_back_only_while_a_view_is_out(run):
    run("""
        for view_of in (
            lambda memory: np.frombuffer(memoryview(memory), "i4"),
            lambda memory: np.asarray(memory).view("i4"),
            lambda memory: memoryview(memory).cast("i"),
            lambda memory: np.ndarray(n, "i4", memoryview(memory)),
            lambda memory: np.asarray(as_usm_memory(memory)).view("i4")[1:],
        ):
            memory = zeros()
            repr(memory)
            assert returns(memory) == 0
            first, second = view_of(memory), view_of(memory)
            assert first[-1] == 3
            del first
            assert returns(memory) == 3
            second[-1] += 10
            del second
            assert returns(memory) == 0
            assert memory.copy_to_host().view("i4")[-1] == view_of(memory)[-1] == 19
    """)


def test_a_memory_object_whose_address_is_out_always_comes_back(run):
    run("""
        import ctypes
        for address_of in (
            lambda memory: memory._pointer,
            lambda memory: memory.__sycl_usm_array_interface__["data"][0],
            lambda memory: np.ndarray(n, "i4", memory).ctypes.data,
            lambda memory: np.frombuffer(memory, "i4").ctypes.data,
        ):
            memory = zeros()
            assert returns(memory) == 0
            first = ctypes.c_int.from_address(address_of(memory))
            assert first.value == 3
            memoryview(memory).release()
            assert returns(memory) == 3
            assert first.value == 6
    """)


def test_an_array_comes_back_only_while_a_view_is_out(run):
    run("""
        array = queue.zeros(n, "i4", "shared")
        for round in range(2):
            assert returns(array) == 0
            view = np.asarray(array[1:])
            assert view[0] == 6 * round + 3
            assert returns(array) == 3
            assert view[0] == 6 * round + 6
            del view
    """)


def test_a_view_moves_on_touch_by_a_call_or_by_the_variable(run):
    script = """
        memory = zeros()
        {}
        view = np.frombuffer(memory, "i4")
        for round in range(1, 3):
            assert returns(view) == 0
            assert (view == 3 * round).all()
    """
    run(script.format('memory.set_migration("on-touch")'))
    run(script.format(""), DPCTL_SHARED_MIGRATION="on-touch")


def test_memory_that_keeps_crossing_gives_one_warning(run):
    run("""
        view = np.frombuffer(MemoryUSMShared(64 << 20, queue=queue), "i4")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            returns(view, 20)
        (warning,) = caught
        assert warning.category is RuntimeWarning
        assert "on-touch" in str(warning.message) and "dpctl.Array" in str(warning.message)
    """)


def test_a_view_in_a_cycle_gives_its_loan_back_when_it_is_collected(run):
    run("""
        import gc
        memory = zeros()
        for owner in (memory, zeros()):
            cycle = [memoryview(owner)]
            cycle.append(cycle)
        del owner, cycle
        gc.collect()
        assert returns(memory) == 0
    """)


def test_a_forked_child_reads_what_the_device_had(run):
    run("""
        import os
        memory = zeros()
        assert returns(memory) == 0
        warnings.simplefilter("ignore", DeprecationWarning)
        if (child := os.fork()) == 0:
            os._exit(memoryview(memory).cast("i")[-1])
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
        assert returns(memory) == 0
    """)


def test_a_strided_fill_leaves_memory_of_indirect_use_with_the_host(run):
    run("""
        array, memory = queue.zeros(8, "i4"), zeros()
        memory.set_indirect_use()
        before = support.counter("bytes_to_device")
        array[::2] = 1
        queue.wait()
        assert support.counter("bytes_to_device") == before
    """)


def test_a_view_outlives_its_memory_object_and_its_array(queue):
    view = np.frombuffer(MemoryUSMShared(8, queue=queue), "i4")
    view[:] = 7
    other = np.asarray(queue.full(2, 8, "i4", "shared"))
    kept = [queue.zeros(2, "i4", "shared") for _ in range(4)]
    queue.wait()
    assert (list(view), list(other), len(kept)) == ([7, 7], [8, 8], 4)


def test_the_base_of_a_view_from_frombuffer_is_its_memory_object(queue):
    memory = MemoryUSMShared(8, queue=queue)
    assert np.frombuffer(memory, "i4").base is memory


def test_an_unknown_policy_is_refused(queue):
    with pytest.raises(ValueError, match="'never' is not a policy: choose from on-wait, on-touch"):
        dpctl.memory.MemoryUSMHost(4, queue=queue).set_migration("never")
