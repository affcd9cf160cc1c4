from collections.abc import Iterable, Iterator
from typing import NoReturn, overload

from numpy.typing import ArrayLike, DTypeLike
from typing_extensions import Self

from .._sycl_queue import SyclQueue
from ..memory._memory import _HostData

class SyclKernel:
    """A kernel, from `bundle["name"]`. Threads may launch it at the same time."""

    def addressof_ref(self) -> int:
        """The `DPCTLSyclKernelRef` as a number, valid while this object lives."""
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object) -> Self: ...
    def get_function_name(self) -> str:
        """The kernel's name."""
    def get_num_args(self) -> int:
        """The same as `num_args`."""
    @property
    def num_args(self) -> int:
        """How many parameters it has."""
    @property
    def work_group_size(self) -> int:
        """The most work-items in a work-group."""
    @property
    def preferred_work_group_size_multiple(self) -> int:
        """Work-groups run best when their size is a multiple of this."""
    @property
    def private_mem_size(self) -> int:
        """The bytes of private memory that each work-item uses."""
    @property
    def max_num_sub_groups(self) -> int:
        """The most sub-groups in a work-group."""
    @property
    def max_sub_group_size(self) -> int:
        """The work-items in the largest sub-group."""
    @property
    def compile_num_sub_groups(self) -> int:
        """The number of sub-groups that its code requires, or 0."""
    @property
    def compile_sub_group_size(self) -> int:
        """The sub-group size that its code requires, or 0."""

class SyclKernelBundle:
    """Built kernels, from `SyclQueue.compile` or a `create_kernel_bundle_from_*` function.

    `bundle["name"]` is the kernel of that name, and the same object each time. Iterating gives the
    names.
    """

    def addressof_ref(self) -> int:
        """The `DPCTLSyclKernelBundleRef` as a number, valid while this object lives."""
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object) -> Self: ...
    def __getitem__(self, name: str, /) -> SyclKernel: ...
    def __contains__(self, name: object, /) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    @property
    def kernel_names(self) -> tuple[str, ...]:
        """The names of its kernels, sorted."""
    @property
    def build_log(self) -> str:
        """All that the compiler said during the build, even if the bundle came from the cache."""
    def _warnings(self) -> str: ...
    def get_sycl_kernel(self, kernel_name: str) -> SyclKernel:
        """A new kernel of that name. Otherwise raises a `ValueError` that lists the names."""
    def has_sycl_kernel(self, kernel_name: str) -> bool:
        """Whether it has a kernel of that name."""

class SpecializationConstant:
    """A value for a SPIR-V specialization constant. Its bytes are copied now.

    After the constant's id come a buffer or a NumPy value, a dtype and a value to convert to it,
    or a number of bytes and their address.
    """

    @overload
    def __new__(cls, spec_id: int, value: _HostData | ArrayLike, /) -> Self: ...
    @overload
    def __new__(cls, spec_id: int, dtype: DTypeLike, value: ArrayLike, /) -> Self: ...
    @overload
    def __new__(cls, spec_id: int, nbytes: int, address: int, /) -> Self: ...
    def addressof_ref(self) -> int:
        """The address of its `DPCTLSpecConst`, valid while this object lives."""
    @property
    def id(self) -> int:
        """The constant's id in the module."""
    @property
    def size(self) -> int:
        """The value's size in bytes."""

def create_kernel_bundle_from_source(
    q: SyclQueue, src: str, copts: str = ""
) -> SyclKernelBundle:
    """Builds OpenCL C for the queue's device, with the compiler options in `copts`.

    The compiler's warnings become a `CompilerWarning`. Failure raises
    `SyclKernelBundleCompilationError`, whose message holds the log.
    """
def _build_source(
    q: SyclQueue,
    text: bytes,
    name: str | None,
    defines: Iterable[tuple[str, str]],
    include_dirs: Iterable[bytes],
    headers: Iterable[tuple[str, bytes]],
    options: str,
) -> SyclKernelBundle:
    """Builds what `compile` has prepared: folders and texts are bytes, and the rest are strings."""
def create_kernel_bundle_from_spirv(
    q: SyclQueue,
    IL: _HostData,
    copts: str = "",
    specializations: Iterable[SpecializationConstant] | None = None,
) -> SyclKernelBundle:
    """Like `create_kernel_bundle_from_source`, for SPIR-V and a list of its constants' values."""
def create_kernel_bundle_from_sycl_source(
    q: SyclQueue,
    source: str,
    headers: Iterable[tuple[str, str]] | None = None,
    registered_names: Iterable[str] | None = None,
    copts: Iterable[str] | None = None,
) -> NoReturn:
    """Always raises `SyclKernelBundleCompilationError`: OpenCL drivers do not build SYCL C++."""
def is_sycl_source_compilation_available() -> bool:
    """Always False: OpenCL drivers do not build SYCL C++."""
