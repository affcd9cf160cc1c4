// Typed tracked memory, which orders its own commands.

#pragma once

#include "handle.hpp"

#include <type_traits>

namespace dpctl {

namespace usm {

/// Who may touch an allocation: only the device, or for `shared` and `host` the host too.
enum class alloc {
    host = DPCTL_USM_HOST,
    device = DPCTL_USM_DEVICE,
    shared = DPCTL_USM_SHARED,
    unknown = DPCTL_USM_UNKNOWN,
};

} // namespace usm

namespace detail {

template <class T> std::size_t bytes_of(std::size_t count, errc code = errc::invalid) {
    if (count > SIZE_MAX / sizeof(T))
        throw exception(code, std::to_string(count) + " elements of " + std::to_string(sizeof(T)) +
                                  " bytes are more than any memory holds");
    return count * sizeof(T);
}

} // namespace detail

class queue;

/// Elements in tracked memory. A command that is given a buffer waits for the commands that it
/// conflicts with, on any queue of the context, so it needs no events.
///
/// Like a `shared_ptr`, a copy refers to the same elements, and only a `buffer<const T>` keeps them
/// from being written. Destroying the last copy never blocks, and is safe while commands use it.
template <class T> class buffer {
    static_assert(std::is_trivially_copyable_v<T>, "a device gets only the bytes of an element");
    using memory = detail::owner<DPCTLTrackedMemory_Copy, DPCTLTrackedMemory_Delete>;

  public:
    using value_type = std::remove_const_t<T>;

    /// Allocates `count` elements, which may be 0, for the queue's device. They are not
    /// initialised.
    buffer(const queue &on, std::size_t count, usm::alloc kind = usm::alloc::device);
    /// A `buffer<T>` converts to a `buffer<const T>`.
    template <class U, std::enable_if_t<std::is_same_v<const U, T> && !std::is_const_v<U>, int> = 0>
    buffer(const buffer<U> &other) : buffer(other.memory_, other.offset_, other.size_) {}

    /// Takes over the handle of tracked memory that starts with `count` elements.
    static buffer adopt(DPCTLTrackedMemoryRef result, std::size_t count) {
        memory adopted(result);
        return buffer(std::move(adopted), 0, detail::bytes_of<T>(count) / sizeof(T));
    }
    /// Like `adopt`, for a handle that stays the caller's.
    static buffer share(DPCTLTrackedMemoryRef borrowed, std::size_t count) {
        return adopt(DPCTLTrackedMemory_Copy(borrowed), count);
    }
    /// Its bytes as the C interface takes them. The handle in there stays this buffer's.
    DPCTLTrackedRange tracked_range() const {
        if (!memory_.get()) throw exception(errc::invalid, "the buffer has been moved from");
        return {memory_.get(), offset_, byte_size()};
    }

    std::size_t size() const noexcept { return size_; }
    std::size_t byte_size() const noexcept { return size_ * sizeof(T); }

    /// `count` of its elements. Commands on slices that do not overlap do not wait for each other.
    buffer slice(std::size_t first, std::size_t count) const {
        if (first > size_ || count > size_ - first)
            throw exception(errc::invalid, std::to_string(count) + " elements from index " +
                                               std::to_string(first) + " are not within " +
                                               std::to_string(size_));
        return buffer(memory_, offset_ + first * sizeof(T), count);
    }
    /// The same elements, for a host task that only reads them.
    buffer<const T> read_only() const { return *this; }
    /// The same bytes as another type, for a kernel that is meant to see them so.
    template <class U> buffer<U> reinterpret() const {
        if (byte_size() % sizeof(U) != 0 || offset_ % alignof(U) != 0)
            throw exception(errc::invalid, std::to_string(byte_size()) + " bytes at offset " +
                                               std::to_string(offset_) +
                                               " are not whole, aligned elements of " +
                                               std::to_string(sizeof(U)) + " bytes");
        return buffer<U>(memory_, offset_, byte_size() / sizeof(U));
    }

    /// Waits for all commands on its allocation, and gives its address as ordinary USM of its kind,
    /// valid while a copy lives. What reaches it by that address is the caller's to order.
    T *lend() const {
        void *start = detail::checked(DPCTLTrackedMemory_Lend(tracked_range().memory));
        return reinterpret_cast<T *>(static_cast<char *>(start) + offset_);
    }

  private:
    template <class> friend class buffer;

    buffer(memory shared, std::size_t offset, std::size_t count) noexcept
        : memory_(std::move(shared)), offset_(offset), size_(count) {}

    memory memory_;
    /// In bytes.
    std::size_t offset_ = 0;
    std::size_t size_;
};

} // namespace dpctl
