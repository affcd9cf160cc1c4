// The C interface, without the names that have no prefix. A program that wants those, such as
// `cpu`, includes the C headers first.

#pragma once

#pragma push_macro("DPCTL_NO_UNPREFIXED_NAMES")
#undef DPCTL_NO_UNPREFIXED_NAMES
#define DPCTL_NO_UNPREFIXED_NAMES
#include "../dpctl_sycl_interface.h"
#include "../syclinterface/dpctl_sycl_extension_interface.h"
#pragma pop_macro("DPCTL_NO_UNPREFIXED_NAMES")

#include <memory>

namespace dpctl::detail {

template <auto Delete> struct deleter {
    template <class T> void operator()(T *result) const noexcept { Delete(result); }
};

/// Owns a result of the C interface, which may be null.
template <auto Delete, class T> std::unique_ptr<T, deleter<Delete>> own(T *result) noexcept {
    return std::unique_ptr<T, deleter<Delete>>(result);
}

} // namespace dpctl::detail
