/* Has the bug that argv[1] names, for `dpctl sanitize` to find, and ignores every error. */

#include <dpctl_sycl_interface.h>
#include <stdlib.h>
#include <string.h>

static const char *SOURCE =
    "kernel void twice(global const float *x, global float *y, int cheat) {\n"
    "    size_t i = get_global_id(0);\n"
    "    y[i] = 2 * x[i];\n"
    "    if (cheat) ((global float *)x)[i] = 0;\n"
    "}\n";

static DPCTLSyclQueueRef queue;
static float *x;

/* This runs after the library's own exit handlers, and is still in time to prevent a leak. */
static void free_late(void) { DPCTLfree_with_queue((DPCTLSyclUSMRef)x, queue); }

int main(int argc, char **argv) {
    const char *bug = argc > 1 ? argv[1] : "";
    if (strcmp(bug, "leak") != 0) atexit(free_late);
    DPCTLSyclDeviceRef device = DPCTLDevice_CreateFromSelector(DPCTLDefaultSelector_Create());
    queue = DPCTLQueue_CreateForDevice(device, NULL, 0);
    DPCTLSyclKernelBundleRef bundle =
        DPCTLKernelBundle_CreateFromOCLSource(DPCTLQueue_GetContext(queue), device, SOURCE, "");
    x = (float *)DPCTLmalloc_shared(16 * sizeof *x, queue);
    float *y = (float *)DPCTLmalloc_shared(10 * sizeof *y, queue);
    if (!bundle || !x || !y) return 3;
    for (int i = 0; i < 16; ++i) x[i] = 1;

    int cheat = strcmp(bug, "read-only") == 0;
    size_t items = strcmp(bug, "out-of-bounds") == 0 ? 16 : 10;
    void *args[] = {x, y, &cheat};
    DPCTLKernelArgType types[] = {DPCTL_VOID_PTR, DPCTL_VOID_PTR, DPCTL_INT32_T};
    DPCTLSyclKernelRef kernel = DPCTLKernelBundle_GetKernel(bundle, "twice");
    DPCTLQueue_SubmitRange(kernel, queue, args, types, 3, &items, 1, NULL, 0);
    if (strcmp(bug, "host write") == 0) x[15] = 2;
    DPCTLQueue_Wait(queue);

    DPCTLfree_with_queue((DPCTLSyclUSMRef)y, queue);
    if (strcmp(bug, "freed") == 0) y[0] = 0;
    return 0;
}
