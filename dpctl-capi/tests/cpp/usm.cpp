// USM by address, in smart pointers and in containers.

#include "harness.hpp"

using dpctl::usm::alloc;

TEST(raw_usm_is_ordered_by_events) {
    dpctl::queue queue;
    auto context = queue.get_context();
    int *device = dpctl::malloc_device<int>(4, queue),
        *shared = dpctl::malloc_shared<int>(4, queue), *host = dpctl::malloc_host<int>(4, queue),
        local = 0;
    CHECK(dpctl::get_pointer_type(device + 1, context) == alloc::device);
    CHECK(dpctl::get_pointer_type(shared, context) == alloc::shared);
    CHECK(dpctl::get_pointer_type(host, context) == alloc::host);
    CHECK(dpctl::get_pointer_type(&local, context) == alloc::unknown);

    dpctl::event low = queue.fill(device, 5, 2), high = queue.memset(device + 2, 0, 8);
    dpctl::event launch = queue.parallel_for(4, {low, high}, kernel_named("add"), device, 1);
    CHECK(launch.get_wait_list() == std::vector{low, high});
    dpctl::event copy = queue.copy(device, shared, 4, launch);
    queue.memcpy(host, shared, 16, std::vector{copy, queue.prefetch(shared, 16)}).wait();
    CHECK(ints(host, host + 4) == ints{6, 6, 1, 1});

    queue.memset(nullptr, 0, 0, queue.prefetch(nullptr, 0)).wait();
    dpctl::event taken = std::move(copy);
    REFUSED(errc::invalid, "moved from", queue.fill(device, 0, 4, copy));

    REFUSED(errc::invalid, "20 bytes", queue.copy(device, shared, 5));
    REFUSED(errc::invalid, "overlap", queue.copy(device, device + 1, 2));
    REFUSED(errc::invalid, "more than any memory", queue.copy(device, shared, SIZE_MAX / 4 + 2));
    REFUSED(errc::invalid, "0x", dpctl::free(device + 1, queue));
    for (int *memory : {device, shared, host, dpctl::malloc_host<int>(0, queue)})
        dpctl::free(memory, queue);
    CHECK(dpctl::get_pointer_type(device, context) == alloc::unknown);
    REFUSED(errc::memory_allocation, "bytes", dpctl::malloc_device<char>(SIZE_MAX / 4, queue));
}

TEST(smart_pointers_free_their_memory_and_are_arguments) {
    dpctl::queue queue(dpctl::property::queue::in_order{});
    auto is_live = [&](const void *address) {
        return dpctl::get_pointer_type(address, queue.get_context()) != alloc::unknown;
    };
    dpctl::unique_usm<int> unique;
    unique = dpctl::make_unique_usm<int>(2, queue, alloc::device);
    dpctl::shared_usm<int> shared = dpctl::make_shared_usm<int>(2, queue, alloc::shared);
    queue.fill(unique.get(), 3, 2);
    queue.parallel_for(2, kernel_named("assign"), shared, unique).wait();
    CHECK(shared[1] == 3);

    const int *addresses[] = {unique.get(), shared.get()};
    auto copy = shared;
    unique.reset(), shared.reset();
    CHECK(!is_live(addresses[0]) && is_live(addresses[1]));
    copy.reset();
    CHECK(!is_live(addresses[1]));

    struct alignas(1024) page {
        char first;
    };
    auto aligned = dpctl::make_unique_usm<page>(1, queue, alloc::host);
    CHECK(reinterpret_cast<std::uintptr_t>(aligned.get()) % 1024 == 0);
}

TEST(a_vector_can_live_in_usm) {
    dpctl::queue queue;
    std::vector<int, dpctl::usm_allocator<int>> numbers(queue);
    for (int i = 0; i < 100; ++i) numbers.push_back(i);
    queue.parallel_for(numbers.size(), kernel_named("add"), numbers.data(), 1).wait();
    CHECK(std::accumulate(numbers.begin(), numbers.end(), 0) == 5050);

    auto taken = std::move(numbers);
    numbers.assign(3, 1);
    CHECK(dpctl::get_pointer_type(numbers.data(), queue.get_context()) == alloc::shared);
    CHECK(taken.get_allocator() == dpctl::usm_allocator<char>(dpctl::queue()));
    CHECK(taken.get_allocator() !=
          dpctl::usm_allocator<int>(dpctl::queue(dpctl::context(), dpctl::device())));
}
