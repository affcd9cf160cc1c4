// The ends of copies and fills: arrays with any strides.

#pragma once

#include "buffer.hpp"
#include "range.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

namespace dpctl {

/// One axis of an array: how many elements it has, and how many it is from one to the next.
struct axis {
    template <class Extent, class Stride, detail::if_integers<Extent, Stride> = 0>
    axis(Extent count, Stride step)
        : extent(detail::to_size(count, errc::invalid)), stride(static_cast<std::ptrdiff_t>(step)) {
    }

    std::size_t extent;
    /// It may be negative, and in a copy's source 0.
    std::ptrdiff_t stride;
};

namespace detail {

inline std::size_t magnitude(std::ptrdiff_t stride) noexcept {
    auto bits = static_cast<std::size_t>(stride);
    return stride < 0 ? 0 - bits : bits;
}

/// Whether an array that starts at `first` stays within `size` elements. The library knows only
/// where an allocation ends, and a slice may end sooner.
inline bool is_within(const std::vector<axis> &axes, std::size_t first, std::size_t size) noexcept {
    for (const axis &each : axes)
        if (each.extent == 0) return true;
    if (first >= size) return false;
    std::size_t before = first, after = size - 1 - first;
    for (const axis &each : axes) {
        std::size_t &room = each.stride < 0 ? before : after, steps = each.extent - 1;
        if (steps > 0 && magnitude(each.stride) > room / steps) return false;
        room -= magnitude(each.stride) * steps;
    }
    return true;
}

} // namespace detail

/// An array with any strides, for `queue::copy` and `queue::fill`.
///
///     dpctl::strided(matrix, {{rows, columns}}, 2)                // column 2
///     dpctl::strided(matrix, {{columns, 1}, {rows, columns}})     // the transpose
template <class T> class strided {
  public:
    /// Elements of a buffer, of which the one at `first` has all its indices zero.
    strided(const buffer<T> &within, const std::vector<axis> &axes, std::size_t first = 0)
        : strided(axes) {
        if (!detail::is_within(axes, first, within.size()))
            throw exception(errc::invalid, "a strided array reaches outside the " +
                                               std::to_string(within.size()) +
                                               " elements of its buffer");
        offset_ = within.tracked_range().offset + first * sizeof(T);
        buffer_ = within;
    }
    /// Elements of USM or of ordinary memory, which must stay valid until the command has ended.
    strided(T *first, const std::vector<axis> &axes) : strided(axes) {
        offset_ = reinterpret_cast<std::uintptr_t>(first);
    }

    const std::vector<std::size_t> &shape() const noexcept { return shape_; }
    /// The array as the C interface takes it, valid while this object lives.
    DPCTLStridedOperand operand() const {
        return {buffer_ ? buffer_->tracked_range().memory : nullptr, offset_, strides_.data()};
    }

  private:
    explicit strided(const std::vector<axis> &axes) {
        for (const axis &each : axes) {
            if (detail::magnitude(each.stride) > PTRDIFF_MAX / sizeof(T))
                throw exception(errc::invalid, "a stride of " + std::to_string(each.stride) +
                                                   " elements is more than any memory holds");
            shape_.push_back(each.extent);
            strides_.push_back(each.stride * static_cast<std::ptrdiff_t>(sizeof(T)));
        }
    }

    std::optional<buffer<T>> buffer_;
    std::size_t offset_ = 0;
    std::vector<std::size_t> shape_;
    /// In bytes.
    std::vector<std::ptrdiff_t> strides_;
};

namespace detail {

/// A dense array needs no `strided`, and so no allocation.
template <class T> inline constexpr std::ptrdiff_t dense_stride = sizeof(T);

template <class T> DPCTLStridedOperand dense(const buffer<T> &elements) {
    DPCTLTrackedRange bytes = elements.tracked_range();
    return {bytes.memory, bytes.offset, &dense_stride<T>};
}

template <class T> DPCTLStridedOperand dense(T *first) noexcept {
    return {nullptr, reinterpret_cast<std::uintptr_t>(first), &dense_stride<T>};
}

template <class From, class To> constexpr void check_copy_types() noexcept {
    static_assert(!std::is_const_v<To>, "the destination is read-only");
    static_assert(std::is_same_v<const From, const To>, "both ends must have one type of element");
    static_assert(std::is_trivially_copyable_v<To>, "a device gets only the bytes of an element");
}

inline void check_same_shape(const std::size_t *from, std::size_t from_rank, const std::size_t *to,
                             std::size_t to_rank) {
    if (std::equal(from, from + from_rank, to, to + to_rank)) return;
    auto describe = [](const std::size_t *shape, std::size_t rank) {
        std::string text = rank == 0 ? "1" : "";
        for (std::size_t i = 0; i < rank; ++i) text += (i ? " x " : "") + std::to_string(shape[i]);
        return text;
    };
    throw exception(errc::invalid, "cannot copy " + describe(from, from_rank) + " elements into " +
                                       describe(to, to_rank));
}

inline void check_same_size(std::size_t from, std::size_t to) {
    check_same_shape(&from, 1, &to, 1);
}

} // namespace detail
} // namespace dpctl
