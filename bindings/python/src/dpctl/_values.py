"""Element types, and the bytes of their values."""

import ctypes
import numbers
import struct
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

# Each one's index is its DPCTLKernelArgType, and so is the one after the last: a pointer's.
SCALARS = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")
_POINTER_TAG = len(SCALARS)
_FORMATS = dict(zip(SCALARS, "bBhHiIqQfd", strict=True)) | {"c8": "ff", "c16": "dd"}
_RAW_TAG, _HALF_TAG = 13, 65

# The dtype of each DPCTLKernelArgType that is a number.
TAG_DTYPES = {tag: np.dtype(code) for tag, code in [*enumerate(SCALARS), (_HALF_TAG, "f2")]}
# The DPCTLKernelArgType that a kernel sees in an array of each dtype.
ELEMENT_TAGS = {dtype: tag for tag, dtype in TAG_DTYPES.items()} | {
    np.dtype(bool): SCALARS.index("u1")
}
_NUMBERS: dict[type, np.dtype[Any]] = {dtype.type: dtype for dtype in ELEMENT_TAGS}
# The names that have 4 bytes in OpenCL C and 8 in NumPy, and what they mean in each.
_AMBIGUOUS = {"float": ("f4", "f8"), "int": ("i4", "i8"), "uint": ("u4", "u8")}

# The types whose bytes a kernel gets by value.
BY_VALUE = (np.number, np.bool_, np.void, ctypes._SimpleCData, ctypes.Structure, ctypes.Union)


def scalar_tags() -> dict[type, int]:
    """The DPCTLKernelArgType of each ctypes and NumPy type that has one."""
    integers = ("byte", "short", "int", "long", "longlong")
    names = [f"c_{sign}{name}" for name in integers for sign in ("", "u")] + ["c_float", "c_double"]
    types = [getattr(ctypes, name) for name in names]
    types += [np.dtype(code).type for code in "bBhHiIlLqQfd"]
    return {kind: scalar_tag(kind) for kind in types} | {ctypes.c_void_p: _POINTER_TAG}


def _ambiguity(dtype: object) -> str | None:
    if not isinstance(dtype, str) or dtype not in _AMBIGUOUS:
        return None
    opencl, numpy = _AMBIGUOUS[dtype]
    return f'the dtype "{dtype}" is "{opencl}" in a kernel and "{numpy}" in NumPy: say which'


def _warn_if_ambiguous(dtype: object, depth: int) -> None:
    """`depth` is how many functions of this module lie between here and the user's code."""
    if problem := _ambiguity(dtype):
        warnings.warn(problem, RuntimeWarning, stacklevel=depth + 2)


def _code(dtype: DTypeLike, allowed: tuple[str, ...]) -> str:
    if isinstance(dtype, str) and dtype in allowed:
        return dtype
    _warn_if_ambiguous(dtype, 2)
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
    _warn_if_ambiguous(dtype, 1)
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


def pack_lanes(values: Sequence[Any], dtype: np.dtype[Any], lanes: int) -> bytes:
    """The bytes of a vector. A message goes on from "the argument"."""
    if len(values) != lanes:
        padding = ", even for a vector of 3" if lanes == 4 else ""
        raise TypeError(f"must have {lanes} of {dtype}{padding}, and has {len(values)}")
    kind = numbers.Real if dtype.kind == "f" else numbers.Integral
    for value in values:
        if not isinstance(value, (kind, np.bool_)):
            raise TypeError(f"has {value!r}, which is not of the type {dtype}")
    try:
        plain = map(float if dtype.kind == "f" else int, values)
        return struct.pack(f"={lanes}{_FORMATS.get(dtype.str[1:], 'e')}", *plain)
    except (struct.error, OverflowError):
        raise OverflowError(f"has a value that {dtype} cannot hold: {values}") from None


def array_dtype(dtype: DTypeLike | None) -> np.dtype[Any]:
    """The dtype, if an `Array` can have it."""
    if type(dtype) is type and (known := _NUMBERS.get(dtype)) is not None:
        return known
    if dtype is None:
        raise TypeError('an Array needs a dtype, such as "f4" or np.int32')
    if problem := _ambiguity(dtype):
        raise ValueError(problem)
    parsed = np.dtype(dtype)
    if parsed.hasobject or parsed.itemsize == 0:
        raise TypeError(
            f"an Array's elements are plain bytes of one size, unlike those of {parsed}"
        )
    if parsed != native(parsed):
        raise ValueError(f"{parsed} is not in the device's byte order: use {native(parsed)}")
    return parsed


def assigned(value: Any, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    """The elements that NumPy would store in an array of `dtype` for `array[...] = value`."""
    if not isinstance(value, np.generic):
        return np.asarray(value, dtype)
    # Assignment refuses some scalars that do not fit, which a conversion would wrap around.
    element = np.zeros((), dtype)
    element[...] = value
    return element


def native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same type in the host's byte order, which is the device's too."""
    return dtype if dtype.hasobject else dtype.newbyteorder("=")


def is_alike(first: np.dtype[Any], second: np.dtype[Any]) -> bool:
    """Whether two types are the same, apart from an integer's sign."""
    if first.kind in "iu" and second.kind in "iu":
        return (first.itemsize, first.isnative) == (second.itemsize, second.isnative)
    return bool(first == second)


def component_tag(dtype: np.dtype[Any]) -> int:
    """The DPCTLKernelArgType of the numbers that a type is made of, if they are all the same."""
    dtype = dtype.base
    if dtype.kind == "c":
        dtype = np.dtype(f"f{dtype.itemsize // 2}")
    elif dtype.kind in "mM":
        dtype = np.dtype("i8")
    elif dtype.names is not None:
        tags = {component_tag(dtype[name]) for name in dtype.names}
        return tags.pop() if len(tags) == 1 else _RAW_TAG
    return ELEMENT_TAGS.get(dtype, _RAW_TAG)


def buffer_dtype(buffer: Any) -> np.dtype[Any] | None:
    """The type of the numbers in a buffer, such as an `array.array`, or None for other contents."""
    view = memoryview(buffer)
    code = view.format.lstrip("@=<>!")
    if len(code) != 1 or code not in "hHiIlLqQefd":
        return None
    order = ">" if view.format[0] in ">!" else "="
    return np.dtype(f"{order}{np.dtype(code).kind}{view.itemsize}")


def axis_order(shape: Sequence[int], strides: Sequence[int] | None) -> str | tuple[int, ...] | None:
    """The axes from the outermost in memory, "C" if in order, or None if only one matters."""
    axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    if len(axes) < 2 or 0 in shape:
        return None
    in_memory = axes if strides is None else sorted(axes, key=strides.__getitem__, reverse=True)
    return "C" if in_memory == axes else tuple(map(axes.index, in_memory))
