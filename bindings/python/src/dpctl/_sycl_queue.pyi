from collections.abc import Iterable, Sequence
from typing import Final, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import CapsuleType, Self

from ._sycl_context import SyclContext
from ._sycl_device import SyclDevice
from ._sycl_event import SyclEvent
from .compiler import SyclKernel
from .enum_types import backend_type
from .memory._memory import _HostData, _UsmArray

_Data: TypeAlias = _UsmArray | _HostData
_Events: TypeAlias = SyclEvent | Iterable[SyclEvent] | None
_Range: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
_Properties: TypeAlias = int | str | Sequence[int | str]

class LocalAccessor:
    def __new__(cls, dtype: DTypeLike, shape: Sequence[SupportsIndex]) -> Self: ...

class WorkGroupMemory:
    @overload
    def __new__(cls, nbytes: SupportsIndex, /) -> Self: ...
    @overload
    def __new__(cls, dtype: DTypeLike, count: SupportsIndex, /) -> Self: ...
    @staticmethod
    def is_available() -> bool: ...

class RawKernelArg:
    @overload
    def __new__(cls, buffer: _HostData, /) -> Self: ...
    @overload
    def __new__(cls, nbytes: int, address: int, /) -> Self: ...
    @staticmethod
    def is_available() -> bool: ...

class BufferArg:
    def __new__(cls, handle: int) -> Self: ...

class SyclQueue:
    @overload
    def __new__(
        cls, source: str | SyclDevice | CapsuleType = ..., /, *, property: _Properties = 0
    ) -> Self: ...
    @overload
    def __new__(
        cls, context: SyclContext, device: SyclDevice, /, *, property: _Properties = 0
    ) -> Self: ...
    def addressof_ref(self) -> int: ...
    def get_sycl_context(self) -> SyclContext: ...
    def get_sycl_device(self) -> SyclDevice: ...
    def print_device_info(self) -> None: ...
    def wait(self) -> None: ...
    def submit(
        self,
        kernel: SyclKernel,
        args: Iterable[object],
        gS: _Range,
        lS: _Range | None = None,
        dEvents: _Events = None,
    ) -> SyclEvent: ...
    def submit_async(
        self,
        kernel: SyclKernel,
        args: Iterable[object],
        gS: _Range,
        lS: _Range | None = None,
        dEvents: _Events = None,
    ) -> SyclEvent: ...
    def submit_barrier(self, dependent_events: _Events = None) -> SyclEvent: ...
    def memcpy(self, dest: _Data, src: _Data, count: int) -> None: ...
    def memcpy_async(
        self, dest: _Data, src: _Data, count: int, dEvents: _Events = None
    ) -> SyclEvent: ...
    def copy(self, dest: _Data, src: _Data, count: int, dtype: DTypeLike = "u1") -> None: ...
    def copy_async(
        self, dest: _Data, src: _Data, count: int, dEvents: _Events = None, dtype: DTypeLike = "u1"
    ) -> SyclEvent: ...
    def fill(
        self, dest: _Data, value: complex | np.generic, count: int, dtype: DTypeLike = "u1"
    ) -> None: ...
    def fill_async(
        self,
        dest: _Data,
        value: complex | np.generic,
        count: int,
        dEvents: _Events = None,
        dtype: DTypeLike = "u1",
    ) -> SyclEvent: ...
    def memset(self, mem: _Data, val: SupportsIndex, count: int = 0) -> None: ...
    def memset_async(
        self, mem: _Data, val: SupportsIndex, count: int = 0, dEvents: _Events = None
    ) -> SyclEvent: ...
    def prefetch(self, mem: _Data, count: int = 0) -> None: ...
    def mem_advise(self, mem: _Data, count: int, advice: int) -> None: ...
    def _get_capsule(self) -> CapsuleType: ...
    def _submit_marker(self, dEvents: _Events) -> SyclEvent: ...
    def _submit_keep_args_alive(self, args: Iterable[object], dEvents: _Events) -> SyclEvent: ...

    sycl_context: Final[SyclContext]
    sycl_device: Final[SyclDevice]
    backend: Final[backend_type]
    name: Final[str]
    driver_version: Final[str]
    is_in_order: Final[bool]
    has_enable_profiling: Final[bool]
