// The value types, and their conversions to and from handles.

#include "harness.hpp"

#include <algorithm>
#include <fstream>
#include <unordered_set>

namespace info = dpctl::info;
namespace property = dpctl::property::queue;

/// Checks copies, moves, equality, hashes and handles, given two different objects.
template <class T> static void check_value_type(const T &first, const T &second) {
    static_assert(std::is_nothrow_move_constructible_v<T> && sizeof(T) == sizeof(void *));
    T copy = first;
    CHECK(copy == first && copy != second && copy.handle() != first.handle());
    CHECK(std::unordered_set<T>{first, copy, second}.size() == 2);
    T moved = std::move(copy);
    CHECK(!copy.handle() && copy != first && !T(copy).handle());
    copy = second;
    CHECK(copy == second && moved == first && T::share(first.handle()) == first);
    CHECK(T::adopt(moved.release()) == first && !moved.handle());
    REFUSED(errc::invalid, "NULL", T::share(nullptr));
}

TEST(objects_are_values) {
    dpctl::queue queue;
    check_value_type(queue, dpctl::queue());
    check_value_type(queue.get_context(), dpctl::context());
    check_value_type(queue.barrier(), dpctl::event());
    check_value_type(kernel_named("add"), kernel_named("scale"));
    check_value_type(queue.compile("kernel void a(int x) {}"),
                     queue.compile("kernel void b(int x) {}"));

    dpctl::queue taken = std::move(queue);
    REFUSED(errc::invalid, "the queue is NULL", queue.wait());
    REFUSED(errc::invalid, "the queue is NULL", queue.is_in_order());
    REFUSED(errc::invalid, "the device is NULL",
            dpctl::queue::adopt(DPCTLQueue_CreateForDevice(nullptr, nullptr, 0)));
}

TEST(devices_are_listed_chosen_and_described) {
    dpctl::device device;
    auto has = [](const auto &all, const auto &one) {
        return std::count(all.begin(), all.end(), one) == 1;
    };
    auto type = device.get_info<info::device::device_type>();
    CHECK(has(dpctl::device::get_devices(), device) &&
          has(dpctl::device::get_devices(type), device));
    CHECK(has(dpctl::platform::get_platforms(), device.get_platform()));
    CHECK(has(dpctl::platform().get_devices(), device));
    CHECK(dpctl::device::get_devices(info::device_type::custom).empty());
    CHECK(device.is_gpu() == (type == info::device_type::gpu) &&
          device.is_cpu() != device.is_gpu());
    CHECK(dpctl::device(device.is_gpu() ? dpctl::gpu_selector_v : dpctl::cpu_selector_v) == device);
    CHECK(dpctl::device(device.is_gpu() ? "gpu" : "cpu") == device);
    CHECK(std::hash<dpctl::device>()(device) == DPCTLDevice_Hash(device.handle()));
    CHECK(device.has(dpctl::aspect::usm_device_allocations));
    CHECK(device.get_info<info::device::max_compute_units>() ==
          DPCTLDevice_GetMaxComputeUnits(device.handle()));
    CHECK(dpctl::platform().get_info<info::platform::version>().find("OpenCL") == 0);
    REFUSED(errc::runtime, "no device matches", dpctl::device(dpctl::accelerator_selector_v));
    REFUSED(errc::invalid, "quantum", dpctl::device("quantum"));
}

TEST(queues_have_their_context_and_properties) {
    dpctl::device device;
    dpctl::context context(device);
    CHECK(context.get_devices() == std::vector{device} &&
          context.get_platform() == dpctl::platform());
    CHECK(dpctl::queue().get_context() == dpctl::queue(device).get_context());
    CHECK(!dpctl::queue().is_in_order() && dpctl::queue(property::in_order()).is_in_order());
    REFUSED(errc::invalid, "device", dpctl::context(std::vector<dpctl::device>()));

    dpctl::queue queue(context, device, {property::in_order(), property::enable_profiling()});
    CHECK(queue.is_in_order() && queue.get_context() == context && queue.get_device() == device);
    dpctl::event fill = queue.fill(dpctl::buffer<int>(queue, 1 << 20), 1);
    CHECK(fill.get_profiling_info<info::event_profiling::command_start>() <
          fill.get_profiling_info<info::event_profiling::command_end>());
    REFUSED(errc::profiling, "without profiling",
            dpctl::queue().barrier().get_profiling_info<info::event_profiling::command_end>());
}

TEST(a_build_takes_macros_and_headers_and_says_what_is_wrong) {
    dpctl::queue queue;
    auto bundle = queue.compile(
        dpctl::source("#include \"a.h\"\nkernel void sum(global int *x) { *x = A + B + C; }")
            .header("a.h", "#define A 100")
            .define("B", "4 * 5")
            .options("-DC=3"));
    CHECK(bundle.get_kernel_names() == std::vector<std::string>{"sum"});
    CHECK(bundle.has_kernel("sum") && !bundle.has_kernel("product"));
    dpctl::kernel sum = bundle.get_kernel("sum");
    CHECK(sum.get_info<info::kernel::function_name>() == "sum");
    CHECK(sum.get_info<info::kernel::num_args>() == 1);
    dpctl::buffer<int> x(queue, 1);
    queue.single_task(sum, x);
    CHECK(queue.download(x) == ints{123});

    REFUSED(errc::invalid, "sum", bundle.get_kernel("product"));
    REFUSED(errc::build,
            "mine.cl:2:", queue.compile(dpctl::source("\nkernel oops").name("mine.cl")));
    REFUSED(errc::invalid, "NULL", queue.compile(static_cast<const char *>(nullptr)));
}

TEST(spirv_is_specialized) {
    std::ifstream file(SPIRV_FOLDER "/constants.spv", std::ios::binary);
    std::string spirv(std::istreambuf_iterator<char>(file), {});
    dpctl::queue queue;
    auto x = queue.upload({0});
    queue.single_task(queue.compile_spirv(spirv, {{7, 5}}).get_kernel("add_constant"), x);
    CHECK(queue.download(x) == ints{5});
    REFUSED(errc::build, "SPIR-V", queue.compile_spirv(spirv.substr(0, spirv.size() - 8)));
}
