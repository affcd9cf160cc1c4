// Compares a launch through dpctl.hpp with the C call that a careful programmer would write, on one
// queue and one kernel. The two take turns within each round, so that they meet the same noise.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <dpctl.hpp>

namespace {

constexpr int ROUNDS = 201;
constexpr unsigned LAUNCHES = 500;
const char *const SOURCE = "kernel void add(global uint *x, uint k) { x[get_global_id(0)] += k; }";

void check(bool is_right) {
    if (!is_right) throw std::runtime_error("a launch failed, or gave a wrong sum");
}

double median(std::vector<double> samples) {
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
}

/// `memory` is the argument for C++, and `entry` and `type` are the same for C.
template <class Memory>
void compare(const char *name, const dpctl::queue &queue, const Memory &memory, void *entry,
             DPCTLKernelArgType type, bool waits) {
    dpctl::kernel add = queue.compile(SOURCE).get_kernel("add");
    auto from_c = [&](unsigned k) {
        void *args[] = {entry, &k};
        DPCTLKernelArgType types[] = {type, DPCTL_UINT32_T};
        size_t one = 1;
        DPCTLSyclEventRef event = DPCTLQueue_SubmitRange(add.handle(), queue.handle(), args, types,
                                                         2, &one, 1, nullptr, 0);
        check(event);
        if (waits) DPCTLEvent_Wait(event);
        DPCTLEvent_Delete(event);
    };
    auto from_cpp = [&](unsigned k) {
        dpctl::event event = queue.parallel_for(1, add, memory, k);
        if (waits) event.wait();
    };
    auto microseconds = [&](auto launch) {
        unsigned sum = 0;
        auto copy = [&](auto from, auto to) {
            if constexpr (std::is_pointer_v<Memory>)
                queue.copy(from, to, 1).wait();
            else
                queue.copy(from, to).wait();
        };
        copy(&sum, memory);
        auto start = std::chrono::steady_clock::now();
        for (unsigned k = 0; k < LAUNCHES; ++k) launch(k);
        queue.wait();
        std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
        copy(memory, &sum);
        check(sum == LAUNCHES * (LAUNCHES - 1) / 2);
        return time.count() / LAUNCHES;
    };

    std::vector<double> c, cpp, ratios;
    for (int round = 0; round < ROUNDS; ++round) {
        if (round % 2) c.push_back(microseconds(from_c));
        cpp.push_back(microseconds(from_cpp));
        if (round % 2 == 0) c.push_back(microseconds(from_c));
        ratios.push_back(cpp.back() / c.back());
    }
    std::printf("| %s, %s | %.2f µs | %.2f µs | %.2f |\n", name, waits ? "and wait" : "in a stream",
                median(cpp), median(c), median(ratios));
}

} // namespace

int main() {
    dpctl::queue queue(dpctl::property::queue::in_order{});
    std::printf("Device: %s\n\n| Launch | C++ | C | C++ / C |\n|---|--:|--:|--:|\n",
                queue.get_device().get_info<dpctl::info::device::name>().c_str());
    auto usm = dpctl::make_unique_usm<unsigned>(1, queue, dpctl::usm::alloc::device);
    dpctl::buffer<unsigned> buffer(queue, 1);
    DPCTLTrackedRange bytes = buffer.tracked_range();
    for (bool waits : {false, true}) {
        compare("on USM", queue, usm.get(), usm.get(), DPCTL_VOID_PTR, waits);
        compare("on a buffer", queue, buffer, &bytes, DPCTL_TRACKED_MEMORY, waits);
    }
}
