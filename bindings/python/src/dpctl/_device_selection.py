"""Choosing a device by what it is and what it can do."""

from collections.abc import Iterable
from typing import NoReturn

from ._errors import SyclDeviceCreationError
from ._sycl_device import SyclDevice, get_devices, select_default_device


def has_cpu_devices() -> bool:
    """Whether there is a CPU device."""
    return bool(get_devices(device_type="cpu"))


def has_gpu_devices() -> bool:
    """Whether there is a GPU."""
    return bool(get_devices(device_type="gpu"))


def has_accelerator_devices() -> bool:
    """Whether there is an accelerator."""
    return bool(get_devices(device_type="accelerator"))


def has_host_device() -> bool:
    """Always False: SYCL 2020 has no host device."""
    return False


def select_host_device() -> NoReturn:
    """Always raises `SyclDeviceCreationError`: SYCL 2020 has no host device."""
    raise SyclDeviceCreationError("SYCL 2020 has no host device: use select_cpu_device()")


def _aspect_names(aspects: str | Iterable[str]) -> list[str]:
    names = [aspects] if isinstance(aspects, str) else list(aspects)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"an aspect is named by a str, not {type(name).__name__}")
        if not hasattr(SyclDevice, f"has_aspect_{name}"):
            raise AttributeError(f"there is no aspect {name!r}")
    return names


def select_device_with_aspects(
    required_aspects: str | Iterable[str], excluded_aspects: str | Iterable[str] | None = None
) -> SyclDevice:
    """The best device with every required aspect and no excluded one.

    An aspect's name is the end of a `SyclDevice.has_aspect_*` property's, such as "fp64". Raises
    `SyclDeviceCreationError` if no device fits.
    """
    required = _aspect_names(required_aspects)
    excluded = _aspect_names(() if excluded_aspects is None else excluded_aspects)
    # Without any device, the default selector's error says what to install.
    devices = get_devices() or [select_default_device()]
    fitting = [
        device
        for device in devices
        if all(getattr(device, f"has_aspect_{name}") for name in required)
        and not any(getattr(device, f"has_aspect_{name}") for name in excluded)
    ]
    if not fitting:
        raise SyclDeviceCreationError(
            f"no device has all of the aspects {required} and none of {excluded}; "
            f"the devices are {[device.name for device in devices]}"
        )
    return max(fitting, key=lambda device: device.default_selector_score)
