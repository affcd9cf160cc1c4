/* Every descriptor of every device, against the driver's own answer. */

#include "harness.h"

#include <CL/cl_ext.h>

static DPCTLSyclDeviceRef device;
static union {
    char text[1 << 16];
    uint64_t number;
    size_t sizes[64];
} answer;

/* Asks the driver, and returns the answer's size. A query that it does not know gives zeros. */
static size_t ask(cl_device_info query) {
    size_t size = 0;
    memset(&answer, 0, sizeof answer);
    cl_int status = CL(clGetDeviceInfo)(DPCTLOpenCL_GetNativeDevice(device, false), query,
                                        sizeof answer, &answer, &size);
    CHECK(status == CL_SUCCESS || status == CL_INVALID_VALUE);
    return size;
}

static uint64_t number(cl_device_info query) { return ask(query), answer.number; }

/* The driver's string, without padding. */
static const char *text(cl_device_info query) {
    ask(query);
    for (size_t end = strlen(answer.text); end > 0 && answer.text[end - 1] == ' '; --end)
        answer.text[end - 1] = '\0';
    return answer.text + strspn(answer.text, " ");
}

static bool extension(const char *name) { return strstr(text(CL_DEVICE_EXTENSIONS), name); }

/* A list of enum values, which must ascend, as a set with bit `value - first` for each. */
static uint64_t bits(int *list, size_t length, int first) {
    uint64_t set = 0;
    CHECK((list == NULL) == (length == 0));
    for (size_t i = 0; i < length; ++i) {
        CHECK(i == 0 || list[i] > list[i - 1]);
        set |= 1u << (list[i] - first);
    }
    DPCTLInt_Array_Delete(list);
    return set;
}

static size_t length;
static int *list;
#define BITS(getter, object, first) (list = getter(object, &length), bits(list, length, first))

static void for_each_device(void (*check)(void)) {
    DPCTLDeviceVectorRef devices = OWN(DPCTLDeviceMgr_GetDevices(DPCTL_ALL));
    CHECK(DPCTLDeviceVector_Size(devices) > 0);
    for (size_t i = 0; i < DPCTLDeviceVector_Size(devices); ++i) {
        device = OWN(DPCTLDeviceVector_GetAt(devices, i));
        check();
    }
}

static void check_numbers(void) {
    CHECK(DPCTLDevice_GetVendorId(device) == number(CL_DEVICE_VENDOR_ID));
    CHECK(DPCTLDevice_IsAvailable(device) == number(CL_DEVICE_AVAILABLE));
    CHECK(DPCTLDevice_GetMaxComputeUnits(device) == number(CL_DEVICE_MAX_COMPUTE_UNITS));
    CHECK(DPCTLDevice_GetMaxClockFrequency(device) == number(CL_DEVICE_MAX_CLOCK_FREQUENCY));
    CHECK(DPCTLDevice_GetAddressBits(device) == number(CL_DEVICE_ADDRESS_BITS));
    CHECK(DPCTLDevice_GetMaxWorkItemDims(device) == number(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
    CHECK(DPCTLDevice_GetMaxWorkGroupSize(device) == number(CL_DEVICE_MAX_WORK_GROUP_SIZE));
    CHECK(DPCTLDevice_GetMaxParameterSize(device) == number(CL_DEVICE_MAX_PARAMETER_SIZE));
    CHECK(DPCTLDevice_GetGlobalMemSize(device) == number(CL_DEVICE_GLOBAL_MEM_SIZE));
    CHECK(DPCTLDevice_GetMaxMemAllocSize(device) == number(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    CHECK(DPCTLDevice_GetMemBaseAddrAlign(device) == number(CL_DEVICE_MEM_BASE_ADDR_ALIGN));
    CHECK(DPCTLDevice_GetGlobalMemCacheSize(device) == number(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE));
    CHECK(DPCTLDevice_GetGlobalMemCacheLineSize(device) ==
          number(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE));
    CHECK(DPCTLDevice_GetLocalMemSize(device) == number(CL_DEVICE_LOCAL_MEM_SIZE));
    CHECK(DPCTLDevice_GetErrorCorrectionSupport(device) ==
          number(CL_DEVICE_ERROR_CORRECTION_SUPPORT));
    CHECK(DPCTLDevice_IsHostUnifiedMemory(device) == number(CL_DEVICE_HOST_UNIFIED_MEMORY));
    CHECK(DPCTLDevice_GetProfilingTimerResolution(device) ==
          number(CL_DEVICE_PROFILING_TIMER_RESOLUTION));
    CHECK(DPCTLDevice_GetMaxReadImageArgs(device) == number(CL_DEVICE_MAX_READ_IMAGE_ARGS));
    CHECK(DPCTLDevice_GetMaxWriteImageArgs(device) == number(CL_DEVICE_MAX_WRITE_IMAGE_ARGS));
    CHECK(DPCTLDevice_GetImage2dMaxWidth(device) == number(CL_DEVICE_IMAGE2D_MAX_WIDTH));
    CHECK(DPCTLDevice_GetImage2dMaxHeight(device) == number(CL_DEVICE_IMAGE2D_MAX_HEIGHT));
    CHECK(DPCTLDevice_GetImage3dMaxWidth(device) == number(CL_DEVICE_IMAGE3D_MAX_WIDTH));
    CHECK(DPCTLDevice_GetImage3dMaxHeight(device) == number(CL_DEVICE_IMAGE3D_MAX_HEIGHT));
    CHECK(DPCTLDevice_GetImage3dMaxDepth(device) == number(CL_DEVICE_IMAGE3D_MAX_DEPTH));
    CHECK(DPCTLDevice_GetImageMaxBufferSize(device) == number(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE));
    CHECK(DPCTLDevice_GetMaxSamplers(device) == number(CL_DEVICE_MAX_SAMPLERS));
    CHECK(DPCTLDevice_GetPartitionMaxSubDevices(device) ==
          number(CL_DEVICE_PARTITION_MAX_SUB_DEVICES));
    CHECK(DPCTLDevice_GetPreferredVectorWidthChar(device) ==
          number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR));
    CHECK(DPCTLDevice_GetPreferredVectorWidthShort(device) ==
          number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT));
    CHECK(DPCTLDevice_GetPreferredVectorWidthInt(device) ==
          number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT));
    CHECK(DPCTLDevice_GetPreferredVectorWidthLong(device) ==
          number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG));
    CHECK(DPCTLDevice_GetPreferredVectorWidthFloat(device) ==
          number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT));
    CHECK(DPCTLDevice_GetPreferredVectorWidthDouble(device) ==
          number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE));
    CHECK(DPCTLDevice_GetPreferredVectorWidthHalf(device) ==
          number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF));
    CHECK(DPCTLDevice_GetNativeVectorWidthChar(device) ==
          number(CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR));
    CHECK(DPCTLDevice_GetNativeVectorWidthShort(device) ==
          number(CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT));
    CHECK(DPCTLDevice_GetNativeVectorWidthInt(device) == number(CL_DEVICE_NATIVE_VECTOR_WIDTH_INT));
    CHECK(DPCTLDevice_GetNativeVectorWidthLong(device) ==
          number(CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG));
    CHECK(DPCTLDevice_GetNativeVectorWidthFloat(device) ==
          number(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
    CHECK(DPCTLDevice_GetNativeVectorWidthDouble(device) ==
          number(CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE));
    CHECK(DPCTLDevice_GetNativeVectorWidthHalf(device) ==
          number(CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF));
    CHECK(DPCTLDevice_CanCompileOpenCL(device) == number(CL_DEVICE_COMPILER_AVAILABLE));
    CHECK(DPCTLDevice_GetGlobalMemCacheType(device) ==
          DPCTL_MEM_CACHE_TYPE_NONE + number(CL_DEVICE_GLOBAL_MEM_CACHE_TYPE));
    CHECK(DPCTLDevice_GetLocalMemType(device) ==
          DPCTL_LOCAL_MEM_TYPE_NONE + number(CL_DEVICE_LOCAL_MEM_TYPE));
    uint64_t sub_groups = number(CL_DEVICE_MAX_NUM_SUB_GROUPS);
    CHECK(DPCTLDevice_GetMaxNumSubGroups(device) == (sub_groups ? sub_groups : 1));
    CHECK(DPCTLDevice_GetSubGroupIndependentForwardProgress(device) ==
          number(CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS));

    ask(CL_DEVICE_MAX_WORK_ITEM_SIZES);
    size_t zyx[] = {answer.sizes[2], answer.sizes[1], answer.sizes[0]};
    CHECK(!memcmp(OWN(DPCTLDevice_GetMaxWorkItemSizes3d(device)), zyx, 3 * sizeof *zyx));
    CHECK(!memcmp(OWN(DPCTLDevice_GetMaxWorkItemSizes2d(device)), zyx + 1, 2 * sizeof *zyx));
    CHECK(*OWN(DPCTLDevice_GetMaxWorkItemSizes1d(device)) == zyx[2]);

    size_t *sizes = OWN(DPCTLDevice_GetSubGroupSizes(device, &length));
    if (extension("cl_intel_required_subgroup_size")) {
        size_t count = ask(CL_DEVICE_SUB_GROUP_SIZES_INTEL) / sizeof *sizes;
        size_t zeros = answer.sizes[0] == 0;
        CHECK(length == count - zeros);
        CHECK(!memcmp(sizes, answer.sizes + zeros, length * sizeof *sizes));
    } else {
        CHECK(length == 1 && sizes[0] == 1);
    }
}

TEST(numeric_descriptors_are_the_drivers) { for_each_device(check_numbers); }

static void check_strings(void) {
    CHECK(SAME_TEXT(DPCTLDevice_GetName(device), text(CL_DEVICE_NAME)));
    CHECK(SAME_TEXT(DPCTLDevice_GetVendor(device), text(CL_DEVICE_VENDOR)));
    CHECK(SAME_TEXT(DPCTLDevice_GetDriverVersion(device), text(CL_DRIVER_VERSION)));
    CHECK(SAME_TEXT(DPCTLDevice_GetVersion(device), text(CL_DEVICE_VERSION)));
    char version[16];
    CHECK(sscanf(answer.text, "OpenCL %15s", version) == 1);
    CHECK(SAME_TEXT(DPCTLDevice_GetBackendVersion(device), version));

    char name[512];
    CHECK(DPCTLDevice_GetRawInfo(device, CL_DEVICE_NAME, 0, NULL, &length) &&
          length == ask(CL_DEVICE_NAME));
    CHECK(DPCTLDevice_GetRawInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL) &&
          !strcmp(name, answer.text));
    REFUSED(DPCTLDevice_GetRawInfo(device, CL_DEVICE_NAME, 1, name, NULL), INVALID, "room for 1");
    REFUSED(DPCTLDevice_GetRawInfo(device, 0xdead, 0, NULL, NULL), UNSUPPORTED, "0xdead");

    DPCTLSyclPlatformRef platform = OWN(DPCTLDevice_GetPlatform(device));
    const char *(*getters[])(DPCTLSyclPlatformRef) = {
        DPCTLPlatform_GetVersion, DPCTLPlatform_GetName, DPCTLPlatform_GetVendor};
    for (int i = 0; i < 3; ++i) {
        CHECK(!CL(clGetPlatformInfo)(DPCTLOpenCL_GetNativePlatform(platform),
                                     CL_PLATFORM_VERSION + i, sizeof name, name, NULL));
        for (size_t end = strlen(name); name[end - 1] == ' '; --end) name[end - 1] = '\0';
        CHECK(SAME_TEXT(getters[i](platform), name));
    }
}

TEST(textual_descriptors_are_the_drivers) { for_each_device(check_strings); }

/* The two rarest bits are in the other order in OpenCL. */
static uint64_t fp_config(cl_device_info query) {
    uint64_t config = number(query);
    return (config & 63) | (config & CL_FP_SOFT_FLOAT) << 1 |
           (config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) >> 1;
}

static uint64_t orders(uint64_t bits) {
    return 1 | (bits & CL_DEVICE_ATOMIC_ORDER_ACQ_REL ? 14 : 0) |
           (bits & CL_DEVICE_ATOMIC_ORDER_SEQ_CST ? 16 : 0);
}

static uint64_t scopes(uint64_t bits) {
    return 7 | (bits & CL_DEVICE_ATOMIC_SCOPE_DEVICE ? 8 : 0) |
           (bits & CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES ? 16 : 0);
}

static void check_lists(void) {
    CHECK(BITS(DPCTLDevice_GetSingleFPConfig, device, 1) == fp_config(CL_DEVICE_SINGLE_FP_CONFIG));
    CHECK(BITS(DPCTLDevice_GetDoubleFPConfig, device, 1) == fp_config(CL_DEVICE_DOUBLE_FP_CONFIG));
    bool half = extension("cl_khr_fp16") && number(CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF);
    CHECK(BITS(DPCTLDevice_GetHalfFPConfig, device, 1) ==
          (half ? fp_config(CL_DEVICE_HALF_FP_CONFIG) : 0));
    CHECK(BITS(DPCTLDevice_GetPartitionAffinityDomains, device, numa) ==
          number(CL_DEVICE_PARTITION_AFFINITY_DOMAIN));

    list = DPCTLDevice_GetPartitionProperties(device, &length);
    size_t listed = 0, count = ask(CL_DEVICE_PARTITION_PROPERTIES) / sizeof(size_t);
    for (size_t i = 0; i < count; ++i) {
        size_t scheme = answer.sizes[i] - CL_DEVICE_PARTITION_EQUALLY;
        if (scheme < 3)
            CHECK(listed < length && list[listed++] == DPCTL_PARTITION_EQUALLY + (int)scheme);
    }
    CHECK(listed == length);
    DPCTLInt_Array_Delete(list);

    bool version_2 = strstr(text(CL_DEVICE_VERSION), "OpenCL 2.");
    uint64_t memory = version_2 ? UINT64_MAX : number(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES);
    uint64_t fence = version_2 ? UINT64_MAX : number(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES);
    DPCTLSyclContextRef context = OWN(DPCTLContext_Create(device, NULL, 0));
    CHECK(BITS(DPCTLDevice_GetAtomicMemoryOrderCapabilities, device, 1) == orders(memory));
    CHECK(BITS(DPCTLDevice_GetAtomicFenceOrderCapabilities, device, 1) == (orders(fence) | 15));
    CHECK(BITS(DPCTLDevice_GetAtomicMemoryScopeCapabilities, device, 1) == scopes(memory));
    CHECK(BITS(DPCTLDevice_GetAtomicFenceScopeCapabilities, device, 1) == scopes(fence));
    CHECK(BITS(DPCTLContext_GetAtomicMemoryOrderCapabilities, context, 1) == orders(memory));
    CHECK(BITS(DPCTLContext_GetAtomicFenceOrderCapabilities, context, 1) == (orders(fence) | 15));
    CHECK(BITS(DPCTLContext_GetAtomicMemoryScopeCapabilities, context, 1) == scopes(memory));
    CHECK(BITS(DPCTLContext_GetAtomicFenceScopeCapabilities, context, 1) == scopes(fence));
}

TEST(listed_descriptors_are_the_drivers) { for_each_device(check_lists); }

static void check_aspects(void) {
    uint64_t type = number(CL_DEVICE_TYPE);
    const char *tier = OWN(DPCTLDevice_GetMemoryTier(device));
    bool usm = strcmp(tier, "none") != 0;
    CHECK(number(CL_DEVICE_SVM_CAPABILITIES) != 0 || !strcmp(tier, "buffer"));
    bool coherent = !strcmp(tier, "fine") || !strcmp(tier, "usm");
    bool expected[ext_oneapi_ipc_memory + 1] = {
        [cpu] = type & CL_DEVICE_TYPE_CPU,
        [gpu] = type & CL_DEVICE_TYPE_GPU,
        [accelerator] = type & CL_DEVICE_TYPE_ACCELERATOR,
        [fp16] = extension("cl_khr_fp16"),
        [fp64] = extension("cl_khr_fp64"),
        [atomic64] =
            extension("cl_khr_int64_base_atomics") && extension("cl_khr_int64_extended_atomics"),
        [online_compiler] = number(CL_DEVICE_COMPILER_AVAILABLE),
        [online_linker] = number(CL_DEVICE_LINKER_AVAILABLE),
        [queue_profiling] = number(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) & CL_QUEUE_PROFILING_ENABLE,
        [usm_device_allocations] = usm,
        [usm_host_allocations] = usm,
        [usm_shared_allocations] = usm,
        [usm_system_allocations] =
            coherent && number(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
    };
    for (int aspect = host; aspect <= ext_oneapi_ipc_memory; ++aspect) {
        bool atomic =
            aspect == usm_atomic_host_allocations || aspect == usm_atomic_shared_allocations;
        if (!atomic || !coherent) CHECK(DPCTLDevice_HasAspect(device, aspect) == expected[aspect]);
    }
    CHECK(DPCTLDevice_IsCPU(device) == expected[cpu] && DPCTLDevice_IsGPU(device) == expected[gpu]);
    CHECK(DPCTLDevice_IsAccelerator(device) == expected[accelerator] &&
          !DPCTLDevice_IsHost(device));
    CHECK(DPCTLDevice_GetDeviceType(device) == (expected[cpu]   ? DPCTL_CPU
                                                : expected[gpu] ? DPCTL_GPU
                                                                : DPCTL_ACCELERATOR));
    CHECK(DPCTLDevice_CanCompileSPIRV(device));
    CHECK(DPCTLDevice_CanCompileSYCL(device) == DPCTLKernelBundle_CreateFromSYCLSource_Available());
}

TEST(aspects_follow_the_driver) { for_each_device(check_aspects); }
