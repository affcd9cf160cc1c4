/* The C tests. Each runs in a process of its own, so it may set the environment before it first
 * uses the library. build.sh defines SPIRV_FOLDER, UNLOAD_PROGRAM and LIBRARY_FILE. */

#pragma once

#include "../portable.h"

#include <dpctl_sycl_interface.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syclinterface/dpctl_opencl_interop.h>
#include <syclinterface/dpctl_sycl_extension_interface.h>
#include <syclinterface/dpctl_sycl_ipc_memory_interface.h>
#include <syclinterface/dpctl_sycl_queue_manager.h>

void register_test(const char *name, void (*body)(void));

/* A test also fails if it ends with the last error set. */
#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        register_test("c::" #name, name);                                                          \
    }                                                                                              \
    static void name(void)

_Noreturn void fail(const char *file, int line, const char *what);
_Noreturn void skip(const char *reason);
void check_error(const char *file, int line, int code, const char *text);

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : fail(__FILE__, __LINE__, #__VA_ARGS__))

/* Checks that the last error has this code and contains this text, and clears it. */
#define CHECK_ERROR(code, text) check_error(__FILE__, __LINE__, code, text)

/* Checks that a call gives NULL, 0 or false, and why. */
#define REFUSED(call, code, text) (CHECK(!(call)), CHECK_ERROR(code, text))

enum {
    RUNTIME = 1,
    RANGE = 4,
    ARGUMENT = 6,
    BUILD = 7,
    INVALID = 8,
    NO_MEMORY = 9,
    PROFILING = 11,
    UNSUPPORTED = 12
};

/* Hands a result to the harness, which frees it, oldest first, when the test ends. */
#define OWN(value)                                                                                 \
    ((__typeof__(value))own((void *)(value), (void (*)(void))DELETER(value), __FILE__, __LINE__))
#define DELETER(value)                                                                             \
    _Generic(value,                                                                                \
        const char *: DPCTLCString_Delete,                                                         \
        size_t *: DPCTLSize_t_Array_Delete,                                                        \
        int *: DPCTLInt_Array_Delete,                                                              \
        DPCTLBuildOptionListRef: DPCTLBuildOptionList_Delete,                                      \
        DPCTLDeviceVectorRef: DPCTLDeviceVector_Delete,                                            \
        DPCTLErrorRef: DPCTLError_Delete,                                                          \
        DPCTLEventVectorRef: DPCTLEventVector_Delete,                                              \
        DPCTLKernelBuildLogRef: DPCTLKernelBuildLog_Delete,                                        \
        DPCTLKernelNameListRef: DPCTLKernelNameList_Delete,                                        \
        DPCTLKernelSourceRef: DPCTLKernelSource_Delete,                                            \
        DPCTLPlatformVectorRef: DPCTLPlatformVector_Delete,                                        \
        DPCTLSyclContextRef: DPCTLContext_Delete,                                                  \
        DPCTLSyclDeviceRef: DPCTLDevice_Delete,                                                    \
        DPCTLSyclDeviceSelectorRef: DPCTLDeviceSelector_Delete,                                    \
        DPCTLSyclEventRef: DPCTLEvent_Delete,                                                      \
        DPCTLSyclKernelBundleRef: DPCTLKernelBundle_Delete,                                        \
        DPCTLSyclKernelRef: DPCTLKernel_Delete,                                                    \
        DPCTLSyclPlatformRef: DPCTLPlatform_Delete,                                                \
        DPCTLSyclQueueRef: DPCTLQueue_Delete,                                                      \
        DPCTLSyclRawKernelArgRef: DPCTLRawKernelArg_Delete,                                        \
        DPCTLSyclWorkGroupMemoryRef: DPCTLWorkGroupMemory_Delete,                                  \
        DPCTLTrackedMemoryRef: DPCTLTrackedMemory_Delete,                                          \
        DPCTLUserEventRef: DPCTLUserEvent_Delete,                                                  \
        DPCTLVirtualHeaderListRef: DPCTLVirtualHeaderList_Delete)
void *own(void *value, void (*deleter)(void), const char *file, int line);
void free_owned(void);

#define WAIT(event) DPCTLEvent_Wait(OWN(event))
#define SAME_TEXT(owned, expected) (strcmp(OWN(owned), expected) == 0)

/* A queue on the default device. */
DPCTLSyclQueueRef new_queue(int properties);
/* The same, in a context of its own. */
DPCTLSyclQueueRef separate_queue(int properties);
DPCTLSyclKernelBundleRef build(DPCTLSyclQueueRef queue, const char *source);
/* One of the kernels of KERNELS. */
DPCTLSyclKernelRef kernel_named(DPCTLSyclQueueRef queue, const char *name);
extern const char *const KERNELS;
/* Shared memory that holds 0, 1, 2 and so on, and lasts until the test ends. */
int *shared_ints(DPCTLSyclQueueRef queue, size_t count);
/* Submits `add`, which adds `amount` to each element. `after` may be NULL. */
DPCTLSyclEventRef add(DPCTLSyclKernelRef kernel, DPCTLSyclQueueRef queue, int *data, size_t count,
                      int amount, DPCTLSyclEventRef after);

/* A command that ends only once it is opened. */
typedef struct {
    sem_t opened;
    DPCTLSyclEventRef event;
} Gate;
Gate *close_gate(DPCTLSyclQueueRef queue);
void open_gate(Gate *gate);

/* What `action` writes to a file descriptor. It is valid until the next call. */
const char *captured(int descriptor, void (*action)(void));

/* A function of the OpenCL library that the library under test uses. */
#define CL(function) ((__typeof__(&function))opencl_symbol(#function))
void *opencl_symbol(const char *name);

/* Puts the test driver in front of the real one, with these modes added, or skips the test. */
void use_test_driver(const char *modes);
int64_t driver_counter(const char *name);
