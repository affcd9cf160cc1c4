/* Bundles, kernels and launches. */

#include "harness.h"

#include <pthread.h>

#define TYPES(...) ((DPCTLKernelArgType[]){__VA_ARGS__})
#define ARGS(...) ((void *[]){__VA_ARGS__})
#define SIZES(...) ((size_t[]){__VA_ARGS__})

TEST(kernel_queries_are_the_drivers) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclKernelBundleRef bundle = OWN(DPCTLKernelBundle_Copy(build(queue, KERNELS)));
    CHECK(DPCTLKernelBundle_HasKernel(bundle, "reverse") &&
          !DPCTLKernelBundle_HasKernel(bundle, "revers"));
    DPCTLSyclKernelRef kernel =
        OWN(DPCTLKernel_Copy(OWN(DPCTLKernelBundle_GetKernel(bundle, "reverse"))));
    CHECK(SAME_TEXT(DPCTLKernel_GetName(kernel), "reverse") && DPCTLKernel_GetNumArgs(kernel) == 2);
    CHECK(DPCTLKernel_GetArgType(kernel, 0) == DPCTL_VOID_PTR &&
          DPCTLKernel_GetArgType(kernel, 1) == DPCTL_LOCAL_ACCESSOR);
    CHECK(DPCTLKernel_GetArgType(kernel, 2) == DPCTL_UNSUPPORTED_KERNEL_ARG);
    CHECK_ERROR(INVALID, "no parameter 2");

    DPCTLSyclDeviceRef device = OWN(DPCTLQueue_GetDevice(queue));
    cl_kernel_work_group_info queries[] = {CL_KERNEL_WORK_GROUP_SIZE,
                                           CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                                           CL_KERNEL_PRIVATE_MEM_SIZE};
    size_t ours[] = {DPCTLKernel_GetWorkGroupSize(kernel),
                     DPCTLKernel_GetPreferredWorkGroupSizeMultiple(kernel),
                     DPCTLKernel_GetPrivateMemSize(kernel)};
    cl_kernel native = DPCTLOpenCL_GetNativeKernel(kernel, false);
    cl_device_id id = DPCTLOpenCL_GetNativeDevice(device, false);
    size_t theirs;
    for (int i = 0; i < 3; ++i) {
        CHECK(!CL(clGetKernelWorkGroupInfo)(native, id, queries[i], sizeof theirs, &theirs, NULL) &&
              ours[i] == theirs);
    }
    theirs = 1;
    if (DPCTLDevice_GetMaxNumSubGroups(device) > 1) {
        CHECK(!CL(clGetKernelSubGroupInfo)(native, id, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL,
                                           sizeof theirs, &theirs, NULL));
    }
    if (!theirs) theirs = DPCTLDevice_GetMaxNumSubGroups(device);
    CHECK(DPCTLKernel_GetMaxNumSubGroups(kernel) == theirs &&
          DPCTLKernel_GetMaxSubGroupSize(kernel) >= 1);
    CHECK(DPCTLKernel_GetCompileNumSubGroups(kernel) == 0 &&
          DPCTLKernel_GetCompileSubGroupSize(kernel) == 0);
}

TEST(every_argument_type_arrives) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "values");
    int64_t *out = (int64_t *)shared_ints(queue, 22);
    int pair[] = {10, 11};
    CHECK(DPCTLRawKernelArg_Available() && DPCTLWorkGroupMemory_Available());
    DPCTLSyclRawKernelArgRef raw = OWN(DPCTLRawKernelArg_Create(pair, sizeof pair));
    pair[0] = 0;
    DPCTLKernelArgType types[11] = {DPCTL_VOID_PTR, [10] = DPCTL_RAW_KERNEL_ARG};
    for (int i = 0; i < 9; ++i) types[1 + i] = DPCTL_INT8_T + i;
    void *args[] = {out,
                    &(int8_t){-1},
                    &(uint8_t){255},
                    &(int16_t){-3},
                    &(uint16_t){65535},
                    &(int32_t){-5},
                    &(uint32_t){UINT32_MAX},
                    &(int64_t){INT64_MIN},
                    &(uint64_t){INT64_MAX},
                    &(float){9},
                    raw};
    WAIT(DPCTLQueue_SubmitRange(kernel, queue, args, types, 11, SIZES(1), 1, NULL, 0));
    int64_t expected[] = {-1, 255, -3, 65535, -5, UINT32_MAX, INT64_MIN, INT64_MAX, 9, 10, 11};
    CHECK(!memcmp(out, expected, sizeof expected));
    for (size_t i = 0; i < 11; ++i) CHECK(DPCTLKernel_GetArgType(kernel, i) == types[i]);

    if (!DPCTLDevice_HasAspect(OWN(DPCTLQueue_GetDevice(queue)), fp64))
        skip("the device has no double precision");
    double *wide = (double *)shared_ints(queue, 2);
    WAIT(DPCTLQueue_SubmitRange(kernel_named(queue, "wide"), queue, ARGS(wide, &(double){0.1}),
                                TYPES(DPCTL_VOID_PTR, DPCTL_FLOAT64_T), 2, SIZES(1), 1, NULL, 0));
    CHECK(*wide == 0.1);
}

TEST(ranges_are_in_sycls_order) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "shape");
    int *out = shared_ints(queue, 6);
#define LAUNCH(global, local, dims)                                                                \
    DPCTLQueue_SubmitNDRange(kernel, queue, ARGS(out), TYPES(DPCTL_VOID_PTR), 1, global, local,    \
                             dims, NULL, 0)
    WAIT(LAUNCH(SIZES(2, 6, 20), SIZES(1, 3, 5), 3));
    CHECK(!memcmp(out, (int[]){20, 6, 2, 5, 3, 1}, 6 * sizeof *out));
    WAIT(LAUNCH(SIZES(3, 7), SIZES(5, 0), 2));
    WAIT(LAUNCH(SIZES(0), SIZES(1), 1));
    CHECK(out[0] == 7 && out[1] == 3 && out[2] == 1);
    WAIT(LAUNCH(SIZES(4, 4), SIZES(0, 3), 2));
    REFUSED(LAUNCH(SIZES(4, 4, 4), SIZES(2, 0, 1), 3), RANGE, "[2, 0, 1]");
    REFUSED(LAUNCH(SIZES(1 << 20), SIZES(1 << 20), 1), RANGE, "1048576");
    REFUSED(LAUNCH(SIZES(1), SIZES(1), 0), RANGE, "not 0");
    REFUSED(LAUNCH(SIZES(1), SIZES(1), 4), RANGE, "not 4");
    CHECK(!LAUNCH(SIZES(2, 10), SIZES(1, 3), 2) && strstr(DPCTLError_GetLastMessage(), "[2, 10]"));
    CHECK_ERROR(RANGE, "[1, 3]");
}

TEST(local_memory_comes_in_two_forms_and_has_a_limit) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "reverse");
    int *data = shared_ints(queue, 16);
#define REVERSE(type, scratch)                                                                     \
    DPCTLQueue_SubmitNDRange(kernel, queue, ARGS(data, scratch), TYPES(DPCTL_VOID_PTR, type), 2,   \
                             SIZES(16), SIZES(8), 1, NULL, 0)
    MDLocalAccessor accessor = {2, DPCTL_INT32_T, 2, 4, SIZE_MAX};
    WAIT(REVERSE(DPCTL_LOCAL_ACCESSOR, &accessor));
    CHECK(data[0] == 7 && data[15] == 8);
    DPCTLSyclWorkGroupMemoryRef memory = OWN(DPCTLWorkGroupMemory_Create(32));
    CHECK(((RawWorkGroupMemory *)memory)->nbytes == 32);
    WAIT(REVERSE(DPCTL_WORK_GROUP_MEMORY, memory));
    CHECK(data[0] == 0 && data[15] == 15);

    char limit[32];
    snprintf(limit, sizeof limit, "%" PRIu64,
             DPCTLDevice_GetLocalMemSize(OWN(DPCTLQueue_GetDevice(queue))));
    CHECK(!REVERSE(DPCTL_WORK_GROUP_MEMORY, OWN(DPCTLWorkGroupMemory_Create(1000000000))));
    CHECK(strstr(DPCTLError_GetLastMessage(), limit) &&
          strstr(DPCTLError_GetLastMessage(), "10000"));
    REFUSED(REVERSE(DPCTL_WORK_GROUP_MEMORY, OWN(DPCTLWorkGroupMemory_Create(0))), ARGUMENT,
            "0 bytes");
    accessor.ndim = 3;
    REFUSED(REVERSE(DPCTL_LOCAL_ACCESSOR, &accessor), ARGUMENT, limit);
    accessor.ndim = 4;
    REFUSED(REVERSE(DPCTL_LOCAL_ACCESSOR, &accessor), ARGUMENT, "1 to 3 dimensions");
    accessor = (MDLocalAccessor){1, DPCTL_VOID_PTR, 8, 0, 0};
    REFUSED(REVERSE(DPCTL_LOCAL_ACCESSOR, &accessor), ARGUMENT, "scalar type");
}

TEST(wrong_arguments_are_refused_by_name) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER), other = separate_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "scale");
    float *data = (float *)shared_ints(queue, 1), factor = 2;
    int64_t integer = 2;
    *data = 1;
#define SCALE(count, args, types)                                                                  \
    DPCTLQueue_SubmitRange(kernel, queue, args, types, count, SIZES(1), 1, NULL, 0)
    WAIT(SCALE(2, ARGS(data, &factor), TYPES(DPCTL_VOID_PTR, DPCTL_FLOAT32_T)));
    CHECK(!SCALE(1, ARGS(data), TYPES(DPCTL_VOID_PTR)) && strstr(DPCTLError_GetLastMessage(), "2"));
    CHECK_ERROR(ARGUMENT, "1");
    REFUSED(SCALE(2, ARGS(data, &integer), TYPES(DPCTL_VOID_PTR, DPCTL_INT32_T)), ARGUMENT,
            "float factor");
    REFUSED(SCALE(2, ARGS(data, &integer), TYPES(DPCTL_VOID_PTR, DPCTL_FLOAT64_T)), ARGUMENT,
            "double");
    REFUSED(SCALE(2, ARGS(&integer, &factor), TYPES(DPCTL_INT64_T, DPCTL_FLOAT32_T)), ARGUMENT,
            "float* data");
    REFUSED(SCALE(2, ARGS(shared_ints(other, 1), &factor), TYPES(DPCTL_VOID_PTR, DPCTL_FLOAT32_T)),
            INVALID, "another context");
    REFUSED(add(kernel_named(queue, "add"), other, shared_ints(other, 1), 1, 1, NULL), INVALID,
            "context");
    DPCTLQueue_Wait(queue);
    CHECK(*data == 2);
}

TEST(build_mistakes_say_what_is_wrong) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    DPCTLSyclDeviceRef device = OWN(DPCTLQueue_GetDevice(queue));
    const char *source =
        "\xEF\xBB\xBFkernel void k(global int *p) {\r\n\r\n    *p = MISSING;\r\n}\r\n";
    CHECK(!DPCTLKernelBundle_CreateFromOCLSource(context, device, source, NULL));
    CHECK(strstr(DPCTLError_GetLastMessage(), ":3:"));
    CHECK_ERROR(BUILD, "MISSING");
    DPCTLSyclKernelBundleRef bundle =
        OWN(DPCTLKernelBundle_CreateFromOCLSource(context, device, source, "-DMISSING=1"));
    REFUSED(DPCTLKernelBundle_GetKernel(bundle, "q"), INVALID, "`k`");
}

TEST(a_source_has_a_name_macros_headers_and_folders) {
    DPCTLSyclQueueRef queue = new_queue(0);
    const char *text = "#include \"name.h\"\n#warning careful\n#include \"parameters.cl\"\n"
                       "kernel void NAME(global int *out) { *out = FIRST + SECOND; }";
    const char *header = "#define NAME sum";
    DPCTLKernelSourceRef source = OWN(DPCTLKernelSource_Create(text, strlen(text)));
    CHECK(DPCTLKernelSource_SetName(source, "mine.cl"));
    CHECK(DPCTLKernelSource_Define(source, "FIRST", "sizeof \"a b\""));
    CHECK(DPCTLKernelSource_AddOptions(source, "-DSECOND=10"));
    CHECK(DPCTLKernelSource_AddHeader(source, "name.h", header, strlen(header)));
    CHECK(DPCTLKernelSource_AddIncludeDir(source, SPIRV_FOLDER));
    DPCTLSyclKernelBundleRef bundle = OWN(DPCTLKernelBundle_CreateFromKernelSource(
        OWN(DPCTLQueue_GetContext(queue)), OWN(DPCTLQueue_GetDevice(queue)), source));
    int *out = shared_ints(queue, 1);
    WAIT(DPCTLQueue_SubmitRange(OWN(DPCTLKernelBundle_GetKernel(bundle, "sum")), queue, ARGS(out),
                                TYPES(DPCTL_VOID_PTR), 1, SIZES(1), 1, NULL, 0));
    CHECK(*out == 14);

    /* rusticl keeps no warnings. */
    DPCTLSyclPlatformRef platform = OWN(DPCTLDevice_GetPlatform(OWN(DPCTLQueue_GetDevice(queue))));
    if (!SAME_TEXT(DPCTLPlatform_GetName(platform), "rusticl")) {
        CHECK(strstr(OWN(DPCTLKernelBundle_GetBuildLog(bundle)), "careful"));
        CHECK(strstr(OWN(DPCTLKernelBundle_GetWarnings(bundle)), "mine.cl:2:"));
    }
    CHECK(SAME_TEXT(DPCTLKernelBundle_GetWarnings(build(queue, KERNELS)), ""));
    CHECK(DPCTLKernelBundle_GetNumKernels(bundle) == 3);
    int sums = 0;
    for (size_t i = 0; i < 3; ++i)
        sums += SAME_TEXT(DPCTLKernelBundle_GetKernelName(bundle, i), "sum");
    CHECK(sums == 1);
    REFUSED(DPCTLKernelBundle_GetKernelName(bundle, 3), INVALID, "no kernel 3 among 3");
}

TEST(parameters_have_real_types_that_arrays_are_checked_against) {
    DPCTLSyclKernelRef kernel = OWN(DPCTLKernelBundle_GetKernel(
        build(new_queue(0), "typedef float real; typedef struct { char a; int b; } pair;"
                            "kernel void k(global real *out, global const pair *in, float3 v,"
                            "              global void *any, real factor) {}"),
        "k"));
    DPCTLKernelArgType elements[] = {DPCTL_FLOAT32_T, DPCTL_RAW_KERNEL_ARG, DPCTL_FLOAT32_T,
                                     DPCTL_UNSUPPORTED_KERNEL_ARG};
    size_t sizes[] = {4, 8, 16, 0};
    for (size_t i = 0; i < 4; ++i) {
        CHECK(DPCTLKernel_GetArgElementType(kernel, i) == elements[i]);
        CHECK(DPCTLKernel_GetArgSize(kernel, i) == sizes[i]);
    }
    CHECK(DPCTLKernel_GetArgType(kernel, 4) == DPCTL_FLOAT32_T);
    CHECK(SAME_TEXT(DPCTLKernel_DescribeArg(kernel, 0), "parameter 0 (`real* out`) of kernel `k`"));

    CHECK(DPCTLKernel_CheckArray(kernel, 0, DPCTL_FLOAT32_T, 0, true) == DPCTL_ARG_FITS);
    CHECK(DPCTLKernel_CheckArray(kernel, 1, DPCTL_RAW_KERNEL_ARG, 8, false) == DPCTL_ARG_FITS);
    CHECK(!DPCTLError_GetLastCode());
    CHECK(DPCTLKernel_CheckArray(kernel, 0, DPCTL_FLOAT64_T, 0, true) == DPCTL_ARG_WRONG);
    CHECK_ERROR(ARGUMENT, "`double`");
    CHECK(DPCTLKernel_CheckArray(kernel, 0, DPCTL_FLOAT32_T, 0, false) == DPCTL_ARG_DOUBTFUL);
    CHECK_ERROR(ARGUMENT, "read-only");
    CHECK(DPCTLKernel_CheckArray(kernel, 1, DPCTL_RAW_KERNEL_ARG, 5, true) == DPCTL_ARG_DOUBTFUL);
    CHECK_ERROR(ARGUMENT, "5 bytes");
    REFUSED(DPCTLKernel_DescribeArg(kernel, 5), INVALID, "no parameter 5");
}

TEST(spirv_is_specialized_and_damage_is_refused) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    DPCTLSyclDeviceRef device = OWN(DPCTLQueue_GetDevice(queue));
    static char module[1 << 16], path[4096];
    snprintf(path, sizeof path, "%s/constants.spv", SPIRV_FOLDER);
    FILE *file = fopen(path, "rb");
    CHECK(file);
    size_t size = fread(module, 1, sizeof module, file);
    fclose(file);
    CHECK(DPCTLDevice_CanCompileSPIRV(device));
    REFUSED(DPCTLKernelBundle_CreateFromSpirv(context, device, module, size - 8, NULL, 0, NULL),
            BUILD, "SPIR-V");
    REFUSED(DPCTLKernelBundle_CreateFromSpirv(context, device, KERNELS, 64, NULL, 0, NULL), BUILD,
            "SPIR-V");
    int *out = shared_ints(queue, 1);
    for (int value = 5; value < 7; ++value) {
        DPCTLSpecConst constant = {7, sizeof value, &value};
        DPCTLSyclKernelBundleRef bundle = OWN(
            DPCTLKernelBundle_CreateFromSpirv(context, device, module, size, NULL, 1, &constant));
        WAIT(DPCTLQueue_SubmitRange(OWN(DPCTLKernelBundle_GetKernel(bundle, "add_constant")), queue,
                                    ARGS(out), TYPES(DPCTL_VOID_PTR), 1, SIZES(1), 1, NULL, 0));
        CHECK(*out == value);
    }
}

TEST(sycl_source_is_built_with_its_lists_and_its_log) {
    if (!getenv("DPCTL_SYCL_COMPILER"))
        skip("DPC++ is used only by ci/sycl.sh");
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLBuildOptionListRef options = OWN(DPCTLBuildOptionList_Create());
    DPCTLKernelNameListRef names = OWN(DPCTLKernelNameList_Create());
    DPCTLVirtualHeaderListRef headers = OWN(DPCTLVirtualHeaderList_Create());
    DPCTLKernelBuildLogRef log = OWN(DPCTLKernelBuildLog_Create());
    DPCTLBuildOptionList_Append(options, "-DSUM=A + B");
    DPCTLKernelNameList_Append(names, "set<2>");
    DPCTLVirtualHeaderList_Append(headers, "a.h", "#warning mind\n#define A 40");
    DPCTLSyclKernelBundleRef bundle = OWN(DPCTLKernelBundle_CreateFromSYCLSource(
        OWN(DPCTLQueue_GetContext(queue)), OWN(DPCTLQueue_GetDevice(queue)),
        "#include <sycl/sycl.hpp>\n#include \"a.h\"\ntemplate <int B>\n"
        "SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))\n"
        "void set(int *out) { *out = SUM; }",
        headers, names, options, log));
    CHECK(strstr(DPCTLKernelBuildLog_Get(log), "a.h:1:2: warning: mind"));
    CHECK(DPCTLKernelBundle_HasSyclKernel(bundle, "set<2>"));
    CHECK(!DPCTLKernelBundle_HasSyclKernel(bundle, "set"));
    int *out = shared_ints(queue, 1);
    WAIT(DPCTLQueue_SubmitRange(OWN(DPCTLKernelBundle_GetSyclKernel(bundle, "set<2>")), queue,
                                ARGS(out), TYPES(DPCTL_VOID_PTR), 1, SIZES(1), 1, NULL, 0));
    CHECK(*out == 42);
}

TEST(sycl_source_without_a_compiler_is_not_available_and_the_log_says_so) {
    setenv("DPCTL_SYCL_COMPILER", "/absent/icpx", 1);
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLBuildOptionListRef options = OWN(DPCTLBuildOptionList_Create());
    DPCTLKernelNameListRef names = OWN(DPCTLKernelNameList_Create());
    DPCTLVirtualHeaderListRef headers = OWN(DPCTLVirtualHeaderList_Create());
    DPCTLKernelBuildLogRef log = OWN(DPCTLKernelBuildLog_Create());
    DPCTLBuildOptionList_Append(options, "-O2");
    DPCTLKernelNameList_Append(names, "k");
    DPCTLVirtualHeaderList_Append(headers, "k.h", "");
    CHECK(!*DPCTLKernelBuildLog_Get(log) && !DPCTLKernelBundle_CreateFromSYCLSource_Available() &&
          !DPCTLError_GetLastCode());
    REFUSED(DPCTLKernelBundle_CreateFromSYCLSource(OWN(DPCTLQueue_GetContext(queue)),
                                                   OWN(DPCTLQueue_GetDevice(queue)), "", headers,
                                                   names, options, log),
            UNSUPPORTED, "SYCL C++");
    CHECK(strstr(DPCTLKernelBuildLog_Get(log), "/absent/icpx"));
    CHECK(!DPCTLKernelBundle_HasSyclKernel(build(queue, KERNELS), "add"));
    REFUSED(DPCTLKernelBundle_GetSyclKernel(build(queue, KERNELS), "add"), UNSUPPORTED, "SYCL C++");
}

enum { THREADS = 4, LAUNCHES = 500 };

typedef struct {
    DPCTLSyclKernelRef kernel;
    DPCTLSyclQueueRef queue;
    int *total, amount;
} Launcher;

static void *launch_many(void *argument) {
    Launcher *self = argument;
    for (int i = 0; i < LAUNCHES; ++i)
        DPCTLEvent_Delete(add(self->kernel, self->queue, self->total, 1, self->amount, NULL));
    DPCTLQueue_Wait(self->queue);
    CHECK(!DPCTLError_GetLastCode());
    return NULL;
}

TEST(threads_share_one_kernel) {
    DPCTLSyclKernelRef kernel = kernel_named(new_queue(0), "add");
    Launcher launchers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; ++i) {
        DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
        launchers[i] = (Launcher){kernel, queue, shared_ints(queue, 1), i + 1};
        CHECK(!pthread_create(&threads[i], NULL, launch_many, &launchers[i]));
    }
    for (int i = 0; i < THREADS; ++i)
        CHECK(!pthread_join(threads[i], NULL) && *launchers[i].total == LAUNCHES * (i + 1));
}
