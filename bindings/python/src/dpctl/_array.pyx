"""Typed arrays in tracked memory."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.number cimport PyIndex_Check
from cpython.slice cimport PySlice_GetIndicesEx
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t, uintptr_t

cimport dpctl._backend as c
from dpctl._ffi cimport checked
from dpctl._lender cimport Lender, lender_of
from dpctl._pending cimport SLICE_NS, conclude, wait_until_ended
from dpctl._sycl_event cimport SyclEvent
from dpctl._sycl_queue cimport SyclQueue

import io
import numbers
import sys
from operator import index as to_int

import numpy as np

import dpctl
from dpctl import _values
from dpctl._errors import USMAllocationError

include "_layout.pxi"
include "_storage.pxi"
include "_strided.pxi"

cdef object BLANK = object()
cdef dict ELEMENT_TAGS = _values.ELEMENT_TAGS
cdef object BYTE = np.dtype("u1")
# Pickles name `_to_array` and its arguments. Every version that was ever written must load.
cdef int PICKLE_VERSION = 1
# DLPack's kDLCPU, and kDLExtDev, which no consumer takes for memory that it can reach.
cdef tuple DLPACK_CPU = (1, 0), DLPACK_OTHER = (12, 0)


cdef Array assemble(
    Storage storage, SyclQueue queue, object dtype, tuple shape, tuple strides, size_t offset
):
    if len(shape) > MAX_AXES:
        raise ValueError(f"an Array has at most {<int>MAX_AXES} axes, not {len(shape)}")
    cdef Array array = Array.__new__(Array, BLANK)
    array.storage, array.sycl_queue = storage, queue
    array.dtype, array.shape, array.strides, array.itemsize = dtype, shape, strides, dtype.itemsize
    array.range.memory, array.range.bytes = storage.ref, count_of(shape) * array.itemsize
    # An empty view's first element may lie outside the memory.
    array.range.offset = offset if array.range.bytes else 0
    array.is_c_contiguous = is_c_contiguous(shape, strides, array.itemsize)
    array.tag = ELEMENT_TAGS.get(dtype, c.DPCTL_RAW_KERNEL_ARG)
    return array


cdef Array view_of(Array base, object dtype, tuple shape, tuple strides, Py_ssize_t offset):
    """A view whose first element is `offset` bytes after that of `base`."""
    if dtype is not base.dtype and dtype.subdtype is not None:
        dtype, inner = dtype.subdtype
        shape, strides = shape + inner, strides + c_strides(inner, dtype.itemsize)
    return assemble(
        base.storage, base.sycl_queue, dtype, shape, strides, base.range.offset + offset
    )


cdef Array new_array(SyclQueue queue, object shape, object dtype, object kind):
    dtype = _values.array_dtype(dtype)
    cdef tuple extents = read_shape(shape) + dtype.shape
    dtype = dtype.base
    span = dtype.itemsize
    for extent in extents:
        if extent < 0:
            raise ValueError(f"the shape {extents} has a negative extent")
        # Even an empty array's strides must fit.
        span *= extent or 1
    if span > sys.maxsize:
        raise ValueError(f"an array of shape {extents} and dtype {dtype} is too large to address")
    cdef Storage storage = allocate(queue, count_of(extents) * dtype.itemsize, kind)
    return assemble(storage, queue, dtype, extents, c_strides(extents, dtype.itemsize), 0)


cdef Array upload(SyclQueue queue, object values, object kind):
    if not isinstance(values, Array):
        values = np.asarray(values)
    cdef Array array = new_array(queue, values.shape, _values.native(values.dtype), kind)
    array.assign(values)
    return array


cdef Array select(Array array, object index):
    if isinstance(index, str) and array.dtype.names is not None:
        if index not in array.dtype.fields:
            raise ValueError(f"there is no field {index!r} among {', '.join(array.dtype.names)}")
        dtype, offset = array.dtype.fields[index][:2]
        return view_of(array, _values.array_dtype(dtype), array.shape, array.strides, offset)
    shape, strides, offset = indexed(array.shape, array.strides, index)
    return view_of(array, array.dtype, shape, strides, offset)


@cython.final
@cython.no_gc
cdef class Array:
    """Elements of one NumPy `dtype`, with a shape and strides, in device, shared or host memory.

    It comes from a queue's `empty`, `zeros`, `full` or `upload`. Indexing with integers, slices,
    `...`, None or a field's name gives a view. `array[index] = values` takes a scalar, an ndarray
    or an Array, and broadcasts as NumPy does. There is no arithmetic: that is for kernels.

    Commands that use an array wait for the earlier ones that they conflict with, on any queue of
    its context, so it needs no events. Dropping it never blocks.
    """

    def __cinit__(self, token=None, *args, **options):
        if token is not BLANK:
            raise TypeError("an Array comes from a queue's empty, zeros, full or upload")

    @property
    def kind(self):
        """The kind of its memory: "device", "shared" or "host"."""
        return KIND_NAMES[self.storage.kind]

    @property
    def ndim(self):
        """How many axes it has."""
        return len(self.shape)

    @property
    def size(self):
        """How many elements it has."""
        return self.range.bytes // self.itemsize

    @property
    def nbytes(self):
        """The size of all its elements, in bytes."""
        return self.range.bytes

    @property
    def T(self):
        """A view with the axes in reverse order."""
        return view_of(self, self.dtype, self.shape[::-1], self.strides[::-1], 0)

    def __repr__(self):
        # It shows no values, so that a debugger or a log never waits for the device.
        strides = "" if self.is_c_contiguous else f", strides {self.strides}"
        return (
            f"<dpctl.Array of {self.dtype}, shape {self.shape}{strides}, "
            f"in {self.kind} memory of {self.sycl_queue.name}>"
        )

    def __str__(self):
        return str(download(self))

    def __format__(self, spec):
        return format(download(self), spec)

    def __len__(self):
        if not self.shape:
            raise TypeError("an Array with no axes has no length: item() gives its value")
        return self.shape[0]

    def __iter__(self):
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index):
        return select(self, index)

    def __setitem__(self, index, value):
        select(self, index).assign(value)

    cdef int assign(self, object value) except -1:
        if not isinstance(value, Array):
            return copy_from_host(self, _values.assigned(value, self.dtype))
        cdef Array values = <Array>value
        if values.dtype is not self.dtype and values.dtype != self.dtype:
            raise TypeError(
                f"cannot assign an Array of {values.dtype} to one of {self.dtype}: convert it "
                "with a kernel, or assign its numpy()"
            )
        if c.DPCTLContext_AreEq(values.sycl_queue._context._ref, self.sycl_queue._context._ref):
            return copy_from_array(self, values)
        return copy_from_host(self, download(values))

    def reshape(self, *shape):
        """A view with another shape, one of whose extents may be -1.

        It never copies: where NumPy would, this raises `ValueError`.
        """
        target = resolve_shape(read_shape(shape[0] if len(shape) == 1 else shape), self.size)
        strides = reshaped(self.shape, self.strides, self.itemsize, target)
        if strides is None:
            raise ValueError(
                f"a view of shape {self.shape} and strides {self.strides} cannot take the shape "
                f"{target} in place: reshape its copy()"
            )
        return view_of(self, self.dtype, target, strides, 0)

    def view(self, dtype):
        """A view of the same bytes as another dtype. If its size differs, so does the last axis."""
        dtype = _values.array_dtype(dtype)
        if dtype.itemsize == self.itemsize:
            return view_of(self, dtype, self.shape, self.strides, 0)
        problem = f"cannot view {self.dtype} as {dtype}, which has another size:"
        if not self.shape:
            raise ValueError(f"{problem} the array has no axis to resize")
        if self.size and not is_c_contiguous(self.shape[-1:], self.strides[-1:], self.itemsize):
            raise ValueError(f"{problem} the last axis is not contiguous")
        if dtype.itemsize < self.itemsize and self.itemsize % dtype.itemsize:
            raise ValueError(f"{problem} the smaller size does not divide the larger")
        extent, rest = divmod(self.shape[-1] * self.itemsize, dtype.itemsize)
        if rest:
            raise ValueError(f"{problem} the last axis would have {rest} bytes left over")
        shape, strides = self.shape[:-1] + (extent,), self.strides[:-1] + (dtype.itemsize,)
        return view_of(self, dtype, shape, strides, 0)

    def copy(self):
        """A C-contiguous copy, in the same kind of memory. It returns at once."""
        return upload(self.sycl_queue, self, self.kind)

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        return self.copy()

    def __reduce__(self):
        file = io.BytesIO()
        np.save(file, download(self), allow_pickle=False)
        return _to_array, (PICKLE_VERSION, self.kind, file.getvalue())

    def numpy(self):
        """Waits for the commands that write it, and gives a copy of its values.

        Raises `RuntimeError` if one of those commands failed.
        """
        return download(self)

    def item(self):
        """Like `numpy`, for an array of one element, which it gives as a Python value."""
        if self.size != 1:
            raise ValueError(f"an Array of shape {self.shape} is not a single value")
        return download(self).item()

    def __bool__(self):
        return bool(self.item())

    def __int__(self):
        return int(self.item())

    def __float__(self):
        return float(self.item())

    def __complex__(self):
        return complex(self.item())

    def __eq__(self, other):
        # Python would compare identities, so that `array[0] == 0` were always False.
        if isinstance(other, (numbers.Number, Array, list, tuple)) and other is not self:
            raise TypeError("an Array has no comparisons: compare its item() or its numpy()")
        return NotImplemented

    def __hash__(self):
        return object.__hash__(self)

    def __array__(self, dtype=None, copy=None):
        """For `np.asarray`: waits, then gives a view of shared or host memory, or else a copy."""
        if self.storage.kind == c.DPCTL_USM_DEVICE and copy is False:
            raise ValueError('NumPy cannot view device memory: allow a copy, or use kind="shared"')
        if self.storage.kind == c.DPCTL_USM_DEVICE or copy or not self.size:
            values = download(self)
        else:
            loan = self.storage.settle().lend(self.storage)
            values = np.ndarray(self.shape, self.dtype, loan, self.range.offset, self.strides)
        if copy is False and dtype is not None and dtype != self.dtype:
            raise ValueError(f"converting {self.dtype} to {np.dtype(dtype)} needs a copy")
        return np.asarray(values, dtype)

    def __dlpack_device__(self):
        """The CPU for shared and host memory. Device memory is on no device that DLPack knows."""
        return DLPACK_OTHER if self.storage.kind == c.DPCTL_USM_DEVICE else DLPACK_CPU

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Waits, then gives a CPU tensor. That of a device array is a copy, made on request."""
        if dl_device is not None and tuple(dl_device) != DLPACK_CPU:
            raise BufferError(f"an Array goes out to the CPU only, not to the device {dl_device}")
        is_copy_allowed = copy or (copy is None and dl_device is not None)
        if self.storage.kind == c.DPCTL_USM_DEVICE and not is_copy_allowed:
            raise BufferError(
                'device memory goes out only as a copy: pass copy=True, or use kind="shared"'
            )
        values = self.__array__(copy=copy or None)
        if np.lib.NumpyVersion(np.__version__) < "2.1.0":
            return values.__dlpack__(stream=stream)
        return values.__dlpack__(stream=stream, max_version=max_version)

    @property
    def __sycl_usm_array_interface__(self):
        """Waits for all the commands that use its memory, then describes it by its address."""
        if any([stride % self.itemsize for stride in self.strides]):
            raise ValueError(f"the strides {self.strides} are not whole elements of {self.dtype}")
        strides = tuple([stride // self.itemsize for stride in self.strides])
        return {
            "data": (<uintptr_t>self.storage.lend_for_good() + self.range.offset, True),
            "shape": self.shape,
            "strides": None if self.is_c_contiguous else strides,
            "typestr": self.dtype.str,
            "version": 1,
            "syclobj": self.sycl_queue,
        }


def _to_array(version, *fields):
    """Loads a pickle onto the default device."""
    if version > PICKLE_VERSION:
        raise ValueError(f"this pickle's format is version {version}, which needs a newer dpctl-rs")
    kind, data = fields
    queue = dpctl.get_device_cached_queue(dpctl.SyclDevice())
    return upload(queue, np.load(io.BytesIO(data), allow_pickle=False), kind)
