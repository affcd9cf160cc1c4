# It has no fields and no C methods, so that it adds nothing to the layouts of its subclasses.
cdef class _Handle:
    pass
