# What `cimport dpctl` gives.

from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport SyclDevice
from dpctl._sycl_event cimport SyclEvent
from dpctl._sycl_platform cimport SyclPlatform
from dpctl._sycl_queue cimport SyclQueue
