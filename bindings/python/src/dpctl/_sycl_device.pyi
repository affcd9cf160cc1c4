from collections.abc import Iterable
from typing import Final, Literal

from typing_extensions import Self

from . import enum_types
from ._sycl_platform import SyclPlatform

class SyclDevice:
    def __new__(cls, arg: str | SyclDevice | None = None) -> Self: ...
    def addressof_ref(self) -> int: ...
    def can_compile(self, language: str) -> bool: ...
    def print_device_info(self) -> None: ...
    def get_filter_string(
        self, include_backend: bool = True, include_device_type: bool = True
    ) -> str: ...
    def get_device_id(self) -> int: ...
    def get_unpartitioned_parent_device(self) -> SyclDevice: ...
    def create_sub_devices(self, *, partition: int | Iterable[int] | str) -> list[SyclDevice]: ...
    def component_devices(self) -> list[SyclDevice]: ...
    def can_access_peer(
        self,
        peer: SyclDevice,
        value: Literal["access_supported", "atomics_supported"] = "access_supported",
    ) -> bool: ...
    def enable_peer_access(self, peer: SyclDevice) -> None: ...
    def disable_peer_access(self, peer: SyclDevice) -> None: ...
    def _raw_info(self, query: int) -> int: ...

    backend: Final[enum_types.backend_type]
    device_type: Final[enum_types.device_type]
    sycl_platform: Final[SyclPlatform]
    parent_device: Final[SyclDevice | None]
    composite_device: Final[SyclDevice | None]
    filter_string: Final[str]
    default_selector_score: Final[int]
    is_available: Final[bool]
    error_correction_support: Final[bool]
    sub_group_independent_forward_progress: Final[bool]
    sub_group_sizes: Final[list[int]]
    max_work_item_sizes: Final[tuple[int, int, int]]
    global_mem_cache_type: Final[enum_types.global_mem_cache_type]
    local_mem_type: Final[enum_types.local_mem_type]
    partition_type_property: Final[enum_types.partition_property]
    partition_type_affinity_domain: Final[str]
    name: Final[str]
    vendor: Final[str]
    version: Final[str]
    backend_version: Final[str]
    driver_version: Final[str]
    memory_tier: Final[str]
    vendor_id: Final[int]
    address_bits: Final[int]
    max_compute_units: Final[int]
    max_clock_frequency: Final[int]
    max_work_item_dims: Final[int]
    max_work_group_size: Final[int]
    max_num_sub_groups: Final[int]
    max_parameter_size: Final[int]
    max_mem_alloc_size: Final[int]
    mem_base_addr_align: Final[int]
    global_mem_size: Final[int]
    local_mem_size: Final[int]
    global_mem_cache_size: Final[int]
    global_mem_cache_line_size: Final[int]
    profiling_timer_resolution: Final[int]
    partition_max_sub_devices: Final[int]
    max_samplers: Final[int]
    max_read_image_args: Final[int]
    max_write_image_args: Final[int]
    image_max_buffer_size: Final[int]
    image_2d_max_width: Final[int]
    image_2d_max_height: Final[int]
    image_3d_max_width: Final[int]
    image_3d_max_height: Final[int]
    image_3d_max_depth: Final[int]
    preferred_vector_width_char: Final[int]
    preferred_vector_width_short: Final[int]
    preferred_vector_width_int: Final[int]
    preferred_vector_width_long: Final[int]
    preferred_vector_width_float: Final[int]
    preferred_vector_width_double: Final[int]
    preferred_vector_width_half: Final[int]
    native_vector_width_char: Final[int]
    native_vector_width_short: Final[int]
    native_vector_width_int: Final[int]
    native_vector_width_long: Final[int]
    native_vector_width_float: Final[int]
    native_vector_width_double: Final[int]
    native_vector_width_half: Final[int]
    max_work_item_sizes1d: Final[tuple[int]]
    max_work_item_sizes2d: Final[tuple[int, int]]
    max_work_item_sizes3d: Final[tuple[int, int, int]]
    half_fp_config: Final[tuple[enum_types.fp_config, ...]]
    single_fp_config: Final[tuple[enum_types.fp_config, ...]]
    double_fp_config: Final[tuple[enum_types.fp_config, ...]]
    atomic_memory_order_capabilities: Final[tuple[enum_types.memory_order, ...]]
    atomic_memory_scope_capabilities: Final[tuple[enum_types.memory_scope, ...]]
    atomic_fence_order_capabilities: Final[tuple[enum_types.memory_order, ...]]
    atomic_fence_scope_capabilities: Final[tuple[enum_types.memory_scope, ...]]
    partition_properties: Final[tuple[enum_types.partition_property, ...]]
    partition_affinity_domains: Final[tuple[str, ...]]
    has_aspect_cpu: Final[bool]
    has_aspect_gpu: Final[bool]
    has_aspect_accelerator: Final[bool]
    has_aspect_custom: Final[bool]
    has_aspect_fp16: Final[bool]
    has_aspect_fp64: Final[bool]
    has_aspect_atomic64: Final[bool]
    has_aspect_image: Final[bool]
    has_aspect_online_compiler: Final[bool]
    has_aspect_online_linker: Final[bool]
    has_aspect_queue_profiling: Final[bool]
    has_aspect_usm_device_allocations: Final[bool]
    has_aspect_usm_host_allocations: Final[bool]
    has_aspect_usm_shared_allocations: Final[bool]
    has_aspect_usm_system_allocations: Final[bool]
    has_aspect_usm_atomic_host_allocations: Final[bool]
    has_aspect_usm_atomic_shared_allocations: Final[bool]
    has_aspect_host_debuggable: Final[bool]
    has_aspect_emulated: Final[bool]
    has_aspect_is_component: Final[bool]
    has_aspect_is_composite: Final[bool]
    has_aspect_ext_oneapi_ipc_memory: Final[bool]
    is_cpu: Final[bool]
    is_gpu: Final[bool]
    is_accelerator: Final[bool]

def get_devices(
    backend: str | enum_types.backend_type = ..., device_type: str | enum_types.device_type = ...
) -> list[SyclDevice]: ...
def get_num_devices(
    backend: str | enum_types.backend_type = ..., device_type: str | enum_types.device_type = ...
) -> int: ...
def get_composite_devices() -> list[SyclDevice]: ...
def select_default_device() -> SyclDevice: ...
def select_cpu_device() -> SyclDevice: ...
def select_gpu_device() -> SyclDevice: ...
def select_accelerator_device() -> SyclDevice: ...
