"""Passing on what the compiler warned of."""

import warnings


class CompilerWarning(UserWarning):
    """A program was built, but with warnings. The bundle's `build_log` has the whole log."""


def warn_of(lines: str, stacklevel: int) -> None:
    """Warns if there are any `lines`. `stacklevel` counts from the caller."""
    if lines:
        warnings.warn(f"the compiler warns:\n{lines}", CompilerWarning, stacklevel=stacklevel + 1)
