from enum import IntEnum

from ._sycl_context import SyclContext
from ._sycl_device import SyclDevice
from ._sycl_event import SyclEvent
from ._sycl_platform import SyclPlatform
from ._sycl_queue import BufferArg, SyclQueue, _Native
from .compiler import SyclKernel, SyclKernelBundle
from .memory._memory import _UsmArray

__all__ = [
    "DEVICE_TYPE",
    "PLATFORM",
    "BufferArg",
    "add_device_context",
    "create_buffer_view",
    "delete_device_context",
    "get_context",
    "get_device_id",
    "get_device_type",
    "get_native",
    "get_platform",
    "get_queue",
    "get_sycl_queue",
    "make_context",
    "make_device",
    "make_event",
    "make_kernel",
    "make_kernel_bundle",
    "make_platform",
    "make_queue",
    "set_device_context",
    "set_device_id",
]

class DEVICE_TYPE(IntEnum):
    CPU = 2
    GPU = 4
    ACC = 8
    UNKNOWN = -1

class PLATFORM(IntEnum):
    AMD = 0
    APPLE = 1
    INTEL = 2
    NVIDIA = 3
    BEIGNET = 4
    POCL = 5
    UNKNOWN = -1

def add_device_context(dev: _Native, ctx: _Native, q: _Native | None = None) -> None: ...
def set_device_context(dev: _Native, ctx: _Native) -> None: ...
def delete_device_context(dev: _Native, ctx: _Native) -> None: ...
def set_device_id(idx: _Native) -> None: ...
def get_sycl_queue() -> SyclQueue: ...
def get_device_id() -> int: ...
def get_context(retain: bool = False) -> int: ...
def get_queue(retain: bool = False) -> int: ...
def get_device_type() -> DEVICE_TYPE: ...
def get_platform() -> PLATFORM: ...
def get_native(
    obj: SyclPlatform
    | SyclDevice
    | SyclContext
    | SyclQueue
    | SyclEvent
    | SyclKernel
    | SyclKernelBundle,
    retain: bool = False,
) -> int: ...
def make_platform(handle: _Native) -> SyclPlatform: ...
def make_device(handle: _Native) -> SyclDevice: ...
def make_context(handle: _Native) -> SyclContext: ...
def make_queue(handle: _Native) -> SyclQueue: ...
def make_event(handle: _Native) -> SyclEvent: ...
def make_kernel(handle: _Native) -> SyclKernel: ...
def make_kernel_bundle(handle: _Native) -> SyclKernelBundle: ...
def create_buffer_view(memory: _UsmArray, queue: SyclQueue | None = None) -> int: ...
