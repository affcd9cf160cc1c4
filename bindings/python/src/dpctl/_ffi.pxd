from libc.stdint cimport uintptr_t


cdef class HostBuffer:
    cdef Py_buffer view


cdef object failure(object kind)
cdef uintptr_t checked(const void *result, object kind) except 0
cdef str take_text(const char *text)
cdef bytes c_string(object text, str what)
cdef tuple take_enums(int *values, size_t count, object convert)
cdef object make_capsule(void *handle, const char *name)
cdef void *take_capsule(object capsule, const char *name) except? NULL
cdef HostBuffer host_buffer(object source, bint writable)
cdef int warn(str message) except -1
cdef uintptr_t native_handle(object handle) except? 0
cdef int refuse_extras(object instance, tuple extra, dict unknown) except -1
