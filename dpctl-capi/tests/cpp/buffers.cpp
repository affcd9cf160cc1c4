// Buffers, their copies and fills, and strided arrays.

#include "harness.hpp"

using dpctl::strided;
using dpctl::usm::alloc;

TEST(buffers_order_their_commands_across_queues) {
    dpctl::queue first, second;
    auto add = kernel_named("add"), assign = kernel_named("assign");
    for (alloc kind : {alloc::device, alloc::shared, alloc::host}) {
        auto x = first.upload(counting(4), kind);
        dpctl::buffer<int> y(second, 4, kind);
        dpctl::user_event start(first.get_context());
        first.parallel_for(4, start.get_event(), add, x, 10);
        dpctl::event reader = second.parallel_for(4, assign, y, x);
        first.fill(x, -1);
        CHECK(!reader.wait_for(10ms));
        start.complete();
        CHECK(first.download(y) == ints{10, 11, 12, 13} && second.download(x) == ints(4, -1));
    }
}

TEST(a_buffer_may_go_while_a_kernel_is_still_to_write_it) {
    dpctl::queue queue;
    dpctl::user_event start(queue.get_context());
    auto launch = queue.parallel_for(64, start.get_event(), kernel_named("add"),
                                     dpctl::buffer<int>(queue, 64), 1);
    dpctl::buffer<int> next(queue, 64);
    queue.fill(next, 0);
    start.complete();
    launch.wait();
    CHECK(queue.download(next) == ints(64, 0));
}

TEST(slices_and_copies_keep_to_their_elements) {
    dpctl::queue queue;
    auto x = queue.upload(counting(8));
    queue.copy(x.slice(0, 2), x.slice(2, 6).slice(4, 2));
    queue.fill(x.slice(2, 1), 9);
    queue.upload(std::array{-4, -5}, x.slice(4, 2));
    const ints expected{0, 1, 9, 3, -4, -5, 0, 1};
    CHECK(queue.download(x) == expected && queue.download(x.slice(8, 0)).empty());

    REFUSED(errc::invalid, "2 elements from index 7 are not within 8", x.slice(7, 2));
    REFUSED(errc::invalid, "not within", x.slice(1, SIZE_MAX));
    REFUSED(errc::invalid, "cannot copy 8 elements into 3", queue.copy(x, x.slice(0, 3)));
    REFUSED(errc::invalid, "cannot copy 9 elements into 8", queue.upload(ints(9), x));
    REFUSED(errc::invalid, "cannot copy 8 elements into 7", queue.download(x, ints(7)));
    REFUSED(errc::invalid, "not whole", x.slice(0, 3).reinterpret<double>());
    REFUSED(errc::invalid, "aligned", x.slice(1, 2).reinterpret<double>());
    REFUSED(errc::invalid, "null", queue.copy(static_cast<int *>(nullptr), x));

    int host[8] = {};
    queue.copy(x, host).wait();
    CHECK(ints(host, host + 8) == expected);
    queue.copy(host + 4, x.slice(0, 2));
    queue.download(x, host);
    CHECK(host[0] == -4 && host[1] == -5 && host[2] == 9);
}

TEST(a_buffer_that_cannot_exist_says_why) {
    dpctl::queue queue;
    REFUSED(errc::memory_allocation, "bytes", dpctl::buffer<char>(queue, SIZE_MAX / 4));
    REFUSED(errc::memory_allocation, "of 8 bytes", dpctl::buffer<double>(queue, SIZE_MAX / 8 + 2));
    REFUSED(errc::invalid, "kind", dpctl::buffer<int>(queue, 1, alloc::unknown));
    auto x = queue.upload(counting(4)).slice(1, 1), taken = std::move(x);
    REFUSED(errc::invalid, "moved from", queue.fill(x, 0));
    CHECK(queue.download(taken) == ints{1} && queue.download(queue.upload(ints())).empty());
}

TEST(a_buffer_converts_to_a_handle_and_to_an_address) {
    dpctl::queue queue;
    auto x = queue.upload(counting(4), alloc::shared);
    DPCTLTrackedRange last = x.slice(3, 1).tracked_range();
    CHECK(last.offset == 12 && last.bytes == 4);
    auto same = dpctl::buffer<int>::share(x.tracked_range().memory, 4);
    queue.parallel_for(4, kernel_named("add"), same, 10);
    CHECK(*x.slice(2, 1).lend() == 12);
    auto too_long = dpctl::buffer<int>::share(x.tracked_range().memory, 5);
    REFUSED(errc::invalid, "not within 16 bytes", queue.fill(too_long, 0));
}

TEST(strided_arrays_are_copied_and_filled) {
    dpctl::queue queue;
    const std::size_t rows = 2, columns = 3;
    auto matrix = queue.upload(counting(rows * columns));
    dpctl::buffer<int> transposed(queue, rows * columns);
    queue.copy(strided(matrix.read_only(), {{columns, 1}, {rows, columns}}),
               strided(transposed, {{columns, rows}, {rows, 1}}));
    CHECK(queue.download(transposed) == ints{0, 3, 1, 4, 2, 5});

    queue.fill(strided(matrix, {{rows, columns}}, 1), -1);
    ints reversed(6);
    queue.copy(strided(matrix, {{6, -1}}, 5), strided(reversed.data(), {{6, 1}})).wait();
    CHECK(reversed == ints{5, -1, 3, 2, -1, 0});

    auto middle = matrix.slice(1, 4);
    queue.fill(strided(middle, {{2, 3}}), 7);
    queue.fill(strided(middle, {{0, 100}}, 100), 8);
    CHECK(queue.download(matrix) == ints{0, 7, 2, 3, 7, 5});
    REFUSED(errc::invalid, "outside the 4 elements", strided(middle, {{2, 4}}));
    REFUSED(errc::invalid, "outside", strided(middle, {{2, 2}, {2, 2}}));
    REFUSED(errc::invalid, "outside", strided(middle, {{2, -1}}));
    REFUSED(errc::invalid, "outside", strided(middle, {}, 4));
    REFUSED(errc::invalid, "outside", strided(middle, {{SIZE_MAX / 2 + 2, 2}}));
    REFUSED(errc::invalid, "stride", strided(reversed.data(), {{2, PTRDIFF_MIN}}));
    REFUSED(errc::invalid, "cannot copy 2 x 3 elements into 3 x 2",
            queue.copy(strided(matrix, {{2, 3}, {3, 1}}), strided(transposed, {{3, 2}, {2, 1}})));
}
