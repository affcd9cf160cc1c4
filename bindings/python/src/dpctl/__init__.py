"""Devices, queues, unified shared memory and kernels on any OpenCL driver.

Start with `SyclQueue`, which makes typed arrays, and compiles and launches kernels. Every name of
Intel's dpctl is here too: `dpctl.memory` allocates plain bytes, and `dpctl.compiler` also builds
SPIR-V. `dpctl.opencl` shares all of these with other OpenCL libraries.
"""

from pathlib import Path as _Path

from . import compiler, memory, opencl, program, utils
from ._array import Array
from ._device_selection import (
    has_accelerator_devices,
    has_cpu_devices,
    has_gpu_devices,
    has_host_device,
    select_device_with_aspects,
    select_host_device,
)
from ._errors import (
    SyclContextCreationError,
    SyclDeviceCreationError,
    SyclKernelInvalidRangeError,
    SyclKernelSubmitError,
    SyclQueueCreationError,
    SyclSubDeviceCreationError,
)
from ._sycl_context import SyclContext
from ._sycl_device import (
    SyclDevice,
    get_composite_devices,
    get_devices,
    get_num_devices,
    select_accelerator_device,
    select_cpu_device,
    select_default_device,
    select_gpu_device,
    select_local_rank_device,
)
from ._sycl_event import SyclEvent
from ._sycl_platform import SyclPlatform, get_platforms, lsplatform
from ._sycl_queue import LocalAccessor, RawKernelArg, SyclQueue, WorkGroupMemory
from ._sycl_queue_manager import get_device_cached_queue
from ._sycl_timer import SyclTimer
from ._trace import span, trace
from .enum_types import (
    backend_type,
    device_type,
    event_status_type,
    fp_config,
    global_mem_cache_type,
    local_mem_type,
    memory_order,
    memory_scope,
    partition_property,
)

__version__ = "0.2.0"

__all__ = [
    "Array",
    "LocalAccessor",
    "RawKernelArg",
    "SyclContext",
    "SyclContextCreationError",
    "SyclDevice",
    "SyclDeviceCreationError",
    "SyclEvent",
    "SyclKernelInvalidRangeError",
    "SyclKernelSubmitError",
    "SyclPlatform",
    "SyclQueue",
    "SyclQueueCreationError",
    "SyclSubDeviceCreationError",
    "SyclTimer",
    "WorkGroupMemory",
    "backend_type",
    "compiler",
    "device_type",
    "event_status_type",
    "fp_config",
    "get_composite_devices",
    "get_device_cached_queue",
    "get_devices",
    "get_include",
    "get_num_devices",
    "get_platforms",
    "global_mem_cache_type",
    "has_accelerator_devices",
    "has_cpu_devices",
    "has_gpu_devices",
    "has_host_device",
    "local_mem_type",
    "lsplatform",
    "memory",
    "memory_order",
    "memory_scope",
    "opencl",
    "partition_property",
    "program",
    "select_accelerator_device",
    "select_cpu_device",
    "select_default_device",
    "select_device_with_aspects",
    "select_gpu_device",
    "select_host_device",
    "select_local_rank_device",
    "span",
    "trace",
    "utils",
]


def get_include() -> str:
    """The folder of C headers for extensions: `dpctl_capi.h` and the library's own."""
    return str(_Path(__file__).resolve().parent / "include")
