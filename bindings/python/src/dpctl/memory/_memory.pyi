from typing import Any, Final, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Buffer, Self

from .._sycl_context import SyclContext
from .._sycl_device import SyclDevice
from .._sycl_queue import SyclQueue

class _UsmArray(Protocol):
    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]: ...

# NumPy's stubs make an array a Buffer only from Python 3.12.
_HostData: TypeAlias = Buffer | NDArray[Any]
_Target = TypeVar("_Target", bound=_HostData)

class _Memory:
    def __new__(
        cls,
        other: SupportsIndex | _UsmArray,
        *,
        alignment: int = 0,
        queue: SyclQueue | None = None,
        copy: bool = False,
    ) -> Self: ...
    def __len__(self) -> int: ...
    def __bytes__(self) -> bytes: ...
    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]: ...
    def get_usm_type(
        self, syclobj: SyclQueue | SyclContext | None = None
    ) -> Literal["device", "shared", "host", "unknown"]: ...
    def get_usm_type_enum(self, syclobj: SyclQueue | SyclContext | None = None) -> int: ...
    def set_indirect_use(self, indirect: bool = True) -> None: ...
    @overload
    def copy_to_host(self, obj: None = None) -> NDArray[np.uint8]: ...
    @overload
    def copy_to_host(self, obj: _Target) -> _Target: ...
    def copy_from_host(self, obj: _HostData) -> None: ...
    def copy_from_device(self, sycl_usm_ary: _UsmArray) -> None: ...
    def memset(self, val: SupportsIndex = 0) -> None: ...
    def tobytes(self) -> bytes: ...

    nbytes: Final[int]
    size: Final[int]
    reference_obj: Final[object]
    sycl_context: Final[SyclContext]
    sycl_device: Final[SyclDevice]
    sycl_queue: Final[SyclQueue]
    _pointer: Final[int]

class MemoryUSMShared(_Memory):
    def __buffer__(self, flags: int, /) -> memoryview: ...

class MemoryUSMHost(_Memory):
    def __buffer__(self, flags: int, /) -> memoryview: ...

class MemoryUSMDevice(_Memory): ...

def as_usm_memory(obj: _UsmArray) -> MemoryUSMShared | MemoryUSMHost | MemoryUSMDevice: ...
