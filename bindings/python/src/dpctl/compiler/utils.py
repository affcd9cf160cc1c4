"""Reading the specialization constants of a SPIR-V module."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

__all__ = ["SpecializationConstantInfo", "parse_spirv_specializations"]

_MAGIC = 0x07230203
_HEADER_WORDS = 5

_OP_NAME = 5
_OP_TYPE_BOOL = 20
_OP_TYPE_INT = 21
_OP_TYPE_FLOAT = 22
_OP_SPEC_CONSTANT_TRUE = 48
_OP_SPEC_CONSTANT_FALSE = 49
_OP_SPEC_CONSTANT = 50
_OP_DECORATE = 71
_DECORATION_SPEC_ID = 1


@dataclass(frozen=True)
class SpecializationConstantInfo:
    """One constant that a build can set."""

    spec_id: int
    dtype: str
    """As NumPy writes it: "?", "u4", "f8". Kernels' integers have no sign, and read as unsigned."""
    name: str
    """`unnamed_spec_const_<id>` if the module does not name it."""
    itemsize: int
    default_value: bool | int | float | None


def _instructions(module: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each instruction's opcode and operands."""
    orders = {_MAGIC.to_bytes(4, "little"): "<", _MAGIC.to_bytes(4, "big"): ">"}
    if module[:4] not in orders:
        raise ValueError("this is not SPIR-V: it does not start with the magic number")
    if len(module) % 4 or len(module) < 4 * _HEADER_WORDS:
        raise ValueError(f"the SPIR-V is cut short, at {len(module)} bytes")
    words = struct.unpack(f"{orders[module[:4]]}{len(module) // 4}I", module)
    position = _HEADER_WORDS
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        if length == 0 or position + length > len(words):
            raise ValueError(f"the SPIR-V is damaged or cut short, at word {position}")
        yield opcode, words[position + 1 : position + length]
        position += length


def _literal(words: tuple[int, ...]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def _default(dtype: str, literal: bytes) -> bool | int | float | None:
    """None for a width that NumPy has no type for."""
    try:
        value: int | float = np.frombuffer(literal, f"<{dtype}", count=1).item()
    except (TypeError, ValueError):
        return None
    return bool(value) if dtype == "?" else value


def parse_spirv_specializations(
    spv_bytes: bytes | bytearray | memoryview,
) -> tuple[SpecializationConstantInfo, ...]:
    """The module's constants, by rising id. Raises `ValueError` if it is not whole SPIR-V."""
    names: dict[int, str] = {}
    spec_ids: dict[int, int] = {}
    dtypes: dict[int, str] = {}
    constants: dict[int, tuple[int, bytes]] = {}
    for opcode, operands in _instructions(memoryview(spv_bytes).tobytes()):
        match operands:
            case (target, *_) if opcode == _OP_NAME:
                names[target] = _literal(operands[1:]).partition(b"\0")[0].decode(errors="replace")
            case (target, kind, spec_id) if (opcode, kind) == (_OP_DECORATE, _DECORATION_SPEC_ID):
                spec_ids[target] = spec_id
            case (result,) if opcode == _OP_TYPE_BOOL:
                dtypes[result] = "?"
            case (result, bits, signed) if opcode == _OP_TYPE_INT:
                dtypes[result] = f"{'i' if signed else 'u'}{bits // 8}"
            case (result, bits, *_) if opcode == _OP_TYPE_FLOAT:
                dtypes[result] = f"f{bits // 8}"
            case (kind, result) if opcode in (_OP_SPEC_CONSTANT_TRUE, _OP_SPEC_CONSTANT_FALSE):
                constants[result] = kind, bytes([opcode == _OP_SPEC_CONSTANT_TRUE])
            case (kind, result, *_) if opcode == _OP_SPEC_CONSTANT:
                constants[result] = kind, _literal(operands[2:])

    found: dict[int, SpecializationConstantInfo] = {}
    for result, (kind, literal) in constants.items():
        if result in spec_ids and spec_ids[result] not in found:
            if kind not in dtypes:
                raise ValueError(f"the SPIR-V's constant {spec_ids[result]} has no scalar type")
            dtype = dtypes[kind]
            found[spec_ids[result]] = SpecializationConstantInfo(
                spec_id=spec_ids[result],
                dtype=dtype,
                name=names.get(result) or f"unnamed_spec_const_{spec_ids[result]}",
                itemsize=int(dtype[1:] or 1),
                default_value=_default(dtype, literal),
            )
    return tuple(found[spec_id] for spec_id in sorted(found))
