"""Building kernels from OpenCL C, SPIR-V and SYCL C++."""

from .._errors import SyclKernelBundleCompilationError
from . import utils
from ._compiler import (
    SpecializationConstant,
    SyclKernel,
    SyclKernelBundle,
    create_kernel_bundle_from_source,
    create_kernel_bundle_from_spirv,
    create_kernel_bundle_from_sycl_source,
    is_sycl_source_compilation_available,
)
from ._warnings import CompilerWarning

__all__ = [
    "CompilerWarning",
    "SpecializationConstant",
    "SyclKernel",
    "SyclKernelBundle",
    "SyclKernelBundleCompilationError",
    "create_kernel_bundle_from_source",
    "create_kernel_bundle_from_spirv",
    "create_kernel_bundle_from_sycl_source",
    "is_sycl_source_compilation_available",
    "utils",
]
