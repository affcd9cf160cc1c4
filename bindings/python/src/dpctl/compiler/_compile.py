"""Building a program from text or from a file."""

import math
import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ._compiler import SyclKernelBundle, _build_source, create_kernel_bundle_from_spirv
from ._warnings import warn_of

if TYPE_CHECKING:
    from .._sycl_queue import SyclQueue

StrPath = str | os.PathLike[str]
MacroValue = str | float | np.generic | np.dtype[np.generic] | type[np.generic]

_C_TYPES = {
    "i1": "char", "i2": "short", "i4": "int", "i8": "long",
    "u1": "uchar", "u2": "ushort", "u4": "uint", "u8": "ulong",
    "f2": "half", "f4": "float", "f8": "double",
}  # fmt: skip


def compile(
    queue: "SyclQueue",
    source_or_path: StrPath | bytes,
    *,
    defines: Mapping[str, MacroValue] | None = None,
    include_dirs: StrPath | Iterable[StrPath] = (),
    headers: Mapping[str, str | bytes] | None = None,
    options: str | Iterable[str] = "",
    name: str | None = None,
) -> SyclKernelBundle:
    """Builds OpenCL C for the queue's device. `bundle["axpy"]` is then the kernel of that name.

    `source_or_path` is the text, or a file's path. A string counts as a path if it cannot be a
    program: it is one line, with no `{` and no `#` at its start. A `.spv` file is built as SPIR-V.

    - `defines` gives macros their values: text, numbers, or NumPy types, as in
      `{"TILE": 16, "real": np.float32}`.
    - `include_dirs` are the folders that `#include` searches, after the file's own.
    - `headers` gives the text for `#include "name"`, by name. A build that includes only these is
      cached, and one that includes a file is not.
    - `options` go to the driver's compiler, such as `-cl-fast-relaxed-math`.
    - `name` is the file name in the compiler's messages. For a file it defaults to the path.

    The compiler's warnings become a `CompilerWarning`. Failure raises
    `SyclKernelBundleCompilationError`, whose message holds the log.
    """
    for keyword, given in (("defines", defines), ("headers", headers)):
        if given and not isinstance(given, Mapping):
            raise TypeError(f"{keyword} must be a dict by name, not a {type(given).__name__}")
    if isinstance(include_dirs, (str, bytes, os.PathLike)):
        include_dirs = [include_dirs]
    folders = [os.fsencode(folder) for folder in include_dirs]
    if not isinstance(options, str):
        options = _join(options)

    if (path := _path_in(source_or_path)) is None:
        text = _encode(source_or_path, "the source")
    else:
        text = path.read_bytes()
        if path.suffix.lower() == ".spv":
            if defines or headers or folders:
                raise ValueError(f"{path} is SPIR-V, so it takes no defines, headers or folders")
            return create_kernel_bundle_from_spirv(queue, text, options)
        folders.insert(0, os.fsencode(path.parent))
        name = os.fsencode(path).decode(errors="replace") if name is None else name

    bundle = _build_source(
        queue,
        text,
        name,
        [(macro, _macro_text(macro, value)) for macro, value in (defines or {}).items()],
        folders,
        [(key, _encode(value, f"header `{key}`")) for key, value in (headers or {}).items()],
        options,
    )
    warn_of(bundle._warnings(), stacklevel=2)
    return bundle


def _path_in(source_or_path: object) -> Path | None:
    if isinstance(source_or_path, os.PathLike):
        return Path(os.fsdecode(source_or_path))
    if not isinstance(source_or_path, str) or not source_or_path.strip():
        return None
    is_text = "{" in source_or_path or "\n" in source_or_path or source_or_path.startswith("#")
    return None if is_text else Path(source_or_path)


def _encode(text: object, what: str) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    if isinstance(text, bytes):
        return text
    raise TypeError(f"{what} must be a str or bytes, not {type(text).__name__}")


def _join(options: Iterable[str]) -> str:
    """One string of options, in which a folder that was an item of its own stays one word."""
    words: list[str] = []
    for option in options:
        if not isinstance(option, str):
            raise TypeError(f"an option must be a str, not {type(option).__name__}")
        is_folder = words[-1:] == ["-I"] and not option.startswith(('"', "'"))
        words.append(f'"{option}"' if is_folder else option)
    return " ".join(words)


def _macro_text(macro: str, value: object) -> str:
    """`value` as OpenCL C. A float keeps its precision, so a Python float is a `double`."""
    if isinstance(value, str):
        return value
    if isinstance(value, (numbers.Integral, np.bool_)):
        return str(int(value))
    if isinstance(value, (float, np.float32, np.float16)):
        if math.isfinite(value):
            return repr(float(value)) + ("" if isinstance(value, float) else "f")
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    if isinstance(value, type) and issubclass(value, np.number):
        value = np.dtype(value)
    if isinstance(value, np.dtype) and value.str[1:] in _C_TYPES:
        return _C_TYPES[value.str[1:]]
    raise TypeError(
        f"the value of macro `{macro}` must be text, a real number or the NumPy type of one, "
        f"not {value!r}"
    )
