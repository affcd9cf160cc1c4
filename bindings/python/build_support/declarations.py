"""Turns the library's generated C headers into Cython declarations.

It knows only the few forms that the header generator emits. The C compiler checks every use of
the result against the headers themselves.
"""

import re
from collections.abc import Iterator
from pathlib import Path

INTEROP = "dpctl_opencl_interop.h"
PREAMBLE = """\
# Generated from the library's headers when the package is built.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
"""
NOISE = re.compile(r"/\*.*?\*/|//[^\n]*|^#[^\n]*|\b__dpctl_\w+|DPCTL_C_EXTERN_C_\w+", re.S | re.M)


def parameters(text: str) -> str:
    """The types alone, since a C name may be a Python keyword."""
    types = [
        re.sub(r"\w+(\[\w*\])?$", lambda name: "*" if name[1] else "", item.strip()).strip()
        for item in text.split(",")
    ]
    return ", ".join(filter(None, types))


def declarations(header: Path) -> Iterator[str]:
    """One header's declarations, line by line."""
    text = " ".join(NOISE.sub("", header.read_text()).split())
    text = re.sub(r"\bbool\b", "bint", text)
    for tag, name in re.findall(r"typedef struct (\w+) \* ?(\w+);", text):
        yield f"cdef struct {tag}"
        yield f"ctypedef {tag} *{name}"
    for body, name in re.findall(r"typedef enum \w* ?\{(.*?)\} (\w+);", text):
        yield f"ctypedef enum {name}:"
        yield from (f"    {member}" for member in re.findall(r"(\w+) =", body))
    for body, name in re.findall(r"struct \w+ \{(.*?)\}; typedef struct \w+ (\w+);", text):
        yield f"ctypedef struct {name}:"
        yield from (f"    {field.strip()}" for field in body.split(";")[:-1])
    for name, listed in re.findall(r"(?:typedef|DPCTL_API) ([^;(){}]+)\(([^;]*)\);", text):
        keyword = "ctypedef " if f"typedef {name}(" in text else ""
        yield f"{keyword}{name}({parameters(listed)})"


def block(header: Path, include: str) -> str:
    lines = "".join(f"    {line}\n" for line in declarations(header))
    return f'\ncdef extern from "{include}" nogil:\n{lines}' if lines else ""


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def generate(headers: Path, opencl_header: Path, package: Path) -> None:
    """Writes `_backend.pxd`, and `_backend_opencl.pxd` for what needs OpenCL's types."""
    folder = headers / "syclinterface"
    types_first = sorted(folder.glob("*.h"), key=lambda path: ("_type" not in path.name, path))
    blocks = [
        block(path, f"syclinterface/{path.name}") for path in types_first if path.name != INTEROP
    ]
    write_if_changed(package / "_backend.pxd", PREAMBLE + "".join(blocks))
    write_if_changed(
        package / "_backend_opencl.pxd",
        PREAMBLE
        + "from dpctl._backend cimport *\n"
        + block(opencl_header, "CL/cl.h")
        + block(folder / INTEROP, f"syclinterface/{INTEROP}"),
    )
