from collections.abc import Iterable
from typing import Final, NoReturn, overload

from numpy.typing import ArrayLike, DTypeLike
from typing_extensions import Self

from .._sycl_queue import SyclQueue
from ..memory._memory import _HostData

class SyclKernel:
    def addressof_ref(self) -> int: ...
    def get_function_name(self) -> str: ...
    def get_num_args(self) -> int: ...

    num_args: Final[int]
    work_group_size: Final[int]
    preferred_work_group_size_multiple: Final[int]
    private_mem_size: Final[int]
    max_num_sub_groups: Final[int]
    max_sub_group_size: Final[int]
    compile_num_sub_groups: Final[int]
    compile_sub_group_size: Final[int]

class SyclKernelBundle:
    def addressof_ref(self) -> int: ...
    def get_sycl_kernel(self, kernel_name: str) -> SyclKernel: ...
    def has_sycl_kernel(self, kernel_name: str) -> bool: ...

class SpecializationConstant:
    @overload
    def __new__(cls, spec_id: int, value: _HostData | ArrayLike, /) -> Self: ...
    @overload
    def __new__(cls, spec_id: int, dtype: DTypeLike, value: ArrayLike, /) -> Self: ...
    @overload
    def __new__(cls, spec_id: int, nbytes: int, address: int, /) -> Self: ...
    def addressof_ref(self) -> int: ...

    id: Final[int]
    size: Final[int]

def create_kernel_bundle_from_source(
    q: SyclQueue, src: str, copts: str = ""
) -> SyclKernelBundle: ...
def create_kernel_bundle_from_spirv(
    q: SyclQueue,
    IL: _HostData,
    copts: str = "",
    specializations: Iterable[SpecializationConstant] | None = None,
) -> SyclKernelBundle: ...
def create_kernel_bundle_from_sycl_source(
    q: SyclQueue,
    source: str,
    headers: Iterable[tuple[str, str]] | None = None,
    registered_names: Iterable[str] | None = None,
    copts: Iterable[str] | None = None,
) -> NoReturn: ...
def is_sycl_source_compilation_available() -> bool: ...
