"""Copies the docstrings of a built package into its stubs, where editors look for them.

usage: stub_docstrings.py PACKAGE_FOLDER

They are thus written once, beside the code.
"""

import ast
import importlib
import inspect
import sys
from pathlib import Path
from types import WrapperDescriptorType

SOURCES = Path(__file__).resolve().parent.parent / "src" / "dpctl"


def document(node: ast.Module | ast.ClassDef | ast.FunctionDef, value: object) -> None:
    """Gives `node` the docstring of `value`, and does the same for each of its members."""
    for child in node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef) and child.name in vars(value):
            # The text of a slot, such as `__new__` or `__len__`, is Python's own.
            member = getattr(value, child.name)
            if child.name != "__new__" and not isinstance(member, WrapperDescriptorType):
                document(child, member)
    if text := inspect.getdoc(value):
        if isinstance(node, ast.FunctionDef):
            node.body.clear()
        node.body.insert(0, ast.Expr(ast.Constant(text)))


def main(package: Path) -> None:
    sys.path.insert(0, str(package.parent))
    for source in SOURCES.rglob("*.pyi"):
        path = source.relative_to(SOURCES)
        stub = ast.parse(source.read_text())
        document(stub, importlib.import_module(".".join(["dpctl", *path.with_suffix("").parts])))
        (package / path).write_text(ast.unparse(stub) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
