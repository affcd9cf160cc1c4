# Mistakes with typed arrays in the copies and fills that count bytes or take a `dtype`. Part of
# _sycl_queue.pyx.
#
# These calls move bytes, and a program may rely on that. So they refuse only what is certainly
# wrong, and warn of the rest.


cdef bint has_wide_elements(Span span) except -1:
    return span.dtype is not None and span.dtype.itemsize > 1


cdef int check_stated_type(Span span, str role, object stated, bint may_be_meant) except -1:
    """Compares an array with the `dtype` of a copy or fill, which is `...` if none was given."""
    if not has_wide_elements(span):
        return 0
    if stated is ...:
        return warn(
            f"the {role} holds {span.dtype}, but with no dtype the count is of single bytes: "
            f'pass dtype="{span.dtype.str[1:]}", or dtype="u1" if bytes are meant'
        )
    wanted = np.dtype(stated)
    if wanted.itemsize == 1 or _values.is_alike(span.dtype, wanted):
        return 0
    problem = f"the {role} holds {span.dtype}, but the dtype is {wanted}"
    if not span.dtype.isnative:
        problem += ", which has another byte order"
    elif span.dtype.kind != wanted.kind or wanted.kind not in "fc":
        may_be_meant = True
    problem += ": convert the array, or pass its own dtype"
    if not may_be_meant:
        raise TypeError(problem)
    return warn(problem)


cdef int check_copy(Span to, Span source, object stated) except -1:
    """`stated` is the copy's `dtype`, or None for a copy that has no such parameter."""
    cdef bint both_typed = has_wide_elements(to) and has_wide_elements(source)
    cdef bint same_type = both_typed and _values.is_alike(to.dtype, source.dtype)
    if stated is not None:
        check_stated_type(source, "source", stated, same_type)
        if not same_type and not (both_typed and stated is ...):
            check_stated_type(to, "destination", stated, False)
    elif both_typed and not same_type:
        warn(
            f"the source holds {source.dtype} and the destination {to.dtype}, and a copy of bytes "
            "converts nothing: convert the source, or view both as one type"
        )
    elif not same_type:
        for span in (to, source):
            if has_wide_elements(span) and not (<Span>span).dtype.isnative:
                warn(
                    f"{(<Span>span).dtype} is not in the device's byte order, and a copy of bytes "
                    "converts nothing: use queue.upload, or view the array as bytes"
                )
    if to.order is not None and source.order is not None and to.order != source.order:
        warn(
            "the source and the destination store their axes in different orders, so a copy of "
            "bytes moves the values to other indices: use np.ascontiguousarray, or assign to a "
            "dpctl.Array"
        )
    return 0
