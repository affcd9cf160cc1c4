"""The descriptors of `cl_intel_device_attribute_query`."""

from .._sycl_device import SyclDevice

_DEVICE_ID = 0x4251
_GPU_QUERIES = {
    "gpu_slices": 0x4252,
    "gpu_subslices_per_slice": 0x4253,
    "gpu_eu_count_per_subslice": 0x4254,
    "gpu_hw_threads_per_eu": 0x4255,
}


def intel_device_info(dev: SyclDevice, /) -> dict[str, int]:
    """What Intel's drivers say about a device. It is empty for other drivers."""
    if not isinstance(dev, SyclDevice):
        raise TypeError(f"expected a SyclDevice, not {type(dev).__name__}")
    info = {"device_id": dev._raw_info(_DEVICE_ID)}
    if info["device_id"] and dev.is_gpu:
        info["gpu_eu_count"] = dev.max_compute_units
        info |= {name: dev._raw_info(query) for name, query in _GPU_QUERIES.items()}
    return {name: value for name, value in info.items() if value}
