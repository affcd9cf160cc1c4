# What `cimport dpctl.memory` gives.

from dpctl.memory._memory cimport MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared, _Memory
