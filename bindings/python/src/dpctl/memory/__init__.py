"""Unified shared memory (USM): allocations that kernels reach through plain pointers."""

from .._errors import USMAllocationError
from ._ipc import (
    IPCMemoryHandle,
    MemoryIPCDevice,
    SyclIPCCloseMemHandle,
    SyclIPCGetMemHandle,
    SyclIPCOpenMemHandle,
)
from ._memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared, as_usm_memory

__all__ = [
    "IPCMemoryHandle",
    "MemoryIPCDevice",
    "MemoryUSMDevice",
    "MemoryUSMHost",
    "MemoryUSMShared",
    "SyclIPCCloseMemHandle",
    "SyclIPCGetMemHandle",
    "SyclIPCOpenMemHandle",
    "USMAllocationError",
    "as_usm_memory",
]
