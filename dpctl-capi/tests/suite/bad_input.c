/* Every function, with NULL in each pointer position and unlisted values in each enum. Pointers
 * that may be NULL are passed as NULL throughout. */

#include "harness.h"

#include <limits.h>

static const int BAD_ENUMS[] = {-1, 1000, INT_MAX, INT_MIN};
static int position, spoiled, variant;

/* Marks an argument that the sweep spoils in its turn. */
#define P(pointer) (is_spoiled() ? NULL : (pointer))
#define E(value) (is_spoiled() ? BAD_ENUMS[variant] : (value))
static bool is_spoiled(void) { return position++ == spoiled; }

/* Makes the call once for each marked argument and bad value, and checks that it fails. */
#define SWEEP(failure, call) SWEEP_VOID(CHECK((call) == (failure)))
#define SWEEP_VOID(call)                                                                           \
    for (variant = 0; variant < 4; ++variant)                                                      \
        for (spoiled = 0, position = 1; spoiled < position; ++spoiled)                             \
    position = 0, call, check_failed(__LINE__)

static void check_failed(int line) {
    const char *message = DPCTLError_GetLastMessage();
    if (!DPCTLError_GetLastCode() || strstr(message, "a bug in"))
        fail(__FILE__, line, "no clean failure");
    DPCTLError_Clear();
}

static int task(void *data) { return data != NULL; }
static DPCTLErrorRef tracked_task(void *data, void **addresses) { return (void)addresses, data; }
static void handler(DPCTLErrorRef error, void *data) { (void)error, (void)data; }

TEST(null_pointers_and_unlisted_enums_give_the_failure_value) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_ENABLE_PROFILING);
    DPCTLSyclDeviceRef device = OWN(DPCTLQueue_GetDevice(queue));
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    DPCTLSyclPlatformRef platform = OWN(DPCTLDevice_GetPlatform(device));
    DPCTLSyclDeviceSelectorRef selector = OWN(DPCTLDefaultSelector_Create());
    DPCTLSyclEventRef event = OWN(DPCTLQueue_SubmitBarrier(queue));
    DPCTLSyclKernelBundleRef bundle = build(queue, KERNELS);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    DPCTLSyclUSMRef memory = (DPCTLSyclUSMRef)shared_ints(queue, 16);
    DPCTLDeviceVectorRef devices = OWN(DPCTLDeviceVector_CreateFromArray(1, &device));
    DPCTLPlatformVectorRef platforms = OWN(DPCTLPlatformVector_CreateFromArray(1, &platform));
    DPCTLEventVectorRef events = OWN(DPCTLEventVector_CreateFromArray(1, &event));
    DPCTLBuildOptionListRef options = OWN(DPCTLBuildOptionList_Create());
    DPCTLKernelNameListRef names = OWN(DPCTLKernelNameList_Create());
    DPCTLVirtualHeaderListRef headers = OWN(DPCTLVirtualHeaderList_Create());
    DPCTLKernelBuildLogRef build_log = OWN(DPCTLKernelBuildLog_Create());
    cl_device_id cl_device = DPCTLOpenCL_GetNativeDevice(device, false);
    cl_context cl_ctx = DPCTLOpenCL_GetNativeContext(context, false);
    uint64_t words[2] = {0};
    DPCTLSpecConst constant = {1, 8, words};
    void *args[] = {memory, words};
    DPCTLKernelArgType types[] = {DPCTL_VOID_PTR, DPCTL_INT32_T};
    size_t one = 1, length;
    char *text;

    SWEEP(NULL, DPCTLOpenCL_GetNativePlatform(P(platform)));
    SWEEP(NULL, DPCTLOpenCL_GetNativeDevice(P(device), false));
    SWEEP(NULL, DPCTLOpenCL_GetNativeContext(P(context), false));
    SWEEP(NULL, DPCTLOpenCL_GetNativeQueue(P(queue), false));
    SWEEP(NULL, DPCTLOpenCL_GetNativeEvent(P(event), false));
    SWEEP(NULL, DPCTLOpenCL_GetNativeKernel(P(kernel), false));
    SWEEP(NULL, DPCTLOpenCL_GetNativeProgram(P(bundle), false));
    SWEEP(NULL, DPCTLOpenCL_MakePlatform(P((cl_platform_id)NULL)));
    SWEEP(NULL, DPCTLOpenCL_MakeDevice(P(cl_device)));
    SWEEP(NULL, DPCTLOpenCL_MakeContext(P(cl_ctx)));
    SWEEP(NULL, DPCTLOpenCL_MakeQueue(P((cl_command_queue)NULL)));
    SWEEP(NULL, DPCTLOpenCL_MakeEvent(P((cl_event)NULL)));
    SWEEP(NULL, DPCTLOpenCL_MakeKernel(P((cl_kernel)NULL)));
    SWEEP(NULL, DPCTLOpenCL_MakeKernelBundle(P((cl_program)NULL)));
    SWEEP(NULL, DPCTLOpenCL_CreateBufferView(P(memory), 1, P(queue)));
    SWEEP(false, DPCTLOpenCL_AddDeviceContext(P(cl_device), P(cl_ctx), NULL));
    SWEEP(false, DPCTLOpenCL_SetDeviceContext(P(cl_device), P(cl_ctx)));
    SWEEP(false, DPCTLOpenCL_DeleteDeviceContext(P(cl_device), P(cl_ctx)));
    SWEEP(false, DPCTLOpenCL_SetDeviceId(P(cl_device)));
    SWEEP_VOID(DPCTLService_InitLogger(P("add"), NULL));
    SWEEP(NULL, DPCTLContext_Create(P(device), NULL, 0));
    SWEEP(NULL, DPCTLContext_CreateFromDevices(P(devices), NULL, 0));
    SWEEP(NULL, DPCTLContext_Copy(P(context)));
    SWEEP(false, DPCTLContext_AreEq(P(context), P(context)));
    SWEEP(0, DPCTLContext_Hash(P(context)));
    SWEEP(DPCTL_UNKNOWN_BACKEND, DPCTLContext_GetBackend(P(context)));
    SWEEP(0, DPCTLContext_DeviceCount(P(context)));
    SWEEP(NULL, DPCTLContext_GetDevices(P(context)));
    SWEEP(NULL, DPCTLContext_GetPlatform(P(context)));
    SWEEP(NULL, DPCTLContext_GetAtomicMemoryOrderCapabilities(P(context), P(&length)));
    SWEEP(NULL, DPCTLContext_GetAtomicFenceOrderCapabilities(P(context), P(&length)));
    SWEEP(NULL, DPCTLContext_GetAtomicMemoryScopeCapabilities(P(context), P(&length)));
    SWEEP(NULL, DPCTLContext_GetAtomicFenceScopeCapabilities(P(context), P(&length)));
    SWEEP(NULL, DPCTLDevice_CreateFromSelector(P(selector)));
    SWEEP(NULL, DPCTLDevice_Copy(P(device)));
    SWEEP(false, DPCTLDevice_AreEq(P(device), P(device)));
    SWEEP(0, DPCTLDevice_Hash(P(device)));
    SWEEP(DPCTL_UNKNOWN_BACKEND, DPCTLDevice_GetBackend(P(device)));
    SWEEP(false, DPCTLDevice_IsAccelerator(P(device)));
    SWEEP(false, DPCTLDevice_IsCPU(P(device)));
    SWEEP(false, DPCTLDevice_IsGPU(P(device)));
    SWEEP(false, DPCTLDevice_IsHost(P(device)));
    SWEEP(DPCTL_UNKNOWN_DEVICE, DPCTLDevice_GetDeviceType(P(device)));
    SWEEP(NULL, DPCTLDevice_GetPlatform(P(device)));
    SWEEP(false, DPCTLDevice_HasAspect(P(device), E(cpu)));
    SWEEP(NULL, DPCTLDevice_GetMemoryTier(P(device)));
    SWEEP(false, DPCTLDevice_GetRawInfo(P(device), CL_DEVICE_NAME, 1, NULL, NULL));
    SWEEP(NULL, DPCTLDevice_CreateSubDevicesEqually(P(device), 1));
    SWEEP(NULL, DPCTLDevice_CreateSubDevicesByCounts(P(device), P(&one), 1));
    SWEEP(NULL, DPCTLDevice_CreateSubDevicesByAffinity(P(device), E(numa)));
    SWEEP(NULL, DPCTLDevice_GetParentDevice(P(device)));
    SWEEP(NULL, DPCTLDevice_GetCompositeDevice(P(device)));
    SWEEP(NULL, DPCTLDevice_GetComponentDevices(P(device)));
    SWEEP(false, DPCTLDevice_CanAccessPeer(P(device), P(device), E(access_supported)));
    SWEEP_VOID(DPCTLDevice_EnablePeerAccess(P(device), P(device)));
    SWEEP_VOID(DPCTLDevice_DisablePeerAccess(P(device), P(device)));
    SWEEP(false, DPCTLDevice_CanCompileSPIRV(P(device)));
    SWEEP(false, DPCTLDevice_CanCompileOpenCL(P(device)));
    SWEEP(false, DPCTLDevice_CanCompileSYCL(P(device)));
    SWEEP(NULL, DPCTLDevice_GetName(P(device)));
    SWEEP(NULL, DPCTLDevice_GetVendor(P(device)));
    SWEEP(NULL, DPCTLDevice_GetDriverVersion(P(device)));
    SWEEP(NULL, DPCTLDevice_GetVersion(P(device)));
    SWEEP(NULL, DPCTLDevice_GetBackendVersion(P(device)));
    SWEEP(0, DPCTLDevice_GetVendorId(P(device)));
    SWEEP(false, DPCTLDevice_IsAvailable(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxComputeUnits(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxClockFrequency(P(device)));
    SWEEP(0, DPCTLDevice_GetAddressBits(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxWorkItemDims(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxWorkGroupSize(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxNumSubGroups(P(device)));
    SWEEP(false, DPCTLDevice_GetSubGroupIndependentForwardProgress(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxParameterSize(P(device)));
    SWEEP(0, DPCTLDevice_GetGlobalMemSize(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxMemAllocSize(P(device)));
    SWEEP(0, DPCTLDevice_GetMemBaseAddrAlign(P(device)));
    SWEEP(0, DPCTLDevice_GetGlobalMemCacheSize(P(device)));
    SWEEP(0, DPCTLDevice_GetGlobalMemCacheLineSize(P(device)));
    SWEEP(0, DPCTLDevice_GetLocalMemSize(P(device)));
    SWEEP(false, DPCTLDevice_GetErrorCorrectionSupport(P(device)));
    SWEEP(false, DPCTLDevice_IsHostUnifiedMemory(P(device)));
    SWEEP(0, DPCTLDevice_GetProfilingTimerResolution(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxReadImageArgs(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxWriteImageArgs(P(device)));
    SWEEP(0, DPCTLDevice_GetImage2dMaxWidth(P(device)));
    SWEEP(0, DPCTLDevice_GetImage2dMaxHeight(P(device)));
    SWEEP(0, DPCTLDevice_GetImage3dMaxWidth(P(device)));
    SWEEP(0, DPCTLDevice_GetImage3dMaxHeight(P(device)));
    SWEEP(0, DPCTLDevice_GetImage3dMaxDepth(P(device)));
    SWEEP(0, DPCTLDevice_GetImageMaxBufferSize(P(device)));
    SWEEP(0, DPCTLDevice_GetMaxSamplers(P(device)));
    SWEEP(0, DPCTLDevice_GetPartitionMaxSubDevices(P(device)));
    SWEEP(0, DPCTLDevice_GetPreferredVectorWidthChar(P(device)));
    SWEEP(0, DPCTLDevice_GetPreferredVectorWidthShort(P(device)));
    SWEEP(0, DPCTLDevice_GetPreferredVectorWidthInt(P(device)));
    SWEEP(0, DPCTLDevice_GetPreferredVectorWidthLong(P(device)));
    SWEEP(0, DPCTLDevice_GetPreferredVectorWidthFloat(P(device)));
    SWEEP(0, DPCTLDevice_GetPreferredVectorWidthDouble(P(device)));
    SWEEP(0, DPCTLDevice_GetPreferredVectorWidthHalf(P(device)));
    SWEEP(0, DPCTLDevice_GetNativeVectorWidthChar(P(device)));
    SWEEP(0, DPCTLDevice_GetNativeVectorWidthShort(P(device)));
    SWEEP(0, DPCTLDevice_GetNativeVectorWidthInt(P(device)));
    SWEEP(0, DPCTLDevice_GetNativeVectorWidthLong(P(device)));
    SWEEP(0, DPCTLDevice_GetNativeVectorWidthFloat(P(device)));
    SWEEP(0, DPCTLDevice_GetNativeVectorWidthDouble(P(device)));
    SWEEP(0, DPCTLDevice_GetNativeVectorWidthHalf(P(device)));
    SWEEP(NULL, DPCTLDevice_GetMaxWorkItemSizes1d(P(device)));
    SWEEP(NULL, DPCTLDevice_GetMaxWorkItemSizes2d(P(device)));
    SWEEP(NULL, DPCTLDevice_GetMaxWorkItemSizes3d(P(device)));
    SWEEP(NULL, DPCTLDevice_GetSubGroupSizes(P(device), P(&length)));
    SWEEP(NULL, DPCTLDevice_GetHalfFPConfig(P(device), P(&length)));
    SWEEP(NULL, DPCTLDevice_GetSingleFPConfig(P(device), P(&length)));
    SWEEP(NULL, DPCTLDevice_GetDoubleFPConfig(P(device), P(&length)));
    SWEEP(NULL, DPCTLDevice_GetAtomicMemoryOrderCapabilities(P(device), P(&length)));
    SWEEP(NULL, DPCTLDevice_GetAtomicFenceOrderCapabilities(P(device), P(&length)));
    SWEEP(NULL, DPCTLDevice_GetAtomicMemoryScopeCapabilities(P(device), P(&length)));
    SWEEP(NULL, DPCTLDevice_GetAtomicFenceScopeCapabilities(P(device), P(&length)));
    SWEEP(DPCTL_MEM_CACHE_TYPE_INDETERMINATE, DPCTLDevice_GetGlobalMemCacheType(P(device)));
    SWEEP(DPCTL_LOCAL_MEM_TYPE_UNKNOWN, DPCTLDevice_GetLocalMemType(P(device)));
    SWEEP(DPCTL_PARTITION_UNKNOWN, DPCTLDevice_GetPartitionTypeProperty(P(device)));
    SWEEP(DPCTL_PARTITION_AFFINITY_DOMAIN_UNKNOWN,
          DPCTLDevice_GetPartitionTypeAffinityDomain(P(device)));
    SWEEP(NULL, DPCTLDevice_GetPartitionProperties(P(device), P(&length)));
    SWEEP(NULL, DPCTLDevice_GetPartitionAffinityDomains(P(device), P(&length)));
    SWEEP(NULL, DPCTLDeviceVector_CreateFromArray(1, P(&device)));
    SWEEP_VOID(DPCTLDeviceVector_Clear(P(devices)));
    SWEEP(0, DPCTLDeviceVector_Size(P(devices)));
    SWEEP(NULL, DPCTLDeviceVector_GetAt(P(devices), 0));
    SWEEP(-1, DPCTLDeviceMgr_GetPositionInDevices(P(device), -1));
    SWEEP(-1, DPCTLDeviceMgr_GetRelativeId(P(device)));
    SWEEP(NULL, DPCTLDeviceMgr_GetCachedContext(P(device)));
    SWEEP(NULL, DPCTLDeviceMgr_GetDeviceInfoStr(P(device)));
    SWEEP_VOID(DPCTLDeviceMgr_PrintDeviceInfo(P(device)));
    SWEEP(NULL, DPCTLFilterSelector_Create(P("add")));
    SWEEP(-1, DPCTLDeviceSelector_Score(P(selector), P(device)));
    SWEEP(NULL, DPCTLEventVector_CreateFromArray(1, P(&event)));
    SWEEP_VOID(DPCTLEventVector_Clear(P(events)));
    SWEEP(0, DPCTLEventVector_Size(P(events)));
    SWEEP(NULL, DPCTLEventVector_GetAt(P(events), 0));
    SWEEP(NULL, DPCTLEvent_Copy(P(event)));
    SWEEP(DPCTL_UNKNOWN_BACKEND, DPCTLEvent_GetBackend(P(event)));
    SWEEP_VOID(DPCTLEvent_Wait(P(event)));
    SWEEP_VOID(DPCTLEvent_WaitAndThrow(P(event)));
    SWEEP(false, DPCTLEvent_WaitFor(P(event), 1));
    SWEEP(false, DPCTLEvent_HasEnded(P(event)));
    DPCTLEventCallbackFn *callback = free;
    SWEEP(false, DPCTLEvent_OnEnd(P(event), P(callback), NULL));
    SWEEP(DPCTL_UNKNOWN_STATUS, DPCTLEvent_GetCommandExecutionStatus(P(event)));
    SWEEP(0, DPCTLEvent_GetProfilingInfoSubmit(P(event)));
    SWEEP(0, DPCTLEvent_GetProfilingInfoStart(P(event)));
    SWEEP(0, DPCTLEvent_GetProfilingInfoEnd(P(event)));
    SWEEP(NULL, DPCTLEvent_GetWaitList(P(event)));
    SWEEP(NULL, DPCTLRawKernelArg_Create(P(words), 1));
    SWEEP(1, DPCTLIPCMem_GetHandle(P(memory), P(context), P(&text), P(&length)));
    SWEEP(NULL, DPCTLIPCMem_OpenHandle(P("add"), 1, P(context), P(device)));
    SWEEP_VOID(DPCTLIPCMem_CloseHandle(P(memory), P(context)));
    SWEEP(NULL, DPCTLKernelBundle_CreateFromOCLSource(P(context), P(device), P("add"), NULL));
    SWEEP(NULL, DPCTLKernelBundle_CreateFromSpirv(P(context), P(device), P(words), 1, NULL, 1,
                                                  P(&constant)));
    SWEEP(NULL, DPCTLKernelBundle_GetKernel(P(bundle), P("add")));
    SWEEP(false, DPCTLKernelBundle_HasKernel(P(bundle), P("add")));
    SWEEP(NULL, DPCTLKernelBundle_Copy(P(bundle)));
    SWEEP(SIZE_MAX, DPCTLKernelBundle_GetNumKernels(P(bundle)));
    SWEEP(NULL, DPCTLKernelBundle_GetKernelName(P(bundle), 0));
    SWEEP(NULL, DPCTLKernelBundle_GetBuildLog(P(bundle)));
    SWEEP(NULL, DPCTLKernelBundle_GetWarnings(P(bundle)));
    DPCTLKernelSourceRef source = OWN(DPCTLKernelSource_Create(NULL, 0));
    SWEEP(NULL, DPCTLKernelSource_Create(P("add"), 3));
    SWEEP(false, DPCTLKernelSource_SetName(P(source), P("add")));
    SWEEP(false, DPCTLKernelSource_Define(P(source), P("add"), P("add")));
    SWEEP(false, DPCTLKernelSource_AddIncludeDir(P(source), P("add")));
    SWEEP(false, DPCTLKernelSource_AddHeader(P(source), P("add"), P("add"), 3));
    SWEEP(false, DPCTLKernelSource_AddOptions(P(source), P("add")));
    SWEEP(NULL, DPCTLKernelBundle_CreateFromKernelSource(P(context), P(device), P(source)));
    SWEEP_VOID(DPCTLBuildOptionList_Append(P(options), P("add")));
    SWEEP_VOID(DPCTLKernelNameList_Append(P(names), P("add")));
    SWEEP_VOID(DPCTLVirtualHeaderList_Append(P(headers), P("add"), P("add")));
    SWEEP(NULL, DPCTLKernelBuildLog_Get(P(build_log)));
    SWEEP(NULL, DPCTLKernelBundle_CreateFromSYCLSource(P(context), P(device), P("add"), NULL, NULL,
                                                       NULL, NULL));
    SWEEP(NULL, DPCTLKernelBundle_GetSyclKernel(P(bundle), P("add")));
    SWEEP(false, DPCTLKernelBundle_HasSyclKernel(P(bundle), P("add")));
    SWEEP(NULL, DPCTLKernel_Copy(P(kernel)));
    SWEEP(NULL, DPCTLKernel_GetName(P(kernel)));
    SWEEP(SIZE_MAX, DPCTLKernel_GetNumArgs(P(kernel)));
    SWEEP(DPCTL_UNSUPPORTED_KERNEL_ARG, DPCTLKernel_GetArgType(P(kernel), 0));
    SWEEP(DPCTL_UNSUPPORTED_KERNEL_ARG, DPCTLKernel_GetArgElementType(P(kernel), 0));
    SWEEP(0, DPCTLKernel_GetArgSize(P(kernel), 0));
    SWEEP(NULL, DPCTLKernel_DescribeArg(P(kernel), 0));
    SWEEP(DPCTL_ARG_WRONG, DPCTLKernel_CheckArray(P(kernel), 0, E(DPCTL_INT32_T), 4, true));
    SWEEP(0, DPCTLKernel_GetWorkGroupSize(P(kernel)));
    SWEEP(0, DPCTLKernel_GetPreferredWorkGroupSizeMultiple(P(kernel)));
    SWEEP(0, DPCTLKernel_GetPrivateMemSize(P(kernel)));
    SWEEP(0, DPCTLKernel_GetMaxNumSubGroups(P(kernel)));
    SWEEP(0, DPCTLKernel_GetMaxSubGroupSize(P(kernel)));
    SWEEP(0, DPCTLKernel_GetCompileNumSubGroups(P(kernel)));
    SWEEP(0, DPCTLKernel_GetCompileSubGroupSize(P(kernel)));
    SWEEP(NULL, DPCTLPlatform_CreateFromSelector(P(selector)));
    SWEEP(NULL, DPCTLPlatform_Copy(P(platform)));
    SWEEP(false, DPCTLPlatform_AreEq(P(platform), P(platform)));
    SWEEP(0, DPCTLPlatform_Hash(P(platform)));
    SWEEP(DPCTL_UNKNOWN_BACKEND, DPCTLPlatform_GetBackend(P(platform)));
    SWEEP(NULL, DPCTLPlatform_GetName(P(platform)));
    SWEEP(NULL, DPCTLPlatform_GetVendor(P(platform)));
    SWEEP(NULL, DPCTLPlatform_GetVersion(P(platform)));
    SWEEP(NULL, DPCTLPlatform_GetDefaultContext(P(platform)));
    SWEEP(NULL, DPCTLPlatform_GetDevices(P(platform), E(DPCTL_ALL)));
    SWEEP(NULL, DPCTLPlatform_GetCompositeDevices(P(platform)));
    SWEEP(NULL, DPCTLPlatformVector_CreateFromArray(1, P(&platform)));
    SWEEP_VOID(DPCTLPlatformVector_Clear(P(platforms)));
    SWEEP(0, DPCTLPlatformVector_Size(P(platforms)));
    SWEEP(NULL, DPCTLPlatformVector_GetAt(P(platforms), 0));
    SWEEP(NULL, DPCTLPlatformMgr_GetInfo(P(platform), 1));
    SWEEP_VOID(DPCTLPlatformMgr_PrintInfo(P(platform), 1));
    SWEEP(NULL, DPCTLQueue_Create(P(context), P(device), NULL, 0));
    SWEEP(NULL, DPCTLQueue_CreateForDevice(P(device), NULL, 0));
    SWEEP(NULL, DPCTLQueue_Copy(P(queue)));
    SWEEP(false, DPCTLQueue_AreEq(P(queue), P(queue)));
    SWEEP(0, DPCTLQueue_Hash(P(queue)));
    SWEEP(DPCTL_UNKNOWN_BACKEND, DPCTLQueue_GetBackend(P(queue)));
    SWEEP(NULL, DPCTLQueue_GetContext(P(queue)));
    SWEEP(NULL, DPCTLQueue_GetDevice(P(queue)));
    SWEEP(false, DPCTLQueue_IsInOrder(P(queue)));
    SWEEP(false, DPCTLQueue_HasEnableProfiling(P(queue)));
    SWEEP_VOID(DPCTLQueue_Wait(P(queue)));
    SWEEP(false, DPCTLQueue_WaitFor(P(queue), 1));
    DPCTLTrackedMemoryRef tracked = OWN(DPCTLTrackedMemory_Create(queue, DPCTL_USM_DEVICE, 16, 0));
    DPCTLTrackedRange range = {tracked, 0, 4};
    DPCTLStridedOperand operand = {tracked, 0, (ptrdiff_t[]){4}};
    SWEEP(NULL, DPCTLTrackedMemory_Create(P(queue), E(DPCTL_USM_HOST), 1, 0));
    SWEEP(NULL, DPCTLTrackedMemory_Copy(P(tracked)));
    SWEEP(NULL, DPCTLTrackedMemory_Lend(P(tracked)));
    SWEEP(NULL, DPCTLTrackedMemory_GetPendingEvents(P(tracked), true));
    SWEEP(false, DPCTLTrackedMemory_AddUser(P(&range), P(queue), P(event), true));
    SWEEP_VOID(DPCTLTrackedMemory_ClearFailure(P(&range), NULL));
    SWEEP(NULL, DPCTLQueue_CopyStrided(P(queue), P(&operand), P(&operand), 4, P(&one), 1,
                                       P(&event), 1, 0));
    operand.strides = NULL;
    REFUSED(DPCTLQueue_FillStrided(queue, &operand, words, 4, &one, 1, NULL, 0), INVALID, "strides");
    SWEEP(NULL, DPCTLQueue_FillStrided(P(queue), P(&operand), P(words), 4, NULL, 0, P(&event), 1));
    SWEEP(NULL, DPCTLQueue_SubmitNDRangeWithOffset(P(kernel), P(queue), P(args), P(types), 2,
                                                   P(&one), NULL, NULL, 1, P(&event), 1));
    SWEEP(NULL, DPCTLQueue_SubmitBarrier(P(queue)));
    SWEEP(NULL, DPCTLQueue_SubmitBarrierForEvents(P(queue), P(&event), 1));
    SWEEP(NULL, DPCTLQueue_SubmitMarker(P(queue), P(&event), 1));
    SWEEP(NULL, DPCTLQueue_SubmitHostTask(P(queue), P(task), NULL, P(&event), 1));
    SWEEP(NULL, DPCTLQueue_SubmitRange(P(kernel), P(queue), P(args), P(types), 2, P(&one), 1,
                                       P(&event), 1));
    SWEEP(NULL, DPCTLQueue_SubmitNDRange(P(kernel), P(queue), P(args), P(types), 2, P(&one),
                                         P(&one), 1, P(&event), 1));
    SWEEP(NULL, DPCTLQueue_Memcpy(P(queue), P(memory), P(words), 1));
    SWEEP(NULL, DPCTLQueue_MemcpyWithEvents(P(queue), P(memory), P(words), 1, NULL, 1));
    SWEEP(NULL, DPCTLQueue_MemcpyEagerly(P(queue), P(memory), P(words), 1, NULL, 1, 1));
    SWEEP(NULL, DPCTLQueue_CopyData(P(queue), P(memory), P(words), 1));
    SWEEP(NULL, DPCTLQueue_CopyDataWithEvents(P(queue), P(memory), P(words), 1, NULL, 1));
    SWEEP(NULL, DPCTLQueue_Memset(P(queue), P(memory), 1, 1));
    SWEEP(NULL, DPCTLQueue_MemsetWithEvents(P(queue), P(memory), 1, 1, NULL, 1));
    SWEEP(NULL, DPCTLQueue_Fill8(P(queue), P(memory), 1, 1));
    SWEEP(NULL, DPCTLQueue_Fill8WithEvents(P(queue), P(memory), 1, 1, NULL, 1));
    SWEEP(NULL, DPCTLQueue_Fill16(P(queue), P(memory), 1, 1));
    SWEEP(NULL, DPCTLQueue_Fill16WithEvents(P(queue), P(memory), 1, 1, NULL, 1));
    SWEEP(NULL, DPCTLQueue_Fill32(P(queue), P(memory), 1, 1));
    SWEEP(NULL, DPCTLQueue_Fill32WithEvents(P(queue), P(memory), 1, 1, NULL, 1));
    SWEEP(NULL, DPCTLQueue_Fill64(P(queue), P(memory), 1, 1));
    SWEEP(NULL, DPCTLQueue_Fill64WithEvents(P(queue), P(memory), 1, 1, NULL, 1));
    SWEEP(NULL, DPCTLQueue_Fill128(P(queue), P(memory), P(words), 1));
    SWEEP(NULL, DPCTLQueue_Fill128WithEvents(P(queue), P(memory), P(words), 1, NULL, 1));
    SWEEP(NULL, DPCTLQueue_Prefetch(P(queue), P(memory), 1));
    SWEEP(NULL, DPCTLQueue_MemAdvise(P(queue), NULL, 1, 1));
    SWEEP(false, DPCTLQueueMgr_IsCurrentQueue(P(queue)));
    SWEEP_VOID(DPCTLQueueMgr_SetGlobalQueue(P(queue)));
    SWEEP_VOID(DPCTLQueueMgr_PushQueue(P(queue)));
    SWEEP(NULL, DPCTLmalloc_shared(1, P(queue)));
    SWEEP(NULL, DPCTLaligned_alloc_shared(1, 1, P(queue)));
    SWEEP(NULL, DPCTLmalloc_host(1, P(queue)));
    SWEEP(NULL, DPCTLaligned_alloc_host(1, 1, P(queue)));
    SWEEP(NULL, DPCTLmalloc_device(1, P(queue)));
    SWEEP(NULL, DPCTLaligned_alloc_device(1, 1, P(queue)));
    SWEEP_VOID(DPCTLfree_with_context(memory, P(context)));
    SWEEP_VOID(DPCTLfree_with_queue(memory, P(queue)));
    SWEEP(DPCTL_USM_UNKNOWN, DPCTLUSM_GetPointerType(P(memory), P(context)));
    SWEEP(NULL, DPCTLUSM_GetPointerDevice(P(memory), P(context)));
    SWEEP(false, DPCTLUSM_GetAllocation(P(memory), P(context), NULL, NULL));
    SWEEP(false, DPCTLUSM_SetIndirectUse(P(memory), P(context), true));
    SWEEP(false, DPCTLUSM_SetMigration(P(memory), P(context), E(DPCTL_MIGRATE_ON_WAIT)));
    SWEEP(false, DPCTLUSM_SetMigration(P(memory), P(context), E(DPCTL_MIGRATE_ON_WAIT)));
    SWEEP(NULL, DPCTLQueue_MemcpyEagerly(P(queue), P(memory), P(words), 1, NULL, 1, UINT64_MAX));
    SWEEP(false, DPCTLUSM_SetPoolLimit(P(context), 1));
    SWEEP(0, DPCTLUSM_GetPoolLimit(P(context)));
    SWEEP(0, DPCTLUSM_GetPoolCachedBytes(P(context)));
    SWEEP(0, DPCTLUSM_GetPoolDeferredBytes(P(context)));
    SWEEP(false, DPCTLUSM_TrimPool(P(context)));

    DPCTLErrorRef error = OWN(DPCTLError_Create("add", NULL, NULL, NULL));
    DPCTLUserEventRef user_event = OWN(DPCTLUserEvent_Create(context));
    DPCTLTaskOperand lent = {range, true};
    SWEEP(NULL, DPCTLError_Create(P("add"), P("add"), words, NULL));
    SWEEP(DPCTL_ERROR_INVALID, DPCTLError_GetCode(P(error)));
    SWEEP(NULL, DPCTLError_GetMessage(P(error)));
    SWEEP(NULL, DPCTLError_GetPayload(P(error), P("add")));
    SWEEP(NULL, DPCTLContext_CreateWithHandler(P(devices), P(handler), NULL, NULL));
    SWEEP(NULL, DPCTLQueue_CreateWithHandler(NULL, P(device), 0, P(handler), NULL, NULL));
    SWEEP(DPCTL_ERROR_INVALID, DPCTLQueue_WaitForResult(P(queue), 1, NULL));
    SWEEP(DPCTL_ERROR_INVALID, DPCTLEvent_WaitForResult(P(event), 1, NULL));
    SWEEP(DPCTL_ERROR_INVALID, DPCTLEvent_GetResult(P(event), NULL));
    SWEEP(false, DPCTLEvent_AreEq(P(event), P(event)));
    SWEEP(0, DPCTLEvent_Hash(P(event)));
    SWEEP(false, DPCTLKernel_AreEq(P(kernel), P(kernel)));
    SWEEP(0, DPCTLKernel_Hash(P(kernel)));
    SWEEP(false, DPCTLKernelBundle_AreEq(P(bundle), P(bundle)));
    SWEEP(0, DPCTLKernelBundle_Hash(P(bundle)));
    SWEEP(NULL, DPCTLUserEvent_Create(P(context)));
    SWEEP(NULL, DPCTLUserEvent_GetEvent(P(user_event)));
    SWEEP(false, DPCTLUserEvent_Complete(P(user_event), NULL));
    SWEEP(NULL, DPCTLQueue_SubmitTask(P(queue), P(tracked_task), NULL, NULL, P(&lent), 1, P(&event),
                                      1));

    SWEEP(NULL, DPCTLTraceSpan_Create(P("add")));
    REFUSED(DPCTLTrace_Start("/"), RUNTIME, "cannot write the trace to /: it is not a regular");
    REFUSED(DPCTLTrace_Stop(NULL), INVALID, "the trace is NULL");
    REFUSED(DPCTLTraceReport_GetTable(NULL), INVALID, "report is NULL");
    REFUSED(DPCTLTraceReport_GetSVG(NULL), INVALID, "report is NULL");

    /* What arrays and structs hold. */
    SWEEP(NULL, DPCTLQueue_SubmitTask(queue, tracked_task, NULL, NULL,
                                      &(DPCTLTaskOperand){{P(tracked), 0, 4}, true}, 1, NULL, 0));
    SWEEP(NULL, DPCTLDeviceVector_CreateFromArray(1, (DPCTLSyclDeviceRef[]){P(device)}));
    SWEEP(NULL, DPCTLPlatformVector_CreateFromArray(1, (DPCTLSyclPlatformRef[]){P(platform)}));
    SWEEP(NULL, DPCTLEventVector_CreateFromArray(1, (DPCTLSyclEventRef[]){P(event)}));
    SWEEP(NULL, DPCTLKernelBundle_CreateFromSpirv(context, device, words, 16, NULL, 1,
                                                  &(DPCTLSpecConst){1, 8, P(words)}));
    SWEEP(NULL, DPCTLQueue_SubmitRange(kernel, queue, (void *[]){memory, P(words)},
                                       (DPCTLKernelArgType[]){E(DPCTL_VOID_PTR), E(DPCTL_INT32_T)},
                                       2, &one, 1, NULL, 0));
    for (types[1] = DPCTL_LOCAL_ACCESSOR; types[1] <= DPCTL_UNSUPPORTED_KERNEL_ARG; ++types[1]) {
        SWEEP(NULL, DPCTLQueue_SubmitRange(kernel, queue, (void *[]){memory, P(words)}, types, 2,
                                           &one, 1, NULL, 0));
    }
    REFUSED(DPCTLQueue_SubmitBarrierForEvents(queue, &event, SIZE_MAX), INVALID, "the limit is");
    REFUSED(DPCTLKernelBundle_CreateFromSpirv(context, device, words, SIZE_MAX, NULL, 0, NULL),
            INVALID, "SPIR-V module");

    length = 7;
    REFUSED(DPCTLDevice_GetSubGroupSizes(NULL, &length), INVALID,
            "DPCTLDevice_GetSubGroupSizes: the device is NULL");
    CHECK(length == 0);
}

TEST(deleters_accept_null) {
    DPCTLContext_Delete(NULL);
    DPCTLDevice_Delete(NULL);
    DPCTLDeviceVector_Delete(NULL);
    DPCTLDeviceSelector_Delete(NULL);
    DPCTLEventVector_Delete(NULL);
    DPCTLEvent_Delete(NULL);
    DPCTLUserEvent_Delete(NULL);
    DPCTLTrace_Delete(NULL);
    DPCTLTraceReport_Delete(NULL);
    DPCTLTraceSpan_Delete(NULL);
    DPCTLError_Delete(NULL);
    DPCTLWorkGroupMemory_Delete(NULL);
    DPCTLRawKernelArg_Delete(NULL);
    DPCTLIPCMem_FreeHandleData(NULL);
    DPCTLKernelBundle_Delete(NULL);
    DPCTLBuildOptionList_Delete(NULL);
    DPCTLKernelNameList_Delete(NULL);
    DPCTLVirtualHeaderList_Delete(NULL);
    DPCTLKernelBuildLog_Delete(NULL);
    DPCTLKernelSource_Delete(NULL);
    DPCTLKernel_Delete(NULL);
    DPCTLPlatform_Delete(NULL);
    DPCTLPlatformVector_Delete(NULL);
    DPCTLQueue_Delete(NULL);
    DPCTLTrackedMemory_Delete(NULL);
    DPCTLCString_Delete(NULL);
    DPCTLSize_t_Array_Delete(NULL);
    DPCTLInt_Array_Delete(NULL);
    DPCTLfree_with_queue(NULL, new_queue(0));
    DPCTLfree_with_context(NULL, OWN(DPCTLQueue_GetContext(new_queue(0))));
    CHECK(DPCTLError_GetLastCode() == 0);
}

TEST(a_local_rank_that_is_no_number_is_refused) {
    setenv("OMPI_COMM_WORLD_LOCAL_RANK", "third", 1);
    REFUSED(DPCTLLocalRankSelector_Create(NULL), INVALID, "OMPI_COMM_WORLD_LOCAL_RANK is `third`");
}
