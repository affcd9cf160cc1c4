// Launches: their ranges, and the types of their arguments.

#include "harness.hpp"

#include <complex>

TEST(each_type_of_value_arrives) {
    enum class colour : unsigned short { red = 60000 };
    struct pair {
        int a, b;
    };
    dpctl::queue queue;
    dpctl::buffer<int64_t> out(queue, 11);
    queue.single_task(kernel_named("values"), out, int8_t{-1}, uint8_t{200}, short{-3}, colour::red,
                      -5, 4000000000u, -(1LL << 40), size_t{1} << 41, 9.0f, pair{10, 11});
    CHECK(queue.download(out) == std::vector<int64_t>{-1, 200, -3, 60000, -5, 4000000000,
                                                      -(1LL << 40), 1LL << 41, 9, 10, 11});

    using float4 = std::array<float, 4>;
    auto vectors = queue.upload({float4{1, 2, 3, 4}});
    queue.single_task(kernel_named("shift"), vectors, float4{10, 20, 30, 40});
    CHECK(queue.download(vectors.reinterpret<float>()) == floats{11, 22, 33, 44});
}

TEST(ranges_are_in_sycls_order) {
    dpctl::queue queue;
    dpctl::buffer<int> out(queue, 7);
    auto seen = [&](dpctl::launch_range items, std::size_t count) {
        queue.parallel_for(items, kernel_named("shape"), out);
        return queue.download(out.slice(0, count));
    };
    int rows = 6;
    CHECK(seen(5, 3) == ints{5, 1, 1} && seen({rows, 4u}, 3) == ints{4, 6, 1});
    CHECK(seen(dpctl::range{2, 3, 5}, 3) == ints{5, 3, 2} && dpctl::range{2, 3, 5}.size() == 30);
    CHECK(seen(dpctl::nd_range{8, 2}, 7) == ints{8, 1, 1, 2, 1, 0, 0});
    CHECK(seen(dpctl::nd_range<2>{{rows, 4}, {3, 2}, {10, 20}}, 7) == ints{4, 6, 1, 2, 3, 20, 10});
    REFUSED(errc::nd_range, "extent of 0", seen(dpctl::nd_range{8, 0}, 0));
    REFUSED(errc::nd_range, "cannot be -6", seen(-rows, 0));
    REFUSED(errc::nd_range, "cannot be -1", seen({2, -1}, 0));
}

TEST(local_memory_is_counted_in_elements) {
    dpctl::queue queue;
    auto reverse = kernel_named("reverse");
    auto data = queue.upload(counting(6));
    queue.parallel_for(dpctl::nd_range{6, 3}, reverse, data, dpctl::local_accessor<int>(3));
    CHECK(queue.download(data) == ints{2, 1, 0, 5, 4, 3});
    REFUSED(errc::kernel_argument, "bytes of local memory",
            queue.single_task(reverse, data, dpctl::local_accessor<int>(1 << 30)));
    REFUSED(errc::kernel_argument, "`float`",
            queue.single_task(reverse, data, dpctl::local_accessor<float>(1)));
}

TEST(arguments_that_do_not_fit_are_refused_and_nothing_runs) {
    dpctl::queue queue;
    auto scale = kernel_named("scale"), shift = kernel_named("shift");
    auto x = queue.upload({1.0f, 2.0f, 3.0f, 4.0f});
    queue.parallel_for(4, scale, x, 2.0f);

    const errc code = errc::kernel_argument;
    REFUSED(code, "takes 2 arguments, but was given 1", queue.parallel_for(4, scale, x));
    REFUSED(code, "was given 3", queue.parallel_for(4, scale, x, 2.0f, x));
    REFUSED(code, "was given 0", queue.parallel_for(4, scale));
    REFUSED(code, "`float factor`", queue.parallel_for(4, scale, x, 2));
    REFUSED(code, "`double`", queue.parallel_for(4, scale, x, 2.0));
    REFUSED(code, "takes a pointer", queue.parallel_for(4, scale, 0L, 2.0f));
    REFUSED(code, "`double`", queue.parallel_for(2, scale, x.reinterpret<double>(), 2.0f));
    REFUSED(
        code, "`double`",
        queue.single_task(shift, x.reinterpret<std::complex<double>>(), std::array<float, 4>{}));
    REFUSED(code, "`int`", queue.single_task(shift, x, std::array<int, 4>{}));
    REFUSED(errc::nd_range, "group size",
            queue.parallel_for(dpctl::nd_range{4, 1 << 30}, scale, x, 2.0f));

    dpctl::queue elsewhere(dpctl::context(), dpctl::device{});
    REFUSED(errc::invalid, "another context",
            queue.parallel_for(1, scale, elsewhere.upload({1.0f}), 2.0f));
    CHECK(queue.download(x) == floats{2, 4, 6, 8});
}

TEST(a_doubtful_argument_needs_an_explicit_cast) {
    dpctl::queue queue;
    auto scale = kernel_named("scale");
    auto bits = queue.upload({0x3f800000u});
    const errc code = errc::kernel_argument;
    REFUSED(code, "`uint`", queue.single_task(scale, bits, 2.0f));
    REFUSED(code, "read-only", queue.single_task(scale, bits.reinterpret<const float>(), 2.0f));
    queue.single_task(scale, bits.reinterpret<float>(), 2.0f);
    CHECK(queue.download(bits) == std::vector{0x40000000u});

    auto *address = bits.lend();
    REFUSED(code, "`uint`", queue.single_task(scale, address, 2.0f));
    REFUSED(code, "read-only",
            queue.single_task(scale, reinterpret_cast<const float *>(address), 2.0f));
    queue.single_task(scale, static_cast<void *>(address), 2.0f).wait();
    CHECK(queue.download(bits) == std::vector{0x40800000u});

    auto to = queue.upload({0});
    queue.single_task(kernel_named("assign"), to, queue.upload({7}).read_only());
    CHECK(queue.download(to) == ints{7});
    queue.single_task(kernel_named("assign"), to, nullptr);
    CHECK(queue.download(to) == ints{-1});
}

TEST(threads_launch_one_kernel) {
    auto add = kernel_named("add");
    std::vector<std::thread> threads;
    for (int amount = 1; amount <= 4; ++amount)
        threads.emplace_back([add, amount] {
            dpctl::queue queue;
            auto sum = queue.upload({0});
            for (int i = 0; i < 200; ++i) queue.single_task(add, sum, amount);
            CHECK(queue.download(sum) == ints{200 * amount});
        });
    for (auto &thread : threads) thread.join();
}
