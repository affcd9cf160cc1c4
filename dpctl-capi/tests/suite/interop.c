/* Sharing with other OpenCL code, and the device and queue managers. */

#include "harness.h"

#include <pthread.h>
#include <unistd.h>

/* What another library would own. */
typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} Foreign;

static Foreign new_foreign(void) {
    Foreign foreign = {.device = DPCTLOpenCL_GetNativeDevice(OWN(DPCTLDevice_Create()), false)};
    foreign.context = CL(clCreateContext)(NULL, 1, &foreign.device, NULL, NULL, NULL);
    foreign.queue =
        CL(clCreateCommandQueue)(foreign.context, foreign.device, CL_QUEUE_PROFILING_ENABLE, NULL);
    CHECK(foreign.queue);
    return foreign;
}

static void release_foreign(Foreign foreign) {
    CHECK(!CL(clReleaseCommandQueue)(foreign.queue) && !CL(clReleaseContext)(foreign.context));
}

TEST(native_handles_come_back_as_equal_objects) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclDeviceRef device = OWN(DPCTLQueue_GetDevice(queue));
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    DPCTLSyclPlatformRef platform = OWN(DPCTLDevice_GetPlatform(device));
    CHECK(DPCTLPlatform_AreEq(
        platform, OWN(DPCTLOpenCL_MakePlatform(DPCTLOpenCL_GetNativePlatform(platform)))));
    CHECK(DPCTLDevice_AreEq(
        device, OWN(DPCTLOpenCL_MakeDevice(DPCTLOpenCL_GetNativeDevice(device, false)))));
    CHECK(DPCTLContext_AreEq(
        context, OWN(DPCTLOpenCL_MakeContext(DPCTLOpenCL_GetNativeContext(context, false)))));
    CHECK(DPCTLQueue_AreEq(queue,
                           OWN(DPCTLOpenCL_MakeQueue(DPCTLOpenCL_GetNativeQueue(queue, false)))));

    cl_program program = DPCTLOpenCL_GetNativeProgram(build(queue, KERNELS), true);
    CHECK(DPCTLKernelBundle_HasKernel(OWN(DPCTLOpenCL_MakeKernelBundle(program)), "add"));
    cl_kernel native = CL(clCreateKernel)(program, "add", NULL);
    DPCTLSyclKernelRef kernel = OWN(DPCTLOpenCL_MakeKernel(native));
    CHECK(DPCTLOpenCL_GetNativeKernel(kernel, false) == native);
    CHECK(!CL(clReleaseKernel)(native) && !CL(clReleaseProgram)(program));
    int *data = shared_ints(queue, 4);
    WAIT(add(kernel, queue, data, 4, 2, NULL));
    CHECK(data[3] == 5);
}

TEST(events_and_buffers_pass_both_ways_on_a_foreign_queue) {
    Foreign foreign = new_foreign();
    DPCTLSyclQueueRef queue = OWN(DPCTLOpenCL_MakeQueue(foreign.queue));
    CHECK(DPCTLQueue_IsInOrder(queue) && DPCTLQueue_HasEnableProfiling(queue));
    int values[] = {1, 2}, amount = 10;
    cl_mem buffer =
        CL(clCreateBuffer)(foreign.context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    cl_event theirs = CL(clCreateUserEvent)(foreign.context, NULL);
    DPCTLSyclEventRef after = OWN(DPCTLOpenCL_MakeEvent(theirs));
    DPCTLSyclEventRef launch =
        OWN(DPCTLQueue_SubmitRange(kernel_named(queue, "add"), queue, (void *[]){buffer, &amount},
                                   (DPCTLKernelArgType[]){DPCTL_OPENCL_BUFFER, DPCTL_INT32_T}, 2,
                                   (size_t[]){2}, 1, &after, 1));
    CHECK(!DPCTLEvent_WaitFor(launch, 5000000));
    CHECK(!CL(clSetUserEventStatus)(theirs, CL_COMPLETE));
    cl_event ours = DPCTLOpenCL_GetNativeEvent(launch, true);
    CHECK(!CL(clEnqueueReadBuffer)(foreign.queue, buffer, CL_TRUE, 0, sizeof values, values, 1,
                                   &ours, NULL));
    CHECK(values[0] == 11 && values[1] == 12);
    CHECK(!CL(clReleaseEvent)(ours) && !CL(clReleaseEvent)(theirs) &&
          !CL(clReleaseMemObject)(buffer));
    release_foreign(foreign);
}

TEST(a_view_aliases_usm_and_keeps_it_alive) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    cl_command_queue native = DPCTLOpenCL_GetNativeQueue(queue, false);
    int *data = (int *)DPCTLmalloc_shared(1024, queue), seen = 0, nine = 9;
    data[64] = 7;
    cl_mem view = DPCTLOpenCL_CreateBufferView((DPCTLSyclUSMRef)(data + 64), 256, queue);
    CHECK(view && !CL(clEnqueueReadBuffer)(native, view, CL_TRUE, 0, 4, &seen, 0, NULL, NULL) &&
          seen == 7);
    CHECK(!CL(clEnqueueFillBuffer)(native, view, &nine, 4, 0, 256, 0, NULL, NULL));
    DPCTLQueue_Wait(queue);
    CHECK(data[64] == 9 && data[127] == 9);
    DPCTLfree_with_queue((DPCTLSyclUSMRef)data, queue);
    CHECK(shared_ints(queue, 256) != data);
    CHECK(!CL(clReleaseMemObject)(view));
}

static void *check_default_is_active(void *foreign) {
    CHECK(DPCTLOpenCL_GetContext(false) != ((Foreign *)foreign)->context &&
          DPCTLQueueMgr_GlobalQueueIsCurrent());
    return NULL;
}

TEST(the_manager_switches_pairs_for_one_thread) {
    Foreign foreign = new_foreign(), other = new_foreign();
    cl_context initial = DPCTLOpenCL_GetContext(false);
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    CHECK(DPCTLOpenCL_GetDeviceId() == foreign.device &&
          DPCTLQueue_IsInOrder(OWN(DPCTLQueueMgr_GetCurrentQueue())));
    CHECK(DPCTLOpenCL_GetDeviceType() ==
          (DPCTLDevice_IsGPU(device) ? DPCTL_OPENCL_DEVICE_GPU : DPCTL_OPENCL_DEVICE_CPU));
    const char *name = OWN(DPCTLPlatform_GetName(OWN(DPCTLDevice_GetPlatform(device))));
    CHECK((DPCTLOpenCL_GetPlatform() == DPCTL_OPENCL_PLATFORM_POCL) == !!strstr(name, "Portable"));
    CHECK((DPCTLOpenCL_GetPlatform() == DPCTL_OPENCL_PLATFORM_INTEL) == !!strstr(name, "Intel"));
    CHECK((DPCTLOpenCL_GetPlatform() == DPCTL_OPENCL_PLATFORM_NVIDIA) == !!strstr(name, "NVIDIA"));

    REFUSED(DPCTLOpenCL_AddDeviceContext(foreign.device, foreign.context, other.queue), INVALID,
            "another context");
    REFUSED(DPCTLOpenCL_SetDeviceContext(foreign.device, foreign.context), INVALID,
            "has not been added");
    CHECK(DPCTLOpenCL_AddDeviceContext(foreign.device, foreign.context, foreign.queue));
    CHECK(DPCTLOpenCL_AddDeviceContext(other.device, other.context, NULL));
    CHECK(DPCTLOpenCL_SetDeviceContext(foreign.device, foreign.context));
    CHECK(DPCTLOpenCL_GetContext(false) == foreign.context &&
          DPCTLOpenCL_GetQueue(false) == foreign.queue);
    CHECK(DPCTLQueueMgr_IsCurrentQueue(OWN(DPCTLOpenCL_MakeQueue(foreign.queue))) &&
          !DPCTLQueueMgr_GlobalQueueIsCurrent());
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, check_default_is_active, &foreign) &&
          !pthread_join(thread, NULL));

    REFUSED(DPCTLOpenCL_DeleteDeviceContext(foreign.device, foreign.context), INVALID, "active");
    REFUSED(DPCTLOpenCL_DeleteDeviceContext(foreign.device, initial), INVALID, "default pair");
    CHECK(DPCTLOpenCL_SetDeviceId(foreign.device) && DPCTLOpenCL_GetContext(false) == initial);
    CHECK(DPCTLOpenCL_DeleteDeviceContext(foreign.device, foreign.context));
    CHECK(DPCTLOpenCL_DeleteDeviceContext(other.device, other.context));
    release_foreign(foreign);
    release_foreign(other);
    REFUSED(DPCTLOpenCL_DeleteDeviceContext(other.device, other.context), INVALID,
            "has not been added");
}

TEST(the_queue_stack_overrides_the_global_queue) {
    DPCTLSyclQueueRef global = new_queue(0), pushed = separate_queue(0);
    DPCTLQueueMgr_SetGlobalQueue(global);
    CHECK(DPCTLQueueMgr_IsCurrentQueue(global) && DPCTLQueueMgr_GetQueueStackSize() == 0);
    DPCTLQueueMgr_PushQueue(pushed);
    CHECK(DPCTLQueueMgr_GetQueueStackSize() == 1 && !DPCTLQueueMgr_GlobalQueueIsCurrent());
    CHECK(DPCTLOpenCL_GetQueue(false) == DPCTLOpenCL_GetNativeQueue(pushed, false));
    DPCTLQueueMgr_PopQueue();
    CHECK(DPCTLQueueMgr_GlobalQueueIsCurrent() && !DPCTLError_GetLastCode());
    DPCTLQueueMgr_PopQueue();
    CHECK_ERROR(INVALID, "empty");
}

/* The library's threads release what was busy when it was deleted, so this may take a moment. */
static void wait_for_counts(int contexts, int queues) {
    const char *names[] = {"contexts", "queues",  "programs",   "kernels",
                           "events",   "buffers", "allocations"};
    int expected[7] = {contexts, queues};
    for (int i = 0, tries = 0; i < 7; ++i) {
        while (driver_counter(names[i]) != expected[i]) {
            if (++tries > 10000) fail(__FILE__, __LINE__, names[i]);
            usleep(1000);
        }
    }
}

TEST(counts_balance_whichever_side_releases_first) {
    use_test_driver("");
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    CHECK(DPCTLOpenCL_SetDeviceId(DPCTLOpenCL_GetNativeDevice(device, false)));
    for (int caller_first = 0; caller_first < 2; ++caller_first) {
        Foreign foreign = new_foreign();
        CHECK(DPCTLOpenCL_AddDeviceContext(foreign.device, foreign.context, foreign.queue));
        if (caller_first) release_foreign(foreign);
        CHECK(DPCTLOpenCL_SetDeviceContext(foreign.device, foreign.context));
        CHECK(!CL(clReleaseContext)(DPCTLOpenCL_GetContext(true)) &&
              !CL(clReleaseCommandQueue)(DPCTLOpenCL_GetQueue(true)));
        DPCTLSyclQueueRef queue = OWN(DPCTLQueueMgr_GetCurrentQueue());
        int *data = shared_ints(queue, 4);
        WAIT(add(kernel_named(queue, "add"), queue, data, 4, 1, NULL));
        CHECK(data[3] == 4 && DPCTLOpenCL_SetDeviceId(foreign.device));
        CHECK(DPCTLOpenCL_DeleteDeviceContext(foreign.device, foreign.context));
        free_owned();
        if (!caller_first) {
            CHECK(!CL(clFinish)(foreign.queue));
            release_foreign(foreign);
        }
        /* The default pair stays. */
        wait_for_counts(1, 1);
    }
}
