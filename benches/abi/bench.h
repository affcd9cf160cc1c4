// Compares libDPCTLSyclInterface with Intel's, with our last release and with raw OpenCL, in one process.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <dpctl_sycl_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <syclinterface/dpctl_opencl_interop.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
#define CL(call) CHECK((call) == CL_SUCCESS)

// Returns the seconds that one of `count` runs of the statements takes.
#define TIME(count, ...)                                                                           \
    ({                                                                                             \
        double start_ = now();                                                                     \
        for (int i = 0; i < (count); i++) {                                                        \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        (now() - start_) / (count);                                                                \
    })

// Enqueues a command on the queue of the `Raw` named `r`, and waits for it.
#define FINISH(call, ...)                                                                          \
    ({                                                                                             \
        cl_event event_;                                                                           \
        CL(call(r->queue, __VA_ARGS__, 0, NULL, &event_));                                         \
        CL(clWaitForEvents(1, &event_));                                                           \
        clReleaseEvent(event_);                                                                    \
    })

enum { STREAM = 2000, STREAM_SUM = STREAM * (STREAM - 1) / 2 };

#define FUNCTIONS(X)                                                                               \
    X(CString_Delete) X(DeviceSelector_Delete) X(Device_Copy) X(Device_Create)                     \
    X(Device_CreateFromSelector) X(Device_Delete) X(Device_GetMaxComputeUnits) X(Device_GetName)   \
    X(Event_Delete) X(Event_Wait) X(FilterSelector_Create) X(KernelBundle_CreateFromOCLSource)     \
    X(KernelBundle_Delete) X(KernelBundle_GetKernel) X(KernelBundle_HasKernel) X(Queue_Copy)       \
    X(Queue_Create) X(Queue_CreateForDevice) X(Queue_Delete) X(Queue_Fill16) X(Queue_Fill32)       \
    X(Queue_GetContext) X(Queue_Memcpy) X(Queue_Memset) X(Queue_SubmitRange) X(Queue_Wait)         \
    X(USM_GetPointerType) X(free_with_queue) X(malloc_device) X(malloc_shared)

// One build of the library, with an in-order queue on its default device.
typedef struct {
#define FIELD(name) __typeof__(&DPCTL##name) name;
    FUNCTIONS(FIELD)
#undef FIELD
    const char *path;
    void *handle;
    DPCTLSyclDeviceRef device;
    DPCTLSyclContextRef context;
    DPCTLSyclQueueRef queue;
    DPCTLSyclKernelRef add, triad;
} Library;

// The same over OpenCL itself, in a context of its own.
typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_kernel add, triad;
} Raw;

// A sample function sets up, times an operation, checks its result and returns its seconds.
typedef struct {
    const char *name;
    double (*library)(const Library *, size_t bytes);
    double (*raw)(const Raw *, size_t bytes);
    size_t bytes;
} Row;

extern const char *const SOURCE;
// Each ends with a row that has no name.
extern const Row CPU_ROWS[], GPU_ROWS[], BUFFER_ROWS[], TRACED_ROWS[];

// What the buffer tier's rows share with the others.
void finish(const Library *l, DPCTLSyclEventRef event);
char *filled(const Library *l, size_t bytes, uint32_t word);
void release(const Library *l, void *memory);
void expect(const Library *l, char *memory, size_t bytes, uint32_t word);
DPCTLSyclEventRef add(const Library *l, void *memory, size_t words, uint32_t k);
unsigned char *host_memory(size_t bytes, int value);
int repeats(size_t bytes);
double stream(const Library *l, size_t bytes);
double round_trip(const Library *l, size_t bytes);
double upload(const Library *l, size_t bytes);
double download(const Library *l, size_t bytes);

// A table of the memory that the process holds while it replaces allocations over and over.
void print_memory_held(const Library *l);

_Noreturn void fail(const char *what, const char *file, int line);
double now(void);
// The seconds that a new process reports for `what`: "load" or "build".
double in_new_process(const Library *library, const char *what);
