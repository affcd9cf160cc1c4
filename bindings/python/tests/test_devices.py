"""Devices, platforms, contexts and queues, against the driver's own answers."""

import ctypes
import threading

import pytest
from support import opencl

import dpctl


def driver_answer(device, query):
    value = ctypes.create_string_buffer(1024)
    handle = ctypes.c_void_p(dpctl.opencl.get_native(device))
    assert opencl().clGetDeviceInfo(handle, query, ctypes.c_size_t(1024), value, None) == 0
    return value


@pytest.mark.parametrize(
    ("name", "query"),
    {
        "vendor_id": 0x1001,
        "max_compute_units": 0x1002,
        "max_work_group_size": 0x1004,
        "preferred_vector_width_short": 0x1007,
        "address_bits": 0x100D,
        "max_mem_alloc_size": 0x1010,
        "image_3d_max_depth": 0x1015,
        "max_parameter_size": 0x1017,
        "max_samplers": 0x1018,
        "mem_base_addr_align": 0x1019,
        "local_mem_size": 0x1023,
        "error_correction_support": 0x1024,
        "is_available": 0x1027,
        "native_vector_width_double": 0x103B,
        "image_max_buffer_size": 0x1040,
    }.items(),
)
def test_numbers_are_the_drivers(name, query):
    device = dpctl.SyclDevice()
    assert getattr(device, name) == int.from_bytes(driver_answer(device, query).raw[:8], "little")


def test_strings_and_enums_are_the_drivers():
    device = dpctl.SyclDevice()
    assert device.version == driver_answer(device, 0x102F).value.decode().strip()
    assert device.backend_version == device.version.split()[1]
    assert (
        device.local_mem_type.name
        == ["none", "local", "global_mem"][driver_answer(device, 0x1022).raw[0]]
    )
    assert (
        device.global_mem_cache_type.name
        == ["none", "read_only", "read_write"][driver_answer(device, 0x101C).raw[0]]
    )
    has_fma = bool(driver_answer(device, 0x101B).raw[0] & 1 << 5)
    assert (dpctl.fp_config.fma in device.single_fp_config) == has_fma


def test_a_context_of_one_device_has_that_devices_atomics():
    device = dpctl.SyclDevice()
    context = dpctl.SyclContext([device])
    assert context.sycl_platform == device.sycl_platform
    for what in ("memory", "fence"):
        for name, least in [
            (f"atomic_{what}_order_capabilities", dpctl.memory_order.relaxed),
            (f"atomic_{what}_scope_capabilities", dpctl.memory_scope.work_item),
        ]:
            assert getattr(context, name) == getattr(device, name)
            assert getattr(context, name)[0] is least


def test_partitions(run_python, test_driver):
    if dpctl.SyclDevice().partition_max_sub_devices < 2:
        pytest.skip("the device cannot be partitioned")
    script = """
        import pytest
        root, ways = dpctl.select_cpu_device(), dpctl.partition_property
        assert ways.partition_by_affinity_domain in root.partition_properties
        assert "numa" in root.partition_affinity_domains
        assert root.partition_type_property is ways.no_partition
        assert root.partition_type_affinity_domain == "not_applicable"

        part = root.create_sub_devices(partition="numa")[0]
        assert part.partition_type_property is ways.partition_by_affinity_domain
        assert part.partition_type_affinity_domain == "numa"
        assert (part.parent_device, part.get_device_id()) == (root, root.get_device_id())
        assert dpctl.get_device_cached_queue(part) is dpctl.get_device_cached_queue(part)
        with pytest.raises(ValueError, match="sub-device"):
            part.filter_string
    """
    run_python(script, **test_driver("numa"))


@pytest.mark.parametrize("partition", [0, [], [0, 1], 1 << 20])
def test_impossible_partitions(partition):
    with pytest.raises(dpctl.SyclSubDeviceCreationError, match=r"\w"):
        dpctl.SyclDevice().create_sub_devices(partition=partition)


def test_a_custom_device_has_a_filter_string_that_works(run_python, test_driver):
    script = """
        device = dpctl.get_devices(device_type="custom")[0]
        assert dpctl.SyclDevice(device.filter_string) == device
    """
    run_python(script, **test_driver("custom=0"))


def test_mistakes_in_selection_are_named():
    with pytest.raises(ValueError, match=r"'gpus'.*accelerator"):
        dpctl.get_devices(device_type="gpus")
    with pytest.raises(dpctl.SyclDeviceCreationError, match="gpus"):
        dpctl.SyclDevice("gpus")
    with pytest.raises(AttributeError, match="fp65"):
        dpctl.select_device_with_aspects("fp65")
    with pytest.raises(ValueError, match="fortran"):
        dpctl.SyclDevice().can_compile("fortran")
    assert not dpctl.has_host_device()
    with pytest.raises(dpctl.SyclDeviceCreationError, match="no host device"):
        dpctl.select_host_device()


def test_a_malformed_selector_variable_is_named(run_python):
    script = """
        import pytest
        with pytest.raises(dpctl.SyclDeviceCreationError, match="ONEAPI_DEVICE_SELECTOR"):
            dpctl.get_devices()
    """
    run_python(script, ONEAPI_DEVICE_SELECTOR="cpu")


def test_a_capsule_is_consumed_once(queue):
    for source in (queue, queue.sycl_context, dpctl.SyclEvent()):
        capsule = source._get_capsule()
        type(source)(capsule)
        with pytest.raises(TypeError, match="used_Sycl"):
            type(source)(capsule)


def test_threads_share_the_cached_queue():
    device, seen = dpctl.SyclDevice(), []
    thread = threading.Thread(target=lambda: seen.append(dpctl.get_device_cached_queue(device)))
    thread.start()
    thread.join()
    assert seen == [dpctl.get_device_cached_queue((dpctl.SyclContext(), device))]


def test_profiling_times_are_zero_without_profiling(queue, clock):
    for name in ("submit", "start", "end"):
        with pytest.warns(RuntimeWarning, match="enable_profiling"):
            assert getattr(queue.submit_barrier(), f"profiling_info_{name}") == 0
    event = dpctl.SyclQueue(property="enable_profiling").submit_barrier()
    assert 0 < event.profiling_info_submit <= event.profiling_info_start <= event.profiling_info_end


@pytest.mark.parametrize("device_timer", ["queue_barrier", "order_manager"])
def test_the_timer_covers_its_blocks_commands(kernels, device_timer, clock):
    queue = dpctl.SyclQueue(property="enable_profiling")
    manager = dpctl.utils.SequentialOrderManager[queue]
    timer = dpctl.SyclTimer(iter([0, 1, 5, 7]).__next__, device_timer, time_scale=1e9)
    spin, out, events = kernels.spin, dpctl.memory.MemoryUSMDevice(4), []
    for _ in range(2):
        with timer(queue):
            events.append(queue.submit_async(spin, [out, 10**6], 1, None, manager.submitted_events))
            manager.add_event_pair([], events[-1])
    busy = sum(event.profiling_info_end - event.profiling_info_start for event in events)
    assert timer.dt.host_dt == 3e9
    assert timer.dt.device_dt >= busy > 0
    assert timer.dt == timer.dt


def test_diagnostics_go_to_a_file(tmp_path):
    logging = dpctl._diagnostics.syclinterface_diagnostics("error", tmp_path)
    with logging, pytest.raises(dpctl.SyclDeviceCreationError):
        dpctl.SyclDevice("misspelt")
    assert "misspelt" in (tmp_path / "dpctl.log").read_text()


def test_a_local_rank_picks_among_the_best_devices(run_python):
    script = """
        equals = dpctl.select_default_device().sycl_platform.get_devices()
        assert dpctl.select_local_rank_device() == equals[3 % len(equals)]
        assert dpctl.select_local_rank_device("0") == dpctl.SyclDevice("0")
    """
    run_python(script, POCL_DEVICES="pthread pthread", SLURM_LOCALID="3")
    with pytest.raises(dpctl.SyclDeviceCreationError, match="for local rank 0"):
        dpctl.select_local_rank_device("cuda")
