"""Arguments and ranges, right and wrong."""

import ctypes

import numpy as np
import pytest
from support import UsmArray, shared

import dpctl
from dpctl import SyclKernelInvalidRangeError, SyclKernelSubmitError
from dpctl.memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared

INTEGERS = [np.dtype(code) for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")]


@pytest.mark.parametrize("end", ["min", "max"])
@pytest.mark.parametrize(
    "make",
    [
        lambda dtype, value: value,
        lambda dtype, value: dtype.type(value),
        lambda dtype, value: np.ctypeslib.as_ctypes_type(dtype)(value),
    ],
    ids=["plain", "numpy", "ctypes"],
)
def test_integers_of_every_width_arrive_whole(queue, kernels, make, end):
    values = [getattr(np.iinfo(dtype), end) for dtype in INTEGERS]
    out = shared(queue, [7] * 8, "i8")
    queue.submit(kernels.integers, [out, *map(make, INTEGERS, values)], [1])
    assert [*out[:7], out.view("u8")[7]] == values


@pytest.mark.parametrize("position", range(8))
def test_a_plain_integer_that_does_not_fit_is_refused(queue, kernels, position):
    limits = np.iinfo(INTEGERS[position])
    for value in (limits.min - 1, limits.max + 1, 1 << 200):
        args = [shared(queue, [0] * 8, "i8"), *[0] * 8]
        args[position + 1] = value
        with pytest.raises(
            OverflowError, match=rf"parameter {position + 1} .*{INTEGERS[position]}"
        ):
            queue.submit(kernels.integers, args, [1])


@pytest.mark.parametrize("factor", [3, 3.0, np.float32(3), ctypes.c_float(3)])
def test_a_float_parameter_takes_any_plain_number(queue, kernels, factor):
    data = shared(queue, [1.5], "f4")
    queue.submit(kernels.scale, (data, factor), (1,))
    assert data[0] == 4.5


def test_a_plain_float_that_does_not_fit_is_refused(queue, kernels):
    with pytest.raises(OverflowError, match="float32"):
        queue.submit(kernels.scale, [shared(queue, [1], "f4"), 1e300], [1])


def test_subclasses_of_scalars_keep_their_checks(queue, kernels):
    class Amount(ctypes.c_int):
        pass

    data = shared(queue, [1])
    queue.submit(kernels.add, [data, Amount(2)], [1])
    queue.submit(kernels.add, [data, True], [1])
    assert data[0] == 4
    with pytest.raises(SyclKernelSubmitError, match="factor"):
        queue.submit(kernels.scale, [data.view("f4"), Amount(2)], [1])


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("scale", np.int32(2), r"float factor.*\b(int|i32)"),
        ("scale", ctypes.c_double(2), r"float factor.*(double|f64)"),
        ("add", np.int64(2), r"int amount.*(long|i64)"),
        ("add", 2.5, r"int amount.*(double|f64)"),
    ],
)
def test_a_scalar_of_the_wrong_type_is_refused(queue, kernels, name, value, words):
    data = shared(queue, [5], "f4" if name == "scale" else "i4")
    with pytest.raises(SyclKernelSubmitError, match=words):
        queue.submit(getattr(kernels, name), [data, value], [1])
    assert data[0] == 5


@pytest.mark.parametrize("value", [4096, np.uint64(4096)])
def test_an_integer_for_a_pointer_is_refused(queue, kernels, value):
    with pytest.raises(SyclKernelSubmitError, match="data"):
        queue.submit(kernels.add, [value, 1], [1])


def test_old_arguments_are_never_reused(queue, kernels):
    add, data = kernels.add, shared(queue, [0])
    queue.submit(add, [data, 1], [1])
    with pytest.raises(SyclKernelSubmitError, match=r"\b2\b.*\b1\b"):
        queue.submit(add, [data], [1])
    with pytest.raises(SyclKernelSubmitError, match=r"\b2\b.*\b3\b"):
        queue.submit(add, [data, 1, 1], [1])
    assert data[0] == 1


def test_a_long_list_of_arguments(queue, kernels):
    out = shared(queue, [0, 0])
    queue.submit(kernels.many, [out, *range(100, 140)], [1])
    assert list(out) == [100, 139]


@pytest.mark.parametrize("kind", [MemoryUSMDevice, MemoryUSMShared, MemoryUSMHost])
def test_memory_as_an_object_a_pointer_and_an_interface(queue, kernels, kind):
    memory = kind(16, queue=queue)
    memory.memset()
    queue.submit(kernels.add, [memory, 1], [4])
    queue.submit(kernels.add, [ctypes.c_void_p(memory._pointer + 4), 10], [3])
    queue.submit(kernels.add, [UsmArray(memory, typestr="<i4", shape=(2,), offset=2), 100], [2])
    assert list(memory.copy_to_host().view("i4")) == [1, 11, 111, 111]


def test_a_numpy_slice_of_usm_starts_where_it_says(queue, kernels):
    data = shared(queue, [0] * 6)
    queue.submit(kernels.add, [data.reshape(3, 2)[1:], 1], [4])
    assert list(data) == [0, 0, 1, 1, 1, 1]


def test_arrays_that_a_kernel_would_misread_are_refused(queue, kernels):
    data = shared(queue, [0] * 8)
    backwards = UsmArray(MemoryUSMShared(8, queue=queue), strides=(-1,), offset=7)
    for array in (data[::2], data[::-1], backwards):
        with pytest.raises(ValueError, match=r"parameter 0 .* of kernel `add`.*contiguous"):
            queue.submit(kernels.add, [array, 1], [1])
    for other in (np.zeros(8, "i4"), "text"):
        with pytest.raises(TypeError, match=r"parameter 0 .* of kernel `add`"):
            queue.submit(kernels.add, [other, 1], [1])


def test_memory_of_another_context_is_refused(queue, kernels):
    device = queue.sycl_device
    elsewhere = dpctl.SyclQueue(dpctl.SyclContext([device]), device)
    with pytest.raises(SyclKernelSubmitError, match="another context"):
        queue.submit(kernels.add, [MemoryUSMShared(4, queue=elsewhere), 1], [1])
    with pytest.raises(TypeError, match="the queue's context"):
        queue.submit(kernels.add, [shared(elsewhere, [0]), 1], [1])


class Line(ctypes.Structure):
    _fields_ = (("times", ctypes.c_int), ("plus", ctypes.c_int))


def test_structures_pass_by_value(queue, kernels):
    line = Line(2, 1)
    record = np.array([(2, 1)], "i4,i4")[0]
    forms = [line, record, dpctl.RawKernelArg(line), dpctl.RawKernelArg(8, ctypes.addressof(line))]
    data = shared(queue, [0])
    for form in forms:
        queue.submit(kernels.line, [data, form], [1])
    assert data[0] == 15
    with pytest.raises(TypeError, match="plain number"):
        queue.submit(kernels.line, [data, 1], [1])
    with pytest.raises(ValueError, match="NULL"):
        dpctl.RawKernelArg(8, 0)


@pytest.mark.parametrize(
    "local",
    [
        dpctl.LocalAccessor("i4", (2, 2)),
        dpctl.LocalAccessor(np.int32, [4]),
        dpctl.WorkGroupMemory(16),
        dpctl.WorkGroupMemory("i4", 4),
    ],
)
def test_local_memory(queue, kernels, local):
    data = shared(queue, range(8))
    queue.submit(kernels.reverse, [data, local], [8], [4])
    assert list(data) == [3, 2, 1, 0, 7, 6, 5, 4]


def test_more_local_memory_than_the_device_has_is_refused(queue, kernels):
    limit = queue.sycl_device.local_mem_size
    with pytest.raises(SyclKernelSubmitError, match=rf"needs \d+ bytes of local memory.*{limit}"):
        queue.submit(kernels.reverse, [shared(queue, [0]), dpctl.WorkGroupMemory(limit * 2)], [1])


def test_malformed_local_memory():
    for dtype, shape in [("x4", [1]), ("c8", [1]), ("i4", []), ("i4", [1] * 4), ("i4", [-1])]:
        with pytest.raises(ValueError, match=r"dtype|shape"):
            dpctl.LocalAccessor(dtype, shape)
    for args in [(), (1.5,), ("c8", 1)]:
        with pytest.raises(TypeError):
            dpctl.WorkGroupMemory(*args)


@pytest.mark.parametrize(
    ("extents", "seen"),
    [(5, [5, 1, 1]), ((2, 5), [5, 2, 1]), ([2, 3, 5], [5, 3, 2]), (np.array([2, 5]), [5, 2, 1])],
)
def test_the_last_extent_is_dimension_zero(queue, kernels, extents, seen):
    out = shared(queue, [0] * 3)
    queue.submit(kernels.extents, [out], extents)
    assert list(out) == seen


@pytest.mark.parametrize(
    ("extents", "groups", "error", "words"),
    [
        ([], None, SyclKernelInvalidRangeError, "1 to 3"),
        ([1] * 4, None, SyclKernelInvalidRangeError, "1 to 3"),
        ([10], [3], SyclKernelInvalidRangeError, r"\b3\b.*\b10\b|\b10\b.*\b3\b"),
        ([4], [2, 2], ValueError, "differ in length"),
        ([-1], None, OverflowError, "negative"),
        ([1.5], None, TypeError, "1 to 3 integers"),
    ],
)
def test_bad_ranges(queue, kernels, extents, groups, error, words):
    with pytest.raises(error, match=words):
        queue.submit(kernels.extents, [shared(queue, [0] * 3)], extents, groups)


def test_host_and_kernel_see_each_others_writes(queue, kernels):
    add, data = kernels.add, shared(queue, [0])
    for _ in range(50):
        data[0] += 10
        queue.submit(add, [data, 1], [1])
    assert data[0] == 550


def test_a_pointer_stored_in_memory(queue, kernels):
    target = MemoryUSMShared(4, queue=queue)
    if queue.sycl_device.memory_tier == "buffer":
        with pytest.raises(RuntimeError, match="an argument of its own"):
            target.set_indirect_use()
        return
    target.set_indirect_use()
    value = np.frombuffer(target, "i4")
    value[0] = 41
    queue.submit(kernels.follow, [shared(queue, [target._pointer], "u8")], [1])
    assert value[0] == 42


def test_dependencies_hold_a_launch_back(queue, kernels, gate):
    data = shared(queue, [0])
    event = queue.submit_async(kernels.add, [data, 1], [1], dEvents=(gate.event,))
    assert event.execution_status is dpctl.event_status_type.submitted
    assert len(event.get_wait_list()) == 1
    gate.open()
    event.wait()
    assert data[0] == 1
    with pytest.raises(TypeError, match="SyclEvent, not int"):
        queue.submit(kernels.add, [data, 1], [1], dEvents=[1])
