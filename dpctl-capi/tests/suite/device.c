/* Platforms, devices, selectors and their lists. */

#include "harness.h"

#include <unistd.h>

static DPCTLSyclDeviceRef filtered(const char *filter) {
    return DPCTLDevice_CreateFromSelector(OWN(DPCTLFilterSelector_Create(filter)));
}

static DPCTLSyclDeviceRef for_local_rank(DPCTLSyclDeviceSelectorRef among) {
    return DPCTLDevice_CreateFromSelector(OWN(DPCTLLocalRankSelector_Create(among)));
}

TEST(root_devices_and_platforms_are_singletons) {
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    DPCTLSyclDeviceRef again = OWN(filtered("opencl")), copy = OWN(DPCTLDevice_Copy(device));
    CHECK(copy != device && DPCTLDevice_AreEq(device, copy) && DPCTLDevice_AreEq(device, again));
    CHECK(DPCTLDevice_Hash(device) != 0 && DPCTLDevice_Hash(device) == DPCTLDevice_Hash(again));

    DPCTLSyclPlatformRef platform = OWN(DPCTLPlatform_Create());
    DPCTLSyclPlatformRef chosen =
        OWN(DPCTLPlatform_CreateFromSelector(OWN(DPCTLDefaultSelector_Create())));
    CHECK(DPCTLPlatform_AreEq(platform, OWN(DPCTLDevice_GetPlatform(device))));
    CHECK(DPCTLPlatform_AreEq(chosen, OWN(DPCTLPlatform_Copy(platform))));
    CHECK(DPCTLPlatform_Hash(platform) != 0 &&
          DPCTLPlatform_Hash(platform) == DPCTLPlatform_Hash(chosen));
    CHECK(DPCTLDevice_GetBackend(device) == DPCTL_OPENCL &&
          DPCTLPlatform_GetBackend(platform) == DPCTL_OPENCL);
}

TEST(masks_and_selectors_pick_by_type) {
    use_test_driver("accelerator=0");
    DPCTLSyclDeviceRef device =
        OWN(DPCTLDevice_CreateFromSelector(OWN(DPCTLAcceleratorSelector_Create())));
    CHECK(DPCTLDeviceSelector_Score(OWN(DPCTLAcceleratorSelector_Create()), device) == 2000);
    CHECK(DPCTLDeviceSelector_Score(OWN(DPCTLDefaultSelector_Create()), device) == 1075);
    CHECK(DPCTLDeviceSelector_Score(OWN(DPCTLFilterSelector_Create("0:accelerator")), device) ==
          1075);
    CHECK(DPCTLDeviceSelector_Score(OWN(DPCTLCPUSelector_Create()), device) == -1);
    CHECK(DPCTLDeviceSelector_Score(OWN(DPCTLGPUSelector_Create()), device) == -1);
    CHECK(DPCTLDeviceMgr_GetRelativeId(device) == 0);

    int allowing[] = {-1, DPCTL_ALL, DPCTL_OPENCL, DPCTL_ACCELERATOR,
                      DPCTL_ALL_BACKENDS | DPCTL_ACCELERATOR | DPCTL_CUSTOM};
    int excluding[] = {0, DPCTL_AUTOMATIC, DPCTL_CUDA, DPCTL_LEVEL_ZERO | DPCTL_ACCELERATOR,
                       DPCTL_CUSTOM};
    for (int i = 0; i < 5; ++i) {
        CHECK(DPCTLDeviceMgr_GetPositionInDevices(device, allowing[i]) == 0);
        CHECK(DPCTLDeviceMgr_GetPositionInDevices(device, excluding[i]) == -1);
        CHECK(DPCTLDeviceMgr_GetNumDevices(excluding[i]) == 0);
        CHECK(DPCTLDeviceVector_Size(OWN(DPCTLDeviceMgr_GetDevices(excluding[i]))) == 0);
    }
    CHECK(DPCTLDeviceMgr_GetNumDevices(DPCTL_ACCELERATOR) == 1);

    DPCTLSyclPlatformRef platform = OWN(DPCTLDevice_GetPlatform(device));
    CHECK(DPCTLDeviceVector_Size(OWN(DPCTLPlatform_GetDevices(platform, DPCTL_ACCELERATOR))) == 1);
    CHECK(DPCTLDeviceVector_Size(OWN(DPCTLPlatform_GetDevices(platform, DPCTL_AUTOMATIC))) == 1);
    CHECK(DPCTLDeviceVector_Size(OWN(DPCTLPlatform_GetDevices(platform, DPCTL_UNKNOWN_DEVICE))) ==
          0);
    REFUSED(DPCTLPlatform_GetDevices(platform, DPCTL_CPU | DPCTL_GPU), INVALID, "one device type");
}

TEST(a_local_rank_picks_among_the_best_devices) {
    setenv("POCL_DEVICES", "pthread pthread", 1);
    setenv("OMPI_COMM_WORLD_LOCAL_RANK", "3", 1);
    DPCTLSyclDeviceSelectorRef first = OWN(DPCTLFilterSelector_Create("0"));
    CHECK(DPCTLDevice_AreEq(OWN(for_local_rank(first)), OWN(filtered("0"))));

    DPCTLSyclDeviceRef mine = OWN(for_local_rank(NULL));
    DPCTLDeviceVectorRef equals =
        OWN(DPCTLPlatform_GetDevices(OWN(DPCTLDevice_GetPlatform(mine)), DPCTL_ALL));
    size_t index = 3 % DPCTLDeviceVector_Size(equals);
    CHECK(DPCTLDevice_AreEq(mine, OWN(DPCTLDeviceVector_GetAt(equals, index))));
}

TEST(bad_and_unmatched_filters_say_why) {
    REFUSED(DPCTLFilterSelector_Create("opencl:GPU"), INVALID, "\"GPU\" is not");
    REFUSED(DPCTLFilterSelector_Create("\xff"), INVALID, "invalid filter string");
    REFUSED(filtered("cuda:cpu:0"), RUNTIME, "no device matches the filter \"cuda:cpu:0\"");
}

#define CHECK_VECTOR(Vector, element)                                                              \
    do {                                                                                           \
        __typeof__(element) pair[] = {element, element};                                           \
        DPCTL##Vector##Ref vector = OWN(DPCTL##Vector##_CreateFromArray(2, pair));                 \
        CHECK(DPCTL##Vector##_Size(vector) == 2 &&                                                 \
              OWN(DPCTL##Vector##_GetAt(vector, 1)) != pair[1]);                                   \
        REFUSED(DPCTL##Vector##_GetAt(vector, 2), INVALID, "index 2");                             \
        DPCTL##Vector##_Clear(vector);                                                             \
        CHECK(DPCTL##Vector##_Size(vector) == 0);                                                  \
        CHECK(DPCTL##Vector##_Size(OWN(DPCTL##Vector##_Create())) == 0);                           \
        CHECK(DPCTL##Vector##_Size(OWN(DPCTL##Vector##_CreateFromArray(0, NULL))) == 0);           \
    } while (0)

TEST(vectors_own_copies) {
    CHECK_VECTOR(DeviceVector, OWN(DPCTLDevice_Create()));
    CHECK_VECTOR(PlatformVector, OWN(DPCTLPlatform_Create()));
    CHECK_VECTOR(EventVector, OWN(DPCTLEvent_Create()));
}

static void print_both(void) {
    printf("first\n");
    DPCTLDeviceMgr_PrintDeviceInfo(OWN(DPCTLDevice_Create()));
    DPCTLPlatformMgr_PrintInfo(OWN(DPCTLPlatform_Create()), 2);
}

TEST(descriptions_are_printed_in_order) {
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    DPCTLSyclPlatformRef platform = OWN(DPCTLPlatform_Create());
    char expected[4096];
    snprintf(expected, sizeof expected,
             "    Name            %s\n    Driver version  %s\n    Vendor          %s\n    Filter "
             "string   opencl:%s:0\n",
             OWN(DPCTLDevice_GetName(device)), OWN(DPCTLDevice_GetDriverVersion(device)),
             OWN(DPCTLDevice_GetVendor(device)), DPCTLDevice_IsGPU(device) ? "gpu" : "cpu");
    CHECK(SAME_TEXT(DPCTLDeviceMgr_GetDeviceInfoStr(device), expected));
    snprintf(expected, sizeof expected, "%s %s\n", OWN(DPCTLPlatform_GetName(platform)),
             OWN(DPCTLPlatform_GetVersion(platform)));
    CHECK(SAME_TEXT(DPCTLPlatformMgr_GetInfo(platform, 0), expected) &&
          SAME_TEXT(DPCTLPlatformMgr_GetInfo(platform, 3), expected));
    snprintf(expected, sizeof expected, "first\n%s%s", OWN(DPCTLDeviceMgr_GetDeviceInfoStr(device)),
             OWN(DPCTLPlatformMgr_GetInfo(platform, 2)));
    CHECK(!strcmp(captured(STDOUT_FILENO, print_both), expected));
}

static DPCTLSyclDeviceRef divisible_device(void) {
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    if (DPCTLDevice_GetPartitionMaxSubDevices(device) < 2) skip("the device cannot be partitioned");
    return device;
}

TEST(sub_devices_run_kernels_after_their_handles_are_gone) {
    DPCTLSyclDeviceRef root = divisible_device();
    CHECK(DPCTLDevice_GetPartitionTypeProperty(root) == DPCTL_PARTITION_NO_PARTITION);
    REFUSED(DPCTLDevice_GetParentDevice(root), INVALID, "no parent");
    DPCTLDeviceVectorRef counted =
        OWN(DPCTLDevice_CreateSubDevicesByCounts(root, (size_t[]){1, 1}, 2));
    CHECK(DPCTLDeviceVector_Size(counted) == 2);

    DPCTLDeviceVectorRef parts = DPCTLDevice_CreateSubDevicesEqually(root, 1);
    DPCTLSyclDeviceRef part = DPCTLDeviceVector_GetAt(parts, 1);
    CHECK(DPCTLDevice_GetMaxComputeUnits(part) == 1 &&
          DPCTLDevice_AreEq(OWN(DPCTLDevice_GetParentDevice(part)), root));
    CHECK(!DPCTLDevice_AreEq(part, OWN(DPCTLDeviceVector_GetAt(counted, 1))));
    CHECK(DPCTLDevice_GetPartitionTypeProperty(part) == DPCTL_PARTITION_EQUALLY);
    CHECK(DPCTLDevice_GetPartitionTypeAffinityDomain(part) == not_applicable);
    CHECK(DPCTLDeviceMgr_GetRelativeId(part) == -1 &&
          DPCTLDeviceMgr_GetPositionInDevices(part, -1) == -1);
    REFUSED(DPCTLDeviceMgr_GetCachedContext(part), INVALID, "sub-device");
    REFUSED(DPCTLQueue_Create(OWN(DPCTLDeviceMgr_GetCachedContext(root)), part, NULL, 0), INVALID,
            "");

    DPCTLSyclQueueRef queue = OWN(DPCTLQueue_CreateForDevice(part, NULL, 0));
    DPCTLDevice_Delete(part);
    DPCTLDeviceVector_Delete(parts);
    int *data = shared_ints(queue, 8);
    WAIT(add(kernel_named(queue, "add"), queue, data, 8, 5, NULL));
    CHECK(data[7] == 12);
}

TEST(a_device_partitions_by_affinity) {
    use_test_driver("numa");
    DPCTLDeviceVectorRef nodes =
        OWN(DPCTLDevice_CreateSubDevicesByAffinity(divisible_device(), numa));
    CHECK(DPCTLDevice_GetPartitionTypeAffinityDomain(OWN(DPCTLDeviceVector_GetAt(nodes, 1))) ==
          numa);
}

TEST(partitioning_by_nothing_is_refused) {
    DPCTLSyclDeviceRef root = divisible_device();
    REFUSED(DPCTLDevice_CreateSubDevicesEqually(root, 0), INVALID, "0 compute units");
    REFUSED(DPCTLDevice_CreateSubDevicesByCounts(root, NULL, 0), INVALID, "empty list");
    REFUSED(DPCTLDevice_CreateSubDevicesByAffinity(root, not_applicable), INVALID,
            "affinity domain");
}

TEST(features_without_an_opencl_counterpart_say_so) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclDeviceRef device = OWN(DPCTLQueue_GetDevice(queue));
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    CHECK(DPCTLDeviceVector_Size(OWN(DPCTLDevice_GetComponentDevices(device))) == 0);
    CHECK(DPCTLDeviceVector_Size(OWN(DPCTLDeviceMgr_GetCompositeDevices())) == 0);
    CHECK(DPCTLDeviceVector_Size(
              OWN(DPCTLPlatform_GetCompositeDevices(OWN(DPCTLPlatform_Create())))) == 0);
    REFUSED(DPCTLDevice_GetCompositeDevice(device), UNSUPPORTED, "composite");
    CHECK(!DPCTLDevice_CanAccessPeer(device, device, atomics_supported) &&
          !DPCTLError_GetLastCode());
    DPCTLDevice_EnablePeerAccess(device, device);
    CHECK_ERROR(UNSUPPORTED, "peer access");
    DPCTLDevice_DisablePeerAccess(device, device);
    CHECK_ERROR(UNSUPPORTED, "peer access");

    DPCTLSyclUSMRef memory = (DPCTLSyclUSMRef)shared_ints(queue, 1);
    char *data = NULL;
    size_t size = 7;
    CHECK(!DPCTLIPCMem_Available() && DPCTLIPCMem_GetHandle(memory, context, &data, &size) == 1 &&
          !data && size == 7);
    CHECK_ERROR(UNSUPPORTED, "between processes");
    REFUSED(DPCTLIPCMem_OpenHandle("x", 1, context, device), UNSUPPORTED, "between processes");
    DPCTLIPCMem_CloseHandle(memory, context);
    CHECK_ERROR(UNSUPPORTED, "between processes");
    DPCTLIPCMem_FreeHandleData(data);
}

static void check_nothing_found(const char *remedy) {
    CHECK(DPCTLPlatformVector_Size(OWN(DPCTLPlatform_GetPlatforms())) == 0);
    CHECK(DPCTLDeviceMgr_GetNumDevices(-1) == 0 && !DPCTLError_GetLastCode());
    REFUSED(DPCTLDevice_Create(), RUNTIME, remedy);
    REFUSED(DPCTLQueueMgr_GetCurrentQueue(), RUNTIME, remedy);
    CHECK(DPCTLOpenCL_GetPlatform() == DPCTL_OPENCL_PLATFORM_UNKNOWN &&
          DPCTLOpenCL_GetDeviceType() == DPCTL_OPENCL_DEVICE_UNKNOWN);
    CHECK_ERROR(RUNTIME, remedy);
}

TEST(no_loader_gives_an_empty_list_and_the_remedy) {
    setenv("DPCTL_OPENCL_LIBRARY", "/nonexistent/libOpenCL.so.1", 1);
    check_nothing_found("set DPCTL_OPENCL_LIBRARY to the path of");
}

#ifndef _WIN32
TEST(no_driver_gives_an_empty_list_and_the_remedy) {
    setenv("OCL_ICD_VENDORS", getenv("TMPDIR"), 1);
    unsetenv("OCL_ICD_FILENAMES");
    check_nothing_found("install PoCL");
}
#endif

TEST(a_malformed_device_selector_is_an_error) {
    setenv("ONEAPI_DEVICE_SELECTOR", "cpu", 1);
    REFUSED(DPCTLDeviceMgr_GetDevices(-1), INVALID, "ONEAPI_DEVICE_SELECTOR");
    REFUSED(DPCTLPlatform_GetPlatforms(), INVALID, "ONEAPI_DEVICE_SELECTOR");
}

TEST(odd_platforms_and_strings_do_no_harm) {
    use_test_driver("empty-platform,broken-platform,odd-strings");
    const char *name = OWN(DPCTLDevice_GetName(OWN(DPCTLDevice_Create())));
    CHECK(!strcmp(name + strlen(name) - 3, "\xEF\xBF\xBD"));
}
