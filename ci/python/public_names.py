"""The public names of the `dpctl` package that is on the path, with their parameters.

    public_names.py           prints them, one to a line
    public_names.py RECORD    fails unless every line that it once printed into RECORD still holds

A line is a name, followed by a function's parameters or by an enumerator's value.
"""

import enum
import importlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Iterator
from inspect import Parameter, Signature
from pathlib import Path
from types import ModuleType

# The special members that a program relies on. Which others a class has depends on Python.
PROTOCOLS = re.compile(
    "__(bytes|call|copy|enter|eq|exit|getitem|hash|iter|len|reduce|sizeof|sycl_.*)__"
)
# Classes that have no public name, and whose objects public calls return.
RETURNED_CLASSES = {
    "dpctl.SyclTimer().dt": "dpctl._sycl_timer:HostDeviceDuration",
    "dpctl.utils.SequentialOrderManager[]": "dpctl.utils._order_manager:OrderManager",
}

# A name, and what follows it on its line.
Entries = Iterator[tuple[str, str]]


def is_ours(value: object) -> bool:
    return str(getattr(value, "__module__", "")).split(".")[0] == "dpctl"


def parameters(function: object) -> str:
    """As they are written in Python, with 0 for each default. Empty if they cannot be read."""
    if not callable(function):
        return ""
    try:
        listed = inspect.signature(function).parameters.values()
    except ValueError:
        return ""
    plain = [
        Parameter(it.name, it.kind, default=it.empty if it.default is it.empty else 0)
        for it in listed
        if it.name != "self"
    ]
    return str(Signature(plain))


def members(name: str, kind: type) -> Entries:
    for base in filter(is_ours, kind.__mro__):
        for member in [*vars(base), *inspect.get_annotations(base)]:
            if PROTOCOLS.fullmatch(member) and getattr(kind, member) is not None:
                yield f"{name}.{member}", ""
            elif not member.startswith("_"):
                yield f"{name}.{member}", parameters(getattr(kind, member, None))


def describe(name: str, value: object) -> Entries:
    if isinstance(value, enum.EnumMeta):
        yield name, ""
        enumerators: dict[str, enum.Enum] = dict(value.__members__)
        yield from ((f"{name}.{key}", f"= {it.value}") for key, it in enumerators.items())
    elif isinstance(value, ModuleType):
        yield name, ""
    else:
        yield name, parameters(value)
        yield from members(name, value if isinstance(value, type) else type(value))


def contents(module: ModuleType) -> Entries:
    yield module.__name__, ""
    found = [name for name, it in vars(module).items() if not name.startswith("_") and is_ours(it)]
    for name in getattr(module, "__all__", found):
        yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith(("_", "libDPCTL")):
            yield from contents(importlib.import_module(f"{module.__name__}.{child.name}"))


def public_names() -> dict[str, str]:
    names = dict(contents(importlib.import_module("dpctl")))
    for name, place in RETURNED_CLASSES.items():
        names.update(members(name, pkgutil.resolve_name(place)))
    return names


def accepts_old_calls(old: str, new: str) -> bool:
    """Whether each argument of a call for the `old` parameters reaches the same one of `new`."""
    before, after = (inspect.signature(eval(f"lambda {it[1:-1]}: 0")) for it in (old, new))
    listed = list(before.parameters.values())
    variadic = {Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD}
    if not variadic & {it.kind for it in listed} <= {it.kind for it in after.parameters.values()}:
        return False
    every = [it for it in listed if it.kind not in variadic]
    required = [it for it in every if it.default is it.empty]
    for given in every, required:
        for by_position in (
            [it.name for it in given if it.kind is it.POSITIONAL_ONLY],
            [it.name for it in given if it.kind is not it.KEYWORD_ONLY],
        ):
            by_keyword = {it.name: it.name for it in given if it.name not in by_position}
            try:
                bound = after.bind(*by_position, **by_keyword).arguments
            except TypeError:
                return False
            if any(bound.get(it.name, it.name) != it.name for it in given):
                return False
    return True


def still_holds(old: str, new: str) -> bool:
    if old.startswith("(") and new.startswith("("):
        return accepts_old_calls(old, new)
    return old in ("", new)


def check(record: Path) -> None:
    names, lines = public_names(), record.read_text().splitlines()
    broken = [] if lines else [f"{record} is empty"]
    for line in lines:
        name, _, old = line.partition(" ")
        if name not in names:
            broken.append(f"{name} is gone")
        elif not still_holds(old, names[name]):
            broken.append(f"{name} was `{old}`, and is now `{names[name]}`")
    if broken:
        sys.exit("this breaks released Python programs:\n" + "\n".join(broken))
    print(f"All {len(lines)} released Python names are kept.")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        check(Path(sys.argv[1]))
    else:
        for entry in sorted(public_names().items()):
            print(" ".join(entry).strip())
