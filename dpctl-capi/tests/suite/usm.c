/* Allocation, copies and fills. */

#include "harness.h"

TEST(every_kind_allocates_aligns_and_is_found) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    DPCTLSyclContextRef other = OWN(DPCTLQueue_GetContext(separate_queue(0)));
    DPCTLSyclUSMRef (*plain[])(size_t, DPCTLSyclQueueRef) = {DPCTLmalloc_device, DPCTLmalloc_shared,
                                                             DPCTLmalloc_host};
    DPCTLSyclUSMRef (*aligned[])(size_t, size_t, DPCTLSyclQueueRef) = {
        DPCTLaligned_alloc_device, DPCTLaligned_alloc_shared, DPCTLaligned_alloc_host};
    for (unsigned i = 0; i < 3; ++i) {
        DPCTLSyclUSMRef memory = plain[i](100, queue), wide = aligned[i](2 << 20, 100, queue);
        CHECK(memory && wide && (uintptr_t)wide % (2 << 20) == 0);
        DPCTLSyclUSMRef inside = (void *)((char *)memory + 99),
                        past = (void *)((char *)memory + 100);
        CHECK(DPCTLUSM_GetPointerType(inside, context) == DPCTL_USM_DEVICE + i);
        CHECK(DPCTLUSM_GetPointerType(wide, context) == DPCTL_USM_DEVICE + i);
        CHECK(!DPCTLUSM_GetPointerType(past, context) && !DPCTLUSM_GetPointerType(memory, other));
        CHECK(DPCTLDevice_AreEq(OWN(DPCTLUSM_GetPointerDevice(inside, context)),
                                OWN(DPCTLQueue_GetDevice(queue))));
        void *base;
        size_t bytes;
        CHECK(DPCTLUSM_GetAllocation(inside, context, &base, &bytes) && base == memory &&
              bytes == 100);

        DPCTLfree_with_queue(inside, queue);
        CHECK_ERROR(INVALID, "");
        DPCTLfree_with_context(memory, other);
        CHECK_ERROR(INVALID, "");
        DPCTLfree_with_queue(memory, queue);
        DPCTLfree_with_context(wide, context);
        CHECK(!DPCTLUSM_GetPointerType(memory, context) && !DPCTLError_GetLastCode());
        DPCTLfree_with_queue(memory, queue);
        CHECK_ERROR(INVALID, "");
        REFUSED(DPCTLUSM_GetPointerDevice(memory, context), INVALID, "not inside");
        REFUSED(plain[i](0, queue), INVALID, "0 bytes");
        REFUSED(aligned[i](48, 100, queue), INVALID, "48");
    }
}

TEST(too_large_an_allocation_names_the_limit) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclDeviceRef device = OWN(DPCTLQueue_GetDevice(queue));
    char limit[32];
    snprintf(limit, sizeof limit, "%" PRIu64, DPCTLDevice_GetMaxMemAllocSize(device));
    CHECK(!DPCTLmalloc_device(SIZE_MAX, queue));
    const char *message = DPCTLError_GetLastMessage();
    CHECK(strstr(message, "18446744073709551615") && strstr(message, limit) &&
          strstr(message, OWN(DPCTLDevice_GetName(device))));
    CHECK_ERROR(NO_MEMORY, "device memory");
    CHECK(shared_ints(queue, 4)[3] == 3);
}

TEST(the_pool_is_capped_and_trimmed) {
    DPCTLSyclQueueRef queue = separate_queue(0);
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    CHECK(DPCTLUSM_SetPoolLimit(context, 256 << 20) && DPCTLUSM_GetPoolLimit(context) == 256 << 20);
    DPCTLfree_with_queue(DPCTLmalloc_device(8 << 20, queue), queue);
    CHECK(DPCTLUSM_GetPoolCachedBytes(context) >= 8 << 20);
    CHECK(DPCTLUSM_TrimPool(context) && DPCTLUSM_GetPoolCachedBytes(context) == 0);
    CHECK(DPCTLUSM_SetPoolLimit(context, 0));
    DPCTLfree_with_queue(DPCTLmalloc_device(8 << 20, queue), queue);
    CHECK(DPCTLUSM_GetPoolCachedBytes(context) == 0);
}

TEST(memory_freed_behind_a_command_counts_as_deferred) {
    DPCTLSyclQueueRef queue = separate_queue(DPCTL_IN_ORDER);
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    Gate *gate = close_gate(queue);
    DPCTLfree_with_queue(DPCTLmalloc_device(8 << 20, queue), queue);
    CHECK(DPCTLUSM_GetPoolDeferredBytes(context) == 8 << 20);
    open_gate(gate);
    DPCTLQueue_Wait(queue);
    CHECK(DPCTLUSM_GetPoolDeferredBytes(context) == 0);
}

TEST(copies_go_through_every_kind_of_memory) {
    enum { COUNT = 5000, BYTES = COUNT * sizeof(int) };
    DPCTLSyclQueueRef queue = new_queue(0);
    int *source = shared_ints(queue, COUNT);
    static int plain[COUNT], result[COUNT];
    DPCTLSyclUSMRef device = DPCTLmalloc_device(BYTES, queue),
                    pinned = DPCTLmalloc_host(BYTES, queue);
    WAIT(DPCTLQueue_Prefetch(queue, source, BYTES));
    WAIT(DPCTLQueue_MemAdvise(queue, source, BYTES, 0));
    WAIT(DPCTLQueue_Memcpy(queue, plain, source, BYTES));
    DPCTLSyclEventRef event = OWN(DPCTLQueue_CopyData(queue, device, plain, BYTES));
    event = OWN(DPCTLQueue_MemcpyWithEvents(queue, pinned, device, BYTES, &event, 1));
    WAIT(DPCTLQueue_CopyDataWithEvents(queue, result, pinned, BYTES, &event, 1));
    CHECK(!memcmp(result, source, BYTES) && result[COUNT - 1] == COUNT - 1);
    WAIT(DPCTLQueue_MemcpyWithEvents(queue, NULL, NULL, 0, NULL, 3));
    DPCTLfree_with_queue(device, queue);
    DPCTLfree_with_queue(pinned, queue);
}

/* Fills elements 1 to 3 and then, behind a gate, element 4, and checks every byte around them. */
#define CHECK_FILL(name, value, pattern, size)                                                     \
    do {                                                                                           \
        memset(data, 0, 128);                                                                      \
        WAIT(DPCTLQueue_##name(queue, data + size, value, 3));                                     \
        Gate *gate = close_gate(other);                                                            \
        DPCTLSyclEventRef last =                                                                   \
            DPCTLQueue_##name##WithEvents(queue, data + 4 * size, value, 1, &gate->event, 1);      \
        CHECK(last && !DPCTLEvent_WaitFor(last, 2000000));                                         \
        open_gate(gate);                                                                           \
        WAIT(last);                                                                                \
        for (size_t i = 0; i < 128; ++i) {                                                         \
            CHECK(data[i] == (i >= size && i < 5 * size ? ((char *)pattern)[i % size] : 0));       \
        }                                                                                          \
    } while (0)

TEST(fills_count_elements_and_wait_for_their_events) {
    DPCTLSyclQueueRef queue = new_queue(0), other = new_queue(0);
    char *data = (char *)shared_ints(queue, 32);
    uint64_t words[] = {0x0807060504030201, 0x100f0e0d0c0b0a09};
    CHECK_FILL(Memset, 0x01, words, 1);
    CHECK_FILL(Fill8, 0x01, words, 1);
    CHECK_FILL(Fill16, 0x0201, words, 2);
    CHECK_FILL(Fill32, 0x04030201, words, 4);
    CHECK_FILL(Fill64, words[0], words, 8);
    CHECK_FILL(Fill128, words, words, 16);
}

TEST(overruns_and_overlaps_are_refused_and_write_nothing) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    int *data = shared_ints(queue, 8), *longer = shared_ints(queue, 16);
    REFUSED(DPCTLQueue_Memcpy(queue, data, longer + 1, 33), INVALID, "33");
    REFUSED(DPCTLQueue_Memcpy(queue, longer + 1, data, 33), INVALID, "33");
    REFUSED(DPCTLQueue_Memcpy(queue, data + 1, data, 8), INVALID, "overlap");
    REFUSED(DPCTLQueue_Memset(queue, data + 7, 9, 5), INVALID, "5");
    REFUSED(DPCTLQueue_Fill32(queue, data, 9, 9), INVALID, "36");
    REFUSED(DPCTLQueue_Fill64(queue, data, 9, SIZE_MAX / 8 + 2), INVALID, "");
    REFUSED(DPCTLQueue_Prefetch(queue, data, 33), INVALID, "33");
    REFUSED(DPCTLOpenCL_CreateBufferView((DPCTLSyclUSMRef)data, 33, queue), INVALID, "33");
    DPCTLQueue_Wait(queue);
    for (int i = 0; i < 8; ++i) CHECK(data[i] == i && longer[i] == i);
}

TEST(memory_freed_under_a_kernel_is_not_reused) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER), other = new_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    int *freed = (int *)DPCTLmalloc_shared(1024, queue);
    Gate *gate = close_gate(queue);
    OWN(add(kernel, queue, freed, 256, 1000, NULL));
    DPCTLfree_with_queue((DPCTLSyclUSMRef)freed, other);
    int *fresh = shared_ints(other, 256);
    open_gate(gate);
    DPCTLQueue_Wait(queue);
    for (int i = 0; i < 256; ++i) CHECK(fresh[i] == i);
}

TEST(host_and_kernel_take_turns_on_the_coarse_tier) {
    setenv("DPCTL_MEMORY_TIER", "coarse", 1);
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    int *data = shared_ints(queue, 1);
    for (int round = 0; round < 20; ++round) {
        *data += 10;
        WAIT(add(kernel, queue, data, 1, 1, NULL));
    }
    CHECK(*data == 220);
    if (SAME_TEXT(DPCTLDevice_GetMemoryTier(OWN(DPCTLQueue_GetDevice(queue))), "buffer")) return;

    int **table = (int **)shared_ints(queue, 2);
    *table = data;
    CHECK(DPCTLUSM_SetIndirectUse((DPCTLSyclUSMRef)data, OWN(DPCTLQueue_GetContext(queue)), true));
    WAIT(DPCTLQueue_SubmitRange(kernel_named(queue, "follow"), queue, (void *[]){table},
                                (DPCTLKernelArgType[]){DPCTL_VOID_PTR}, 1, (size_t[]){1}, 1, NULL,
                                0));
    CHECK(*data == 42);
}

TEST(paused_memory_stays_on_the_device_until_it_is_resumed) {
    use_test_driver("discrete");
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclContextRef context = OWN(DPCTLQueue_GetContext(queue));
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    int *data = shared_ints(queue, 4);

    CHECK(DPCTLUSM_SetMigration((DPCTLSyclUSMRef)data, context, DPCTL_MIGRATE_PAUSED));
    int64_t before = driver_counter("bytes_to_host");
    for (int round = 0; round < 10; ++round) WAIT(add(kernel, queue, data, 4, 1, NULL));
    CHECK(driver_counter("bytes_to_host") == before);

    CHECK(DPCTLUSM_SetMigration((DPCTLSyclUSMRef)(data + 2), context, DPCTL_MIGRATE_ON_WAIT));
    CHECK(data[0] == 10 && data[3] == 13);
    REFUSED(DPCTLUSM_SetMigration((DPCTLSyclUSMRef)&before, context, DPCTL_MIGRATE_PAUSED), INVALID,
            "the pointer");
}

TEST(memory_that_keeps_crossing_gives_advice_once) {
    setenv("DPCTL_MEMORY_TIER", "coarse", 1);
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    int *data = shared_ints(queue, 16 << 20), warnings = 0;
    for (int round = 0; round < 20; ++round) {
        WAIT(add(kernel, queue, data, 1, 1, NULL));
        const char *advice = DPCTLService_TakeAdvice();
        warnings += advice && strstr(OWN(advice), "DPCTL_SHARED_MIGRATION=on-touch");
    }
    CHECK(warnings == 1);
}

TEST(an_eager_copy_keeps_its_order_when_its_patience_runs_out) {
    DPCTLSyclQueueRef queue = new_queue(0);
    int *data = shared_ints(queue, 4), copy[4] = {0};
    Gate *gate = close_gate(queue);
    DPCTLSyclEventRef added = OWN(add(kernel_named(queue, "add"), queue, data, 4, 5, gate->event));
    DPCTLSyclEventRef copied =
        OWN(DPCTLQueue_MemcpyEagerly(queue, copy, data, sizeof copy, &added, 1, 1000));
    CHECK(!DPCTLEvent_HasEnded(copied));
    open_gate(gate);
    DPCTLEvent_Wait(copied);
    CHECK(copy[0] == 5 && copy[3] == 8);

    WAIT(DPCTLQueue_MemcpyEagerly(queue, copy, data + 3, sizeof *copy, NULL, 0, UINT64_MAX));
    CHECK(copy[0] == 8);
}

TEST(a_driver_without_svm_has_memory_but_no_stored_pointers) {
    use_test_driver("opencl-1.2");
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    CHECK(SAME_TEXT(DPCTLDevice_GetMemoryTier(OWN(DPCTLQueue_GetDevice(queue))), "buffer"));
    int *data = shared_ints(queue, 2);
    data[0] = data[1] = 10;
    WAIT(add(kernel_named(queue, "add"), queue, data + 1, 1, 1, NULL));
    CHECK(data[0] == 10 && data[1] == 11);
    REFUSED(DPCTLUSM_SetIndirectUse((DPCTLSyclUSMRef)data, OWN(DPCTLQueue_GetContext(queue)), true),
            UNSUPPORTED, "an argument of its own");
}
