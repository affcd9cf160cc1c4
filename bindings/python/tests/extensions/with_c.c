/* Takes each kind of object apart and makes it again, through dpctl_capi.h. It is C and C++. */

#include <dpctl_capi.h>
#include <dpctl_sycl_interface.h>

#define IS(type) PyObject_TypeCheck(object, &type)
#define AS(name) (struct name *)object

static PyObject *remake(PyObject *Py_UNUSED(module), PyObject *object) {
    if (IS(PySyclDeviceType))
        return (PyObject *)SyclDevice_Make(SyclDevice_GetDeviceRef(AS(PySyclDeviceObject)));
    if (IS(PySyclContextType))
        return (PyObject *)SyclContext_Make(SyclContext_GetContextRef(AS(PySyclContextObject)));
    if (IS(PySyclQueueType))
        return (PyObject *)SyclQueue_Make(SyclQueue_GetQueueRef(AS(PySyclQueueObject)));
    if (IS(PySyclEventType))
        return (PyObject *)SyclEvent_Make(SyclEvent_GetEventRef(AS(PySyclEventObject)));
    if (IS(PySyclKernelType))
        return (PyObject *)SyclKernel_Make(SyclKernel_GetKernelRef(AS(PySyclKernelObject)), "new");
    if (IS(PySyclProgramType))
        return (PyObject *)SyclProgram_Make(
            SyclProgram_GetKernelBundleRef(AS(PySyclProgramObject)));
    if (IS(Py_MemoryType)) {
        struct Py_MemoryObject *memory = AS(Py_MemoryObject);
        return Memory_Make(Memory_GetUsmPointer(memory), Memory_GetNumBytes(memory),
                           Memory_GetQueueRef(memory), (PyObject *)Memory_GetOpaquePointer(memory));
    }
    Py_RETURN_NONE;
}

static PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *object) {
    DPCTLSyclQueueRef queue = SyclQueue_GetQueueRef(AS(PySyclQueueObject));
    return Memory_Make(DPCTLmalloc_host(1 << 22, queue), 1 << 22, queue, NULL);
}

static PyMethodDef methods[] = {
    {"remake", remake, METH_O, NULL}, {"allocate", allocate, METH_O, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef module = {
    PyModuleDef_HEAD_INIT, "with_c", NULL, -1, methods, NULL, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit_with_c(void) {
    PyObject *made = import_dpctl() < 0 ? NULL : PyModule_Create(&module);
#ifdef Py_GIL_DISABLED
    if (made)
        PyUnstable_Module_SetGIL(made, Py_MOD_GIL_NOT_USED);
#endif
    return made;
}
