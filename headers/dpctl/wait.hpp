// Waits, and the error handlers that they call.

#pragma once

#include "exception.hpp"

#include <chrono>
#include <functional>
#include <utility>
#include <vector>

namespace dpctl {

using exception_list = std::vector<std::exception_ptr>;

/// Hears of every command that fails after submission, on a thread that waits. What it throws comes
/// out of that wait, in place of the failure itself.
using async_handler = std::function<void(exception_list)>;

namespace detail {

/// Where the wait that this thread is in keeps a handler's exception, which cannot pass through C.
inline thread_local std::exception_ptr *thrown_by_handler = nullptr;

inline void call_handler(DPCTLErrorRef error, void *handler) noexcept {
    try {
        (*static_cast<async_handler *>(handler))(exception_list{to_exception(error)});
    } catch (...) {
        if (thrown_by_handler && !*thrown_by_handler) *thrown_by_handler = std::current_exception();
    }
}

inline constexpr uint64_t no_limit = UINT64_MAX;

/// A floating-point count takes any duration, where an integer could overflow.
using timeout = std::chrono::duration<double, std::nano>;

inline uint64_t to_nanoseconds(timeout time) noexcept {
    if (time.count() >= static_cast<double>(no_limit)) return no_limit;
    return time.count() > 0 ? static_cast<uint64_t>(time.count()) : 0;
}

/// Returns whether the work ended in time, or throws its failure.
template <auto WaitForResult, class Handle> bool wait(Handle handle, uint64_t nanoseconds) {
    std::exception_ptr thrown;
    DPCTLErrorRef failure = nullptr;
    auto *outer = std::exchange(thrown_by_handler, &thrown);
    DPCTLErrorCode code = WaitForResult(handle, nanoseconds, &failure);
    thrown_by_handler = outer;
    if (failure) {
        auto error = own<DPCTLError_Delete>(failure);
        DPCTLError_Clear();
        if (!thrown) thrown = to_exception(failure);
    }
    if (thrown) std::rethrow_exception(thrown);
    return code == DPCTL_SUCCESS;
}

} // namespace detail
} // namespace dpctl
