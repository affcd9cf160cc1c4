# The arithmetic of shapes and strides, by NumPy's rules. Strides and offsets count bytes. Part of
# _array.pyx.

cdef enum:
    # The most that NumPy and the library's strided copies take.
    MAX_AXES = 64


cdef tuple read_shape(object shape):
    """A tuple of integers, from one integer or a sequence of them."""
    if type(shape) is int:
        return (shape,)
    try:
        if hasattr(shape, "__len__") and getattr(shape, "ndim", 1):
            return tuple([to_int(extent) for extent in shape])
        return (to_int(shape),)
    except TypeError:
        raise TypeError(f"a shape is an integer or a sequence of them, not {shape!r}") from None


cdef object count_of(tuple shape):
    count = 1
    for extent in shape:
        count *= extent
    return count


cdef tuple c_strides(tuple shape, object itemsize):
    """The strides of a C-contiguous array."""
    cdef list strides = []
    for extent in reversed(shape):
        strides.append(itemsize)
        itemsize *= extent or 1
    strides.reverse()
    return tuple(strides)


cdef bint is_c_contiguous(tuple shape, tuple strides, Py_ssize_t itemsize) except -1:
    cdef Py_ssize_t axis, extent
    if 0 in shape:
        return True
    for axis in reversed(range(len(shape))):
        extent = shape[axis]
        if extent != 1 and <Py_ssize_t>strides[axis] != itemsize:
            return False
        itemsize *= extent
    return True


cdef Py_ssize_t position(object index, Py_ssize_t axis, Py_ssize_t extent) except -1:
    """Where an integer index points, counting from the start of its axis."""
    if type(index) is not int:
        # NumPy takes a Boolean for a mask, and an array for a list of positions.
        is_mask = isinstance(index, bool) or getattr(index, "dtype", None) == np.bool_
        if is_mask or getattr(index, "ndim", 0) or not PyIndex_Check(index):
            raise IndexError(
                "an Array is indexed by integers, slices, `...` and None, not by "
                f"{type(index).__name__}: gather with a kernel, or index its numpy()"
            )
        index = to_int(index)
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis}, of extent {extent}")
    return index + extent if index < 0 else index


cdef tuple indexed(tuple shape, tuple strides, object index):
    """The shape, the strides and the added offset of the view that a basic index selects."""
    cdef tuple items = tuple(index) if isinstance(index, tuple) else (index,)
    cdef Py_ssize_t ellipses = 0, skipped = len(shape), axis = 0, offset = 0
    cdef Py_ssize_t start, stop, step, count, stride
    for item in items:
        if item is Ellipsis:
            ellipses += 1
        elif item is not None:
            skipped -= 1
    if ellipses > 1:
        raise IndexError("an index can have only one `...`")
    if skipped < 0:
        raise IndexError(f"{len(shape) - skipped} indices are too many for the shape {shape}")

    cdef list new_shape = [], new_strides = []
    for item in items:
        if item is None:
            new_shape.append(1)
            new_strides.append(0)
        elif item is Ellipsis:
            new_shape += shape[axis:axis + skipped]
            new_strides += strides[axis:axis + skipped]
            axis += skipped
        else:
            stride = strides[axis]
            if type(item) is slice:
                PySlice_GetIndicesEx(item, shape[axis], &start, &stop, &step, &count)
                new_shape.append(count)
                # A step past the end is never taken, and could overflow.
                new_strides.append(stride * step if count > 1 else stride)
                offset += stride * start if count else 0
            else:
                offset += stride * position(item, axis, shape[axis])
            axis += 1
    return tuple(new_shape) + shape[axis:], tuple(new_strides) + strides[axis:], offset


cdef tuple broadcast(tuple shape, tuple strides, tuple target):
    """The strides that repeat an array of `shape` until it has the shape `target`."""
    if shape == target:
        return strides
    cdef list result = [0] * len(target)
    cdef Py_ssize_t back
    for back in range(1, len(shape) + 1):
        if shape[-back] == 1:
            continue
        if back > len(target) or shape[-back] != target[-back]:
            raise ValueError(f"cannot broadcast values of shape {shape} to the shape {target}")
        result[-back] = strides[-back]
    return tuple(result)


cdef tuple resolve_shape(tuple shape, object count):
    """Replaces an extent of -1 so that the shape has `count` elements."""
    known = count_of(tuple([extent for extent in shape if extent != -1]))
    resolved = shape
    if shape.count(-1) == 1 and known > 0:
        resolved = tuple([count // known if extent == -1 else extent for extent in shape])
    if min(resolved, default=0) < 0 or count_of(resolved) != count:
        raise ValueError(f"{count} elements cannot take the shape {shape}")
    return resolved


cdef object reshaped(tuple shape, tuple strides, object itemsize, tuple target):
    """The strides that visit the same elements in the same order in a new shape, or None."""
    if is_c_contiguous(shape, strides, itemsize):
        return c_strides(target, itemsize)
    # From the last axis to the first, the new axes divide up runs of evenly spaced elements.
    cdef list old = [pair for pair in zip(shape, strides) if pair[0] != 1], result = []
    left, stride = old.pop()
    for extent in reversed(target):
        if left == 1 and old:
            left, stride = old.pop()
        while left % extent:
            outer_extent, outer_stride = old.pop()
            if outer_stride != stride * left:
                return None
            left *= outer_extent
        result.append(stride)
        left, stride = left // extent, stride * extent
    return tuple(reversed(result))
