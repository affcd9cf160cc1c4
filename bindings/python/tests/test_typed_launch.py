"""`queue.launch`: what it converts, what it refuses, and the order that arrays keep."""

import ctypes

import numpy as np
import pytest
from support import elsewhere, shared

import dpctl
from dpctl import SyclKernelSubmitError


def floats(queue, *values):
    return queue.upload(np.array(values, "f4"))


def test_a_launch_on_arrays_and_views(queue, kernels, kind):
    data = queue.upload(np.arange(6, dtype="f4").reshape(3, 2), kind)
    queue.launch(kernels.sum, 2, data[0], data[1], data[2])
    assert data.numpy().tolist() == [[0, 1], [2, 3], [2, 4]]


def test_none_is_a_null_pointer_and_an_empty_view_is_not(queue, kernels):
    x, out = floats(queue, 1), floats(queue, 0)
    queue.launch(kernels.sum, 1, x, None, out)
    assert out.item() == 101
    queue.launch(kernels.sum, 0, x[1:], x[:0], queue.empty(0, "f4")).wait()
    with pytest.raises(TypeError, match=r"float factor.* is None"):
        queue.launch(kernels.scale, 1, x, None)


@pytest.mark.parametrize(
    "factor", [2, 2.0, np.sqrt(4), np.float16(2), np.int64(2), np.array(2.0), ctypes.c_float(2)]
)
def test_any_real_number_becomes_a_float(queue, kernels, factor):
    data = floats(queue, 1.5)
    queue.launch(kernels.scale, 1, data, factor)
    assert data.item() == 3


@pytest.mark.parametrize("amount", [1, True, np.True_, np.prod((1, 1)), np.uint8(1), np.int32(1)])
def test_any_integer_becomes_an_int(queue, kernels, amount):
    data = queue.full(1, 5, "i4")
    queue.launch(kernels.add, 1, data, amount)
    assert data.item() == 6


@pytest.mark.parametrize(
    ("amount", "error"),
    [
        (1.0, SyclKernelSubmitError),
        (np.float32(1), SyclKernelSubmitError),
        (ctypes.c_long(1), SyclKernelSubmitError),
        (np.int64(1 << 31), OverflowError),
        (np.uint32(1 << 31), OverflowError),
        (np.complex64(1), TypeError),
        (np.zeros((), "i2,i2")[()], TypeError),
        (np.zeros(2, "i2"), TypeError),
        ("1", TypeError),
    ],
    ids=repr,
)
def test_a_number_that_would_change_is_refused(queue, kernels, amount, error):
    data = queue.full(1, 5, "i4")
    with pytest.raises(error, match="int amount"):
        queue.launch(kernels.add, 1, data, amount)
    assert data.item() == 5


def test_vectors_take_sequences_and_complex_numbers(queue, kernels):
    data = queue.full((1, 4), 1, "f4")
    queue.launch(kernels.vectors, 1, data, np.arange(1.0, 5), (0, 0))
    queue.launch(kernels.vectors, 1, data, [2, 2, 2, 2], 10 + 20j)
    queue.launch(kernels.vectors, 1, data, np.ones((), "f4,f4,f4,f4")[()], np.complex128(100))
    assert data.numpy().tolist() == [[112, 24, 116, 28]]
    for plus, error, words in [
        ((1, 2, 3), TypeError, "must have 2 of float32, and has 3"),
        (np.float64(1), TypeError, "must have 2 of float32, and has 1"),
        ((1, "2"), TypeError, "has '2'"),
        ((1, 1e300), OverflowError, "cannot hold"),
    ]:
        with pytest.raises(error, match=f"float2 plus.*{words}"):
            queue.launch(kernels.vectors, 1, data, (1, 1, 1, 1), plus)


def test_structures_and_local_memory(queue, kernels):
    data = queue.upload(np.arange(1, 5, dtype="i4"))
    queue.launch(kernels.line, 1, data, np.array((10, 5), "i4,i4"))
    queue.launch(kernels.reverse, 4, data, dpctl.LocalAccessor("i4", [2]), local=2)
    assert list(data.numpy()) == [2, 15, 4, 3]
    with pytest.raises(SyclKernelSubmitError, match=r"scratch.*`short`"):
        queue.launch(kernels.reverse, 4, data, dpctl.LocalAccessor("i2", [2]), local=2)
    with pytest.raises(TypeError, match=r"Line by.*byte order"):
        queue.launch(kernels.line, 1, data, np.array((10, 5), ">i4,>i4"))


@pytest.mark.parametrize("dtype", ["f8", "f2", "i4", "u1", "c8", "?", "i4,"])
def test_an_array_of_another_type_is_refused(queue, kernels, dtype):
    data = queue.full(8, 1, dtype)
    with pytest.raises(SyclKernelSubmitError, match=r"parameter 0 \(`float\* data`\) of .*`scale`"):
        queue.launch(kernels.scale, 1, data, 2)
    assert data.numpy().tobytes() == np.ones(8, dtype).tobytes()


def test_a_view_is_the_cast(queue, kernels):
    bits = queue.upload(np.array([1.5], "f4").view("u4"))
    queue.launch(kernels.scale, 1, bits.view("f4"), 2)
    assert bits.view("f4").item() == 3


def test_compound_elements_are_compared_by_what_they_are_made_of(queue, kernels):
    numbers, dates = queue.full(1, 1 + 2j, "c8"), queue.full(1, 5, "m8[s]")
    queue.launch(kernels.conjugate, 1, numbers)
    queue.launch(kernels.negate, 1, dates)
    assert (numbers.item(), dates.view("i8").item()) == (1 - 2j, -5)
    for kernel, array in [(kernels.negate, numbers), (kernels.conjugate, numbers.view("i4,i4"))]:
        with pytest.raises(SyclKernelSubmitError, match="data"):
            queue.launch(kernel, 1, array)


def test_a_view_that_the_kernel_would_misread_is_refused(queue, kernels):
    data = queue.zeros((4, 4), "f4")
    for view in (data.T, data[:, 0], data[::-1], shared(queue, [0] * 4, "f4").reshape(2, 2).T):
        with pytest.raises(ValueError, match=r"float\* data.*not C-contiguous"):
            queue.launch(kernels.scale, 1, view, 2)
    with pytest.raises(ValueError, match=r"float4\* data.*not aligned to 16 bytes"):
        queue.launch(kernels.vectors, 1, data.reshape(-1)[1:], (1, 1, 1, 1), (0, 0))


def test_rows_of_three_are_not_vectors(queue, kernels):
    points, plus = queue.full((4, 3), 1, "f4"), np.complex64(0)
    with pytest.raises(ValueError, match=r"float4\* data.*rows of 3"):
        queue.launch(kernels.vectors, 3, points, (2, 2, 2, 2), plus)
    queue.launch(kernels.vectors, 3, points.reshape(-1), (2, 2, 2, 2), plus)
    queue.launch(kernels.scale, 12, points, 2)
    assert (points.numpy() == 4).all()
    view, factor = shared(queue, [0] * 12, "f4").reshape(4, 3), dpctl.RawKernelArg(bytes(16))
    with pytest.warns(RuntimeWarning, match="rows of 3"):
        queue.submit(kernels.vectors, [view, factor, plus], [3])


def test_other_mistakes_say_what_is_wrong(queue, kernels):
    data, frozen = floats(queue, 1), shared(queue, [1], "f4")
    frozen.flags.writeable = False
    for args, error, words in [
        ((data, data, 2), TypeError, "range comes before"),
        ((2.5, data, 2), TypeError, "global range must be 1 to 3 integers, not 2.5"),
        (((1, -1), data, 2), OverflowError, r"global range \(1, -1\) is negative"),
        ((1, data, "2"), TypeError, "float factor.*a number or a record, not a str"),
        ((1, data), SyclKernelSubmitError, "takes 2 arguments"),
        ((1, data, 2, data), SyclKernelSubmitError, "takes 2 arguments"),
        ((1, data, 2, "x"), TypeError, "takes 2 arguments"),
        ((1, data, data), SyclKernelSubmitError, "float factor.*the value itself"),
        ((1, np.ones(1, "f4"), 2), TypeError, r"data.*queue\.upload"),
        ((1, frozen, 2), SyclKernelSubmitError, "data.*read-only"),
        ((1, floats(elsewhere(queue), 1), 2), SyclKernelSubmitError, "another context"),
    ]:
        with pytest.raises(error, match=words):
            queue.launch(kernels.scale, *args)
    assert (data.item(), frozen[0]) == (1, 1)


def test_the_offset_is_in_the_order_of_the_range(queue, kernels):
    out = queue.zeros(3, "i4")
    queue.launch(kernels.ids, (1, 1, 1), out, offset=(3, 5, 7))
    assert list(out.numpy()) == [7, 5, 3]
    with pytest.raises(ValueError, match=r"offset .* differ in length"):
        queue.launch(kernels.ids, (1, 1), out, offset=3)


def test_arrays_order_their_commands_across_queues(queue, kernels, gate, kind):
    x, out = queue.full(1, 1, "f4", kind), queue.zeros(1, "f4", kind)
    first, second, third = (dpctl.SyclQueue() for _ in range(3))
    first.launch(kernels.scale, 1, x, 2, after=[gate.event])
    second.launch(kernels.sum, 1, x, x, out)
    last = third.launch(kernels.scale, 1, x, 10)
    with pytest.raises(TimeoutError):
        last.wait(timeout=0.02)
    gate.open()
    assert (out.item(), x.item()) == (4, 20)


def test_a_const_parameter_does_not_hold_up_other_readers(queue, kernels, gate):
    x, out = floats(queue, 1), floats(queue, 0)
    dpctl.SyclQueue().launch(kernels.sum, 1, x, x, out, after=gate.event)
    assert x.item() == 1
    gate.open()
    assert out.item() == 2


def test_an_array_that_is_dropped_outlives_its_launch(queue, kernels, gate):
    out = floats(queue, 0)
    dpctl.SyclQueue().launch(kernels.sum, 1, floats(queue, 1), None, out, after=gate.event)
    others = [floats(queue, -1) for _ in range(8)]
    assert all(other.item() == -1 for other in others)
    gate.open()
    assert out.item() == 101
