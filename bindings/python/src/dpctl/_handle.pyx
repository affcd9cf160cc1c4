"""What the `copy` and `pickle` modules do with objects that stand for something in the library."""


cdef class _Handle:
    """An object that never changes what it refers to, and so is its own copy, as a function is."""

    def __copy__(self):
        return self

    def __deepcopy__(self, memo):
        return self

    def __reduce__(self):
        raise TypeError(
            f"cannot pickle a {type(self).__name__}, which is valid only in this process: send "
            "what it was made from, such as a filter string or a kernel's source"
        )
