"""Element types, and the bytes of their values."""

import ctypes
import numbers
import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

# Each one's index is its DPCTLKernelArgType, and so is the one after the last: a pointer's.
SCALARS = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")
_POINTER_TAG = len(SCALARS)
_FORMATS = dict(zip(SCALARS, "bBhHiIqQfd", strict=True)) | {"c8": "ff", "c16": "dd"}

# The types whose bytes a kernel gets by value.
BY_VALUE = (np.number, np.bool_, np.void, ctypes._SimpleCData, ctypes.Structure, ctypes.Union)


def scalar_tags() -> dict[type, int]:
    """The DPCTLKernelArgType of each ctypes and NumPy type that has one."""
    integers = ("byte", "short", "int", "long", "longlong")
    names = [f"c_{sign}{name}" for name in integers for sign in ("", "u")] + ["c_float", "c_double"]
    types = [getattr(ctypes, name) for name in names]
    types += [np.dtype(code).type for code in "bBhHiIlLqQfd"]
    return {kind: scalar_tag(kind) for kind in types} | {ctypes.c_void_p: _POINTER_TAG}


def _code(dtype: DTypeLike, allowed: tuple[str, ...]) -> str:
    if isinstance(dtype, str) and dtype in allowed:
        return dtype
    try:
        # NumPy would take None for float64.
        parsed = np.dtype("O" if dtype is None else dtype)
    except TypeError:
        parsed = np.dtype("O")
    if not parsed.isnative or parsed.str[1:] not in allowed:
        raise ValueError(f"the dtype must be one of {', '.join(allowed)}, not {dtype!r}")
    return parsed.str[1:]


def scalar_tag(dtype: DTypeLike) -> int:
    return SCALARS.index(_code(dtype, SCALARS))


def byte_count(dtype: DTypeLike, count: int) -> int:
    return int(_code(dtype, SCALARS)[1:]) * count


def item_size(dtype: DTypeLike) -> int:
    """The size of an integer or floating-point type of any width."""
    parsed = np.dtype(dtype)
    if parsed.kind not in "iuf":
        raise TypeError(f"expected an integer or floating-point dtype, not {dtype!r}")
    return parsed.itemsize


def pack(value: Any, dtype: DTypeLike) -> bytes:
    """One element's bytes. Floating-point values are rounded, and nothing else is changed."""
    code = _code(dtype, tuple(_FORMATS))
    parts = [value]
    if code[0] == "c" and isinstance(value, numbers.Complex):
        parts = [value.real, value.imag]
    elif isinstance(value, np.generic):
        # NumPy's own conversion of a complex number drops the imaginary part.
        parts = [value.item()]
    try:
        return struct.pack("=" + _FORMATS[code], *parts)
    except (struct.error, OverflowError):
        raise ValueError(f"the dtype {code} cannot hold {value!r}") from None
