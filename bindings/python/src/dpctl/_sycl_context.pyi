from collections.abc import Sequence
from typing import Final

from typing_extensions import CapsuleType, Self

from ._sycl_device import SyclDevice
from ._sycl_platform import SyclPlatform
from .enum_types import memory_order, memory_scope

class SyclContext:
    def __new__(
        cls, arg: str | SyclDevice | Sequence[SyclDevice] | SyclContext | CapsuleType | None = None
    ) -> Self: ...
    def addressof_ref(self) -> int: ...
    def get_devices(self) -> list[SyclDevice]: ...
    def trim_pool(self) -> None: ...
    def _get_capsule(self) -> CapsuleType: ...

    device_count: Final[int]
    sycl_platform: Final[SyclPlatform]
    atomic_memory_order_capabilities: Final[tuple[memory_order, ...]]
    atomic_fence_order_capabilities: Final[tuple[memory_order, ...]]
    atomic_memory_scope_capabilities: Final[tuple[memory_scope, ...]]
    atomic_fence_scope_capabilities: Final[tuple[memory_scope, ...]]
    pool_cached_bytes: Final[int]
    pool_limit: int
