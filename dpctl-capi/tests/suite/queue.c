/* Contexts, queues, events and host tasks. */

#include "harness.h"

TEST(default_contexts_are_shared_and_new_ones_are_not) {
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    DPCTLSyclPlatformRef platform = OWN(DPCTLDevice_GetPlatform(device));
    DPCTLSyclContextRef shared = OWN(DPCTLPlatform_GetDefaultContext(platform));
    CHECK(DPCTLContext_AreEq(shared, OWN(DPCTLDeviceMgr_GetCachedContext(device))));
    CHECK(DPCTLContext_AreEq(shared, OWN(DPCTLQueue_GetContext(new_queue(0)))));
    CHECK(DPCTLContext_Hash(shared) == DPCTLContext_Hash(OWN(DPCTLContext_Copy(shared))));
    CHECK(!DPCTLContext_AreEq(shared, OWN(DPCTLContext_Create(device, NULL, 0))));
    CHECK(DPCTLPlatform_AreEq(OWN(DPCTLContext_GetPlatform(shared)), platform));
    CHECK(DPCTLContext_GetBackend(shared) == DPCTL_OPENCL);

    DPCTLDeviceVectorRef twice =
        OWN(DPCTLDeviceVector_CreateFromArray(2, (DPCTLSyclDeviceRef[]){device, device}));
    DPCTLSyclContextRef context = OWN(DPCTLContext_CreateFromDevices(twice, NULL, 0));
    CHECK(DPCTLContext_DeviceCount(context) == 2);
    CHECK(DPCTLDevice_AreEq(OWN(DPCTLDeviceVector_GetAt(OWN(DPCTLContext_GetDevices(context)), 1)),
                            device));
    REFUSED(DPCTLContext_CreateFromDevices(OWN(DPCTLDeviceVector_Create()), NULL, 0), INVALID,
            "device");
}

TEST(queues_have_their_properties_and_identity) {
    for (int properties = -1; properties < 4; ++properties) {
        DPCTLSyclQueueRef queue = new_queue(properties), copy = OWN(DPCTLQueue_Copy(queue));
        CHECK(DPCTLQueue_IsInOrder(queue) == !!(properties & DPCTL_IN_ORDER));
        CHECK(DPCTLQueue_HasEnableProfiling(queue) == !!(properties & DPCTL_ENABLE_PROFILING));
        CHECK(DPCTLQueue_AreEq(queue, copy) && DPCTLQueue_Hash(queue) == DPCTLQueue_Hash(copy));
        CHECK(!DPCTLQueue_AreEq(queue, new_queue(properties)) &&
              DPCTLQueue_GetBackend(queue) == DPCTL_OPENCL);
    }
}

TEST(a_default_event_is_complete) {
    DPCTLSyclEventRef event = OWN(DPCTLEvent_Copy(OWN(DPCTLEvent_Create())));
    CHECK(DPCTLEvent_GetCommandExecutionStatus(event) == DPCTL_COMPLETE &&
          DPCTLEvent_WaitFor(event, 0));
    CHECK(DPCTLEvent_GetBackend(event) == DPCTL_OPENCL);
    CHECK(DPCTLEventVector_Size(OWN(DPCTLEvent_GetWaitList(event))) == 0);
}

TEST(dependencies_hold_across_contexts_and_submission_does_not_block) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    int *data = shared_ints(queue, 8);
    Gate *gate = close_gate(separate_queue(0));
    DPCTLSyclEventRef list[] = {NULL, gate->event, OWN(DPCTLEvent_Create())};
    DPCTLSyclEventRef barrier = OWN(DPCTLQueue_SubmitBarrierForEvents(queue, list, 3));
    DPCTLSyclEventRef launch = OWN(add(kernel, queue, data, 8, 1, NULL));
    CHECK(!DPCTLEvent_WaitFor(launch, 20000000) && !DPCTLQueue_WaitFor(queue, 0));
    CHECK(DPCTLEvent_GetCommandExecutionStatus(launch) == DPCTL_SUBMITTED);
    CHECK(!DPCTLEvent_HasEnded(launch));
    open_gate(gate);
    CHECK(DPCTLQueue_WaitFor(queue, UINT64_MAX) && data[7] == 8);
    CHECK(DPCTLEvent_HasEnded(launch));
    CHECK(DPCTLEventVector_Size(OWN(DPCTLEvent_GetWaitList(barrier))) == 2);

    OWN(add(kernel, queue, data, 8, 1, NULL));
    DPCTLSyclEventRef last = OWN(DPCTLQueue_SubmitBarrier(queue));
    while (DPCTLEvent_GetCommandExecutionStatus(last) != DPCTL_COMPLETE)
        CHECK(!DPCTLError_GetLastCode());
    CHECK(data[7] == 9);
}

static void post(void *semaphore) { sem_post(semaphore); }

TEST(a_callback_follows_the_end_of_its_command) {
    static sem_t ended;
    CHECK(sem_init(&ended, 0, 0) == 0);
    Gate *gate = close_gate(new_queue(0));
    CHECK(DPCTLEvent_OnEnd(gate->event, post, &ended));
    CHECK(!DPCTLEvent_WaitFor(gate->event, 20000000) && sem_trywait(&ended) == -1);
    open_gate(gate);
    CHECK(sem_wait(&ended) == 0);
    CHECK(DPCTLEvent_OnEnd(OWN(DPCTLEvent_Create()), post, &ended) && sem_wait(&ended) == 0);
}

TEST(deleting_a_busy_queue_neither_blocks_nor_cancels) {
    DPCTLSyclQueueRef other = new_queue(0);
    DPCTLSyclQueueRef queue =
        DPCTLQueue_CreateForDevice(OWN(DPCTLDevice_Create()), NULL, DPCTL_IN_ORDER);
    int *data = shared_ints(other, 8);
    DPCTLSyclKernelRef kernel = DPCTLKernelBundle_GetKernel(build(other, KERNELS), "add");
    Gate *gate = close_gate(queue);
    DPCTLSyclEventRef launch = add(kernel, queue, data, 8, 3, NULL);
    DPCTLKernel_Delete(kernel);
    DPCTLQueue_Delete(queue);
    open_gate(gate);
    WAIT(launch);
    CHECK(data[7] == 10);
}

TEST(profiling_times_are_ordered_or_an_error) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_ENABLE_PROFILING);
    if (DPCTLDevice_GetProfilingTimerResolution(OWN(DPCTLQueue_GetDevice(queue))) == 0) {
        REFUSED(DPCTLEvent_GetProfilingInfoEnd(OWN(DPCTLQueue_SubmitBarrier(queue))), PROFILING,
                "no clock");
        return;
    }
    DPCTLSyclEventRef launch =
        OWN(add(kernel_named(queue, "add"), queue, shared_ints(queue, 1024), 1024, 1, NULL));
    DPCTLSyclEventRef marker = OWN(DPCTLQueue_SubmitMarker(queue, &launch, 1));
    uint64_t submit = DPCTLEvent_GetProfilingInfoSubmit(launch),
             start = DPCTLEvent_GetProfilingInfoStart(launch);
    uint64_t end = DPCTLEvent_GetProfilingInfoEnd(launch);
    CHECK(0 < submit && submit <= start && start < end &&
          end <= DPCTLEvent_GetProfilingInfoEnd(marker));
    REFUSED(DPCTLEvent_GetProfilingInfoStart(OWN(DPCTLQueue_SubmitBarrier(new_queue(0)))),
            PROFILING, "without profiling");
}

static int double_first(void *data) { return *(int *)data *= 2, 0; }

TEST(a_host_task_runs_in_the_queues_order) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    int *data = shared_ints(queue, 1);
    OWN(add(kernel, queue, data, 1, 3, NULL));
    OWN(DPCTLQueue_SubmitHostTask(queue, double_first, data, NULL, 0));
    OWN(add(kernel, queue, data, 1, 1, NULL));
    DPCTLQueue_Wait(queue);
    CHECK(*data == 7);
}

static int handled, handled_code;

static void handler(int code) {
    CHECK(strstr(DPCTLError_GetLastMessage(), "it returned 5"));
    ++handled;
    handled_code = code;
}

static int return_five(void *data) { return (void)data, 5; }

TEST(a_failure_reaches_the_waiter_the_handler_and_dependents) {
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    DPCTLSyclQueueRef queue =
        OWN(DPCTLQueue_Create(OWN(DPCTLContext_Create(device, handler, 0)), device, NULL, 0));
    REFUSED(DPCTLQueue_Memset(queue, NULL, 0, 1), INVALID, "null");
    int value = 1;
    DPCTLSyclEventRef failed = OWN(DPCTLQueue_SubmitHostTask(queue, return_five, NULL, NULL, 0));
    DPCTLSyclEventRef dependent =
        OWN(DPCTLQueue_SubmitHostTask(queue, double_first, &value, &failed, 1));
    CHECK(DPCTLQueue_WaitFor(queue, UINT64_MAX) && value == 2);
    CHECK_ERROR(RUNTIME, "it returned 5");
    CHECK(DPCTLEvent_WaitFor(failed, 0) && handled == 0);
    CHECK_ERROR(RUNTIME, "it returned 5");
    REFUSED(DPCTLEvent_GetCommandExecutionStatus(dependent), RUNTIME, "it returned 5");
    DPCTLEvent_WaitAndThrow(failed);
    DPCTLEvent_WaitAndThrow(failed);
    CHECK(handled == 1 && handled_code == RUNTIME);
    CHECK_ERROR(RUNTIME, "it returned 5");
    WAIT(DPCTLQueue_SubmitBarrier(queue));
}

TEST(a_failed_launch_and_failed_releases_leave_the_first_error) {
    use_test_driver("");
    int (*fail_call)(const char *, uint64_t) = opencl_symbol("dpctl_test_driver_fail_call");
    DPCTLSyclQueueRef queue = separate_queue(0);
    DPCTLSyclKernelRef kernel = DPCTLKernelBundle_GetKernel(build(queue, KERNELS), "add");
    int *data = shared_ints(queue, 8);
    CHECK(fail_call("clEnqueueNDRangeKernel", 1) == 0);
    CHECK(!add(kernel, queue, data, 8, 1, NULL));
    CHECK(fail_call("clReleaseKernel", 1) == 0);
    DPCTLKernel_Delete(kernel);
    CHECK(strstr(DPCTLError_GetLastMessage(), "clEnqueueNDRangeKernel"));
    DPCTLError_Clear();
    WAIT(add(kernel_named(queue, "add"), queue, data, 8, 1, NULL));
    CHECK(data[7] == 8);
}
