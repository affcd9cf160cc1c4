// The SYCL kernels of sycl_source.rs.
#include <cmath>
#include <complex>
#include <sycl/sycl.hpp>

namespace experimental = sycl::ext::oneapi::experimental;
#define KERNEL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((experimental::nd_range_kernel<1>))

static sycl::nd_item<1> here() { return sycl::ext::oneapi::this_work_item::get_nd_item<1>(); }

template <typename T>
using atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

// Each sub-group adds up its values, and its leader adds that to the total.
template <typename T> KERNEL void total(const T *in, int unused, T *out) {
    auto lanes = here().get_sub_group();
    T sum = sycl::reduce_over_group(lanes, in[here().get_global_id(0)], sycl::plus<>());
    if (lanes.leader()) atomic<T>(*out) += sum;
}

// Reverses each group's values through local memory, and gives their running sums.
extern "C" KERNEL void reversed_sums(int *data) {
    auto group = here().get_group();
    auto &shared = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[80]>(group);
    size_t own = here().get_local_id(0), at = here().get_global_id(0);
    shared[own] = data[at];
    sycl::group_barrier(group);
    data[at] = sycl::inclusive_scan_over_group(group, shared[79 - own], sycl::plus<>());
}

struct pair {
    long whole;
    float part;
};

// `data` holds each work-item's id, and gets the line of a check that fails, or else -1.
extern "C" KERNEL void library(int *data) {
#define CHECK(condition) failed = (condition) ? failed : __LINE__
    auto group = here().get_group();
    auto lanes = here().get_sub_group();
    int id = data[here().get_global_id(0)], own = id % 80, first = id - own, failed = -1;
    int lane = lanes.get_local_linear_id(), width = lanes.get_local_linear_range();
    auto &shared = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[81]>(group);
    shared[own] = id;
    if (own == 0) shared[80] = 0;
    sycl::group_barrier(group);

    CHECK(sycl::joint_reduce(group, shared, shared + 80, sycl::maximum<>()) == first + 79);
    CHECK(sycl::reduce_over_group(group, 1L << own % 40, sycl::bit_or<>()) == (1L << 40) - 1);
    CHECK(sycl::exclusive_scan_over_group(group, 0.5f, sycl::plus<>()) == 0.5f * own);
    CHECK(sycl::group_broadcast(group, pair{id, 0.5f}, 7).whole == first + 7);
    CHECK(sycl::any_of_group(group, id == 100) == (first == 80));
    CHECK(sycl::inclusive_scan_over_group(lanes, 2, sycl::plus<>()) == 2 * lane + 2);
    CHECK(sycl::select_from_group(lanes, id, width - 1) == id - lane + width - 1);
    CHECK(sycl::shift_group_left(lanes, long(id), 1) == id + 1 || lane == width - 1);
    CHECK(sycl::permute_group_by_xor(lanes, id, 1) == id - lane + (lane ^ 1) || (lane ^ 1) >= width);

    // One pointer, into any of the three spaces.
    int mine[2] = {id, id};
    int *anywhere = id % 3 == 0 ? mine + id % 2 : id % 3 == 1 ? shared + own : data + id;
    CHECK((*anywhere *= 3) == 3 * id);
    atomic<int>(shared[80]).fetch_max(own);
    sycl::group_barrier(group);
    CHECK(shared[80] == 79 && shared[own] == (id % 3 == 1 ? 3 * id : id));

    auto rounded = (sycl::float4(id) + 0.5f).convert<int, sycl::rounding_mode::rte>();
    CHECK(rounded.w() == id + id % 2);
    CHECK(std::abs(std::cbrt(float(id * id * id)) - id) < 1e-2f);
    data[id] = failed;
}

// DPC++ puts these two in modules of their own, for their types.
extern "C" KERNEL void modulus(double *data) {
    double &own = data[here().get_global_id(0)];
    own = std::abs(std::complex<double>(own, 4));
}

extern "C" KERNEL void as_half(float *data) {
    float &own = data[here().get_global_id(0)];
    own = sycl::half(own);
}
