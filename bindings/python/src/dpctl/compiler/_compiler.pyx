"""Kernel bundles and their kernels."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uint32_t, uintptr_t

cimport dpctl._backend as c
from dpctl._ffi cimport HostBuffer, c_string, checked, failure, host_buffer, take_text
from dpctl._handle cimport _Handle
from dpctl._sycl_queue cimport SyclQueue

from dpctl._errors import SyclKernelBundleCompilationError
from dpctl.compiler._constants import constant_bytes
from dpctl.compiler._warnings import warn_of

# What C extensions for Intel's dpctl 0.22 call a bundle.
cdef extern from *:
    """struct PySyclProgramObject;"""
    cdef struct PySyclProgramObject

cdef object BLANK = object()


cdef class SyclKernel(_Handle):
    """A kernel, from `bundle["name"]`. Threads may launch it at the same time."""

    def __cinit__(self, token=None):
        if token is not BLANK:
            raise TypeError("a SyclKernel comes from SyclKernelBundle.get_sycl_kernel")

    def __dealloc__(self):
        PyMem_Free(self._arg_types)
        c.DPCTLKernel_Delete(self._ref)

    @staticmethod
    cdef SyclKernel _create(c.DPCTLSyclKernelRef ref, str name):
        checked(ref, ValueError)
        cdef SyclKernel kernel = SyclKernel.__new__(SyclKernel, BLANK)
        kernel._ref = ref
        kernel._name = take_text(c.DPCTLKernel_GetName(ref)) if name is None else name
        kernel._num_args = c.DPCTLKernel_GetNumArgs(ref)
        kernel._arg_types = <unsigned char *>PyMem_Malloc(kernel._num_args)
        if kernel._arg_types == NULL:
            raise MemoryError()
        for index in range(kernel._num_args):
            kernel._arg_types[index] = c.DPCTLKernel_GetArgType(ref, index)
        return kernel

    cdef c.DPCTLSyclKernelRef get_kernel_ref(self) noexcept:
        return self._ref

    def addressof_ref(self):
        """The `DPCTLSyclKernelRef` as a number, valid while this object lives."""
        return <uintptr_t>self._ref

    def __repr__(self):
        return f"<dpctl.compiler.SyclKernel {self._name}>"

    def get_function_name(self):
        """The kernel's name."""
        return self._name

    def get_num_args(self):
        """The same as `num_args`."""
        return self._num_args

    @property
    def num_args(self):
        """How many parameters it has."""
        return self._num_args

    @property
    def work_group_size(self):
        """The most work-items in a work-group."""
        return c.DPCTLKernel_GetWorkGroupSize(self._ref)

    @property
    def preferred_work_group_size_multiple(self):
        """Work-groups run best when their size is a multiple of this."""
        return c.DPCTLKernel_GetPreferredWorkGroupSizeMultiple(self._ref)

    @property
    def private_mem_size(self):
        """The bytes of private memory that each work-item uses."""
        return c.DPCTLKernel_GetPrivateMemSize(self._ref)

    @property
    def max_num_sub_groups(self):
        """The most sub-groups in a work-group."""
        return c.DPCTLKernel_GetMaxNumSubGroups(self._ref)

    @property
    def max_sub_group_size(self):
        """The work-items in the largest sub-group."""
        return c.DPCTLKernel_GetMaxSubGroupSize(self._ref)

    @property
    def compile_num_sub_groups(self):
        """The number of sub-groups that its code requires, or 0."""
        return c.DPCTLKernel_GetCompileNumSubGroups(self._ref)

    @property
    def compile_sub_group_size(self):
        """The sub-group size that its code requires, or 0."""
        return c.DPCTLKernel_GetCompileSubGroupSize(self._ref)


cdef class SyclKernelBundle(_Handle):
    """Built kernels, from `SyclQueue.compile` or a `create_kernel_bundle_from_*` function.

    `bundle["name"]` is the kernel of that name, and the same object each time. Iterating gives the
    names.
    """

    def __cinit__(self, token=None):
        if token is not BLANK:
            raise TypeError("a SyclKernelBundle comes from create_kernel_bundle_from_source")

    def __dealloc__(self):
        c.DPCTLKernelBundle_Delete(self._ref)

    @staticmethod
    cdef SyclKernelBundle _create(c.DPCTLSyclKernelBundleRef ref):
        checked(ref, SyclKernelBundleCompilationError)
        cdef SyclKernelBundle bundle = SyclKernelBundle.__new__(SyclKernelBundle, BLANK)
        bundle._ref = ref
        bundle._kernels = {}
        return bundle

    cdef c.DPCTLSyclKernelBundleRef get_kernel_bundle_ref(self) noexcept:
        return self._ref

    def addressof_ref(self):
        """The `DPCTLSyclKernelBundleRef` as a number, valid while this object lives."""
        return <uintptr_t>self._ref

    def __repr__(self):
        return f"<dpctl.compiler.SyclKernelBundle [{', '.join(self.kernel_names)}]>"

    def __getitem__(self, name):
        kernel = self._kernels.get(name)
        if kernel is not None:
            return kernel
        if not self.has_sycl_kernel(name):
            raise KeyError(f"there is no kernel `{name}` among {list(self.kernel_names)}")
        return self._kernels.setdefault(name, self.get_sycl_kernel(name))

    def __contains__(self, name):
        return name in self.kernel_names

    def __iter__(self):
        return iter(self.kernel_names)

    @property
    def kernel_names(self):
        """The names of its kernels, sorted."""
        count = c.DPCTLKernelBundle_GetNumKernels(self._ref)
        names = [take_text(c.DPCTLKernelBundle_GetKernelName(self._ref, i)) for i in range(count)]
        return tuple(sorted(names))

    @property
    def build_log(self):
        """All that the compiler said during the build, even if the bundle came from the cache."""
        return take_text(c.DPCTLKernelBundle_GetBuildLog(self._ref))

    def _warnings(self):
        return take_text(c.DPCTLKernelBundle_GetWarnings(self._ref))

    def get_sycl_kernel(self, kernel_name):
        """A new kernel of that name. Otherwise raises a `ValueError` that lists the names."""
        cdef bytes name = c_string(kernel_name, "the kernel's name")
        cdef const char *text = name
        cdef c.DPCTLSyclKernelRef ref
        with nogil:
            ref = c.DPCTLKernelBundle_GetKernel(self._ref, text)
        return SyclKernel._create(ref, None)

    def has_sycl_kernel(self, kernel_name):
        """Whether it has a kernel of that name."""
        name = c_string(kernel_name, "the kernel's name")
        return c.DPCTLKernelBundle_HasKernel(self._ref, name)


cdef class SpecializationConstant:
    """SpecializationConstant(spec_id, /, *args)\n--\n
    A value for a SPIR-V specialization constant. Its bytes are copied now.

    After the constant's id come a buffer or a NumPy value, a dtype and a value to convert to it,
    or a number of bytes and their address.
    """

    cdef c.DPCTLSpecConst constant
    cdef bytes value
    cdef object __weakref__

    def __cinit__(self, uint32_t spec_id, *args):
        self.value = constant_bytes(args)
        self.constant = c.DPCTLSpecConst(spec_id, len(self.value), <const char *>self.value)

    def __reduce__(self):
        return SpecializationConstant, (self.id, self.value)

    def __eq__(self, other):
        if not isinstance(other, SpecializationConstant):
            return NotImplemented
        return (self.id, self.value) == (other.id, (<SpecializationConstant>other).value)

    def __hash__(self):
        return hash((self.id, self.value))

    def __repr__(self):
        return f"SpecializationConstant({self.id}, {self.value!r})"

    @property
    def id(self):
        """The constant's id in the module."""
        return self.constant.id

    @property
    def size(self):
        """The value's size in bytes."""
        return self.constant.size

    def addressof_ref(self):
        """The address of its `DPCTLSpecConst`, valid while this object lives."""
        return <uintptr_t>&self.constant


def create_kernel_bundle_from_source(SyclQueue q not None, src, copts=""):
    """Builds OpenCL C for the queue's device, with the compiler options in `copts`.

    The compiler's warnings become a `CompilerWarning`. Failure raises
    `SyclKernelBundleCompilationError`, whose message holds the log.
    """
    cdef bytes source = c_string(src, "the source"), options = c_string(copts, "the options")
    cdef const char *source_text = source
    cdef const char *options_text = options
    cdef c.DPCTLSyclKernelBundleRef ref
    with nogil:
        ref = c.DPCTLKernelBundle_CreateFromOCLSource(
            q._context._ref, q._device._ref, source_text, options_text
        )
    bundle = SyclKernelBundle._create(ref)
    warn_of(bundle._warnings(), stacklevel=1)
    return bundle


cdef int require(bint succeeded) except -1:
    if not succeeded:
        raise failure(ValueError)
    return 0


def _build_source(SyclQueue q not None, bytes text, name, defines, include_dirs, headers, options):
    """Builds what `compile` has prepared: folders and texts are bytes, and the rest are strings."""
    cdef c.DPCTLSyclKernelBundleRef ref
    cdef c.DPCTLKernelSourceRef source = c.DPCTLKernelSource_Create(<const char *>text, len(text))
    cdef bytes content
    checked(source, MemoryError)
    try:
        if name is not None:
            require(c.DPCTLKernelSource_SetName(source, c_string(name, "the name")))
        require(c.DPCTLKernelSource_AddOptions(source, c_string(options, "the options")))
        for macro, value in defines:
            macro, value = c_string(macro, "a macro's name"), c_string(value, f"macro `{macro}`")
            require(c.DPCTLKernelSource_Define(source, macro, value))
        for folder in include_dirs:
            if b"\0" in folder:
                raise ValueError(f"the include folder {folder!r} has a NUL character")
            require(c.DPCTLKernelSource_AddIncludeDir(source, folder))
        for key, content in headers:
            key = c_string(key, "a header's name")
            require(c.DPCTLKernelSource_AddHeader(source, key, <const char *>content, len(content)))
        with nogil:
            ref = c.DPCTLKernelBundle_CreateFromKernelSource(
                q._context._ref, q._device._ref, source
            )
        return SyclKernelBundle._create(ref)
    finally:
        c.DPCTLKernelSource_Delete(source)


def create_kernel_bundle_from_spirv(SyclQueue q not None, IL, copts="", specializations=None):
    """Like `create_kernel_bundle_from_source`, for SPIR-V and a list of its constants' values."""
    cdef HostBuffer module = host_buffer(IL, False)
    cdef bytes options = c_string(copts, "the options")
    cdef const char *options_text = options
    cdef tuple constants = () if specializations is None else tuple(specializations)
    cdef size_t count = len(constants)
    cdef bytearray storage = bytearray(count * sizeof(c.DPCTLSpecConst))
    cdef c.DPCTLSpecConst *array = <c.DPCTLSpecConst *><char *>storage if count else NULL
    cdef c.DPCTLSyclKernelBundleRef ref
    for index, constant in enumerate(constants):
        if not isinstance(constant, SpecializationConstant):
            raise TypeError(f"expected a SpecializationConstant, not {type(constant).__name__}")
        array[index] = (<SpecializationConstant>constant).constant
    with nogil:
        ref = c.DPCTLKernelBundle_CreateFromSpirv(
            q._context._ref, q._device._ref, module.view.buf, module.view.len, options_text,
            count, array,
        )
    return SyclKernelBundle._create(ref)


def is_sycl_source_compilation_available():
    """Whether there is a DPC++ compiler: `DPCTL_SYCL_COMPILER`, or else `icpx` on the PATH."""
    return c.DPCTLKernelBundle_CreateFromSYCLSource_Available()


cdef list c_strings(strings, str what):
    if isinstance(strings, (str, bytes)):
        raise TypeError(f"expected a list with a string for each {what}, not one string")
    return [c_string(text, f"each {what}") for text in (() if strings is None else strings)]


def create_kernel_bundle_from_sycl_source(
    SyclQueue q not None, source, headers=None, registered_names=None, copts=None
):
    """Builds the free-function kernels of SYCL C++, with DPC++.

    `headers` are pairs of a name and a text. `registered_names` are the kernels to instantiate,
    such as `"fill<int>"`. Each of `copts` is one argument for the compiler.
    """
    cdef bytes text = c_string(source, "the source")
    cdef const char *source_text = text
    cdef c.DPCTLVirtualHeaderListRef header_list = c.DPCTLVirtualHeaderList_Create()
    cdef c.DPCTLKernelNameListRef name_list = c.DPCTLKernelNameList_Create()
    cdef c.DPCTLBuildOptionListRef option_list = c.DPCTLBuildOptionList_Create()
    cdef c.DPCTLSyclKernelBundleRef ref
    try:
        if hasattr(headers, "items"):
            headers = headers.items()
        for header in () if headers is None else headers:
            name, content = c_strings(header, "part of a header")
            c.DPCTLVirtualHeaderList_Append(header_list, name, content)
        for name in c_strings(registered_names, "registered name"):
            c.DPCTLKernelNameList_Append(name_list, name)
        for option in c_strings(copts, "option"):
            c.DPCTLBuildOptionList_Append(option_list, option)
        with nogil:
            ref = c.DPCTLKernelBundle_CreateFromSYCLSource(
                q._context._ref, q._device._ref, source_text, header_list, name_list, option_list,
                NULL,
            )
        bundle = SyclKernelBundle._create(ref)
    finally:
        c.DPCTLVirtualHeaderList_Delete(header_list)
        c.DPCTLKernelNameList_Delete(name_list)
        c.DPCTLBuildOptionList_Delete(option_list)
    warn_of(bundle._warnings(), stacklevel=1)
    return bundle


cdef api c.DPCTLSyclKernelRef SyclKernel_GetKernelRef(SyclKernel kernel) noexcept:
    return kernel._ref


cdef api SyclKernel SyclKernel_Make(c.DPCTLSyclKernelRef ref, const char *name):
    text = "default_name" if name == NULL else name.decode("utf-8", "replace")
    return SyclKernel._create(c.DPCTLKernel_Copy(ref), text)


cdef api c.DPCTLSyclKernelBundleRef SyclKernelBundle_GetKernelBundleRef(
    SyclKernelBundle bundle
) noexcept:
    return bundle._ref


cdef api SyclKernelBundle SyclKernelBundle_Make(c.DPCTLSyclKernelBundleRef ref):
    return SyclKernelBundle._create(c.DPCTLKernelBundle_Copy(ref))


cdef api c.DPCTLSyclKernelBundleRef SyclProgram_GetKernelBundleRef(
    PySyclProgramObject *bundle
) noexcept:
    return (<SyclKernelBundle><void *>bundle)._ref


cdef api PySyclProgramObject *SyclProgram_Make(c.DPCTLSyclKernelBundleRef ref) except NULL:
    bundle = SyclKernelBundle_Make(ref)
    Py_INCREF(bundle)
    return <PySyclProgramObject *><void *>bundle
