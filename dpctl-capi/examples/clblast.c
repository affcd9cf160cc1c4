/* CLBlast's SGEMM on unified shared memory, between two of our kernels, with no copy and one wait.
 *
 *     cc clblast.c $(pkg-config --cflags --libs dpctl) -lclblast -lOpenCL
 */

#include <dpctl_sycl_interface.h>
#include <syclinterface/dpctl_opencl_interop.h>

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>

/* C (M x N) = A (M x K) * B (K x N). */
enum { M = 48, K = 20, N = 33 };

static const char *SOURCE = "kernel void add(global float *data, float amount) {\n"
                            "    data[get_global_id(0)] += amount;\n"
                            "}\n";

static void check(const char *doing) {
    if (DPCTLError_GetLastCode() == 0) return;
    fprintf(stderr, "cannot %s: %s\n", doing, DPCTLError_GetLastMessage());
    exit(EXIT_FAILURE);
}

static void add(DPCTLSyclKernelRef kernel, DPCTLSyclQueueRef queue, float *data, size_t count,
                float amount) {
    void *args[] = {data, &amount};
    DPCTLKernelArgType types[] = {DPCTL_VOID_PTR, DPCTL_FLOAT32_T};
    DPCTLEvent_Delete(DPCTLQueue_SubmitRange(kernel, queue, args, types, 2, &count, 1, NULL, 0));
}

static cl_mem view(float *data, size_t count, DPCTLSyclQueueRef queue) {
    return DPCTLOpenCL_CreateBufferView((DPCTLSyclUSMRef)data, count * sizeof(float), queue);
}

static float a_element(int row, int col) { return (row + 2 * col) % 5; }
static float b_element(int row, int col) { return (3 * row + col) % 4; }

int main(void) {
    /* CLBlast's commands and ours share an in-order queue, so they need no events. */
    DPCTLSyclDeviceRef device = DPCTLDevice_Create();
    check("choose a device");
    DPCTLSyclQueueRef queue = DPCTLQueue_CreateForDevice(device, NULL, DPCTL_IN_ORDER);
    check("make a queue");
    DPCTLSyclContextRef context = DPCTLQueue_GetContext(queue);
    DPCTLSyclKernelBundleRef bundle =
        DPCTLKernelBundle_CreateFromOCLSource(context, device, SOURCE, NULL);
    check("build the kernel");
    DPCTLSyclKernelRef kernel = DPCTLKernelBundle_GetKernel(bundle, "add");
    float *a = (float *)DPCTLmalloc_shared(M * K * sizeof(float), queue);
    float *b = (float *)DPCTLmalloc_shared(K * N * sizeof(float), queue);
    float *c = (float *)DPCTLmalloc_shared(M * N * sizeof(float), queue);
    check("allocate");
    for (int i = 0; i < M * K; ++i) a[i] = a_element(i / K, i % K);
    for (int i = 0; i < K * N; ++i) b[i] = b_element(i / N, i % N);
    for (int i = 0; i < M * N; ++i) c[i] = 0;

    add(kernel, queue, a, M * K, 1);
    cl_mem views[] = {view(a, M * K, queue), view(b, K * N, queue), view(c, M * N, queue)};
    cl_command_queue native = DPCTLOpenCL_GetNativeQueue(queue, false);
    check("share the memory");
    CLBlastStatusCode status =
        CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, M, N, K, 1,
                     views[0], 0, K, views[1], 0, N, 0, views[2], 0, N, &native, NULL);
    if (status != CLBlastSuccess) {
        fprintf(stderr, "CLBlastSgemm failed with %d\n", status);
        return EXIT_FAILURE;
    }
    add(kernel, queue, c, M * N, 100);
    DPCTLQueue_Wait(queue);
    check("run");

    int wrong = 0;
    for (int i = 0; i < M * N; ++i) {
        float expected = 100;
        for (int k = 0; k < K; ++k) expected += (a_element(i / N, k) + 1) * b_element(k, i % N);
        wrong += c[i] != expected;
    }
    printf("%d of %d elements of (A + 1) B + 100 differ from the host's\n", wrong, M * N);

    for (int i = 0; i < 3; ++i) clReleaseMemObject(views[i]);
    CLBlastClearCache();
    DPCTLfree_with_queue((DPCTLSyclUSMRef)c, queue);
    DPCTLfree_with_queue((DPCTLSyclUSMRef)b, queue);
    DPCTLfree_with_queue((DPCTLSyclUSMRef)a, queue);
    DPCTLKernel_Delete(kernel);
    DPCTLKernelBundle_Delete(bundle);
    DPCTLContext_Delete(context);
    DPCTLQueue_Delete(queue);
    DPCTLDevice_Delete(device);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
