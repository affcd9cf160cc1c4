# What `cimport dpctl.program` gives.

from dpctl.compiler._compiler cimport SyclKernel, SyclKernelBundle
from dpctl.compiler._compiler cimport SyclKernelBundle as SyclProgram
