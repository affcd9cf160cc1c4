// The work-items of a launch.

#pragma once

#include "exception.hpp"

#include <cstddef>
#include <type_traits>

namespace dpctl {
namespace detail {

template <class... Ts> using if_integers = std::enable_if_t<(std::is_integral_v<Ts> && ...), int>;

/// A size of any integer type. A negative one would otherwise become a huge one.
template <class Integer> constexpr std::size_t to_size(Integer value, errc code) {
    if constexpr (std::is_signed_v<Integer>) {
        if (value < 0) throw exception(code, "a size cannot be " + std::to_string(value));
    }
    return static_cast<std::size_t>(value);
}

} // namespace detail

/// One to three extents in SYCL's order: the last varies fastest, and is OpenCL's dimension 0.
template <int Dimensions = 1> class range {
    static_assert(Dimensions >= 1 && Dimensions <= 3, "a range has 1 to 3 dimensions");

  public:
    /// All zeros.
    constexpr range() noexcept = default;
    template <class... Integers, detail::if_integers<Integers...> = 0,
              std::enable_if_t<sizeof...(Integers) == Dimensions, int> = 0>
    constexpr range(Integers... extents) : extents_{detail::to_size(extents, errc::nd_range)...} {}

    constexpr std::size_t operator[](int dimension) const noexcept { return extents_[dimension]; }
    constexpr std::size_t get(int dimension) const noexcept { return extents_[dimension]; }
    /// The product of the extents.
    constexpr std::size_t size() const noexcept {
        std::size_t product = 1;
        for (std::size_t extent : extents_) product *= extent;
        return product;
    }

  private:
    std::size_t extents_[static_cast<std::size_t>(Dimensions)] = {};
};

template <class... Integers, detail::if_integers<Integers...> = 0>
range(Integers...) -> range<static_cast<int>(sizeof...(Integers))>;

/// A range that is cut into work-groups of `local`, and whose global ids start at `offset`.
template <int Dimensions = 1> class nd_range {
  public:
    constexpr nd_range(range<Dimensions> global, range<Dimensions> local,
                       range<Dimensions> offset = {}) noexcept
        : global_(global), local_(local), offset_(offset) {}

    constexpr range<Dimensions> get_global_range() const noexcept { return global_; }
    constexpr range<Dimensions> get_local_range() const noexcept { return local_; }
    constexpr range<Dimensions> get_offset() const noexcept { return offset_; }

  private:
    range<Dimensions> global_, local_, offset_;
};

template <class... Integers, detail::if_integers<Integers...> = 0>
nd_range(Integers...) -> nd_range<1>;

/// What a launch runs over: a number, two or three in braces, a `range` or an `nd_range`.
class launch_range {
  public:
    template <class... Integers, detail::if_integers<Integers...> = 0,
              std::enable_if_t<(sizeof...(Integers) > 0), int> = 0>
    launch_range(Integers... extents) : launch_range(range{extents...}) {}
    template <int N> launch_range(const range<N> &global) noexcept : dimensions_(N) {
        store(global, global_);
    }
    template <int N>
    launch_range(const nd_range<N> &groups) : launch_range(groups.get_global_range()) {
        // The C interface would take it for no group size at all.
        if (groups.get_local_range().size() == 0)
            throw exception(errc::nd_range, "a work-group cannot have an extent of 0");
        has_local_ = store(groups.get_local_range(), local_);
        has_offset_ = store(groups.get_offset(), offset_);
    }

    /// The parts as the C interface takes them.
    std::size_t dimensions() const noexcept { return dimensions_; }
    const std::size_t *global() const noexcept { return global_; }
    const std::size_t *local() const noexcept { return has_local_ ? local_ : nullptr; }
    const std::size_t *offset() const noexcept { return has_offset_ ? offset_ : nullptr; }

  private:
    /// Returns whether any entry is not zero.
    template <int N> static bool store(const range<N> &from, std::size_t *to) noexcept {
        std::size_t any = 0;
        for (int i = 0; i < N; ++i) any |= to[i] = from[i];
        return any != 0;
    }

    std::size_t dimensions_, global_[3] = {}, local_[3] = {}, offset_[3] = {};
    bool has_local_ = false, has_offset_ = false;
};

} // namespace dpctl
