"""`dpctl.compiler`, under the names that it has in Intel's dpctl 0.22 as well as its own."""

from ..compiler import (
    CompilerWarning,
    SpecializationConstant,
    SyclKernel,
    SyclKernelBundle,
    SyclKernelBundleCompilationError,
    create_kernel_bundle_from_source,
    create_kernel_bundle_from_spirv,
    create_kernel_bundle_from_sycl_source,
    is_sycl_source_compilation_available,
)
from . import utils

SyclProgram = SyclKernelBundle
SyclProgramCompilationError = SyclKernelBundleCompilationError
create_program_from_source = create_kernel_bundle_from_source
create_program_from_spirv = create_kernel_bundle_from_spirv

__all__ = [
    "CompilerWarning",
    "SpecializationConstant",
    "SyclKernel",
    "SyclKernelBundle",
    "SyclKernelBundleCompilationError",
    "SyclProgram",
    "SyclProgramCompilationError",
    "create_kernel_bundle_from_source",
    "create_kernel_bundle_from_spirv",
    "create_kernel_bundle_from_sycl_source",
    "create_program_from_source",
    "create_program_from_spirv",
    "is_sycl_source_compilation_available",
    "utils",
]
