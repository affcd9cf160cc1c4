"""The package's exceptions. Each message gives the cause."""


class SyclDeviceCreationError(Exception):
    """No device fits the request."""


class SyclSubDeviceCreationError(Exception):
    """The device cannot be partitioned in that way."""


class SyclContextCreationError(Exception):
    """A context could not be made."""


class SyclQueueCreationError(Exception):
    """A queue could not be made."""


class SyclKernelSubmitError(Exception):
    """A launch was refused, and nothing ran."""


class SyclKernelInvalidRangeError(SyclKernelSubmitError):
    """A launch was refused because of its ranges."""


class SyclKernelBundleCompilationError(Exception):
    """Source or SPIR-V did not build. The message holds the compiler's log."""


class USMAllocationError(Exception):
    """Memory could not be allocated."""


class OutOfBoundsError(ValueError, RuntimeError):
    """A count runs past the end of its memory.

    Code written for Intel's dpctl catches this mistake as `RuntimeError`.
    """
