// Gives each argument of a launch the form that its C++ type calls for.

#pragma once

#include "buffer.hpp"
#include "event.hpp"
#include "kernel.hpp"
#include "range.hpp"

namespace dpctl {

/// The argument for a `local T *` parameter: that many elements for each work-group.
template <class T> class local_accessor {
  public:
    explicit local_accessor(std::size_t count) noexcept : size_(count) {}

    std::size_t size() const noexcept { return size_; }

  private:
    std::size_t size_;
};

namespace detail {

/// The C interface's name for a number or an enum, or `DPCTL_RAW_KERNEL_ARG` for any other type.
template <class T> constexpr DPCTLKernelArgType scalar_type() noexcept {
    if constexpr (std::is_enum_v<T>) {
        return scalar_type<std::underlying_type_t<T>>();
    } else if constexpr (std::is_arithmetic_v<T>) {
        static_assert(sizeof(T) <= 8, "OpenCL C has no number this wide");
        constexpr DPCTLKernelArgType types[][4] = {
            {DPCTL_UINT8_T, DPCTL_UINT16_T, DPCTL_UINT32_T, DPCTL_UINT64_T},
            {DPCTL_INT8_T, DPCTL_INT16_T, DPCTL_INT32_T, DPCTL_INT64_T},
            {DPCTL_RAW_KERNEL_ARG, DPCTL_FLOAT16_T, DPCTL_FLOAT32_T, DPCTL_FLOAT64_T},
        };
        constexpr std::size_t column = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
        return types[std::is_floating_point_v<T> ? 2 : std::is_signed_v<T>][column];
    } else {
        return DPCTL_RAW_KERNEL_ARG;
    }
}

/// What an element is made of: `float` for `float`, `std::array<float, 4>` and
/// `std::complex<float>`.
template <class T, class = void> struct lane {
    using type = std::remove_all_extents_t<T>;
};
template <class T> struct lane<T, std::void_t<typename T::value_type>> {
    using type = typename T::value_type;
};

/// Refuses elements that are wrong for the parameter, and those that are only doubtful too.
template <class T> void check_elements(DPCTLSyclKernelRef kernel, std::size_t index) {
    if constexpr (!std::is_void_v<T>) {
        constexpr auto type = scalar_type<typename lane<std::remove_cv_t<T>>::type>();
        DPCTLKernelArgFit fit =
            DPCTLKernel_CheckArray(kernel, index, type, sizeof(T), !std::is_const_v<T>);
        if (fit != DPCTL_ARG_FITS) throw_last_error();
    }
}

/// A `T` as an entry of the C interface's array of arguments. `element` is what `check_elements` is
/// given. This one is for a number, an enum, a struct or a vector, which are passed by value.
template <class T> struct argument {
    static_assert(!std::is_array_v<T>, "pass a buffer or USM, or a std::array for a vector");
    static_assert(!std::is_same_v<T, bool>, "a kernel cannot take a bool: pass an integer");
    static_assert(std::is_trivially_copyable_v<T>,
                  "a kernel cannot take this type: upload a container, or pass the address of USM");

    static constexpr DPCTLKernelArgType type = scalar_type<T>();
    using element = std::conditional_t<std::is_same_v<typename lane<T>::type, T>, void, T>;

    explicit argument(const T &value) : entry(const_cast<T *>(std::addressof(value))) {
        if constexpr (type == DPCTL_RAW_KERNEL_ARG)
            entry = checked(DPCTLRawKernelArg_Create(entry, sizeof(T)));
    }
    argument(const argument &) = delete;
    ~argument() {
        if constexpr (type == DPCTL_RAW_KERNEL_ARG)
            DPCTLRawKernelArg_Delete(static_cast<DPCTLSyclRawKernelArgRef>(entry));
    }

    void *entry;
};

template <class T> struct argument<T *> {
    static constexpr DPCTLKernelArgType type = DPCTL_VOID_PTR;
    using element = T;

    explicit argument(T *address) noexcept
        : entry(const_cast<void *>(static_cast<const volatile void *>(address))) {}

    void *entry;
};

template <> struct argument<std::nullptr_t> : argument<void *> {
    using argument<void *>::argument;
};

template <class Pointer> struct smart_argument : argument<typename Pointer::element_type *> {
    explicit smart_argument(const Pointer &pointer) noexcept
        : argument<typename Pointer::element_type *>(pointer.get()) {}
};

template <class T, class Deleter>
struct argument<std::unique_ptr<T, Deleter>> : smart_argument<std::unique_ptr<T, Deleter>> {
    using smart_argument<std::unique_ptr<T, Deleter>>::smart_argument;
};

template <class T> struct argument<std::shared_ptr<T>> : smart_argument<std::shared_ptr<T>> {
    using smart_argument<std::shared_ptr<T>>::smart_argument;
};

template <class T> struct argument<buffer<T>> {
    static constexpr DPCTLKernelArgType type = DPCTL_TRACKED_MEMORY;
    using element = T;

    explicit argument(const buffer<T> &elements) : bytes(elements.tracked_range()) {}
    argument(const argument &) = delete;

    DPCTLTrackedRange bytes;
    void *entry = &bytes;
};

template <class T> struct argument<local_accessor<T>> {
    static constexpr DPCTLKernelArgType type = DPCTL_LOCAL_ACCESSOR;
    using element = T;

    explicit argument(const local_accessor<T> &elements) noexcept
        : bytes{2, DPCTL_UINT8_T, elements.size(), sizeof(T), 0} {}
    argument(const argument &) = delete;

    DPCTLLocalAccessor bytes;
    void *entry = &bytes;
};

template <class... Args>
event launch(DPCTLSyclQueueRef queue, const launch_range &items, dependencies after,
             DPCTLSyclKernelRef kernel, const argument<Args> &...args) {
    // With the wrong number, the arguments do not line up, and the launch names both counts.
    if (DPCTLKernel_GetNumArgs(kernel) == sizeof...(Args)) {
        [[maybe_unused]] std::size_t index = 0;
        (check_elements<typename argument<Args>::element>(kernel, index++), ...);
    }
    // An array cannot be empty, so each has one entry to spare.
    void *entries[] = {args.entry..., nullptr};
    static constexpr DPCTLKernelArgType types[] = {argument<Args>::type..., DPCTL_VOID_PTR};
    return event::adopt(DPCTLQueue_SubmitNDRangeWithOffset(
        kernel, queue, entries, types, sizeof...(Args), items.global(), items.local(),
        items.offset(), items.dimensions(), after.handles(), after.size()));
}

} // namespace detail
} // namespace dpctl
