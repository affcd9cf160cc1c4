// Host tasks, their exceptions, error handlers and user events.

#include "harness.hpp"

TEST(a_task_gets_its_buffers_between_kernels) {
    dpctl::queue queue;
    auto add = kernel_named("add");
    for (auto kind : {dpctl::usm::alloc::device, dpctl::usm::alloc::shared}) {
        auto terms = queue.upload(counting(4), kind), sum = queue.upload({0}, kind);
        queue.parallel_for(4, add, terms, 1);
        queue.host_task(
            [factor = std::make_unique<int>(2)](dpctl::span<const int> in, dpctl::span<int> out) {
                out[0] = *factor * std::accumulate(in.begin(), in.end(), 0);
            },
            terms.slice(1, 3).read_only(), sum);
        queue.single_task(add, sum, 100);
        CHECK(queue.download(sum) == ints{118});
    }
}

TEST(a_tasks_own_exception_reaches_every_waiter) {
    dpctl::queue queue, other;
    auto witness = std::make_shared<bool>(false);
    dpctl::event failed = queue.host_task([] { throw out_of_paper{2}; });
    dpctl::event skipped = other.host_task(failed, [witness] { *witness = true; });
    CHECK(tray_thrown_by([&] { other.wait(); }) == 2 && tray_thrown_by([&] { other.wait(); }) == 0);
    CHECK(!*witness && witness.use_count() == 1);
    CHECK(tray_thrown_by([&] { failed.wait(); }) == 2);
    CHECK(tray_thrown_by([&] { (void)skipped.wait_for(1h); }) == 2);
    CHECK(tray_thrown_by([&] { failed.get_info<dpctl::info::event::command_execution_status>(); }));
    std::thread([&] { CHECK(tray_thrown_by([&] { skipped.wait(); }) == 2); }).join();

    // C sees the message.
    dpctl::event standard = queue.host_task([] { throw std::length_error("too long"); });
    DPCTLEvent_Wait(standard.handle());
    CHECK(std::string(DPCTLError_GetLastMessage()) == "a host task failed: too long");
}

TEST(a_task_may_read_but_not_write_overlapping_buffers) {
    dpctl::queue queue;
    auto x = queue.upload(counting(4));
    auto add = [](auto out, auto a, auto b) { out[0] = a[0] + b[1]; };
    REFUSED(errc::invalid, "0 and 2 overlap",
            queue.host_task(add, x.slice(0, 2), x.slice(3, 1), x.slice(1, 2).read_only()));
    auto rest = x.slice(1, 3).read_only();
    queue.host_task(add, x.slice(0, 1), rest, rest);
    CHECK(queue.download(x) == ints{3, 1, 2, 3});
}

TEST(a_failed_write_reaches_the_download_once) {
    dpctl::queue queue;
    auto x = queue.upload({1}), y = queue.upload({0});
    queue.host_task([](dpctl::span<int>) { throw out_of_paper{3}; }, x);
    queue.single_task(kernel_named("assign"), y, x);
    CHECK(tray_thrown_by([&] { queue.download(y); }) == 3);
    CHECK(tray_thrown_by([&] { x.lend(); }) == 3);
    queue.single_task(kernel_named("assign"), y, x);
    CHECK(queue.download(y) == ints{1});
    CHECK(tray_thrown_by([&] { queue.download(x); }) == 0);
}

TEST(a_task_cannot_download_what_waits_for_it) {
    dpctl::queue queue(dpctl::property::queue::in_order{});
    auto x = queue.upload({1});
    dpctl::user_event start(queue.get_context());
    auto task = queue.host_task(start.get_event(), [=] { queue.download(x); });
    start.complete();
    REFUSED(errc::invalid, "would wait for ever", task.wait());
}

TEST(a_handler_hears_every_failure_and_may_throw) {
    int trays = 0;
    auto add_trays = [&](const dpctl::exception_list &all) {
        for (const auto &each : all) trays += tray_thrown_by([&] { std::rethrow_exception(each); });
    };
    dpctl::device device;
    for (const auto &queue : {dpctl::queue(device, add_trays),
                              dpctl::queue(dpctl::context(device, add_trays), device)}) {
        trays = 0;
        queue.host_task([] { throw out_of_paper{1}; });
        queue.host_task([] { throw out_of_paper{10}; });
        CHECK(tray_thrown_by([&] { queue.wait_and_throw(); }) && trays == 11);
    }

    dpctl::queue queue(device, [](const dpctl::exception_list &) { throw out_of_paper{99}; });
    dpctl::event failed = queue.host_task([] { throw out_of_paper{1}; });
    CHECK(tray_thrown_by([&] { failed.wait(); }) == 99);
    CHECK(tray_thrown_by([&] { failed.wait(); }) == 1);
}

TEST(a_user_event_ends_well_or_badly) {
    using dpctl::info::event_command_status;
    using status = dpctl::info::event::command_execution_status;
    dpctl::queue queue;
    dpctl::user_event good(queue.get_context()), bad(queue.get_context());
    dpctl::event barrier = queue.barrier(good.get_event());
    CHECK(!queue.wait_for(1ms) && !barrier.wait_for(-1s));
    CHECK(good.get_event().get_info<status>() == event_command_status::submitted);
    good.complete();
    REFUSED(errc::invalid, "already", good.complete());
    CHECK(queue.wait_for(std::chrono::hours::max()));
    CHECK(barrier.get_info<status>() == event_command_status::complete);

    barrier = queue.barrier(bad.get_event());
    REFUSED(errc::invalid, "null", bad.fail(nullptr));
    bad.fail(std::make_exception_ptr(out_of_paper{4}));
    CHECK(tray_thrown_by([&] { barrier.wait(); }) == 4);
    dpctl::event abandoned = dpctl::user_event(queue.get_context()).get_event();
    REFUSED(errc::runtime, "before it was completed", abandoned.wait());
}
