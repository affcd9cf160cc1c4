"""The names for sharing memory between processes, which OpenCL cannot do.

No device has `has_aspect_ext_oneapi_ipc_memory`, so no handle or mapping ever exists, and code that
tries for one is told why.
"""

from typing import NoReturn


def _unavailable(*args: object, **options: object) -> NoReturn:
    """Always raises `RuntimeError`: OpenCL cannot share memory between processes."""
    raise RuntimeError("OpenCL cannot share memory between processes: pickle it to send a copy")


class MemoryIPCDevice:
    """Another process's device memory. Making one raises `RuntimeError`."""

    __init__ = _unavailable
    is_closed: bool = True


class IPCMemoryHandle:
    """A handle for another process to open. Making or opening one raises `RuntimeError`."""

    __init__ = to_bytes = open = close_mapping = close = _unavailable

    @staticmethod
    def is_available() -> bool:
        """Always False."""
        return False


SyclIPCGetMemHandle = SyclIPCOpenMemHandle = SyclIPCCloseMemHandle = _unavailable
