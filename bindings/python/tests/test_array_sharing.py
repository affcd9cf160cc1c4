"""Arrays in other hands: NumPy, DLPack, and the calls that work on bytes."""

import gc

import numpy as np
import pytest
from support import UsmArray

import dpctl
from dpctl.memory import as_usm_memory

HOST_KINDS = ["shared", "host"]


@pytest.mark.parametrize("share", [np.asarray, np.from_dlpack])
@pytest.mark.parametrize("kind", HOST_KINDS)
def test_numpy_views_shared_and_host_memory(queue, kernels, gate, kind, share):
    array = queue.upload(np.arange(6, dtype="i4").reshape(2, 3), kind)
    queue.launch(kernels.add, 6, array, 10, after=gate.event)
    gate.open_soon()
    view = share(array.T[1:])
    assert view.tolist() == [[11, 14], [12, 15]]
    view[0, 0] = 50
    queue.launch(kernels.add, 6, array, 1).wait()
    assert (view[0, 0], array[0, 1].item()) == (51, 51)

    del array
    gc.collect()
    queue.full((2, 3), -1, "i4", kind).numpy()
    assert view[0, 0] == 51


def test_numpy_gets_a_copy_where_it_asks_for_one_or_needs_one(queue, kind):
    array = queue.full(2, 1, "i4", kind)
    array.numpy()[:] = np.array(array)[:] = 2
    assert np.asarray(array, "f8").tolist() == [1, 1]
    assert np.asarray(array[:0]).shape == (0,)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(array, "i4" if kind == "device" else "f8", copy=False)


def test_dlpack_names_no_device_but_the_cpu(queue, kind):
    array = queue.upload([1, 2], kind)
    # 1 is the CPU and 12 is "another". 4 is OpenCL and 14 oneAPI, whose handles these are not.
    assert array.__dlpack_device__() == (12 if kind == "device" else 1, 0)
    with pytest.raises(BufferError, match="CPU only"):
        array.__dlpack__(dl_device=(14, 0), copy=True)
    np.from_dlpack(array, copy=True)[:] = 0
    assert np.from_dlpack(array, device="cpu").tolist() == [1, 2]


def test_dlpack_copies_device_memory_only_on_request(queue):
    for request in ({}, {"copy": False}, {"device": "cpu", "copy": False}):
        with pytest.raises(BufferError, match="copy=True"):
            np.from_dlpack(queue.upload([1, 2]), **request)


def test_pytorch(queue, kernels):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    for kind in HOST_KINDS:
        array = queue.zeros((2, 2), "i4", kind)
        queue.launch(kernels.add, 4, array, 1)
        column = torch.from_dlpack(array[:, 1])
        column += 5
        assert array.numpy().tolist() == [[1, 6], [1, 6]]
    array = queue.upload(torch.arange(6, dtype=torch.float32).reshape(2, 3).T.numpy())
    assert torch.from_dlpack(array.__dlpack__(copy=True)).tolist() == [[0, 3], [1, 4], [2, 5]]
    with pytest.raises(BufferError, match="copy=True"):
        torch.from_dlpack(array)


def test_the_usm_interface_describes_a_view(queue, kind):
    array = queue.upload(np.arange(12, dtype="i2").reshape(3, 4), kind)
    whole, view = array.__sycl_usm_array_interface__, array[::-1, 1::2].__sycl_usm_array_interface__
    assert (whole["strides"], whole["syclobj"]) == (None, queue)
    assert (view["shape"], view["strides"], view["typestr"]) == ((3, 2), (-4, 2), "<i2")
    assert view["data"][0] - whole["data"][0] == 18
    memory = as_usm_memory(array[1])
    assert (memory.get_usm_type(), list(memory.copy_to_host().view("i2"))) == (kind, [4, 5, 6, 7])
    result = np.empty(4, "i2")
    queue.memcpy(result, UsmArray(array[2]), 8)
    assert list(result) == [8, 9, 10, 11]
    with pytest.raises(ValueError, match="whole elements"):
        as_usm_memory(queue.zeros(2, "i1,i4", kind)["f1"])


def test_the_calls_on_bytes_take_arrays_and_keep_their_order(queue, kernels, gate, kind):
    array, result = queue.zeros(4, "i4", kind), np.zeros(4, "i4")
    queue.fill_async(array[1:], 5, 3, [gate.event], "i4")
    queue.submit_async(kernels.add, [array, 1], [4])
    queue.memset_async(array[3:], 0)
    queue.copy_async(array, np.array([9], "i4"), 1, dtype="i4")
    event = queue.memcpy_async(result, array, 16)
    gate.open()
    event.wait()
    queue.prefetch(array)
    assert list(result) == [9, 6, 6, 0]
    with pytest.raises(ValueError, match="not contiguous"):
        queue.memset(array[::2], 0)
    with pytest.raises(ValueError, match="do not fit"):
        queue.memcpy(array[:2], result, 12)


@pytest.mark.parametrize("view_of", [np.asarray, as_usm_memory, lambda a: np.asarray(a).data])
def test_a_command_on_a_view_of_an_array_is_ordered_with_the_array(queue, kernels, gate, view_of):
    array = queue.zeros(4, "i4", "shared")
    queue.submit_async(kernels.add, [view_of(array[2:]), 1], [2], None, [gate.event])
    later = dpctl.SyclQueue().launch(kernels.add, 4, array, 10)
    with pytest.raises(TimeoutError):
        later.wait(timeout=0.02)
    gate.open()
    assert list(array.numpy()) == [10, 10, 11, 11]
