/* What the tests are built from. */

#include "harness.h"

enum { MAX_OWNED = 4096 };

static struct {
    void *value;
    void (*deleter)(void *);
} owned[MAX_OWNED];
static size_t owned_count;

void *own(void *value, void (*deleter)(void), const char *file, int line) {
    if (!value) fail(file, line, "the result is NULL");
    CHECK(owned_count < MAX_OWNED);
    owned[owned_count].value = value;
    owned[owned_count++].deleter = (void (*)(void *))deleter;
    return value;
}

void free_owned(void) {
    for (size_t i = 0; i < owned_count; ++i) owned[i].deleter(owned[i].value);
    /* A stale pointer here would hide a leak from the sanitizer. */
    memset(owned, 0, sizeof owned);
    owned_count = 0;
}

DPCTLSyclQueueRef new_queue(int properties) {
    return OWN(DPCTLQueue_CreateForDevice(OWN(DPCTLDevice_Create()), NULL, properties));
}

DPCTLSyclQueueRef separate_queue(int properties) {
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    return OWN(
        DPCTLQueue_Create(OWN(DPCTLContext_Create(device, NULL, 0)), device, NULL, properties));
}

const char *const KERNELS =
    "kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }\n"
    "kernel void scale(global float *data, float factor) { data[get_global_id(0)] *= factor; }\n"
    "kernel void follow(global ulong *table) { *(global int *)table[0] = 42; }\n"
    "kernel void shape(global int *out) {\n"
    "    if (get_global_id(0) + get_global_id(1) + get_global_id(2) > 0) return;\n"
    "    for (int i = 0; i < 3; ++i) out[i] = get_global_size(i), out[3 + i] = get_local_size(i);\n"
    "}\n"
    "kernel void reverse(global int *data, local int *scratch) {\n"
    "    scratch[get_local_id(0)] = data[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    data[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];\n"
    "}\n"
    "typedef struct { int a, b; } Pair;\n"
    "kernel void values(global long *out, char a, uchar b, short c, ushort d, int e, uint f,\n"
    "                   long g, ulong h, float i, Pair pair) {\n"
    "    long all[] = {a, b, c, d, e, f, g, h, i, pair.a, pair.b};\n"
    "    for (int n = 0; n < 11; ++n) out[n] = all[n];\n"
    "}\n"
    "#ifdef cl_khr_fp64\n"
    "kernel void wide(global double *out, double value) { *out = value; }\n"
    "#endif\n";

DPCTLSyclKernelBundleRef build(DPCTLSyclQueueRef queue, const char *source) {
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    return OWN(DPCTLKernelBundle_CreateFromOCLSource(context, OWN(DPCTLQueue_GetDevice(queue)),
                                                     source, NULL));
}

DPCTLSyclKernelRef kernel_named(DPCTLSyclQueueRef queue, const char *name) {
    return OWN(DPCTLKernelBundle_GetKernel(build(queue, KERNELS), name));
}

typedef struct {
    DPCTLSyclUSMRef memory;
    DPCTLSyclQueueRef queue;
} Allocation;

static void free_allocation(void *value) {
    Allocation *allocation = value;
    DPCTLfree_with_queue(allocation->memory, allocation->queue);
    DPCTLQueue_Delete(allocation->queue);
    free(allocation);
}

int *shared_ints(DPCTLSyclQueueRef queue, size_t count) {
    Allocation *allocation =
        own(malloc(sizeof *allocation), (void (*)(void))free_allocation, __FILE__, __LINE__);
    *allocation =
        (Allocation){DPCTLmalloc_shared(count * sizeof(int), queue), DPCTLQueue_Copy(queue)};
    int *data = (int *)allocation->memory;
    CHECK(data);
    for (size_t i = 0; i < count; ++i) data[i] = (int)i;
    return data;
}

DPCTLSyclEventRef add(DPCTLSyclKernelRef kernel, DPCTLSyclQueueRef queue, int *data, size_t count,
                      int amount, DPCTLSyclEventRef after) {
    DPCTLKernelArgType types[] = {DPCTL_VOID_PTR, DPCTL_INT32_T};
    return DPCTLQueue_SubmitRange(kernel, queue, (void *[]){data, &amount}, types, 2, &count, 1,
                                  &after, 1);
}

static int wait_until_opened(void *gate) {
    while (sem_wait(&((Gate *)gate)->opened) != 0) {
    }
    return 0;
}

Gate *close_gate(DPCTLSyclQueueRef queue) {
    static Gate gates[8];
    static size_t used;
    CHECK(used < 8);
    Gate *gate = &gates[used++];
    CHECK(sem_init(&gate->opened, 0, 0) == 0);
    gate->event = OWN(DPCTLQueue_SubmitHostTask(queue, wait_until_opened, gate, NULL, 0));
    return gate;
}

void open_gate(Gate *gate) { CHECK(sem_post(&gate->opened) == 0); }

const char *captured(int descriptor, void (*action)(void)) {
    static char text[1 << 14];
    FILE *file = tmpfile();
    int saved = dup(descriptor);
    fflush(NULL);
    CHECK(file && dup2(fileno(file), descriptor) >= 0);
    action();
    fflush(NULL);
    CHECK(dup2(saved, descriptor) >= 0);
    close(saved);
    rewind(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

void *opencl_symbol(const char *name) {
    const char *chosen = getenv("DPCTL_OPENCL_LIBRARY");
    void *library = dlopen(chosen && *chosen ? chosen : OPENCL_LOADER, RTLD_NOW);
    void *symbol = library ? dlsym(library, name) : NULL;
    CHECK(symbol);
    return symbol;
}

void use_test_driver(const char *modes) {
    const char *library = getenv("DPCTL_TEST_DRIVER_LIBRARY"),
               *inherited = getenv("DPCTL_TEST_DRIVER");
    if (!library) skip("DPCTL_TEST_DRIVER_LIBRARY does not name the test driver");
    if (strstr(modes, "discrete") && getenv("DPCTL_TEST_WITHOUT_SVM")) skip("it needs SVM");
    char all[256];
    snprintf(all, sizeof all, "%s%s%s", inherited ? inherited : "", inherited && *modes ? "," : "",
             modes);
    setenv("DPCTL_OPENCL_LIBRARY", library, 1);
    setenv("DPCTL_TEST_DRIVER", all, 1);
}

int64_t driver_counter(const char *name) {
    return ((int64_t(*)(const char *))opencl_symbol("dpctl_test_driver_counter"))(name);
}
