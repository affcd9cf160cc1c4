// The operations, each through the library and through raw OpenCL. Raw commands take an event and
// release it, as the library's do, and use coarse-grained SVM.

#include "bench.h"

#include <string.h>

enum { CHAIN = 100 };

// Memory and checks, through the library

void finish(const Library *l, DPCTLSyclEventRef event) {
    CHECK(event);
    l->Event_Wait(event);
    l->Event_Delete(event);
}

char *filled(const Library *l, size_t bytes, uint32_t word) {
    char *memory = (char *)l->malloc_device(bytes, l->queue);
    CHECK(memory);
    finish(l, l->Queue_Fill32(l->queue, memory, word, bytes / 4));
    return memory;
}

void release(const Library *l, void *memory) { l->free_with_queue(memory, l->queue); }

// Checks the last word, and frees the memory.
void expect(const Library *l, char *memory, size_t bytes, uint32_t word) {
    uint32_t last = ~word;
    finish(l, l->Queue_Memcpy(l->queue, &last, memory + bytes - 4, 4));
    CHECK(last == word);
    release(l, memory);
}

DPCTLSyclEventRef add(const Library *l, void *memory, size_t words, uint32_t k) {
    static const DPCTLKernelArgType types[] = {DPCTL_VOID_PTR, DPCTL_UINT32_T};
    return l->Queue_SubmitRange(l->add, l->queue, (void *[]){memory, &k}, types, 2,
                                (size_t[3]){words}, 1, NULL, 0);
}

// The same, raw

static char *raw_filled(const Raw *r, size_t bytes, uint32_t word) {
    char *memory = clSVMAlloc(r->context, CL_MEM_READ_WRITE, bytes, 0);
    CHECK(memory);
    FINISH(clEnqueueSVMMemFill, memory, &word, 4, bytes);
    return memory;
}

static void raw_expect(const Raw *r, char *memory, size_t bytes, uint32_t word) {
    uint32_t last = ~word;
    FINISH(clEnqueueSVMMemcpy, CL_FALSE, &last, memory + bytes - 4, 4);
    CHECK(last == word);
    clSVMFree(r->context, memory);
}

static void raw_launch(const Raw *r, void *memory, size_t words, uint32_t k, cl_event *event) {
    CL(clSetKernelArgSVMPointer(r->add, 0, memory));
    CL(clSetKernelArg(r->add, 1, sizeof k, &k));
    CL(clEnqueueNDRangeKernel(r->queue, r->add, 1, NULL, &words, NULL, 0, NULL, event));
}

static cl_event raw_add(const Raw *r, void *memory, size_t words, uint32_t k) {
    cl_event event;
    return raw_launch(r, memory, words, k, &event), event;
}

// Ordinary memory whose pages exist, with every byte `value`.
unsigned char *host_memory(size_t bytes, int value) {
    static unsigned char *memory;
    if (!memory) CHECK(memory = malloc(256 * MIB));
    return memset(memory, value, bytes);
}

// Launches. The scalar changes every time.

double stream(const Library *l, size_t bytes) {
    char *x = filled(l, bytes, 0);
    double seconds = TIME(STREAM, l->Event_Delete(add(l, x, bytes / 4, i));
                          if (i == STREAM - 1) l->Queue_Wait(l->queue));
    return expect(l, x, bytes, STREAM_SUM), seconds;
}

static double raw_stream(const Raw *r, size_t bytes) {
    char *x = raw_filled(r, bytes, 0);
    double seconds = TIME(STREAM, clReleaseEvent(raw_add(r, x, bytes / 4, i));
                          if (i == STREAM - 1) clFinish(r->queue));
    return raw_expect(r, x, bytes, STREAM_SUM), seconds;
}

// Each event outlives the next launch, so the library cannot do without it.
static double kept_stream(const Library *l, size_t bytes) {
    char *x = filled(l, bytes, 0);
    DPCTLSyclEventRef last = NULL;
    double seconds = TIME(STREAM, DPCTLSyclEventRef next = add(l, x, bytes / 4, i);
                          l->Event_Delete(last); last = next;
                          if (i == STREAM - 1) finish(l, last));
    return expect(l, x, bytes, STREAM_SUM), seconds;
}

static double raw_eventless_stream(const Raw *r, size_t bytes) {
    char *x = raw_filled(r, bytes, 0);
    double seconds = TIME(STREAM, raw_launch(r, x, bytes / 4, i, NULL);
                          if (i == STREAM - 1) clFinish(r->queue));
    return raw_expect(r, x, bytes, STREAM_SUM), seconds;
}

double round_trip(const Library *l, size_t bytes) {
    char *x = filled(l, bytes, 0);
    double seconds = TIME(STREAM, finish(l, add(l, x, bytes / 4, i)));
    return expect(l, x, bytes, STREAM_SUM), seconds;
}

static double raw_round_trip(const Raw *r, size_t bytes) {
    char *x = raw_filled(r, bytes, 0);
    double seconds = TIME(STREAM, cl_event event = raw_add(r, x, bytes / 4, i);
                          CL(clWaitForEvents(1, &event)); clReleaseEvent(event));
    return raw_expect(r, x, bytes, STREAM_SUM), seconds;
}

static const uint32_t ONE = 0x3f800000, TWO = 0x40000000, SEVEN = 0x40e00000;

static double triad(const Library *l, size_t bytes) {
    static const DPCTLKernelArgType types[] = {DPCTL_VOID_PTR, DPCTL_VOID_PTR, DPCTL_VOID_PTR};
    void *args[] = {filled(l, bytes, 0), filled(l, bytes, ONE), filled(l, bytes, TWO)};
    double seconds = TIME(CHAIN,
                          l->Event_Delete(l->Queue_SubmitRange(l->triad, l->queue, args, types, 3,
                                                               (size_t[3]){bytes / 16}, 1, NULL, 0));
                          if (i == CHAIN - 1) l->Queue_Wait(l->queue));
    release(l, args[1]);
    release(l, args[2]);
    return expect(l, args[0], bytes, SEVEN), seconds;
}

static double raw_triad(const Raw *r, size_t bytes) {
    void *args[] = {raw_filled(r, bytes, 0), raw_filled(r, bytes, ONE), raw_filled(r, bytes, TWO)};
    size_t items = bytes / 16;
    for (cl_uint i = 0; i < 3; i++) CL(clSetKernelArgSVMPointer(r->triad, i, args[i]));
    double seconds =
        TIME(CHAIN, cl_event event;
             CL(clEnqueueNDRangeKernel(r->queue, r->triad, 1, NULL, &items, NULL, 0, NULL, &event));
             clReleaseEvent(event); if (i == CHAIN - 1) clFinish(r->queue));
    clSVMFree(r->context, args[1]);
    clSVMFree(r->context, args[2]);
    return raw_expect(r, args[0], bytes, SEVEN), seconds;
}

// From the host's writes to the host's reads, so the memory moves once each way.
static double chain(const Library *l, size_t bytes) {
    uint32_t *x = (uint32_t *)l->malloc_shared(bytes, l->queue);
    CHECK(x);
    memset(x, 0, bytes);
    double seconds = TIME(CHAIN, l->Event_Delete(add(l, x, bytes / 4, 1));
                          if (i == CHAIN - 1) l->Queue_Wait(l->queue));
    CHECK(x[bytes / 4 - 1] == CHAIN);
    return release(l, x), seconds;
}

static double raw_chain(const Raw *r, size_t bytes) {
    uint32_t *x = (uint32_t *)raw_filled(r, bytes, 0);
    FINISH(clEnqueueSVMMap, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, x, bytes);
    memset(x, 0, bytes);
    double seconds =
        TIME(CHAIN, if (i == 0) CL(clEnqueueSVMUnmap(r->queue, x, 0, NULL, NULL));
             clReleaseEvent(raw_add(r, x, bytes / 4, 1));
             if (i == CHAIN - 1) FINISH(clEnqueueSVMMap, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, x, bytes));
    CHECK(x[bytes / 4 - 1] == CHAIN);
    FINISH(clEnqueueSVMUnmap, x);
    return clSVMFree(r->context, x), seconds;
}

// Copies and fills

int repeats(size_t bytes) { return bytes < MIB ? STREAM : 4; }

double upload(const Library *l, size_t bytes) {
    char *x = filled(l, bytes, 0);
    void *host = host_memory(bytes, 1);
    double seconds = TIME(repeats(bytes), finish(l, l->Queue_Memcpy(l->queue, x, host, bytes)));
    return expect(l, x, bytes, 0x01010101), seconds;
}

static double raw_upload(const Raw *r, size_t bytes) {
    char *x = raw_filled(r, bytes, 0);
    void *host = host_memory(bytes, 1);
    double seconds = TIME(repeats(bytes), FINISH(clEnqueueSVMMemcpy, CL_FALSE, x, host, bytes));
    return raw_expect(r, x, bytes, 0x01010101), seconds;
}

double download(const Library *l, size_t bytes) {
    char *x = filled(l, bytes, 0x02020202);
    unsigned char *host = host_memory(bytes, 0);
    double seconds = TIME(repeats(bytes), finish(l, l->Queue_Memcpy(l->queue, host, x, bytes)));
    CHECK(host[0] == 2 && memcmp(host, host + 1, bytes - 1) == 0);
    return release(l, x), seconds;
}

static double raw_download(const Raw *r, size_t bytes) {
    char *x = raw_filled(r, bytes, 0x02020202);
    unsigned char *host = host_memory(bytes, 0);
    double seconds = TIME(repeats(bytes), FINISH(clEnqueueSVMMemcpy, CL_FALSE, host, x, bytes));
    CHECK(host[0] == 2 && memcmp(host, host + 1, bytes - 1) == 0);
    return clSVMFree(r->context, x), seconds;
}

static double set(const Library *l, size_t bytes) {
    char *x = filled(l, bytes, 0);
    double seconds = TIME(repeats(bytes), finish(l, l->Queue_Memset(l->queue, x, 3, bytes)));
    return expect(l, x, bytes, 0x03030303), seconds;
}

static double raw_set(const Raw *r, size_t bytes) {
    char *x = raw_filled(r, bytes, 0);
    double seconds = TIME(repeats(bytes), FINISH(clEnqueueSVMMemFill, x, &(char){3}, 1, bytes));
    return raw_expect(r, x, bytes, 0x03030303), seconds;
}

static double fill16(const Library *l, size_t bytes) {
    char *x = filled(l, bytes, 0);
    double seconds = TIME(repeats(bytes), finish(l, l->Queue_Fill16(l->queue, x, 0x0102, bytes / 2)));
    return expect(l, x, bytes, 0x01020102), seconds;
}

static double raw_fill16(const Raw *r, size_t bytes) {
    char *x = raw_filled(r, bytes, 0);
    double seconds =
        TIME(repeats(bytes), FINISH(clEnqueueSVMMemFill, x, &(uint16_t){0x0102}, 2, bytes));
    return raw_expect(r, x, bytes, 0x01020102), seconds;
}

// Allocation

static double allocate(const Library *l, size_t bytes) {
    return TIME(20000, void *x = l->malloc_device(bytes, l->queue); CHECK(x); release(l, x));
}

static double raw_allocate(const Raw *r, size_t bytes) {
    return TIME(200, void *x = clSVMAlloc(r->context, CL_MEM_READ_WRITE, bytes, 0); CHECK(x);
                clSVMFree(r->context, x));
}

static double allocate_and_set(const Library *l, size_t bytes) {
    return TIME(2, char *x = (char *)l->malloc_device(bytes, l->queue);
                finish(l, l->Queue_Memset(l->queue, x, i, bytes));
                expect(l, x, bytes, 0x01010101 * i));
}

static double raw_allocate_and_set(const Raw *r, size_t bytes) {
    return TIME(2, char *x = clSVMAlloc(r->context, CL_MEM_READ_WRITE, bytes, 0);
                FINISH(clEnqueueSVMMemFill, x, &(char){i}, 1, bytes);
                raw_expect(r, x, bytes, 0x01010101 * i));
}

static double pointer_type(const Library *l, size_t bytes) {
    char *x = filled(l, bytes, 0);
    double seconds =
        TIME(50000, CHECK(l->USM_GetPointerType((void *)(x + i % 64), l->context) == DPCTL_USM_DEVICE));
    return release(l, x), seconds;
}

// Allocates, looks up and frees 4 KiB while `count` others of that size are live.
static double among(const Library *l, size_t count) {
    void **live = malloc(count * sizeof *live);
    CHECK(live);
    for (size_t i = 0; i < count; i++) CHECK(live[i] = l->malloc_device(4 * KIB, l->queue));
    double seconds = allocate(l, 4 * KIB) + pointer_type(l, 4 * KIB);
    for (size_t i = 0; i < count; i++) release(l, live[i]);
    return free(live), seconds;
}

// Everything else

static double rebuild(const Library *l, size_t) {
    return TIME(2, DPCTLSyclKernelBundleRef bundle =
                       l->KernelBundle_CreateFromOCLSource(l->context, l->device, SOURCE, "");
                CHECK(l->KernelBundle_HasKernel(bundle, "add")); l->KernelBundle_Delete(bundle));
}

static double build_anew(const Library *l, size_t) { return in_new_process(l, "build"); }

static double first_queue(const Library *l, size_t) { return in_new_process(l, "load"); }

static double descriptor(const Library *l, size_t) {
    return TIME(100000, CHECK(l->Device_GetMaxComputeUnits(l->device) > 0));
}

static double raw_descriptor(const Raw *r, size_t) {
    cl_uint units;
    return TIME(100000, CL(clGetDeviceInfo(r->device, CL_DEVICE_MAX_COMPUTE_UNITS, 4, &units, NULL)));
}

static double select_device(const Library *l, size_t) {
    return TIME(500, DPCTLSyclDeviceSelectorRef selector = l->FilterSelector_Create("opencl:cpu:0");
                DPCTLSyclDeviceRef device = l->Device_CreateFromSelector(selector); CHECK(device);
                l->Device_Delete(device); l->DeviceSelector_Delete(selector));
}

static double make_queue(const Library *l, size_t) {
    return TIME(2000,
                DPCTLSyclQueueRef queue = l->Queue_Create(l->context, l->device, NULL, DPCTL_IN_ORDER);
                CHECK(queue); l->Queue_Delete(queue));
}

static double raw_make_queue(const Raw *r, size_t) {
    return TIME(2000, CL(clReleaseCommandQueue(clCreateCommandQueue(r->context, r->device, 0, NULL))));
}

static double copy_handle(const Library *l, size_t) {
    return TIME(100000, DPCTLSyclQueueRef copy = l->Queue_Copy(l->queue); CHECK(copy);
                l->Queue_Delete(copy));
}

const Row CPU_ROWS[] = {
    {"Launch, in a stream", stream, raw_stream, 4},
    {"Launch and wait", round_trip, raw_round_trip, 4},
    {"Copy 64 bytes and wait", upload, raw_upload, 64},
    {"Allocate and free 4 KiB", allocate, raw_allocate, 4 * KIB},
    {"Allocate, memset, free 64 MiB", allocate_and_set, raw_allocate_and_set, 64 * MIB},
    {"Copy 64 MiB", upload, raw_upload, 64 * MIB},
    {"Memset 64 MiB", set, raw_set, 64 * MIB},
    {"Build the same source again", rebuild, NULL, 0},
    {"Build it in a new process", build_anew, NULL, 0},
    {"Device descriptor", descriptor, raw_descriptor, 0},
    {"Select by filter string", select_device, NULL, 0},
    {"Pointer type", pointer_type, NULL, 4 * KIB},
    {"Create a queue", make_queue, raw_make_queue, 0},
    {"Load to first queue", first_queue, NULL, 0},
    {"Copy a handle", copy_handle, NULL, 0},
    {"Allocate, look up, free among 100", among, NULL, 100},
    {"Allocate, look up, free among 100,000", among, NULL, 100000},
    {0},
};

const Row GPU_ROWS[] = {
    {"Memset 256 MiB", set, raw_set, 256 * MIB},
    {"Fill 256 MiB with 2 bytes", fill16, raw_fill16, 256 * MIB},
    {"Copy 256 MiB from host memory", upload, raw_upload, 256 * MIB},
    {"Copy 256 MiB to host memory", download, raw_download, 256 * MIB},
    {"Allocate and free 4 KiB", allocate, raw_allocate, 4 * KIB},
    {"Allocate and free 1 MiB", allocate, raw_allocate, MIB},
    {"Launch, in a stream", stream, raw_stream, 4},
    {"Launch and wait", round_trip, raw_round_trip, 4},
    {"Launch 1024 items, in a stream", stream, raw_stream, 4 * KIB},
    {"Launch 1024 items, raw taking no events", stream, raw_eventless_stream, 4 * KIB},
    {"Launch 1024 items, keeping the events", kept_stream, raw_stream, 4 * KIB},
    {"Launch 1024 items and wait", round_trip, raw_round_trip, 4 * KIB},
    {"Triad on 3 × 256 MiB of device memory", triad, raw_triad, 256 * MIB},
    {"One of 100 launches on 256 MiB of shared memory", chain, raw_chain, 256 * MIB},
    {0},
};

const Row TRACED_ROWS[] = {
    {"Traced launch, in a stream", stream, NULL, 4},
    {"Traced launch and wait", round_trip, NULL, 4},
    {"Traced copy of 64 bytes and wait", upload, NULL, 64},
    {"Traced allocation and free of 4 KiB", allocate, NULL, 4 * KIB},
    {0},
};
