/* Tracked memory, strided copies and fills, and launches with an offset. */

#include "harness.h"

static const size_t FOUR = 4;
static const ptrdiff_t DENSE[] = {sizeof(int)};

/* Four elements that hold 1 to 4. */
static DPCTLTrackedMemoryRef tracked_ints(DPCTLSyclQueueRef queue, DPCTLSyclUSMType kind) {
    DPCTLTrackedMemoryRef memory = OWN(DPCTLTrackedMemory_Create(queue, kind, 16, 0));
    int values[] = {1, 2, 3, 4};
    DPCTLStridedOperand to = {memory, 0, DENSE}, from = {NULL, (size_t)values, DENSE};
    WAIT(DPCTLQueue_CopyStrided(queue, &to, &from, sizeof(int), &FOUR, 1, NULL, 0, 0));
    return memory;
}

static bool holds(DPCTLSyclQueueRef queue, DPCTLTrackedMemoryRef memory, const int *expected) {
    int values[4] = {0};
    DPCTLStridedOperand to = {NULL, (size_t)values, DENSE}, from = {memory, 0, DENSE};
    WAIT(DPCTLQueue_CopyStrided(queue, &to, &from, sizeof(int), &FOUR, 1, NULL, 0, 0));
    return memcmp(values, expected, sizeof values) == 0;
}

/* Adds 10 to `count` elements, from the one with the global id `first` on. */
static DPCTLSyclEventRef add_ten(DPCTLSyclQueueRef queue, DPCTLTrackedRange range, size_t first,
                                 size_t count, DPCTLSyclEventRef after) {
    DPCTLKernelArgType types[] = {DPCTL_TRACKED_MEMORY, DPCTL_INT32_T};
    return DPCTLQueue_SubmitNDRangeWithOffset(kernel_named(queue, "add"), queue,
                                              (void *[]){&range, &(int){10}}, types, 2, &count,
                                              NULL, &first, 1, &after, 1);
}

static size_t pending(DPCTLTrackedMemoryRef memory, bool writes) {
    return DPCTLEventVector_Size(OWN(DPCTLTrackedMemory_GetPendingEvents(memory, writes)));
}

TEST(tracked_memory_orders_its_commands_on_any_queue) {
    DPCTLSyclQueueRef first = new_queue(0), second = new_queue(0);
    DPCTLTrackedMemoryRef memory = tracked_ints(first, DPCTL_USM_DEVICE);
    Gate *gate = close_gate(new_queue(0));
    OWN(add_ten(first, (DPCTLTrackedRange){memory, 4, 12}, 1, 2, gate->event));

    DPCTLStridedOperand forward = {memory, 0, DENSE};
    DPCTLStridedOperand backward = {OWN(DPCTLTrackedMemory_Copy(memory)), 12, (ptrdiff_t[]){-4}};
    DPCTLSyclEventRef reversed =
        OWN(DPCTLQueue_CopyStrided(second, &forward, &backward, 4, &FOUR, 1, NULL, 0, 0));
    DPCTLStridedOperand odd = {memory, 4, (ptrdiff_t[]){8}};
    OWN(DPCTLQueue_FillStrided(first, &odd, &(int){7}, 4, &(size_t){2}, 1, NULL, 0));
    CHECK(!DPCTLEvent_WaitFor(reversed, 30000000) && pending(memory, false) > 0);
    open_gate(gate);
    CHECK(holds(second, memory, (int[]){14, 7, 2, 7}) && pending(memory, true) == 0);
}

TEST(a_launch_only_reads_tracked_memory_that_it_has_as_const) {
    DPCTLSyclQueueRef queue = new_queue(0);
    const char *source = "kernel void f(global const int *x, global int *y) { *y = *x; }";
    DPCTLSyclKernelRef kernel = OWN(DPCTLKernelBundle_GetKernel(build(queue, source), "f"));
    DPCTLTrackedRange x = {tracked_ints(queue, DPCTL_USM_DEVICE), 8, 4};
    DPCTLTrackedRange y = {tracked_ints(queue, DPCTL_USM_HOST), 0, 4};
    DPCTLKernelArgType types[] = {DPCTL_TRACKED_MEMORY, DPCTL_TRACKED_MEMORY};
    Gate *gate = close_gate(new_queue(0));
    OWN(DPCTLQueue_SubmitRange(kernel, queue, (void *[]){&x, &y}, types, 2, &(size_t){1}, 1,
                               &gate->event, 1));
    CHECK(pending(x.memory, false) == 0 && pending(x.memory, true) == 1);
    CHECK(pending(y.memory, false) == 1);
    open_gate(gate);
    CHECK(*(int *)DPCTLTrackedMemory_Lend(y.memory) == 3);
}

TEST(a_command_on_lent_memory_can_be_recorded) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLTrackedMemoryRef memory = tracked_ints(queue, DPCTL_USM_SHARED);
    int *data = DPCTLTrackedMemory_Lend(memory);
    CHECK(data && data[3] == 4);
    data[0] = 5;
    Gate *gate = close_gate(new_queue(0));
    DPCTLSyclEventRef added = OWN(add(kernel_named(queue, "add"), queue, data, 4, 1, gate->event));
    CHECK(DPCTLTrackedMemory_AddUser(&(DPCTLTrackedRange){memory, 0, 16}, queue, added, true));
    CHECK(pending(memory, false) == 1);
    open_gate(gate);
    CHECK(holds(new_queue(0), memory, (int[]){6, 3, 4, 5}));
}

static int give_up(void *data) { return data == NULL; }

static DPCTLSyclEventRef failed_task(DPCTLSyclQueueRef queue) {
    DPCTLSyclEventRef failed = OWN(DPCTLQueue_SubmitHostTask(queue, give_up, NULL, NULL, 0));
    DPCTLEvent_Wait(failed);
    CHECK_ERROR(RUNTIME, "host task");
    return failed;
}

TEST(a_failed_write_fails_readers_until_it_is_cleared) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLTrackedRange all = {tracked_ints(queue, DPCTL_USM_DEVICE), 0, 16};
    DPCTLSyclEventRef failed = failed_task(queue);
    WAIT(add_ten(queue, all, 0, 4, failed));
    CHECK_ERROR(RUNTIME, "host task");
    WAIT(add_ten(queue, all, 0, 4, NULL));
    CHECK_ERROR(RUNTIME, "host task");
    DPCTLTrackedMemory_ClearFailure(&all, NULL);
    CHECK(holds(queue, all.memory, (int[]){1, 2, 3, 4}));
}

TEST(a_reader_clears_only_the_failure_that_it_met) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLTrackedRange all = {tracked_ints(queue, DPCTL_USM_DEVICE), 0, 16};
    DPCTLSyclEventRef failed = failed_task(queue);
    int values[4];
    DPCTLStridedOperand to = {NULL, (size_t)values, DENSE}, from = {all.memory, 0, DENSE};
    DPCTLSyclEventRef reads[2];
    for (int i = 0; i < 2; ++i) {
        OWN(DPCTLQueue_FillStrided(queue, &from, &i, sizeof i, &FOUR, 1, &failed, 1));
        reads[i] = OWN(DPCTLQueue_CopyStrided(queue, &to, &from, 4, &FOUR, 1, NULL, 0, 0));
        DPCTLEvent_Wait(reads[i]);
        CHECK_ERROR(RUNTIME, "host task");
    }
    DPCTLTrackedMemory_ClearFailure(&all, reads[0]);
    WAIT(DPCTLQueue_CopyStrided(queue, &to, &from, 4, &FOUR, 1, NULL, 0, 0));
    CHECK_ERROR(RUNTIME, "host task");
    DPCTLTrackedMemory_ClearFailure(&all, reads[1]);
    CHECK(holds(queue, all.memory, (int[]){1, 2, 3, 4}));
}

TEST(tracked_memory_has_bounds_and_a_context) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLTrackedMemoryRef memory = tracked_ints(queue, DPCTL_USM_DEVICE);
    REFUSED(add_ten(queue, (DPCTLTrackedRange){memory, 4, 16}, 0, 1, NULL), ARGUMENT,
            "16 bytes at offset 4");
    REFUSED(add_ten(queue, (DPCTLTrackedRange){NULL, 0, 4}, 0, 1, NULL), ARGUMENT, "NULL");
    REFUSED(add_ten(separate_queue(0), (DPCTLTrackedRange){memory, 0, 4}, 0, 1, NULL), INVALID,
            "another context");
    DPCTLStridedOperand wide = {memory, 0, (ptrdiff_t[]){8}};
    REFUSED(DPCTLQueue_FillStrided(queue, &wide, &(int){0}, 4, &FOUR, 1, NULL, 0), INVALID,
            "28 bytes at offset 0");
    DPCTLTrackedMemory_Delete(DPCTLTrackedMemory_Create(queue, DPCTL_USM_SHARED, 0, 4096));
    CHECK(holds(queue, memory, (int[]){1, 2, 3, 4}));
}
