from typing import Final

from typing_extensions import Self

from . import enum_types
from ._sycl_context import SyclContext
from ._sycl_device import SyclDevice

class SyclPlatform:
    def __new__(cls, arg: str | SyclPlatform | None = None) -> Self: ...
    def get_devices(self, device_type: str | enum_types.device_type = ...) -> list[SyclDevice]: ...
    def get_composite_devices(self) -> list[SyclDevice]: ...
    def print_platform_info(self, verbosity: int = 0) -> None: ...

    name: Final[str]
    vendor: Final[str]
    version: Final[str]
    backend: Final[enum_types.backend_type]
    default_context: Final[SyclContext]

def get_platforms() -> list[SyclPlatform]: ...
def lsplatform(verbosity: int = 0) -> None: ...
