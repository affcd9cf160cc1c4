// Turns the C interface's errors into exceptions, and exceptions into its errors.

#pragma once

#include "c_interface.hpp"

#include <exception>
#include <new>
#include <stdexcept>
#include <string>

namespace dpctl {

/// What kind of failure an exception is. `DPCTLErrorCode` describes each.
enum class errc {
    success = DPCTL_SUCCESS,
    runtime = DPCTL_ERROR_RUNTIME,
    nd_range = DPCTL_ERROR_ND_RANGE,
    kernel_argument = DPCTL_ERROR_KERNEL_ARGUMENT,
    build = DPCTL_ERROR_BUILD,
    invalid = DPCTL_ERROR_INVALID,
    memory_allocation = DPCTL_ERROR_MEMORY_ALLOCATION,
    profiling = DPCTL_ERROR_PROFILING,
    feature_not_supported = DPCTL_ERROR_FEATURE_NOT_SUPPORTED,
};

/// A failure of this library. `what()` names the cause, and after a build has the compiler's log.
class exception : public std::runtime_error {
  public:
    exception(errc kind, const std::string &cause) : std::runtime_error(cause), code_(kind) {}

    errc code() const noexcept { return code_; }

  private:
    errc code_;
};

namespace detail {

inline constexpr char payload_kind[] = "std::exception_ptr";

/// The user's own exception, if one caused `error`, and otherwise a `dpctl::exception`.
inline std::exception_ptr to_exception(DPCTLErrorRef error) {
    if (void *payload = DPCTLError_GetPayload(error, payload_kind))
        return *static_cast<std::exception_ptr *>(payload);
    auto code = static_cast<errc>(DPCTLError_GetCode(error));
    return std::make_exception_ptr(exception(code, DPCTLError_GetMessage(error)));
}

template <class T> void destroy(void *object) noexcept { delete static_cast<T *>(object); }

/// A new error that carries the exception which is being handled.
inline DPCTLErrorRef current_exception_as_error() noexcept {
    auto *payload = new (std::nothrow) std::exception_ptr(std::current_exception());
    auto create = [payload](const char *message) {
        return DPCTLError_Create(message, payload_kind, payload, destroy<std::exception_ptr>);
    };
    try {
        throw;
    } catch (const std::exception &thrown) {
        return create(thrown.what());
    } catch (...) {
        return create("it threw something that is not a std::exception");
    }
}

[[noreturn]] inline void throw_last_error() {
    auto error = own<DPCTLError_Delete>(DPCTLError_TakeLast());
    if (!error) throw exception(errc::invalid, "the handle is NULL");
    std::rethrow_exception(to_exception(error.get()));
}

/// Passes on the result of a function that fails with null or false.
template <class T> T checked(T result) {
    if (!result) throw_last_error();
    return result;
}

/// Calls a function whose failure value is also an answer.
template <class Function, class... Args> auto ask(Function function, Args... args) {
    DPCTLError_Clear();
    auto answer = function(args...);
    if (DPCTLError_GetLastCode()) throw_last_error();
    return answer;
}

inline std::string take_string(const char *text) {
    return own<DPCTLCString_Delete>(checked(text)).get();
}

} // namespace detail
} // namespace dpctl
