"""Control of Intel's `onetrace` profiler."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from .._diagnostics import environment_variable


@contextmanager
def onetrace_enabled() -> Iterator[None]:
    """Has `onetrace --conditional-collection` record a block. It warns outside that profiler."""
    if "onetrace" not in os.environ.get("LD_PRELOAD", ""):
        message = "nothing is recorded: run Python under `onetrace --conditional-collection`"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    with environment_variable("PTI_ENABLE_COLLECTION", "1"):
        yield
