"""Random views and assignments, each made on an Array and on NumPy's array, which must agree.

DPCTL_TEST_MODEL_SEED is the first seed, and DPCTL_TEST_MODEL_PROGRAMS the number of seeds.
"""

import math
import os
import random

import numpy as np
import pytest

import dpctl

FIRST_SEED = int(os.environ.get("DPCTL_TEST_MODEL_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("DPCTL_TEST_MODEL_PROGRAMS", 20)))
DTYPES = ["u1", "i2", "f4", "i8", "c16", "S3", "i1,i4"]
KINDS = ["device", "shared", "host"]


def random_values(rng, shape, dtype):
    numbers = [rng.randrange(100) for _ in range(math.prod(shape))]
    return np.array(numbers, "i4").reshape(shape).astype(dtype)


def random_slice(rng, extent):
    start, stop = (rng.choice([None, None, rng.randint(-extent - 2, extent + 2)]) for _ in "ab")
    return slice(start, stop, rng.choice([None, None, 1, 2, 3, -1, -2, 1 << 40]))


def random_index(rng, shape):
    """It always has an ellipsis, so that NumPy gives a view and not a scalar."""
    items = [
        rng.randrange(-extent, extent)
        if extent and rng.random() < 0.2
        else random_slice(rng, extent)
        for extent in shape
    ]
    start = rng.randint(0, len(items))
    items[start : start + rng.choice([0, 0, 1, 2])] = [...]
    if rng.random() < 0.2:
        items.insert(rng.randint(0, len(items)), None)
    return tuple(items)


def random_view(rng, array, model):
    for _ in range(rng.randint(1, 2)):
        if rng.random() < 0.3:
            array, model = array.T, model.T
        index = random_index(rng, model.shape)
        array, model = array[index], model[index]
    return array, model


def random_window(rng, array, model, shape):
    """A view of that shape, anywhere in the array and in any direction, or None."""
    for _ in range(20):
        axes = sorted(rng.sample(range(model.ndim), min(len(shape), model.ndim)))
        index = [rng.randrange(extent) for extent in model.shape]
        for axis, extent in zip(axes, shape, strict=False):
            start = rng.randint(0, max(model.shape[axis] - extent, 0))
            index[axis] = slice(start, start + extent)
        flips = (*(slice(None, None, rng.choice([1, 1, -1])) for _ in model.shape), ...)
        if model[flips][(*index, ...)].shape == shape:
            return array[flips][tuple(index)], model[flips][(*index, ...)]
    return None


def random_source(rng, queues, array, model, shape):
    """Something to assign to a view of that shape, for us and for NumPy."""
    shape = tuple(1 if rng.random() < 0.15 else extent for extent in shape)
    shape = shape[rng.choice([0, 0, 0, 1]) :]
    form = rng.choice(["scalar", "ndarray", "other array", "same array", "same array"])
    if form == "scalar":
        return (rng.randrange(100),) * 2
    if form == "same array" and (window := random_window(rng, array, model, shape)):
        # NumPy itself overlooks some overlaps of records.
        return window[0], window[1].copy()
    if form == "ndarray":
        return (
            random_values(rng, (*shape[::-1], 2), rng.choice([model.dtype, ">i4"]))[..., 1].T,
        ) * 2
    values = random_values(rng, shape[::-1], model.dtype)
    return rng.choice(queues).upload(values, rng.choice(KINDS)).T, values.T


def check_view(array, model):
    assert (array.shape, array.dtype) == (model.shape, model.dtype)
    for extent, ours, theirs in zip(model.shape, array.strides, model.strides, strict=True):
        assert ours == theirs or extent == 1 or model.size == 0
    assert array.numpy().tobytes() == model.tobytes()


def check_reshape(rng, array, model):
    """It must give a view exactly where NumPy does."""
    shape, rest = [], model.size
    while rest > 1 and len(shape) < 4:
        shape.append(rng.choice([n for n in range(1, rest + 1) if rest % n == 0]))
        rest //= shape[-1]
    shape.insert(rng.randint(0, len(shape)), -1)
    expected = model.reshape(shape)
    if model.size == 0 or np.shares_memory(expected, model):
        check_view(array.reshape(shape), expected)
    else:
        with pytest.raises(ValueError, match="in place"):
            array.reshape(shape)


def check_cast(rng, array, model):
    dtype = rng.choice(["u1", "i2", "i8"])
    try:
        expected = model.view(dtype)
    except ValueError:
        with pytest.raises(ValueError, match="cannot view"):
            array.view(dtype)
    else:
        check_view(array.view(dtype), expected)


def run_program(seed, kind):
    rng = random.Random(seed)
    queues = [dpctl.SyclQueue(), dpctl.SyclQueue(property="in_order")]
    shape = [rng.randint(1, 7) for _ in range(rng.randint(1, 4))]
    model = random_values(rng, shape, rng.choice(DTYPES))
    array = rng.choice(queues).upload(model, kind)
    for _ in range(12):
        view, model_view = random_view(rng, array, model)
        index = random_index(rng, model_view.shape) if rng.random() < 0.3 else ...
        ours, theirs = random_source(rng, queues, array, model, model_view[index].shape)
        view[index], model_view[index] = ours, theirs
        # Most assignments go unchecked until later, so that several are in flight at once.
        match rng.randrange(10):
            case 0:
                check_view(view, model_view)
            case 1 | 2:
                check_reshape(rng, view, model_view)
            case 3:
                check_cast(rng, view, model_view)
            case 4:
                assert np.asarray(view).tobytes() == model_view.tobytes()
    check_view(array, model)


def tiers():
    """The device's own tier, and those below it. The buffer tier has configurations of its own."""
    names, own = ["usm", "fine", "coarse"], dpctl.SyclDevice().memory_tier
    return names[names.index(own) :] if own in names else [own]


def run_programs(kind):
    for seed in SEEDS:
        try:
            run_program(seed, kind)
        except (Exception, pytest.fail.Exception) as error:
            raise AssertionError(f"DPCTL_TEST_MODEL_SEED={seed} fails in {kind} memory") from error


@pytest.mark.parametrize("tier", tiers())
def test_arrays_agree_with_numpy(run_python, tier):
    script = f"""
        import test_array_model as model
        assert dpctl.SyclDevice().memory_tier == "{tier}"
        for kind in model.KINDS:
            model.run_programs(kind)
    """
    run_python(script, DPCTL_MEMORY_TIER=tier)
