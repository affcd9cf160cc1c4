// The tests of dpctl.hpp. They run one after another in one process, and cpp.sh compiles all the
// files of this folder as one.

#pragma once

#include <dpctl.hpp>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <thread>

using dpctl::errc;
using ints = std::vector<int>;
using floats = std::vector<float>;
using namespace std::chrono_literals;

inline std::map<std::string, void (*)()> tests;

#define TEST(name)                                                                                 \
    static void name();                                                                            \
    static const bool name##_is_listed = tests.emplace(#name, name).second;                        \
    static void name()

[[noreturn]] inline void fail(const char *file, int line, const std::string &what) {
    std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, what.c_str());
    std::_Exit(EXIT_FAILURE);
}

#define CHECK(...) ((__VA_ARGS__) ? void() : fail(__FILE__, __LINE__, #__VA_ARGS__))

/// Checks that an expression throws a `dpctl::exception` with this code and this text in its cause.
#define REFUSED(wanted, text, ...)                                                                 \
    try {                                                                                          \
        (void)(__VA_ARGS__);                                                                       \
        fail(__FILE__, __LINE__, "nothing was thrown");                                            \
    } catch (const dpctl::exception &thrown) {                                                     \
        if (thrown.code() != (wanted) || !std::strstr(thrown.what(), text))                        \
            fail(__FILE__, __LINE__, thrown.what());                                               \
    }

/// An exception of the user's own, which is not even a `std::exception`.
struct out_of_paper {
    int tray;
};

/// The tray of the `out_of_paper` that `action` throws, or 0.
inline int tray_thrown_by(const std::function<void()> &action) {
    try {
        action();
    } catch (const out_of_paper &thrown) {
        return thrown.tray;
    }
    return 0;
}

inline ints counting(std::size_t count) {
    ints numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

/// One of the kernels below, built for the default device in its default context.
inline dpctl::kernel kernel_named(const char *name) {
    static const auto bundle = dpctl::queue().compile(R"(
        kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }
        kernel void assign(global int *to, global const int *from) {
            to[get_global_id(0)] = from ? from[get_global_id(0)] : -1;
        }
        kernel void scale(global float *data, float factor) { data[get_global_id(0)] *= factor; }
        kernel void shift(global float4 *data, float4 by) { data[get_global_id(0)] += by; }
        kernel void shape(global int *out) {
            if (get_global_id(0) > get_global_offset(0) || get_global_id(1) > get_global_offset(1) ||
                get_global_id(2) > 0) return;
            for (int i = 0; i < 3; ++i) out[i] = get_global_size(i);
            for (int i = 0; i < 2; ++i) out[3 + i] = get_local_size(i), out[5 + i] = get_global_id(i);
        }
        kernel void reverse(global int *data, local int *scratch) {
            scratch[get_local_id(0)] = data[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            data[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
        }
        typedef struct { int a, b; } pair;
        kernel void values(global long *out, char a, uchar b, short c, ushort d, int e, uint f,
                           long g, ulong h, float i, pair j) {
            long all[] = {a, b, c, d, e, f, g, h, i, j.a, j.b};
            for (int n = 0; n < 11; ++n) out[n] = all[n];
        })");
    return bundle.get_kernel(name);
}
