"""Sharing with another OpenCL library, PyOpenCL."""

import os

import numpy as np
import pyopencl as cl
import pytest
from support import Kernels, build, shared

import dpctl
from dpctl import opencl

pytestmark = [
    pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning"),
    pytest.mark.skipif(
        "DPCTL_OPENCL_LIBRARY" in os.environ,
        reason="PyOpenCL would bypass the test driver, whose memory it cannot then reach",
    ),
]

# On PoCL 7, PyOpenCL's own loader crashes on objects that were made before its first call.
cl.get_platforms()

DOUBLE = "kernel void twice(global int *data) { data[get_global_id(0)] *= 2; }"


@pytest.fixture
def theirs():
    """A queue that PyOpenCL made, in a context of its own."""
    device = cl.Device.from_int_ptr(opencl.get_native(dpctl.SyclDevice()))
    # Intel's driver invalidates a context with its last reference, even if a queue remains.
    context = cl.Context([device])
    yield cl.CommandQueue(context)
    del context


def test_both_libraries_work_on_our_memory_in_one_queue():
    queue = dpctl.SyclQueue(property="in_order")
    their_queue = cl.CommandQueue.from_int_ptr(opencl.get_native(queue, retain=True), retain=False)
    assert their_queue.context.int_ptr == opencl.get_native(queue.sycl_context)
    twice = cl.Program(their_queue.context, DOUBLE).build().twice
    add, data = build(queue).add, shared(queue, range(64))
    view = cl.Buffer.from_int_ptr(opencl.create_buffer_view(data.base), retain=False)

    queue.submit_async(add, [data, 1], [64])
    twice(their_queue, (64,), None, view)
    queue.submit(add, [data, 3], [64])
    assert list(data) == [(value + 1) * 2 + 3 for value in range(64)]


def test_their_queue_program_buffer_and_events(theirs):
    queue = opencl.make_queue(theirs.int_ptr)
    assert queue.is_in_order
    assert queue == opencl.make_queue(theirs.int_ptr)
    assert queue.sycl_context == opencl.make_context(theirs.context.int_ptr)
    assert queue.sycl_device == opencl.make_device(theirs.device.int_ptr)
    assert queue.sycl_device.sycl_platform == opencl.make_platform(theirs.device.platform.int_ptr)

    program = cl.Program(theirs.context, DOUBLE).build()
    kernel, values = program.twice, np.arange(4, dtype="i4")
    buffer = cl.Buffer(theirs.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    gate = cl.UserEvent(theirs.context)
    event = opencl.make_event(gate.int_ptr)
    bundle = opencl.make_kernel_bundle(program.int_ptr)
    for twice in (opencl.make_kernel(kernel.int_ptr), Kernels(bundle).twice):
        event = queue.submit_async(twice, [opencl.BufferArg(buffer.int_ptr)], [4], None, [event])
    gate.set_status(cl.command_execution_status.COMPLETE)
    launch = cl.Event.from_int_ptr(opencl.get_native(event))
    cl.enqueue_copy(cl.CommandQueue(theirs.context), values, buffer, wait_for=[launch])
    assert list(values) == [0, 4, 8, 12]


def test_an_object_can_stand_for_its_handle_and_may_be_a_temporary(theirs):
    queue = opencl.make_queue(theirs)
    assert queue.sycl_context == opencl.make_context(theirs.context)
    assert queue.sycl_device == opencl.make_device(theirs.device)
    assert queue.sycl_device.sycl_platform == opencl.make_platform(theirs.device.platform)
    marker = opencl.make_event(cl.enqueue_marker(theirs))
    theirs.flush()
    bundle = opencl.make_kernel_bundle(cl.Program(theirs.context, DOUBLE).build())
    assert bundle.has_sycl_kernel("twice")
    twice = opencl.make_kernel(cl.Program(theirs.context, DOUBLE).build().twice)
    values = np.arange(4, dtype="i4")
    buffer = cl.Buffer(theirs.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    queue.launch(twice, 4, opencl.BufferArg(buffer), after=marker)
    cl.enqueue_copy(theirs, values, buffer)
    assert list(values) == [0, 2, 4, 6]
    with pytest.raises(TypeError, match="int_ptr"):
        opencl.make_event("text")


def test_our_kernels_and_programs_are_theirs_too(kernels):
    add = kernels.add
    assert cl.Kernel.from_int_ptr(opencl.get_native(add)).function_name == "add"
    program = cl.Program.from_int_ptr(opencl.get_native(kernels.bundle))
    assert "add" in program.kernel_names.split(";")


def test_the_device_manager(theirs):
    device, context = theirs.device.int_ptr, theirs.context.int_ptr
    default = opencl.get_context()
    with pytest.raises(ValueError, match=r"\w"):
        opencl.set_device_context(device, context)
    with pytest.raises(ValueError, match="context"):
        opencl.add_device_context(device, default, theirs.int_ptr)

    opencl.add_device_context(device, context, theirs.int_ptr)
    opencl.set_device_context(device, context)
    active = opencl.get_device_id(), opencl.get_context(), opencl.get_queue()
    assert active == (device, context, theirs.int_ptr)
    assert opencl.get_sycl_queue() == opencl.make_queue(theirs.int_ptr)
    assert opencl.get_device_type() & theirs.device.type
    names = {"Portable": "POCL", "Intel(R)": "INTEL", "NVIDIA": "NVIDIA", "AMD": "AMD"}
    name = names.get(theirs.device.platform.name.split()[0], "UNKNOWN")
    assert opencl.get_platform() is opencl.PLATFORM[name]
    with pytest.raises(ValueError, match="active"):
        opencl.delete_device_context(device, context)

    opencl.set_device_id(device)
    assert opencl.get_context() == default
    opencl.delete_device_context(device, context)
    assert theirs.context.devices == [theirs.device]


def test_null_handles_and_other_objects_are_refused():
    with pytest.raises(dpctl.SyclQueueCreationError, match=r"(?i)null"):
        opencl.make_queue(0)
    with pytest.raises(TypeError, match="no OpenCL handle"):
        opencl.get_native(3)
