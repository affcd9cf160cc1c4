# What `cimport dpctl.compiler` gives.

from dpctl.compiler._compiler cimport SyclKernel, SyclKernelBundle
