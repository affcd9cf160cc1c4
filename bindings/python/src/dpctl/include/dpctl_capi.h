/* Lets a C or C++ extension take and make dpctl's Python objects.
 *
 * Include it after Python.h, and call import_dpctl() in every source file that uses it, before
 * the first use. Nothing needs to be linked, unless the extension also calls DPCTL* functions.
 *
 * The objects' layouts are private, so an extension keeps working with later releases.
 */

#pragma once

#include <Python.h>
#include <string.h>

#include "syclinterface/dpctl_sycl_types.h"

struct PySyclDeviceObject;
struct PySyclContextObject;
struct PySyclQueueObject;
struct PySyclEventObject;
struct PySyclKernelObject;
struct PySyclKernelBundleObject;
struct Py_MemoryObject;

static struct {
    PyTypeObject *device_type, *context_type, *queue_type, *event_type, *kernel_type, *bundle_type;
    PyTypeObject *memory_type, *device_memory_type, *shared_memory_type, *host_memory_type;

    DPCTLSyclDeviceRef (*device_ref)(struct PySyclDeviceObject *);
    DPCTLSyclContextRef (*context_ref)(struct PySyclContextObject *);
    DPCTLSyclQueueRef (*queue_ref)(struct PySyclQueueObject *);
    DPCTLSyclEventRef (*event_ref)(struct PySyclEventObject *);
    DPCTLSyclKernelRef (*kernel_ref)(struct PySyclKernelObject *);
    DPCTLSyclKernelBundleRef (*bundle_ref)(struct PySyclKernelBundleObject *);

    struct PySyclDeviceObject *(*make_device)(DPCTLSyclDeviceRef);
    struct PySyclContextObject *(*make_context)(DPCTLSyclContextRef);
    struct PySyclQueueObject *(*make_queue)(DPCTLSyclQueueRef);
    struct PySyclEventObject *(*make_event)(DPCTLSyclEventRef);
    struct PySyclKernelObject *(*make_kernel)(DPCTLSyclKernelRef, const char *name);
    struct PySyclKernelBundleObject *(*make_bundle)(DPCTLSyclKernelBundleRef);

    DPCTLSyclUSMRef (*memory_pointer)(struct Py_MemoryObject *);
    void *(*memory_owner)(struct Py_MemoryObject *);
    DPCTLSyclContextRef (*memory_context)(struct Py_MemoryObject *);
    DPCTLSyclQueueRef (*memory_queue)(struct Py_MemoryObject *);
    size_t (*memory_bytes)(struct Py_MemoryObject *);
    PyObject *(*make_memory)(DPCTLSyclUSMRef, size_t bytes, DPCTLSyclQueueRef, PyObject *owner);
} dpctl_capi_;

/* The types, as in PyObject_TypeCheck(object, &PySyclQueueType). */
#define PySyclDeviceType (*dpctl_capi_.device_type)
#define PySyclContextType (*dpctl_capi_.context_type)
#define PySyclQueueType (*dpctl_capi_.queue_type)
#define PySyclEventType (*dpctl_capi_.event_type)
#define PySyclKernelType (*dpctl_capi_.kernel_type)
#define PySyclKernelBundleType (*dpctl_capi_.bundle_type)
#define Py_MemoryType (*dpctl_capi_.memory_type)
#define PyMemoryUSMDeviceType (*dpctl_capi_.device_memory_type)
#define PyMemoryUSMSharedType (*dpctl_capi_.shared_memory_type)
#define PyMemoryUSMHostType (*dpctl_capi_.host_memory_type)

/* An object's handle, borrowed while the object lives. */
#define SyclDevice_GetDeviceRef (dpctl_capi_.device_ref)
#define SyclContext_GetContextRef (dpctl_capi_.context_ref)
#define SyclQueue_GetQueueRef (dpctl_capi_.queue_ref)
#define SyclEvent_GetEventRef (dpctl_capi_.event_ref)
#define SyclKernel_GetKernelRef (dpctl_capi_.kernel_ref)
#define SyclKernelBundle_GetKernelBundleRef (dpctl_capi_.bundle_ref)

/* A new object with a copy of the handle, or NULL with an exception set. */
#define SyclDevice_Make (dpctl_capi_.make_device)
#define SyclContext_Make (dpctl_capi_.make_context)
#define SyclQueue_Make (dpctl_capi_.make_queue)
#define SyclEvent_Make (dpctl_capi_.make_event)
#define SyclKernel_Make (dpctl_capi_.make_kernel)
#define SyclKernelBundle_Make (dpctl_capi_.make_bundle)

/* A memory object's address, size, and borrowed handles. */
#define Memory_GetUsmPointer (dpctl_capi_.memory_pointer)
#define Memory_GetNumBytes (dpctl_capi_.memory_bytes)
#define Memory_GetContextRef (dpctl_capi_.memory_context)
#define Memory_GetQueueRef (dpctl_capi_.memory_queue)
/* The borrowed PyObject that frees the allocation, or NULL if another library's object does. */
#define Memory_GetOpaquePointer (dpctl_capi_.memory_owner)
/* A new memory object that keeps `owner` alive. With NULL or None it frees the allocation. */
#define Memory_Make (dpctl_capi_.make_memory)

/* The names in Intel's dpctl 0.22. */
#define PySyclProgramObject PySyclKernelBundleObject
#define PySyclProgramType PySyclKernelBundleType
#define SyclProgram_GetKernelBundleRef SyclKernelBundle_GetKernelBundleRef
#define SyclProgram_Make SyclKernelBundle_Make

/* Stores a module's type or exported function in `slot`. The module keeps either for ever. */
static inline int dpctl_capi_load_(const char *module_name, const char *name, void *slot)
{
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *functions = module ? PyObject_GetAttrString(module, "__pyx_capi__") : NULL;
    void *found = NULL;
    if (functions) {
        PyObject *capsule = PyDict_GetItemString(functions, name);
        found = capsule ? PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
                        : (void *)PyObject_GetAttrString(module, name);
    }
    Py_XDECREF(functions);
    Py_XDECREF(module);
    memcpy(slot, &found, sizeof found);
    return found ? 0 : -1;
}

/* Makes the names above usable. Returns 0, or -1 with an exception set. */
static inline int import_dpctl(void)
{
    const char *device = "dpctl._sycl_device", *context = "dpctl._sycl_context";
    const char *queue = "dpctl._sycl_queue", *event = "dpctl._sycl_event";
    const char *compiler = "dpctl.compiler._compiler", *memory = "dpctl.memory._memory";
    const struct {
        const char *module, *name;
        void *slot;
    } rows[] = {
        {device, "SyclDevice", &dpctl_capi_.device_type},
        {device, "SyclDevice_GetDeviceRef", &dpctl_capi_.device_ref},
        {device, "SyclDevice_Make", &dpctl_capi_.make_device},
        {context, "SyclContext", &dpctl_capi_.context_type},
        {context, "SyclContext_GetContextRef", &dpctl_capi_.context_ref},
        {context, "SyclContext_Make", &dpctl_capi_.make_context},
        {queue, "SyclQueue", &dpctl_capi_.queue_type},
        {queue, "SyclQueue_GetQueueRef", &dpctl_capi_.queue_ref},
        {queue, "SyclQueue_Make", &dpctl_capi_.make_queue},
        {event, "SyclEvent", &dpctl_capi_.event_type},
        {event, "SyclEvent_GetEventRef", &dpctl_capi_.event_ref},
        {event, "SyclEvent_Make", &dpctl_capi_.make_event},
        {compiler, "SyclKernel", &dpctl_capi_.kernel_type},
        {compiler, "SyclKernel_GetKernelRef", &dpctl_capi_.kernel_ref},
        {compiler, "SyclKernel_Make", &dpctl_capi_.make_kernel},
        {compiler, "SyclKernelBundle", &dpctl_capi_.bundle_type},
        {compiler, "SyclKernelBundle_GetKernelBundleRef", &dpctl_capi_.bundle_ref},
        {compiler, "SyclKernelBundle_Make", &dpctl_capi_.make_bundle},
        {memory, "_Memory", &dpctl_capi_.memory_type},
        {memory, "MemoryUSMDevice", &dpctl_capi_.device_memory_type},
        {memory, "MemoryUSMShared", &dpctl_capi_.shared_memory_type},
        {memory, "MemoryUSMHost", &dpctl_capi_.host_memory_type},
        {memory, "Memory_GetUsmPointer", &dpctl_capi_.memory_pointer},
        {memory, "Memory_GetOpaquePointer", &dpctl_capi_.memory_owner},
        {memory, "Memory_GetContextRef", &dpctl_capi_.memory_context},
        {memory, "Memory_GetQueueRef", &dpctl_capi_.memory_queue},
        {memory, "Memory_GetNumBytes", &dpctl_capi_.memory_bytes},
        {memory, "Memory_Make", &dpctl_capi_.make_memory},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (dpctl_capi_load_(rows[i].module, rows[i].name, rows[i].slot) < 0)
            return -1;
    }
    return 0;
}
