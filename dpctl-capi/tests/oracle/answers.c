/* Prints what libDPCTLSyclInterface answers, as "? question: answer" lines. It uses only what
 * release 0.22 of Intel's library has, so it builds against that one too. With an argument, it
 * prints only how many devices there are. */

#include <dpctl_sycl_interface.h>
#include <stdio.h>
#include <string.h>
#include <syclinterface/dpctl_sycl_extension_interface.h>

#define NUMBER(expression) printf("? %s %s: %lld\n", topic, #expression, (long long)(expression))
#define MADE(expression) printf("? %s %s: %d\n", topic, #expression, (expression) != NULL)
#define TEXT(expression) print_text(#expression, expression)

static const char *topic;

static void print_text(const char *question, const char *text) {
    printf("? %s %s: ", topic, question);
    for (const char *c = text ? text : "NULL"; *c; ++c) putchar(*c == '\n' ? '|' : *c);
    putchar('\n');
}

static void print_sizes(const char *question, const size_t *sizes, size_t count) {
    printf("? %s %s:", topic, question);
    for (size_t i = 0; sizes && i < count; ++i) printf(" %zu", sizes[i]);
    putchar('\n');
}

static void describe_device(DPCTLSyclDeviceRef device) {
    /* clang-format off */
#define X(name) NUMBER(DPCTLDevice_##name(device));
    X(IsAccelerator) X(IsCPU) X(IsGPU) X(GetBackend) X(GetDeviceType) X(GetMaxComputeUnits)
    X(GetGlobalMemSize) X(GetLocalMemSize) X(GetMaxWorkItemDims) X(GetMaxWorkGroupSize)
    X(GetMaxNumSubGroups) X(GetMaxReadImageArgs) X(GetMaxWriteImageArgs) X(GetImage2dMaxWidth)
    X(GetImage2dMaxHeight) X(GetImage3dMaxWidth) X(GetImage3dMaxHeight) X(GetImage3dMaxDepth)
    X(GetPreferredVectorWidthChar) X(GetPreferredVectorWidthShort) X(GetPreferredVectorWidthInt)
    X(GetPreferredVectorWidthLong) X(GetPreferredVectorWidthFloat)
    X(GetPreferredVectorWidthDouble) X(GetPreferredVectorWidthHalf) X(GetNativeVectorWidthChar)
    X(GetNativeVectorWidthShort) X(GetNativeVectorWidthInt) X(GetNativeVectorWidthLong)
    X(GetNativeVectorWidthFloat) X(GetNativeVectorWidthDouble) X(GetNativeVectorWidthHalf)
    X(GetPartitionMaxSubDevices) X(GetProfilingTimerResolution) X(GetGlobalMemCacheLineSize)
    X(GetMaxClockFrequency) X(GetMaxMemAllocSize) X(GetGlobalMemCacheSize)
    X(GetGlobalMemCacheType) X(GetSubGroupIndependentForwardProgress)
#undef X
        /* clang-format on */
        TEXT(DPCTLDevice_GetName(device));
    TEXT(DPCTLDevice_GetVendor(device));
    TEXT(DPCTLDevice_GetDriverVersion(device));
    TEXT(DPCTLDeviceMgr_GetDeviceInfoStr(device));
    NUMBER(DPCTLDeviceMgr_GetRelativeId(device));
    NUMBER(DPCTLDeviceMgr_GetPositionInDevices(device, DPCTL_ALL));
    MADE(DPCTLDeviceMgr_GetCachedContext(device));
    MADE(DPCTLDevice_GetParentDevice(device));
    MADE(DPCTLDevice_GetCompositeDevice(device));
    MADE(DPCTLDevice_GetComponentDevices(device));
    NUMBER(DPCTLDeviceSelector_Score(DPCTLDefaultSelector_Create(), device));
    NUMBER(DPCTLDeviceSelector_Score(DPCTLCPUSelector_Create(), device));
    NUMBER(DPCTLDeviceSelector_Score(DPCTLGPUSelector_Create(), device));
    NUMBER(DPCTLDeviceSelector_Score(DPCTLAcceleratorSelector_Create(), device));
    print_sizes("1d", DPCTLDevice_GetMaxWorkItemSizes1d(device), 1);
    print_sizes("2d", DPCTLDevice_GetMaxWorkItemSizes2d(device), 2);
    print_sizes("3d", DPCTLDevice_GetMaxWorkItemSizes3d(device), 3);
    size_t count = 0, *sizes = DPCTLDevice_GetSubGroupSizes(device, &count);
    print_sizes("sub-group sizes", sizes, count);
    for (int aspect = host; aspect <= is_composite; ++aspect) {
        printf("? %s aspect %d: %d\n", topic, aspect, DPCTLDevice_HasAspect(device, aspect));
    }
}

static void describe_platform(DPCTLSyclPlatformRef platform) {
    TEXT(DPCTLPlatform_GetName(platform));
    TEXT(DPCTLPlatform_GetVendor(platform));
    TEXT(DPCTLPlatform_GetVersion(platform));
    NUMBER(DPCTLPlatform_GetBackend(platform));
    NUMBER(DPCTLContext_DeviceCount(DPCTLPlatform_GetDefaultContext(platform)));
    TEXT(DPCTLPlatformMgr_GetInfo(platform, 0));
    TEXT(DPCTLPlatformMgr_GetInfo(platform, 1));
    TEXT(DPCTLPlatformMgr_GetInfo(platform, 2));
    TEXT(DPCTLPlatformMgr_GetInfo(platform, 3));
    int types[] = {DPCTL_UNKNOWN_DEVICE, DPCTL_AUTOMATIC, DPCTL_CPU, DPCTL_GPU, DPCTL_ALL,
                   DPCTL_CPU | DPCTL_GPU};
    for (size_t i = 0; i < sizeof types / sizeof *types; ++i) {
        DPCTLDeviceVectorRef devices = DPCTLPlatform_GetDevices(platform, types[i]);
        printf("? %s type %d: %d %zu\n", topic, types[i], !!devices,
               DPCTLDeviceVector_Size(devices));
    }
}

static void try_filter(const char *filter) {
    DPCTLSyclDeviceSelectorRef selector = DPCTLFilterSelector_Create(filter);
    DPCTLSyclDeviceRef device = DPCTLDevice_CreateFromSelector(selector);
    printf("? filter \"%s\": %s\n", filter,
           device     ? "matches"
           : selector ? "matches nothing"
                      : "invalid");
}

static void try_filters_and_masks(void) {
    const char *tokens[] = {"",  "opencl", "cuda", "level_zero", "cpu", "gpu", "accelerator",
                            "0", "1",      "00",   "CPU",        "*",   "-1",  "host"};
    const size_t count = sizeof tokens / sizeof *tokens;
    for (size_t i = 0; i < count * count * count; ++i) {
        const char *a = tokens[i % count], *b = tokens[i / count % count],
                   *c = tokens[i / count / count];
        char filter[64];
        snprintf(filter, sizeof filter, "%s:%s:%s", a, b, c), try_filter(filter);
        snprintf(filter, sizeof filter, "%s,%s:%s", a, b, c), try_filter(filter);
    }
    const char *odd[] = {"",
                         ",",
                         ":",
                         " cpu",
                         "cpu;gpu",
                         "hip",
                         "acc",
                         "fpga",
                         "custom",
                         "all",
                         "native_cpu",
                         "+0",
                         "0.0",
                         "2147483647",
                         "2147483648",
                         "opencl:cpu:0:0",
                         "opencl::cpu::0"};
    for (size_t i = 0; i < sizeof odd / sizeof *odd; ++i) try_filter(odd[i]);

    int backends[] = {
        0, DPCTL_OPENCL, DPCTL_CUDA, DPCTL_OPENCL | DPCTL_HIP, DPCTL_ALL_BACKENDS, 1 << 24, -64};
    for (size_t i = 0; i < sizeof backends / sizeof *backends * 64; ++i) {
        int mask = backends[i / 64] | (int)(i % 64);
        printf("? mask %#x: %zu\n", mask, DPCTLDeviceMgr_GetNumDevices(mask));
    }
}

static void describe_queue(DPCTLSyclQueueRef queue) {
    NUMBER(DPCTLQueue_GetBackend(queue));
    NUMBER(DPCTLQueue_IsInOrder(queue));
    NUMBER(DPCTLQueue_HasEnableProfiling(queue));
    NUMBER(DPCTLQueue_AreEq(queue, queue));
    NUMBER(DPCTLContext_GetBackend(DPCTLQueue_GetContext(queue)));
    MADE(DPCTLQueue_GetDevice(queue));
}

static void describe_event(DPCTLSyclEventRef event) {
    DPCTLEvent_Wait(event);
    NUMBER(DPCTLEvent_GetBackend(event));
    NUMBER(DPCTLEvent_GetCommandExecutionStatus(event));
    NUMBER(DPCTLEvent_GetProfilingInfoEnd(event) != 0);
    MADE(DPCTLEvent_GetWaitList(event));
}

static void describe_kernel(DPCTLSyclKernelRef kernel) {
    /* clang-format off */
#define X(name) NUMBER(DPCTLKernel_##name(kernel));
    X(GetNumArgs) X(GetWorkGroupSize) X(GetPreferredWorkGroupSizeMultiple) X(GetPrivateMemSize)
    X(GetMaxNumSubGroups) X(GetMaxSubGroupSize) X(GetCompileNumSubGroups)
    X(GetCompileSubGroupSize)
#undef X
    /* clang-format on */
}

static DPCTLSyclEventRef finished(DPCTLSyclEventRef event) { return DPCTLEvent_Wait(event), event; }

static void use_memory(DPCTLSyclQueueRef queue, DPCTLSyclContextRef context) {
    char *data = (char *)DPCTLmalloc_shared(64, queue), plain[128] = "";
    MADE(DPCTLmalloc_device(0, queue));
    MADE(DPCTLmalloc_device(SIZE_MAX / 2, queue));
    MADE(DPCTLaligned_alloc_host(48, 64, queue));
    MADE(DPCTLaligned_alloc_shared(0, 64, queue));
    NUMBER(DPCTLUSM_GetPointerType(DPCTLmalloc_host(8, queue), context));
    NUMBER(DPCTLUSM_GetPointerType(DPCTLmalloc_device(8, queue), context));
    NUMBER(DPCTLUSM_GetPointerType((DPCTLSyclUSMRef)(data + 63), context));
    NUMBER(DPCTLUSM_GetPointerType((DPCTLSyclUSMRef)(data + 64), context));
    NUMBER(DPCTLUSM_GetPointerType((DPCTLSyclUSMRef)plain, context));
    MADE(finished(DPCTLQueue_Memcpy(queue, NULL, NULL, 0)));
    MADE(finished(DPCTLQueue_Memcpy(queue, data, NULL, 1)));
    MADE(finished(DPCTLQueue_Memcpy(queue, data, data, 8)));
    MADE(finished(DPCTLQueue_Memcpy(queue, data, plain, 65)));
    MADE(finished(DPCTLQueue_Memcpy(queue, plain, plain + 64, 64)));
    MADE(finished(DPCTLQueue_Memset(queue, NULL, 0, 0)));
    MADE(finished(DPCTLQueue_Memset(queue, data, 0, 0)));
    MADE(finished(DPCTLQueue_Memset(queue, plain, 1, 8)));
    MADE(finished(DPCTLQueue_Fill32(queue, data + 1, 1, 2)));
    MADE(finished(DPCTLQueue_Prefetch(queue, NULL, 0)));
    MADE(finished(DPCTLQueue_Prefetch(queue, data, 64)));
    MADE(finished(DPCTLQueue_Prefetch(queue, plain, 64)));
    MADE(finished(DPCTLQueue_Prefetch(queue, data, 4096)));
    MADE(finished(DPCTLQueue_MemAdvise(queue, NULL, 8, 99)));
    finished(DPCTLQueue_Fill128(queue, data, (uint64_t[]){1, 2}, 4));
    print_sizes("filled", (size_t *)data, 8);
}

static void use_kernels(DPCTLSyclQueueRef queue, DPCTLSyclContextRef context,
                        DPCTLSyclDeviceRef device) {
    const char *source = "kernel void k(global ulong *out, int n, local int *scratch) {\n"
                         "    for (int i = 0; i < 3; ++i) out[i] = get_global_size(i), out[3 + i] "
                         "= n * get_local_size(i);\n"
                         "}\n";
    MADE(DPCTLKernelBundle_CreateFromOCLSource(context, device, "", NULL));
    MADE(DPCTLKernelBundle_CreateFromOCLSource(context, device, "nonsense", NULL));
    DPCTLSyclKernelBundleRef bundle =
        DPCTLKernelBundle_CreateFromOCLSource(context, device, source, NULL);
    NUMBER(DPCTLKernelBundle_HasKernel(bundle, "k"));
    MADE(DPCTLKernelBundle_GetKernel(bundle, "K"));
    DPCTLSyclKernelRef kernel = DPCTLKernelBundle_GetKernel(bundle, "k");
    describe_kernel(kernel);

    size_t *out = (size_t *)DPCTLmalloc_shared(64, queue), global[] = {2, 6, 20, 1},
           local[] = {1, 3, 5, 1};
    MDLocalAccessor accessor = {1, DPCTL_INT32_T, 0, 0, 0};
    int64_t n = 1;
    void *args[] = {out, &n, &accessor};
    DPCTLKernelArgType types[] = {DPCTL_VOID_PTR, DPCTL_INT32_T, DPCTL_LOCAL_ACCESSOR};
#define LAUNCH(what, count, dims)                                                                  \
    printf("? %s %s: %d\n", topic, what,                                                           \
           !!finished(DPCTLQueue_SubmitNDRange(kernel, queue, args, types, count, global, local,   \
                                               dims, NULL, 0)))
    LAUNCH("too few arguments at first", 2, 3);
    LAUNCH("three dimensions", 3, 3);
    print_sizes("shape", out, 6);
    LAUNCH("too few arguments later", 2, 3);
    LAUNCH("no dimensions", 3, 0);
    LAUNCH("four dimensions", 3, 4);
    types[1] = DPCTL_INT64_T, LAUNCH("long for int", 3, 3);
    types[1] = DPCTL_FLOAT32_T, LAUNCH("float for int", 3, 3);
    types[1] = DPCTL_UNSUPPORTED_KERNEL_ARG, LAUNCH("unknown type", 3, 3);
    types[1] = DPCTL_UINT32_T, LAUNCH("uint for int", 3, 3);
    local[2] = 3, LAUNCH("local does not divide", 3, 3);
    local[2] = 0, LAUNCH("last local is 0", 3, 3);
    local[2] = 5, local[0] = 0, LAUNCH("first local is 0", 3, 3);
    local[0] = 1, global[0] = 0, LAUNCH("global is 0", 3, 3);
    global[0] = 2, accessor.ndim = 4, LAUNCH("accessor of four dimensions", 3, 3);
    types[2] = DPCTL_WORK_GROUP_MEMORY;
    args[2] = DPCTLWorkGroupMemory_Create(16), LAUNCH("work-group memory", 3, 3);
    args[2] = DPCTLWorkGroupMemory_Create(0), LAUNCH("empty work-group memory", 3, 3);
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1) {
        DPCTLDeviceVectorRef devices = DPCTLDeviceMgr_GetDevices(DPCTL_ALL);
        printf("? environment \"%s\": %d %zu\n", argv[1], !!devices,
               DPCTLDeviceVector_Size(devices));
        return 0;
    }
    DPCTLSyclDeviceRef device = DPCTLDevice_Create();
    if (!device) return 1;
    DPCTLSyclQueueRef queue = DPCTLQueue_CreateForDevice(device, NULL, DPCTL_ENABLE_PROFILING);
    DPCTLSyclContextRef context = DPCTLQueue_GetContext(queue);

    topic = "library";
    TEXT(DPCTLService_GetDPCPPVersion());
    NUMBER(DPCTLPlatformVector_Size(DPCTLPlatform_GetPlatforms()));
    NUMBER(DPCTLWorkGroupMemory_Available());
    NUMBER(DPCTLRawKernelArg_Available());
    NUMBER(sizeof(MDLocalAccessor));
    MADE(DPCTLRawKernelArg_Create(NULL, 0));
    MADE(DPCTLContext_CreateFromDevices(DPCTLDeviceVector_Create(), NULL, 0));
    MADE(DPCTLDevice_CreateSubDevicesEqually(device, 0));
    MADE(DPCTLDevice_CreateSubDevicesEqually(device, 1 << 20));
    MADE(DPCTLDevice_CreateSubDevicesByAffinity(device, not_applicable));
    try_filters_and_masks();

    DPCTLSyclDeviceRef part =
        DPCTLDeviceVector_GetAt(DPCTLDevice_CreateSubDevicesEqually(device, 1), 0);
    MADE(DPCTLQueue_Create(context, part, NULL, 0));
    topic = "root", describe_device(device);
    topic = "part", describe_device(part);
    topic = "platform", describe_platform(DPCTLPlatform_Create());
    topic = "queue", describe_queue(queue);
    topic = "odd queue", describe_queue(DPCTLQueue_CreateForDevice(device, NULL, -1));
    topic = "new event", describe_event(DPCTLEvent_Create());
    topic = "barrier", describe_event(DPCTLQueue_SubmitBarrier(queue));
    topic = "memory", use_memory(queue, context);
    topic = "kernel", use_kernels(queue, context, device);
    topic = "null", describe_device(NULL), describe_platform(NULL), describe_queue(NULL),
    describe_event(NULL), describe_kernel(NULL);
    return 0;
}
