"""Reading another library's `__sycl_usm_array_interface__`."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._values import axis_order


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


def require_contiguous(shape: Sequence[int], strides: Sequence[int], step: int = 1) -> None:
    """Refuses gaps and reversals. The axes may be in any order, and an element has size `step`."""
    for stride, extent in sorted(zip(strides, shape, strict=True)):
        if extent > 1 and stride != step:
            raise ValueError(f"an array of shape {shape} and strides {strides} is not contiguous")
        step *= extent


def read_interface(source: object, contiguous: bool) -> tuple[int, int, object]:
    """The address and size of the bytes that the elements span, and the "syclobj".

    Strides and the offset count elements. With `contiguous`, gaps and reversals are refused.
    """
    interface = getattr(source, "__sycl_usm_array_interface__", None)
    if not isinstance(interface, dict):
        raise ValueError(
            f"a {type(source).__name__} has no __sycl_usm_array_interface__: to put host data on a "
            "device, use queue.upload, or a memory object's copy_from_host"
        )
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
        if contiguous:
            require_contiguous(shape, strides)
        reaches = [stride * (extent - 1) for stride, extent in zip(strides, shape, strict=True)]
        first += sum(reach for reach in reaches if reach < 0)
        count = sum(map(abs, reaches)) + 1
    return address + first * size, count * size, interface["syclobj"]


def describe_elements(source: Any) -> tuple[np.dtype[Any] | None, object, bool]:
    """For a valid interface: the dtype (None for bytes), the axes' order, and if it is const."""
    interface = source.__sycl_usm_array_interface__
    dtype = np.dtype(interface["typestr"])
    order = axis_order(interface["shape"], interface.get("strides"))
    return None if dtype == np.uint8 else dtype, order, not interface["data"][1]
