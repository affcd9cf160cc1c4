/* Lists the devices, then multiplies two matrices in tiles and sums the product, on the device that
 * the filter string in argv[1] selects or else on the default one. */

#include <dpctl_sycl_interface.h>
#include <stdio.h>
#include <stdlib.h>

/* C (M x N) = A (M x K) * B (K x N). No size is a multiple of the tile. */
enum { M = 100, K = 50, N = 70, TILE = 16, GROUP = 64, GROUPS = 32 };

static const char *SOURCE =
    "kernel void multiply(global const float *a, global const float *b, global float *c,\n"
    "                     int m, int k, int n) {\n"
    "    local float a_tile[TILE][TILE], b_tile[TILE][TILE];\n"
    "    int col = get_global_id(0), row = get_global_id(1);\n"
    "    int x = get_local_id(0), y = get_local_id(1);\n"
    "    float sum = 0;\n"
    "    for (int base = 0; base < k; base += TILE) {\n"
    "        a_tile[y][x] = row < m && base + x < k ? a[row * k + base + x] : 0;\n"
    "        b_tile[y][x] = col < n && base + y < k ? b[(base + y) * n + col] : 0;\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "    if (row < m && col < n) c[row * n + col] = sum;\n"
    "}\n"
    "kernel void reduce(global const float *values, int count, local float *scratch,\n"
    "                   global float *sums) {\n"
    "    int id = get_local_id(0);\n"
    "    float sum = 0;\n"
    "    for (int i = get_global_id(0); i < count; i += get_global_size(0)) sum += values[i];\n"
    "    scratch[id] = sum;\n"
    "    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        if (id < step) scratch[id] += scratch[id + step];\n"
    "    }\n"
    "    if (id == 0) sums[get_group_id(0)] = scratch[0];\n"
    "}\n";

/* A call that fails leaves its reason in the last error, and no later success clears it. So one
 * check serves a group of calls. */
static void check(const char *doing) {
    if (DPCTLError_GetLastCode() == 0) return;
    fprintf(stderr, "cannot %s: %s\n", doing, DPCTLError_GetLastMessage());
    exit(EXIT_FAILURE);
}

static void print_device(const char *prefix, DPCTLSyclDeviceRef device) {
    const char *name = DPCTLDevice_GetName(device), *tier = DPCTLDevice_GetMemoryTier(device);
    printf("%s%s (memory tier: %s)\n", prefix, name, tier);
    DPCTLCString_Delete(name);
    DPCTLCString_Delete(tier);
}

static DPCTLSyclDeviceRef choose_device(const char *filter) {
    DPCTLDeviceVectorRef devices = DPCTLDeviceMgr_GetDevices(DPCTL_ALL);
    DPCTLSyclDeviceSelectorRef selector =
        filter ? DPCTLFilterSelector_Create(filter) : DPCTLDefaultSelector_Create();
    check("list the devices");
    puts("Devices:");
    for (size_t i = 0; i < DPCTLDeviceVector_Size(devices); ++i) {
        DPCTLSyclDeviceRef device = DPCTLDeviceVector_GetAt(devices, i);
        print_device("  ", device);
        DPCTLDevice_Delete(device);
    }
    DPCTLSyclDeviceRef device = DPCTLDevice_CreateFromSelector(selector);
    check("choose a device");
    print_device("Using ", device);
    DPCTLDeviceSelector_Delete(selector);
    DPCTLDeviceVector_Delete(devices);
    return device;
}

static size_t whole_tiles(size_t size) { return (size + TILE - 1) / TILE * TILE; }

static double milliseconds(DPCTLSyclEventRef event) {
    return (DPCTLEvent_GetProfilingInfoEnd(event) - DPCTLEvent_GetProfilingInfoStart(event)) / 1e6;
}

/* The inputs are small integers, so every sum is exact in any order. */
static bool matches_host(const float *a, const float *b, const float *c, const float *sums) {
    double expected = 0, total = 0;
    size_t wrong = 0;
    for (int row = 0; row < M; ++row) {
        for (int col = 0; col < N; ++col) {
            float element = 0;
            for (int i = 0; i < K; ++i) element += a[row * K + i] * b[i * N + col];
            wrong += c[row * N + col] != element;
            expected += element;
        }
    }
    for (int group = 0; group < GROUPS; ++group) total += sums[group];
    printf("%zu of %d elements differ from the host's; the sum is %.0f, and the host's is %.0f\n",
           wrong, M * N, total, expected);
    return wrong == 0 && total == expected;
}

int main(int argc, char **argv) {
    DPCTLSyclDeviceRef device = choose_device(argc > 1 ? argv[1] : NULL);
    DPCTLSyclQueueRef queue = DPCTLQueue_CreateForDevice(device, NULL, DPCTL_ENABLE_PROFILING);
    check("make a queue");

    char options[32];
    snprintf(options, sizeof options, "-DTILE=%d", TILE);
    DPCTLSyclContextRef context = DPCTLQueue_GetContext(queue);
    DPCTLSyclKernelBundleRef bundle =
        DPCTLKernelBundle_CreateFromOCLSource(context, device, SOURCE, options);
    check("build the kernels");
    DPCTLSyclKernelRef multiply = DPCTLKernelBundle_GetKernel(bundle, "multiply");
    DPCTLSyclKernelRef reduce = DPCTLKernelBundle_GetKernel(bundle, "reduce");

    float *a = (float *)DPCTLmalloc_shared(M * K * sizeof(float), queue);
    float *b = (float *)DPCTLmalloc_shared(K * N * sizeof(float), queue);
    float *c = (float *)DPCTLmalloc_device(M * N * sizeof(float), queue);
    float *sums = (float *)DPCTLmalloc_shared(GROUPS * sizeof(float), queue);
    check("set up");
    for (int i = 0; i < M * K; ++i) a[i] = i % 7 - 2;
    for (int i = 0; i < K * N; ++i) b[i] = i % 3;

    /* Ranges are in SYCL's order: the last entry is OpenCL's dimension 0. */
    int m = M, k = K, n = N, count = M * N;
    DPCTLSyclEventRef product = DPCTLQueue_SubmitNDRange(
        multiply, queue, (void *[]){a, b, c, &m, &k, &n},
        (DPCTLKernelArgType[]){DPCTL_VOID_PTR, DPCTL_VOID_PTR, DPCTL_VOID_PTR, DPCTL_INT32_T,
                               DPCTL_INT32_T, DPCTL_INT32_T},
        6, (size_t[]){whole_tiles(M), whole_tiles(N)}, (size_t[]){TILE, TILE}, 2, NULL, 0);

    /* The queue is out of order, so these two name the launch that they must follow. */
    static float host_c[M * N];
    MDLocalAccessor scratch = {.ndim = 1, .dpctl_type_id = DPCTL_FLOAT32_T, .dim0 = GROUP};
    DPCTLSyclEventRef reduction = DPCTLQueue_SubmitNDRange(
        reduce, queue, (void *[]){c, &count, &scratch, sums},
        (DPCTLKernelArgType[]){DPCTL_VOID_PTR, DPCTL_INT32_T, DPCTL_LOCAL_ACCESSOR, DPCTL_VOID_PTR},
        4, (size_t[]){GROUPS * GROUP}, (size_t[]){GROUP}, 1, &product, 1);
    DPCTLSyclEventRef copy =
        DPCTLQueue_MemcpyWithEvents(queue, host_c, c, sizeof host_c, &product, 1);
    DPCTLQueue_Wait(queue);
    check("run the kernels");

    /* Some drivers have no clock. */
    if (DPCTLDevice_GetProfilingTimerResolution(device) > 0) {
        printf("Product of %dx%d and %dx%d: %.3f ms on the device\n", M, K, K, N,
               milliseconds(product));
        printf("Sum of the product: %.3f ms on the device\n", milliseconds(reduction));
    }
    bool right = matches_host(a, b, host_c, sums);

    DPCTLEvent_Delete(copy);
    DPCTLEvent_Delete(reduction);
    DPCTLEvent_Delete(product);
    DPCTLfree_with_queue((DPCTLSyclUSMRef)sums, queue);
    DPCTLfree_with_queue((DPCTLSyclUSMRef)c, queue);
    DPCTLfree_with_queue((DPCTLSyclUSMRef)b, queue);
    DPCTLfree_with_queue((DPCTLSyclUSMRef)a, queue);
    DPCTLKernel_Delete(reduce);
    DPCTLKernel_Delete(multiply);
    DPCTLKernelBundle_Delete(bundle);
    DPCTLContext_Delete(context);
    DPCTLQueue_Delete(queue);
    DPCTLDevice_Delete(device);
    check("clean up");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
