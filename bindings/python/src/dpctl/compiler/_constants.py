"""The forms in which a specialization constant's value can be given."""

import ctypes
import numbers
import operator
from typing import Any

import numpy as np


def _number_bytes(value: Any, dtype: Any = None) -> bytes:
    array = np.asarray(value, dtype)
    if array.dtype.kind not in "biuf" or np.asarray(value).dtype.kind not in "biuf":
        raise TypeError(f"a constant holds booleans, integers or floats, not {value!r}")
    if array.dtype.kind in "iu" and not np.array_equal(array, value):
        raise ValueError(f"the dtype {array.dtype} cannot hold {value!r}")
    return array.tobytes()


def constant_bytes(args: tuple[Any, ...]) -> bytes:
    match args:
        case (np.ndarray() | np.generic() as value,):
            return _number_bytes(value)
        case (value,):
            try:
                return memoryview(value).tobytes()
            except TypeError:
                return _number_bytes(value)
        case (numbers.Integral() as size, address):
            if operator.index(address) <= 0 or int(size) <= 0:
                raise ValueError(f"cannot read {size} bytes at the address {address}")
            return ctypes.string_at(operator.index(address), int(size))
        case (dtype, value):
            return _number_bytes(value, dtype)
    raise TypeError(f"expected a value, a dtype and a value, or a size and an address, not {args}")
