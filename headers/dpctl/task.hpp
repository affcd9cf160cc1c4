// Host tasks made from lambdas.

#pragma once

#include "buffer.hpp"
#include "event.hpp"

#include <array>

namespace dpctl {

/// The elements of a buffer as a host task sees them. They are valid until the task returns.
template <class T> class span {
  public:
    using element_type = T;
    using value_type = std::remove_const_t<T>;
    using iterator = T *;

    constexpr span(T *first, std::size_t count) noexcept : data_(first), size_(count) {}
    /// A `span<T>` converts to a `span<const T>`.
    template <class U, std::enable_if_t<std::is_same_v<const U, T>, int> = 0>
    constexpr span(span<U> other) noexcept : span(other.data(), other.size()) {}

    constexpr T *data() const noexcept { return data_; }
    constexpr std::size_t size() const noexcept { return size_; }
    constexpr bool empty() const noexcept { return size_ == 0; }
    constexpr T &operator[](std::size_t index) const noexcept { return data_[index]; }
    constexpr T *begin() const noexcept { return data_; }
    constexpr T *end() const noexcept { return data_ + size_; }

  private:
    T *data_;
    std::size_t size_;
};

namespace detail {

template <class Function, class... Ts> struct task {
    static_assert(std::is_invocable_v<Function &, span<Ts>...>,
                  "a host task takes a dpctl::span for each of its buffers");
    static_assert(((alignof(Ts) <= 128) && ...), "a task's elements are aligned to 128 bytes");

    template <std::size_t... I>
    void call([[maybe_unused]] void **addresses, std::index_sequence<I...>) {
        function(span<Ts>(static_cast<Ts *>(addresses[I]), sizes[I])...);
    }

    static DPCTLErrorRef run(void *self, void **addresses) noexcept {
        try {
            static_cast<task *>(self)->call(addresses, std::index_sequence_for<Ts...>());
            return nullptr;
        } catch (...) {
            return current_exception_as_error();
        }
    }

    Function function;
    std::array<std::size_t, sizeof...(Ts)> sizes;
};

template <class Function, class... Ts>
event submit_task(DPCTLSyclQueueRef queue, dependencies after, Function function,
                  const buffer<Ts> &...buffers) {
    using state = task<Function, Ts...>;
    std::array<DPCTLTaskOperand, sizeof...(Ts)> operands{
        DPCTLTaskOperand{buffers.tracked_range(), !std::is_const_v<Ts>}...};
    auto *data = new state{std::move(function), {buffers.size()...}};
    return event::adopt(DPCTLQueue_SubmitTask(queue, state::run, data, destroy<state>,
                                              operands.data(), operands.size(), after.handles(),
                                              after.size()));
}

} // namespace detail
} // namespace dpctl
