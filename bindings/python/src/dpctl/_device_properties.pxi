# Makers of SyclDevice's many alike properties, one for each kind of getter in the library. Part
# of _sycl_device.pyx.

ctypedef uint32_t (*U32Getter)(c.DPCTLSyclDeviceRef) noexcept nogil
ctypedef uint64_t (*U64Getter)(c.DPCTLSyclDeviceRef) noexcept nogil
ctypedef size_t (*SizeGetter)(c.DPCTLSyclDeviceRef) noexcept nogil
ctypedef const char *(*TextGetter)(c.DPCTLSyclDeviceRef) noexcept nogil
ctypedef size_t *(*ExtentsGetter)(c.DPCTLSyclDeviceRef) noexcept nogil
ctypedef int *(*EnumsGetter)(c.DPCTLSyclDeviceRef, size_t *) noexcept nogil


cdef list take_sizes(size_t *sizes, size_t count):
    try:
        return [item for item in sizes[:count]]
    finally:
        c.DPCTLSize_t_Array_Delete(sizes)


cdef object u32(U32Getter get, str doc):
    return property(lambda device: get((<SyclDevice?>device)._ref), doc=doc)


cdef object u64(U64Getter get, str doc):
    return property(lambda device: get((<SyclDevice?>device)._ref), doc=doc)


cdef object size(SizeGetter get, str doc):
    return property(lambda device: get((<SyclDevice?>device)._ref), doc=doc)


cdef object string(TextGetter get, str doc):
    return property(lambda device: take_text(get((<SyclDevice?>device)._ref)), doc=doc)


cdef object extents(ExtentsGetter get, size_t dims):
    return property(
        lambda device: tuple(take_sizes(get((<SyclDevice?>device)._ref), dims)),
        doc=f"The largest {dims}-dimensional local range. The fastest-varying extent is last.",
    )


cdef object enums(EnumsGetter get, object convert, str doc):
    def read(SyclDevice device not None):
        cdef size_t count = 0
        cdef int *values = get(device._ref, &count)
        return take_enums(values, count, convert)

    return property(read, doc=doc)


cdef object aspect(c.DPCTLSyclAspectType which, str doc):
    return property(
        lambda device: c.DPCTLDevice_HasAspect((<SyclDevice?>device)._ref, which), doc=doc
    )
