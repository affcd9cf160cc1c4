"""Platforms."""

cimport dpctl._backend as c
from dpctl._ffi cimport checked, refuse_extras, take_text
from dpctl._handle cimport _Handle
from dpctl._sycl_context cimport SyclContext
from dpctl._sycl_device cimport device_type_bits, find_device, take_devices

import warnings

from dpctl.enum_types import backend_type

cdef object BLANK = object()


cdef class SyclPlatform(_Handle):
    """SyclPlatform(arg=None)\n--\n
    One OpenCL driver, with its devices.

    `SyclPlatform()` is the default device's, and `SyclPlatform("gpu")` that of the device which a
    filter string selects. Both raise `ValueError` if there is none.
    """

    __name__ = "SyclPlatform"

    def __cinit__(self, arg=None, *extra, **unknown):
        if arg is BLANK:
            return
        refuse_extras(self, extra, unknown)
        if arg is None or isinstance(arg, str):
            arg = find_device(arg, ValueError).sycl_platform
        elif not isinstance(arg, SyclPlatform):
            raise ValueError(f"expected a filter string or a SyclPlatform, not {arg!r}")
        self._ref = c.DPCTLPlatform_Copy((<SyclPlatform>arg)._ref)

    def __dealloc__(self):
        c.DPCTLPlatform_Delete(self._ref)

    @staticmethod
    cdef SyclPlatform _create(c.DPCTLSyclPlatformRef ref):
        checked(ref, ValueError)
        cdef SyclPlatform platform = SyclPlatform.__new__(SyclPlatform, BLANK)
        platform._ref = ref
        return platform

    cdef c.DPCTLSyclPlatformRef get_platform_ref(self) noexcept:
        return self._ref

    def __eq__(self, other):
        if not isinstance(other, SyclPlatform):
            return NotImplemented
        return c.DPCTLPlatform_AreEq(self._ref, (<SyclPlatform>other)._ref)

    def __hash__(self):
        return hash(c.DPCTLPlatform_Hash(self._ref))

    def __repr__(self):
        return f"<dpctl.SyclPlatform [{self.name}, {self.vendor}, {self.version}]>"

    @property
    def name(self):
        """The platform's name."""
        return take_text(c.DPCTLPlatform_GetName(self._ref))

    @property
    def vendor(self):
        """Who makes it."""
        return take_text(c.DPCTLPlatform_GetVendor(self._ref))

    @property
    def version(self):
        """The driver's whole OpenCL version string."""
        return take_text(c.DPCTLPlatform_GetVersion(self._ref))

    @property
    def backend(self):
        """Always `backend_type.opencl`."""
        return backend_type.opencl

    @property
    def default_context(self):
        """The context of all its devices, which queues use unless they are given another."""
        cdef c.DPCTLSyclContextRef ref
        with nogil:
            ref = c.DPCTLPlatform_GetDefaultContext(self._ref)
        return SyclContext._create(ref)

    def get_devices(self, device_type="all"):
        """Its devices of a type, given as an enum member or by its name."""
        cdef c.DPCTLSyclDeviceType kind = <c.DPCTLSyclDeviceType>device_type_bits(device_type)
        return take_devices(c.DPCTLPlatform_GetDevices(self._ref, kind), RuntimeError)

    def get_composite_devices(self):
        """Always empty: OpenCL has no composite devices."""
        return take_devices(c.DPCTLPlatform_GetCompositeDevices(self._ref), RuntimeError)

    def print_platform_info(self, verbosity=0):
        """Prints one line at verbosity 0, the details at 1, and the devices too at 2."""
        print(take_text(c.DPCTLPlatformMgr_GetInfo(self._ref, known_level(verbosity))), end="")


cdef size_t known_level(object verbosity) except? 0:
    if isinstance(verbosity, int) and 0 <= verbosity <= 2:
        return verbosity
    warnings.warn(f"the verbosity is 0, 1 or 2, so {verbosity!r} counts as 0")
    return 0


def get_platforms():
    """The platforms that have a device."""
    cdef c.DPCTLPlatformVectorRef platforms
    with nogil:
        platforms = c.DPCTLPlatform_GetPlatforms()
    checked(platforms, RuntimeError)
    try:
        return [
            SyclPlatform._create(c.DPCTLPlatformVector_GetAt(platforms, index))
            for index in range(c.DPCTLPlatformVector_Size(platforms))
        ]
    finally:
        c.DPCTLPlatformVector_Delete(platforms)


def lsplatform(verbosity=0):
    """Prints every platform: one line at verbosity 0, the details at 1, the devices too at 2."""
    level = known_level(verbosity)
    for index, platform in enumerate(get_platforms()):
        if level > 0:
            print(f"Platform {index:2} ::")
        platform.print_platform_info(level)
