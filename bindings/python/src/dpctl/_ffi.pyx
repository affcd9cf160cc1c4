"""Conversions at the boundary with the C library: errors, strings, lists, capsules, buffers."""

cimport cython
from cpython.buffer cimport (
    PyBUF_ANY_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cpython.number cimport PyIndex_Check
from cpython.pycapsule cimport (
    PyCapsule_GetPointer,
    PyCapsule_IsValid,
    PyCapsule_New,
    PyCapsule_SetName,
)
from libc.stdint cimport uintptr_t
from libc.string cimport strchr, strcmp

cimport dpctl._backend as c

import warnings


cdef object failure(object kind):
    """An exception of `kind` that says why this thread's last call failed."""
    return kind(c.DPCTLError_GetLastMessage().decode("utf-8", "replace"))


cdef uintptr_t checked(const void *result, object kind) except 0:
    """Raises `kind` if a call's `result` is NULL, and otherwise returns it as a number."""
    if result == NULL:
        raise failure(kind)
    return <uintptr_t>result


cdef int warn(str message) except -1:
    """Warns of a likely mistake. By default, Python shows that once for each line of the caller."""
    warnings.warn(message, RuntimeWarning)
    return 0


cdef int refuse_extras(object instance, tuple extra, dict unknown) except -1:
    """Refuses a constructor's surplus arguments. Cython's own message would name `__cinit__`."""
    if not extra and not unknown:
        return 0
    import inspect

    kind = type(instance)
    surplus = f"argument {next(iter(unknown))!r}" if unknown else f"place for {extra[0]!r}"
    raise TypeError(f"{kind.__name__}{inspect.signature(kind)} has no {surplus}")


cdef uintptr_t native_handle(object handle) except? 0:
    """An OpenCL handle, from a number or from an object that has one as its `int_ptr`."""
    number = getattr(handle, "int_ptr", handle)
    if not PyIndex_Check(number):
        raise TypeError(
            "an OpenCL handle is an integer or an object with `int_ptr`, not "
            + type(handle).__name__
        )
    return number


cdef str take_text(const char *text):
    checked(text, RuntimeError)
    try:
        return text.decode("utf-8", "replace")
    finally:
        c.DPCTLCString_Delete(text)


cdef bytes c_string(object text, str what):
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} has a NUL character, at index {text.index(chr(0))}")
    return text.encode()


cdef tuple take_enums(int *values, size_t count, object convert):
    try:
        return tuple([convert(value) for value in values[:count]])
    finally:
        c.DPCTLInt_Array_Delete(values)


cdef void delete_capsule(object capsule) noexcept:
    # Whoever consumes a capsule renames it, and takes over its handle.
    if PyCapsule_IsValid(capsule, "SyclQueueRef"):
        c.DPCTLQueue_Delete(<c.DPCTLSyclQueueRef>PyCapsule_GetPointer(capsule, "SyclQueueRef"))
    elif PyCapsule_IsValid(capsule, "SyclEventRef"):
        c.DPCTLEvent_Delete(<c.DPCTLSyclEventRef>PyCapsule_GetPointer(capsule, "SyclEventRef"))
    elif PyCapsule_IsValid(capsule, "SyclContextRef"):
        c.DPCTLContext_Delete(
            <c.DPCTLSyclContextRef>PyCapsule_GetPointer(capsule, "SyclContextRef")
        )


cdef object make_capsule(void *handle, const char *name):
    """A capsule that owns `handle`. `name` must be a literal."""
    checked(handle, RuntimeError)
    return PyCapsule_New(handle, name, delete_capsule)


cdef void *take_capsule(object capsule, const char *name) except? NULL:
    """Consumes a capsule of that `name` and returns its handle. Anything else gives NULL."""
    cdef void *handle = NULL
    with cython.critical_section(capsule):
        if PyCapsule_IsValid(capsule, name):
            handle = PyCapsule_GetPointer(capsule, name)
            if strcmp(name, "SyclQueueRef") == 0:
                PyCapsule_SetName(capsule, "used_SyclQueueRef")
            elif strcmp(name, "SyclEventRef") == 0:
                PyCapsule_SetName(capsule, "used_SyclEventRef")
            else:
                PyCapsule_SetName(capsule, "used_SyclContextRef")
    return handle


cdef class HostBuffer:
    """An object's contiguous bytes, which it can neither free nor move while this lives."""

    def __dealloc__(self):
        PyBuffer_Release(&self.view)


cdef HostBuffer host_buffer(object source, bint writable):
    cdef HostBuffer buffer = HostBuffer.__new__(HostBuffer)
    cdef int flags = PyBUF_ANY_CONTIGUOUS | (PyBUF_WRITABLE if writable else 0)
    try:
        PyObject_GetBuffer(source, &buffer.view, flags | PyBUF_FORMAT)
    except ValueError:
        # NumPy has no format for dates.
        pass
    else:
        if buffer.view.format == NULL or strchr(buffer.view.format, b"O") == NULL:
            return buffer
        PyBuffer_Release(&buffer.view)
    PyObject_GetBuffer(source, &buffer.view, flags)
    if holds_objects(source):
        raise TypeError("an array of Python objects cannot be used as plain bytes")
    return buffer


cdef bint holds_objects(object source) except -1:
    dtype = getattr(source, "dtype", None)
    if dtype is not None:
        return dtype.hasobject
    # A format's field names lie between colons.
    return "O" in "".join(memoryview(source).format.split(":")[::2])


def init_logger(bytes folder):
    """Sends the library's log to `dpctl.log` in `folder`."""
    c.DPCTLError_Clear()
    c.DPCTLService_InitLogger("dpctl", folder)
    if c.DPCTLError_GetLastCode():
        raise failure(OSError)


def shutdown_logger():
    """Sends the library's log to standard error again."""
    c.DPCTLService_ShutdownLogger()
