"""Typed data in the calls that work on bytes: they refuse what is wrong, and warn of doubts."""

import array
import ctypes
import warnings

import numpy as np
import pytest
from support import UsmArray, shared

import dpctl
from dpctl import SyclKernelSubmitError
from dpctl.memory import MemoryUSMDevice, MemoryUSMShared


def as_interface(queue, values, dtype):
    memory = MemoryUSMDevice(np.dtype(dtype).itemsize * len(values), queue=queue)
    memory.copy_from_host(np.array(values, dtype).view("u1"))
    return UsmArray(memory, typestr=np.dtype(dtype).str, shape=(len(values),))


@pytest.fixture(
    params=[
        shared,
        as_interface,
        lambda queue, values, dtype: shared(queue, values, dtype).data,
        lambda queue, values, dtype: queue.upload(np.array(values, dtype)),
    ],
    ids=["ndarray", "interface", "memoryview", "Array"],
)
def typed(request, queue):
    """Makes USM that knows its element type, in each form that has one."""
    return lambda values, dtype: request.param(queue, values, dtype)


def test_a_launch_refuses_another_precision_and_doubts_another_kind(queue, kernels, typed):
    out = shared(queue, [0], "f4")
    with pytest.raises(SyclKernelSubmitError, match=r"float\* x.*`double`"):
        queue.submit(kernels.sum, [typed([1], "f8"), None, out], [1])
    assert out[0] == 0
    with pytest.warns(RuntimeWarning, match=r"float\* x.*`uint`"):
        queue.submit(kernels.sum, [typed([0x3F800000], "u4"), None, out], [1])
    assert out[0] == 101


def test_a_doubt_is_shown_once_and_points_at_the_caller(queue, kernels):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("default")
        for _ in range(3):
            queue.submit(kernels.scale, [shared(queue, [0]), 1], [1])
            dpctl.LocalAccessor("float", [1])
    assert [warning.filename for warning in heard] == [__file__] * 2


@pytest.mark.parametrize("make", [shared, as_interface])
def test_a_foreign_byte_order_is_refused(queue, kernels, make):
    data = make(queue, [1], ">f4")
    with pytest.raises(SyclKernelSubmitError, match=r"float\* data.*byte order"):
        queue.submit(kernels.scale, [data, 2], [1])
    with pytest.raises(TypeError, match="byte order"):
        queue.fill(data, 2, 1, "f4")
    with pytest.raises(TypeError, match="byte order"):
        queue.copy(shared(queue, [0], "f4"), data, 1, "f4")
    with pytest.warns(RuntimeWarning, match="byte order"):
        queue.memcpy(MemoryUSMDevice(4, queue=queue), data, 4)


def test_a_read_only_array_is_doubted_unless_the_pointer_is_const(queue, kernels):
    frozen, out = shared(queue, [1], "f4"), shared(queue, [0], "f4")
    frozen.flags.writeable = False
    queue.submit(kernels.sum, [frozen, frozen, out], [1])
    for view in (frozen, memoryview(MemoryUSMShared(4, queue=queue)).toreadonly()):
        with pytest.warns(RuntimeWarning, match=r"float\* out.*read-only"):
            queue.submit(kernels.sum, [out, None, view], [1])
    with pytest.raises(ValueError, match="read-only"):
        queue.fill(frozen, 0, 1, "f4")


def test_a_transposed_view_is_doubted(queue, kernels):
    grid = shared(queue, range(6)).reshape(2, 3)
    with pytest.warns(RuntimeWarning, match=r"int\* data.*memory order"):
        queue.submit(kernels.add, [grid.T, 1], [6])
    for source in (np.asfortranarray(grid), queue.zeros((3, 2), "i4").T):
        with pytest.warns(RuntimeWarning, match="different orders"):
            queue.memcpy(grid, source, 24)
    queue.memcpy(grid.T, np.ones((3, 2), "i4", order="F"), 24)


def test_a_typed_copy_or_fill_compares_each_side_with_its_dtype(queue, typed):
    floats = shared(queue, [7, 7], "f4")
    for mistake, role in [
        (lambda: queue.copy(floats, typed([1, 2], "f8"), 2, "f4"), "source"),
        (lambda: queue.copy_async(typed([1, 2], "f8"), floats, 2, dtype="f4"), "destination"),
        (lambda: queue.fill(typed([1, 2], "f8"), 1, 2, "f4"), "destination"),
    ]:
        with pytest.raises(TypeError, match=f"{role} holds float64, but the dtype is float32"):
            mistake()
    assert list(floats) == [7, 7]
    for doubtful in (
        lambda: queue.copy(floats, typed([1, 2], "i4"), 2, "f4"),
        lambda: queue.copy(typed([0], "f8"), typed([1], "f8"), 2, "f4"),
        lambda: queue.fill(typed([1], "f8"), 0, 2, "f4"),
        lambda: queue.memcpy(floats, typed([1], "f8"), 8),
    ):
        with pytest.warns(RuntimeWarning, match="holds"):
            doubtful()
    queue.copy(typed([0], "u4"), typed([1], "i4"), 1, "i4")


def test_other_typed_buffers_are_compared_too(queue):
    for doubles in (array.array("d", [1]), (ctypes.c_double * 1)(1)):
        with pytest.raises(TypeError, match="holds float64"):
            queue.copy(MemoryUSMDevice(4, queue=queue), doubles, 1, "f4")


def test_a_missing_dtype_is_doubted_unless_the_data_is_bytes(queue, typed):
    data, memory = typed([0] * 4, "f4"), MemoryUSMDevice(16, queue=queue)
    for doubtful in (
        lambda: queue.fill(data, 1, 4),
        lambda: queue.fill_async(data, 1, 4).wait(),
        lambda: queue.copy(memory, data, 4),
        lambda: queue.copy_async(data, memory, 4).wait(),
    ):
        with pytest.warns(RuntimeWarning, match='dtype="f4"'):
            doubtful()
    queue.fill(data, 1, 4, "u1")
    queue.fill(memory, 1, 4)
    queue.copy(memory, bytes(4), 4)


@pytest.mark.parametrize("name", ["float", "int", "uint"])
def test_a_name_that_means_another_size_in_a_kernel_is_doubted(queue, name):
    memory = MemoryUSMDevice(8, queue=queue)
    for doubtful in (
        lambda: queue.fill(memory, 1, 1, name),
        lambda: queue.copy(memory, bytes(8), 1, name),
        lambda: dpctl.LocalAccessor(name, [1]),
        lambda: dpctl.WorkGroupMemory(name, 1),
    ):
        with pytest.warns(RuntimeWarning, match=f'dtype "{name}" is ".4" in a kernel'):
            doubtful()


@pytest.mark.parametrize("pointer_type", [ctypes.c_void_p, ctypes.POINTER(ctypes.c_int)])
def test_a_ctypes_pointer_stands_for_its_address(queue, pointer_type):
    memory, host = MemoryUSMDevice(12, queue=queue), np.arange(1, 4, dtype="i4")
    on_device = ctypes.cast(memory._pointer, pointer_type)
    queue.memcpy(on_device, host.ctypes.data_as(pointer_type), 12)
    queue.fill(on_device, 9, 1, "i4")
    assert list(memory.copy_to_host().view("i4")) == [9, 2, 3]
    queue.memcpy(host.ctypes.data_as(pointer_type), on_device, 4)
    assert list(host) == [9, 2, 3]
    with pytest.raises(ValueError, match="do not fit"):
        queue.memcpy(on_device, bytes(1 << 20), 1 << 20)
    with pytest.raises(RuntimeError, match=r"(?i)null"):
        queue.memcpy(memory, pointer_type(), 4)
    with pytest.raises(TypeError, match="how many bytes"):
        memory.copy_from_host(on_device)


def test_errors_say_what_to_do(queue, kernels):
    memory = MemoryUSMDevice(16, queue=queue)
    vector = [memory, np.ones(4, "f4"), np.complex64(0)]
    for mistake, words in [
        (lambda: np.asarray(memory), r"copy_to_host\(\)"),
        (lambda: MemoryUSMDevice(np.ones(4)), r"queue\.upload"),
        (lambda: MemoryUSMDevice(b"data"), r"queue\.upload"),
        (lambda: MemoryUSMDevice(), "number of bytes"),
        (lambda: MemoryUSMShared(4, queue), r"MemoryUSMShared\(other, \*, alignment=0, queue"),
        (lambda: dpctl.SyclQueue(properties="in_order"), r"property=0\) has no .*'properties'"),
        (lambda: dpctl.SyclDevice("cpu", 0), r"SyclDevice\(arg=None\) has no place for 0"),
        (lambda: queue.submit(kernels.vectors, vector, [1]), r"float4 factor.*RawKernelArg"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words) as caught:
            mistake()
        assert "__cinit__" not in str(caught.value)
        assert "_Memory" not in str(caught.value)
    with pytest.raises(TypeError, match=r"dpctl\.Array.*not list"):
        queue.memcpy(memory, [1, 2], 2)
