"""Turns the library's log on for a block of code."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ._ffi import init_logger, shutdown_logger


@contextmanager
def environment_variable(name: str, value: str) -> Iterator[None]:
    """Sets a variable, and restores it afterwards."""
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


@contextmanager
def syclinterface_diagnostics(
    verbosity: str = "warning", log_dir: str | os.PathLike[str] | None = None
) -> Iterator[None]:
    """Logs at "warning" or "error", to standard error or to `dpctl.log` in `log_dir`."""
    if verbosity not in ("warning", "error"):
        raise ValueError(f'the verbosity is "warning" or "error", not {verbosity!r}')
    with ExitStack() as stack:
        if log_dir is not None:
            if not os.path.isdir(log_dir):
                raise ValueError(f"{log_dir} is not a folder")
            init_logger(os.fsencode(log_dir))
            stack.callback(shutdown_logger)
        stack.enter_context(environment_variable("DPCTL_VERBOSITY", verbosity))
        yield
