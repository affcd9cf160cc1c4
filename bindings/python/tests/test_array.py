"""Making arrays, viewing them, and getting their values back."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import Gate, elsewhere

import dpctl

PICKLES = Path(__file__).parent / "pickles"
PADDED = np.dtype([("tag", "i1"), ("weight", "f8"), ("xyz", "f4", 3)], align=True)


def same(array, expected):
    values = array.numpy()
    return values.dtype == expected.dtype and np.array_equal(values, expected)


def test_a_new_array_describes_itself(queue, kind):
    array = queue.empty((2, 3), np.int16, kind)
    assert (array.shape, array.strides, array.dtype, array.kind) == ((2, 3), (6, 2), "i2", kind)
    assert (array.ndim, array.size, array.itemsize, array.nbytes, len(array)) == (2, 6, 2, 12, 2)
    assert array.sycl_queue is queue
    assert repr(array) == f"<dpctl.Array of int16, shape (2, 3), in {kind} memory of {queue.name}>"
    assert "shape (3, 2), strides (2, 6)" in repr(array.T)
    assert queue.empty(np.int64(5), ("f4", 4)).shape == (5, 4)


@pytest.mark.parametrize("shape", [(), 0, 5, (3, 0, 2), (2, 3)])
@pytest.mark.parametrize("dtype", ["?", "f2", "c16", "S3", "M8[s]", PADDED, [("long", "i8", 20)]])
def test_zeros_and_full(queue, shape, dtype):
    ones = np.ones(shape, dtype)
    # Dropping this leaves its bytes for the next array to inherit.
    assert same(queue.full(shape, np.ones((), dtype), dtype), ones)
    assert same(queue.zeros(shape, dtype), np.zeros(shape, dtype))


def test_full_converts_and_broadcasts(queue):
    assert same(queue.full((2, 2), [1, 2], "f4"), np.array([[1, 2], [1, 2]], "f4"))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((3, None), TypeError, "needs a dtype"),
        ((3, "float"), ValueError, '"f4" in a kernel and "f8" in NumPy'),
        ((3, "int"), ValueError, '"i4" in a kernel and "i8" in NumPy'),
        ((3, object), TypeError, "plain bytes"),
        ((3, "S"), TypeError, "plain bytes"),
        ((3, ">f4"), ValueError, "byte order"),
        ((3, [("a", ">i4", 2)]), ValueError, "byte order"),
        ((2.5, "f4"), TypeError, "a shape is"),
        (((2, -1), "f4"), ValueError, "negative"),
        (((1,) * 65, "f4"), ValueError, "64 axes"),
        (((0, 1 << 40, 1 << 40), "f4"), ValueError, "too large"),
        ((1 << 58, "f4"), dpctl.memory.USMAllocationError, "bytes"),
        ((3, "f4", "global"), ValueError, "device, shared, host"),
    ],
)
def test_arrays_that_cannot_be_made(queue, arguments, error, words):
    with pytest.raises(error, match=words):
        queue.zeros(*arguments)


def test_the_class_points_to_the_queue():
    with pytest.raises(TypeError, match="empty, zeros, full or upload"):
        dpctl.Array((3,), "f4")


GRID = np.arange(24.0).reshape(4, 6)


@pytest.mark.parametrize(
    "values",
    [
        GRID.T,
        GRID[::-1, 1::2],
        GRID.astype(">i4"),
        np.broadcast_to(GRID[0], (3, 6)),
        np.array([(1, 2.5)], [("a", ">i2"), ("b", "<f8")]),
        np.frombuffer(bytes(range(9)), "i4", offset=1),
        np.arange(40_000, dtype="f4").reshape(200, 200).T[::-1],
        np.arange(40_000, dtype=">f8")[::2],
        np.float32(7),
        [[1, 2], [3, 4]],
    ],
    ids=lambda values: f"{np.shape(values)}{np.asarray(values).dtype.str}",
)
def test_an_upload_keeps_the_values_of_any_layout_and_byte_order(queue, kind, values):
    expected = np.array(values, order="C")
    expected = expected.astype(expected.dtype.newbyteorder("="))
    array = queue.upload(values, kind)
    assert same(array, expected)
    assert array.strides == expected.strides


def test_a_small_upload_returns_at_once_with_the_values_that_it_was_given(gate):
    queue = dpctl.SyclQueue(property="in_order")
    queue.submit_barrier([gate.event])
    values = np.arange(4)
    array = queue.upload(values)
    values[:] = -1
    gate.open()
    assert list(array.numpy()) == [0, 1, 2, 3]


def test_the_source_of_a_large_upload_may_change_once_it_returns(gate):
    queue = dpctl.SyclQueue(property="in_order")
    queue.submit_barrier([gate.event])
    values = np.ones(100_000)
    gate.open_soon()
    array = queue.upload(values)
    values[:] = -1
    assert (array.numpy() == 1).all()


def test_single_values(queue):
    array = queue.upload(np.array([[0, 2.5]], "f4"))
    assert (array[0, 1].item(), float(array[0, 1]), int(array[0, 1:])) == (2.5, 2.5, 2)
    assert (bool(array[0, 0]), complex(array[0, 1]), f"{array[0, 1]:.2f}") == (False, 2.5, "2.50")
    assert (str(array), f"{array}") == ("[[0.  2.5]]",) * 2
    assert [element.item() for element in array[0]] == [0, 2.5]
    for mistake in (dpctl.Array.item, bool, float):
        with pytest.raises(ValueError, match="not a single value"):
            mistake(array)
    with pytest.raises(TypeError, match="no axes"):
        iter(array[0, 0])
    for other in (0, [[0, 2.5]], array.T):
        with pytest.raises(TypeError, match="no comparisons"):
            assert array != other


def test_a_field_is_a_view(queue, kind):
    expected, array = np.zeros(3, PADDED), queue.zeros(3, PADDED, kind)
    for target in (expected, array):
        target["weight"] = [1, 2, 3]
        target["xyz"][1:, 2] = 9
        target[0] = (7, 0.5, (1, 1, 1))
    assert same(array, expected)
    assert same(array["xyz"], expected["xyz"])
    with pytest.raises(ValueError, match="among tag, weight, xyz"):
        array["mass"]


@pytest.mark.parametrize(
    ("index", "words"),
    [
        (2, "out of bounds for axis 0"),
        ((0, -4), "out of bounds for axis 1"),
        (1 << 70, "out of bounds"),
        ((0, 0, 0), "3 indices are too many"),
        ((..., ...), "only one"),
        ([0, 1], "not by list"),
        (np.array([0]), "not by ndarray"),
        (True, "not by bool"),
        (np.array(True), "not by ndarray"),
        (1.0, "not by float"),
        ("x", "not by str"),
    ],
)
def test_indices_that_select_no_view(queue, index, words):
    array = queue.zeros((2, 3), "i4")
    with pytest.raises(IndexError, match=words):
        array[index]
    with pytest.raises(IndexError, match=words):
        array[index] = 1
    assert not array.numpy().any()


def test_a_refused_assignment_changes_nothing(queue):
    array = queue.zeros((2, 3), "i1")
    for value, error, words in [
        (np.ones(2), ValueError, r"shape \(2,\) to the shape \(2, 3\)"),
        (queue.full((2, 2, 3), 1, "i1"), ValueError, "broadcast"),
        (queue.full(3, 1, "f4"), TypeError, "float32 to one of int8"),
        (300, OverflowError, "300"),
        (np.int64(300), OverflowError, "300"),
        ([1, 1, "x"], ValueError, "'x'"),
    ]:
        with pytest.raises(error, match=words):
            array[...] = value
    assert not array.numpy().any()


def test_views_and_shapes_that_do_not_exist(queue):
    array = queue.zeros((2, 3), "i2")
    for mistake, words in [
        (lambda: array.reshape(4, -1), "6 elements cannot"),
        (lambda: array.reshape(-1, -1), "6 elements cannot"),
        (lambda: array.reshape(-2, -3), "6 elements cannot"),
        (lambda: array.T.reshape(6), r"copy\(\)"),
        (lambda: array.view("i4"), "2 bytes left over"),
        (lambda: array.view("S6").view("i4"), "does not divide"),
        (lambda: array.T.view("u1"), "not contiguous"),
        (lambda: array[0, 0].view("u1"), "no axis"),
    ]:
        with pytest.raises(ValueError, match=words):
            mistake()


def test_assignment_crosses_contexts(queue):
    other = elsewhere(queue)
    array = other.upload(queue.upload([1, 2, 3])[::-1])
    array[:1] = queue.upload([9])
    assert (list(array.numpy()), array.sycl_queue) == ([9, 2, 1], other)


@pytest.mark.parametrize("duplicate", [dpctl.Array.copy, copy.copy, copy.deepcopy])
def test_a_copy_is_independent_and_stays_in_its_context(queue, kind, duplicate):
    array = elsewhere(queue).upload(GRID, kind)
    other = duplicate(array.T)
    array[...] = 0
    assert same(other, GRID.T)
    assert (other.kind, other.sycl_queue, other.strides) == (kind, array.sycl_queue, (32, 8))


def test_a_dropped_array_is_reused_while_other_commands_are_pending(queue):
    queue = elsewhere(queue)
    context, stuck = queue.sycl_context, dpctl.SyclQueue(queue.sycl_context, queue.sycl_device)
    with Gate(context) as gate:
        stuck.submit_barrier([gate.event])
        assert queue.zeros(1 << 20, "u1")[0].item() == 0
        assert (context.pool_deferred_bytes, context.pool_cached_bytes >= 1 << 20) == (0, True)
    stuck.wait()


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_keeps_the_values_of_a_view(queue, protocol):
    for values in (GRID, np.ones((2, 2), PADDED), np.empty((0, 2), "i1")):
        loaded = pickle.loads(pickle.dumps(queue.upload(values, "host").T, protocol))
        assert loaded.kind == "host"
        assert same(loaded, values.T)


def test_stored_pickles_still_load():
    """Add a file for each new version."""
    stored = pickle.loads((PICKLES / "array-version-1.pickle").read_bytes())
    assert [array.kind for array in stored] == ["device", "shared", "host"]
    assert same(stored[0], np.arange(6, dtype="f4").reshape(2, 3))
    assert same(stored[1], np.ones(2, PADDED))
    assert same(stored[2], np.array(-7, "i2"))


def test_the_version_that_is_written_has_a_stored_pickle(queue):
    load, (version, *fields) = queue.zeros(1, "u1").__reduce__()
    assert (PICKLES / f"array-version-{version}.pickle").exists()
    with pytest.raises(ValueError, match="newer"):
        load(version + 1, *fields)


def test_a_failed_write_is_reported_by_the_read(run_python, test_driver):
    script = """
        import ctypes, pytest, support
        queue = dpctl.SyclQueue()
        add, array = support.build(queue).add, queue.zeros((2, 2), "i4")
        queue.wait()
        support.opencl().dpctl_test_driver_fail_command(ctypes.c_uint64(1))
        queue.launch(add, 4, array, 1)
        for row in array:
            with pytest.raises(RuntimeError, match="add"):
                row.numpy()
        array.numpy()
    """
    run_python(script, **test_driver())
