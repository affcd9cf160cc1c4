/* What a binding needs: errors that belong to no thread, callbacks with data, and user events. */

#include "harness.h"

#include <pthread.h>
#include <stdatomic.h>

/* User data that counts what happens to it. */
typedef struct {
    atomic_int calls, releases;
} Counts;

static void release(void *counts) { ++((Counts *)counts)->releases; }

/* A release may come on another thread, a little later. */
static void expect_release(Counts *counts) {
    while (!counts->releases) usleep(1000);
    CHECK(counts->releases == 1);
}

static bool says(DPCTLErrorRef error, const char *text) {
    return strstr(DPCTLError_GetMessage(error), text);
}

static DPCTLErrorRef run_out_of_paper(void *payload, void **addresses) {
    (void)addresses;
    return DPCTLError_Create("out of paper", "counts", payload, payload ? release : NULL);
}

static DPCTLErrorRef count_call(void *counts, void **addresses) {
    (void)addresses;
    ++((Counts *)counts)->calls;
    return NULL;
}

static DPCTLSyclEventRef submit_failure(DPCTLSyclQueueRef queue, Counts *payload) {
    return DPCTLQueue_SubmitTask(queue, run_out_of_paper, payload, NULL, NULL, 0, NULL, 0);
}

TEST(the_versions_are_those_of_the_headers) {
    char text[64];
    uint32_t version = DPCTLService_GetVersion();
    snprintf(text, sizeof text, "%u.%u.%u", version / 1000000, version / 1000 % 1000,
             version % 1000);
    CHECK(version == DPCTL_VERSION && SAME_TEXT(DPCTLService_GetDPCPPVersion(), text));
    CHECK(DPCTLService_GetABIVersion() == DPCTL_ABI_VERSION);
}

static void *take_a_refusal(void *unused) {
    CHECK(!DPCTLQueue_Copy(unused));
    DPCTLErrorRef error = DPCTLError_TakeLast();
    CHECK(!DPCTLError_GetLastCode() && !DPCTLError_TakeLast());
    return error;
}

TEST(a_taken_error_outlives_its_thread) {
    pthread_t thread;
    void *error;
    CHECK(!pthread_create(&thread, NULL, take_a_refusal, NULL) && !pthread_join(thread, &error));
    CHECK(DPCTLError_GetCode(OWN((DPCTLErrorRef)error)) == DPCTL_ERROR_INVALID);
    CHECK(says(error, "the queue is NULL") && !DPCTLError_GetPayload(error, "counts"));
}

TEST(a_wait_gives_its_whole_result) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    Gate *gate = close_gate(queue);
    DPCTLSyclEventRef failed = OWN(submit_failure(queue, NULL));
    DPCTLErrorRef error = (DPCTLErrorRef)gate;
    CHECK(DPCTLEvent_WaitForResult(failed, 1000000, &error) == DPCTL_PENDING && !error);
    CHECK(DPCTLQueue_WaitForResult(queue, 0, NULL) == DPCTL_PENDING);
    CHECK(DPCTLEvent_GetResult(failed, NULL) == DPCTL_PENDING && !DPCTLError_GetLastCode());
    open_gate(gate);

    CHECK(DPCTLQueue_WaitForResult(queue, UINT64_MAX, &error) == DPCTL_ERROR_RUNTIME);
    CHECK(says(OWN(error), "a host task failed: out of paper"));
    /* An earlier failure on this thread does not show in a later result. */
    CHECK(DPCTLQueue_WaitForResult(queue, UINT64_MAX, &error) == DPCTL_SUCCESS && !error);
    CHECK(DPCTLEvent_GetResult(gate->event, &error) == DPCTL_SUCCESS && !error);
    CHECK_ERROR(RUNTIME, "out of paper");
    CHECK(DPCTLEvent_GetResult(failed, &error) == DPCTL_ERROR_RUNTIME && says(OWN(error), "paper"));
    CHECK(DPCTLEvent_WaitForResult(failed, 0, &error) == DPCTL_ERROR_RUNTIME);
    CHECK(says(OWN(error), "paper"));
    CHECK(DPCTLEvent_WaitForResult(NULL, 0, &error) == DPCTL_ERROR_INVALID);
    CHECK(says(OWN(error), "DPCTLEvent_WaitForResult: the event is NULL"));
    CHECK_ERROR(INVALID, "the event is NULL");
}

TEST(a_payload_reaches_the_waiter_of_a_skipped_task_and_is_released_once) {
    static Counts payload, skipped;
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclEventRef failed = submit_failure(queue, &payload);
    DPCTLSyclEventRef dependent =
        DPCTLQueue_SubmitTask(queue, count_call, &skipped, release, NULL, 0, &failed, 1);
    DPCTLErrorRef error;
    CHECK(DPCTLEvent_WaitForResult(dependent, UINT64_MAX, &error) == DPCTL_ERROR_RUNTIME);
    DPCTLEvent_Delete(failed);
    DPCTLEvent_Delete(dependent);
    expect_release(&skipped);
    CHECK(skipped.calls == 0 && payload.releases == 0);
    CHECK(DPCTLError_GetPayload(error, "counts") == &payload);
    CHECK(!DPCTLError_GetPayload(error, "another binding's"));
    DPCTLError_Delete(error);
    /* The queue keeps a little of its last command. */
    WAIT(DPCTLQueue_SubmitBarrier(queue));
    expect_release(&payload);
    CHECK_ERROR(RUNTIME, "out of paper");
}

static void count_failure(DPCTLErrorRef error, void *counts) {
    CHECK(DPCTLError_GetCode(error) == DPCTL_ERROR_RUNTIME && says(error, "out of paper"));
    ++((Counts *)counts)->calls;
}

TEST(a_refused_call_releases_its_data) {
    Counts counts = {0};
    CHECK(!DPCTLQueue_SubmitTask(NULL, count_call, &counts, release, NULL, 0, NULL, 0));
    CHECK(!DPCTLQueue_CreateWithHandler(NULL, NULL, 0, count_failure, &counts, release));
    CHECK(!DPCTLContext_CreateWithHandler(NULL, NULL, &counts, release));
    REFUSED(DPCTLError_Create(NULL, "counts", &counts, release), INVALID, "the message is NULL");
    CHECK(counts.releases == 4 && counts.calls == 0);
}

TEST(each_handler_gets_its_own_data_until_it_is_released) {
    static Counts of_context, of_queue;
    DPCTLSyclDeviceRef device = OWN(DPCTLDevice_Create());
    DPCTLSyclContextRef context = DPCTLContext_CreateWithHandler(
        OWN(DPCTLDeviceVector_CreateFromArray(1, &device)), count_failure, &of_context, release);
    DPCTLSyclQueueRef plain = DPCTLQueue_Create(context, device, NULL, 0);
    DPCTLSyclQueueRef own = DPCTLQueue_CreateWithHandler(context, device, DPCTL_IN_ORDER,
                                                         count_failure, &of_queue, release);
    CHECK(DPCTLQueue_IsInOrder(own));
    DPCTLEvent_Delete(submit_failure(own, NULL));
    DPCTLEvent_Delete(submit_failure(own, NULL));
    CHECK(DPCTLQueue_WaitForResult(own, UINT64_MAX, NULL) == DPCTL_ERROR_RUNTIME);
    DPCTLSyclEventRef failed = submit_failure(plain, NULL);
    CHECK(DPCTLEvent_WaitForResult(failed, 60000000000, NULL) == DPCTL_ERROR_RUNTIME);
    CHECK_ERROR(RUNTIME, "out of paper");
    CHECK(of_queue.calls == 2 && of_context.calls == 1);
    CHECK(of_queue.releases + of_context.releases == 0);

    DPCTLEvent_Delete(failed);
    DPCTLQueue_Delete(own);
    DPCTLQueue_Delete(plain);
    DPCTLContext_Delete(context);
    expect_release(&of_queue);
    expect_release(&of_context);
}

static DPCTLUserEventRef new_user_event(DPCTLSyclQueueRef queue) {
    return DPCTLUserEvent_Create(OWN(DPCTLQueue_GetContext(queue)));
}

TEST(a_user_event_holds_back_commands_of_any_context) {
    DPCTLSyclQueueRef queues[] = {new_queue(0), separate_queue(DPCTL_IN_ORDER)};
    for (int i = 0; i < 2; ++i) {
        DPCTLUserEventRef user_event = OWN(new_user_event(queues[0]));
        DPCTLSyclEventRef start = OWN(DPCTLUserEvent_GetEvent(user_event));
        int *data = shared_ints(queues[i], 8), late = 0;
        DPCTLSyclEventRef copy =
            OWN(DPCTLQueue_MemcpyWithEvents(queues[i], data, &late, sizeof late, &start, 1));
        DPCTLSyclEventRef launch =
            OWN(add(kernel_named(queues[i], "add"), queues[i], data, 8, 1, copy));
        CHECK(DPCTLEvent_WaitForResult(launch, 20000000, NULL) == DPCTL_PENDING);
        CHECK(DPCTLEvent_GetCommandExecutionStatus(start) == DPCTL_SUBMITTED);
        late = 41;
        CHECK(DPCTLUserEvent_Complete(user_event, NULL));
        REFUSED(DPCTLUserEvent_Complete(user_event, NULL), INVALID, "completed already");
        CHECK(DPCTLEvent_WaitForResult(launch, UINT64_MAX, NULL) == DPCTL_SUCCESS);
        CHECK(data[0] == 42 && data[7] == 8);
    }
}

TEST(a_user_event_that_fails_or_is_deleted_fails_its_dependents) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLUserEventRef failing = OWN(new_user_event(queue)), deleted = new_user_event(queue);
    DPCTLSyclEventRef starts[] = {OWN(DPCTLUserEvent_GetEvent(failing)),
                                  OWN(DPCTLUserEvent_GetEvent(deleted))};
    DPCTLSyclEventRef first = OWN(DPCTLQueue_SubmitMarker(queue, &starts[0], 1)),
                      second = OWN(DPCTLQueue_SubmitMarker(queue, &starts[1], 1));
    CHECK(DPCTLUserEvent_Complete(failing, OWN(run_out_of_paper(NULL, NULL))));
    DPCTLUserEvent_Delete(deleted);
    DPCTLEvent_Wait(first);
    CHECK_ERROR(RUNTIME, "a user event failed: out of paper");
    DPCTLEvent_Wait(second);
    CHECK_ERROR(RUNTIME, "deleted before it was completed");
}

#ifndef _WIN32
TEST(a_forked_child_gets_errors_and_may_delete_a_user_event) {
    DPCTLUserEventRef user_event = OWN(new_user_event(new_queue(0)));
    DPCTLSyclEventRef event = OWN(DPCTLUserEvent_GetEvent(user_event));
    pid_t child = fork();
    if (child == 0) {
        CHECK(DPCTLEvent_GetResult(event, NULL) == DPCTL_ERROR_RUNTIME);
        CHECK(DPCTLEvent_WaitForResult(event, UINT64_MAX, NULL) == DPCTL_ERROR_RUNTIME);
        REFUSED(DPCTLUserEvent_Complete(user_event, NULL), RUNTIME, "fork");
        DPCTLUserEvent_Delete(user_event);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(DPCTLEvent_GetResult(event, NULL) == DPCTL_PENDING);
}
#endif

static DPCTLErrorRef add_up(void *count, void **addresses) {
    int *terms = addresses[0], *sum = addresses[1];
    for (size_t i = 0; i < *(size_t *)count; ++i) *sum += terms[i];
    return NULL;
}

TEST(a_task_is_ordered_by_the_tracked_memory_that_it_is_given) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLTrackedMemoryRef memory = OWN(DPCTLTrackedMemory_Create(queue, DPCTL_USM_DEVICE, 32, 0));
    DPCTLStridedOperand all = {memory, 0, (ptrdiff_t[]){4}}, last = {memory, 28, NULL};
    DPCTLTaskOperand operands[] = {{{memory, 0, 28}, false}, {{memory, 28, 4}, true}};
    size_t terms = 7;
    int sum = 0;
    OWN(DPCTLQueue_FillStrided(queue, &all, &(int){3}, 4, (size_t[]){8}, 1, NULL, 0));
    OWN(DPCTLQueue_SubmitTask(queue, add_up, &terms, NULL, operands, 2, NULL, 0));
    WAIT(DPCTLQueue_CopyStrided(queue, &(DPCTLStridedOperand){NULL, (size_t)&sum, NULL}, &last, 4,
                                NULL, 0, NULL, 0, 0));
    CHECK(sum == 24);
    operands[1].range.bytes = 8;
    REFUSED(DPCTLQueue_SubmitTask(queue, add_up, &terms, NULL, operands, 2, NULL, 0), INVALID,
            "not within 32 bytes");
}

TEST(events_kernels_and_bundles_equal_only_their_copies) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    DPCTLSyclKernelBundleRef bundle = build(queue, KERNELS);
    DPCTLSyclKernelRef kernel = OWN(DPCTLKernelBundle_GetKernel(bundle, "add"));
    int *data = shared_ints(queue, 1);
    DPCTLSyclEventRef event = OWN(add(kernel, queue, data, 1, 1, NULL));
    CHECK(!DPCTLEvent_AreEq(event, OWN(add(kernel, queue, data, 1, 1, NULL))));
    CHECK(DPCTLEvent_AreEq(event, OWN(DPCTLEvent_Copy(event))));
    CHECK(DPCTLEvent_Hash(event) == DPCTLEvent_Hash(OWN(DPCTLEvent_Copy(event))));
    CHECK(!DPCTLKernel_AreEq(kernel, OWN(DPCTLKernelBundle_GetKernel(bundle, "scale"))));
    CHECK(DPCTLKernel_AreEq(kernel, OWN(DPCTLKernel_Copy(kernel))));
    CHECK(DPCTLKernel_Hash(kernel) == DPCTLKernel_Hash(OWN(DPCTLKernel_Copy(kernel))));
    DPCTLSyclKernelBundleRef copy = OWN(DPCTLKernelBundle_Copy(bundle));
    CHECK(!DPCTLKernelBundle_AreEq(bundle, build(queue, "kernel void k(int x) {}")));
    CHECK(DPCTLKernelBundle_AreEq(bundle, copy));
    CHECK(DPCTLKernelBundle_Hash(bundle) == DPCTLKernelBundle_Hash(copy));
}

TEST(each_prefixed_name_means_what_its_bare_twin_does) {
    CHECK(DPCTL_ASPECT_GPU == gpu && DPCTL_ASPECT_USM_HOST_ALLOCATIONS == usm_host_allocations);
    CHECK(DPCTL_PARTITION_AFFINITY_DOMAIN_L2_CACHE == L2_cache);
    CHECK(DPCTL_PEER_ATOMICS_SUPPORTED == atomics_supported);
    CHECK(offsetof(DPCTLLocalAccessor, dim2) == offsetof(MDLocalAccessor, dim2));
}
