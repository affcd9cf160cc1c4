"""Reading another library's `__sycl_usm_array_interface__`."""

import math
import operator
from typing import Any

import numpy as np


def _integers(values: Any, key: str) -> list[int]:
    try:
        return [operator.index(value) for value in values]
    except TypeError:
        raise ValueError(f'the interface\'s "{key}" must hold integers, not {values!r}') from None


def _item_size(typestr: Any) -> int:
    try:
        dtype = np.dtype(typestr) if isinstance(typestr, str) else None
    except TypeError:
        dtype = None
    if dtype is None or dtype.kind not in "biufc":
        raise ValueError(f'the interface\'s "typestr" must name a numeric type, not {typestr!r}')
    return dtype.itemsize


def _is_contiguous(shape: list[int], strides: list[int]) -> bool:
    axes = sorted((stride, extent) for stride, extent in zip(strides, shape, strict=True))
    expected = 1
    for stride, extent in axes:
        if extent > 1 and stride != expected:
            return False
        expected *= extent
    return True


def read_interface(source: object, contiguous: bool) -> tuple[int, int, object]:
    """The address and size of the bytes that the elements span, and the "syclobj".

    Strides and the offset count elements. With `contiguous`, gaps and reversals are refused.
    """
    interface = getattr(source, "__sycl_usm_array_interface__", None)
    if not isinstance(interface, dict):
        raise ValueError(f"a {type(source).__name__} has no __sycl_usm_array_interface__")
    if (version := interface.get("version")) != 1:
        raise ValueError(f'the interface\'s "version" must be 1, not {version!r}')
    if interface.get("syclobj") is None:
        raise ValueError('the interface has no "syclobj"')
    data = interface.get("data")
    if not isinstance(data, tuple) or len(data) != 2:
        raise ValueError(f'the interface\'s "data" must be an address and a flag, not {data!r}')
    [address] = _integers(data[:1], "data")
    [first] = _integers([interface.get("offset", 0)], "offset")
    size = _item_size(interface.get("typestr"))
    shape = _integers(interface.get("shape"), "shape")
    if any(extent <= 0 for extent in shape):
        raise ValueError(f'the interface\'s "shape" must have positive extents, not {shape}')

    count = math.prod(shape)
    if interface.get("strides") is not None:
        strides = _integers(interface["strides"], "strides")
        if len(strides) != len(shape):
            raise ValueError(f"the interface's strides {strides} do not match its shape {shape}")
        if contiguous and not _is_contiguous(shape, strides):
            raise ValueError(f"an array of shape {shape} and strides {strides} is not contiguous")
        reaches = [stride * (extent - 1) for stride, extent in zip(strides, shape, strict=True)]
        first += sum(reach for reach in reaches if reach < 0)
        count = sum(map(abs, reaches)) + 1
    return address + first * size, count * size, interface["syclobj"]
