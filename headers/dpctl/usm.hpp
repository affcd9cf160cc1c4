// Unified shared memory by address: allocation, smart pointers and an allocator. Unlike a buffer's,
// its commands are the caller's to order.

#pragma once

#include "queue.hpp"

namespace dpctl {

/// Allocates `count` elements, which are not initialised. It gives null for none, and throws where
/// SYCL would give null for a failure.
template <class T> T *malloc(std::size_t count, const queue &on, usm::alloc kind) {
    if (kind == usm::alloc::unknown)
        throw exception(errc::invalid, "memory of an unknown kind cannot be allocated");
    if (count == 0) return nullptr;
    auto allocate = kind == usm::alloc::device   ? DPCTLaligned_alloc_device
                    : kind == usm::alloc::shared ? DPCTLaligned_alloc_shared
                                                 : DPCTLaligned_alloc_host;
    std::size_t bytes = detail::bytes_of<T>(count, errc::memory_allocation);
    void *memory = detail::checked(allocate(alignof(T), bytes, on.handle()));
    return static_cast<T *>(memory);
}

template <class T> T *malloc_device(std::size_t count, const queue &on) {
    return dpctl::malloc<T>(count, on, usm::alloc::device);
}
template <class T> T *malloc_shared(std::size_t count, const queue &on) {
    return dpctl::malloc<T>(count, on, usm::alloc::shared);
}
template <class T> T *malloc_host(std::size_t count, const queue &on) {
    return dpctl::malloc<T>(count, on, usm::alloc::host);
}

namespace detail {

inline DPCTLSyclUSMRef as_usm(const void *memory) noexcept {
    return static_cast<DPCTLSyclUSMRef>(const_cast<void *>(memory));
}

} // namespace detail

/// Never blocks: memory that a command still uses is released when the command ends. It throws
/// unless `memory` is null or the start of a live allocation of the context.
inline void free(void *memory, const context &within) {
    if (!memory) return;
    DPCTLError_Clear();
    DPCTLfree_with_context(detail::as_usm(memory), within.handle());
    if (DPCTLError_GetLastCode()) detail::throw_last_error();
}
inline void free(void *memory, const queue &on) { dpctl::free(memory, on.get_context()); }

/// The kind of the context's allocation that `address` is inside, or `unknown`.
inline usm::alloc get_pointer_type(const void *address, const context &within) {
    if (!address) return usm::alloc::unknown;
    return static_cast<usm::alloc>(
        detail::ask(DPCTLUSM_GetPointerType, detail::as_usm(address), within.handle()));
}

/// Frees USM for a smart pointer.
class usm_deleter {
  public:
    /// For a pointer that is null.
    usm_deleter() noexcept = default;
    explicit usm_deleter(context within) noexcept : context_(std::move(within)) {}

    void operator()(const void *memory) const noexcept {
        if (memory)
            DPCTLfree_with_context(detail::as_usm(memory), context_ ? context_->handle() : nullptr);
    }

  private:
    std::optional<context> context_;
};

template <class T> using unique_usm = std::unique_ptr<T[], usm_deleter>;
template <class T> using shared_usm = std::shared_ptr<T[]>;

/// Like `malloc`, in a smart pointer. No constructor or destructor of `T` is called.
template <class T>
unique_usm<T> make_unique_usm(std::size_t count, const queue &on, usm::alloc kind) {
    static_assert(std::is_trivially_copyable_v<T>, "a device gets only the bytes of an element");
    usm_deleter deleter(on.get_context());
    return unique_usm<T>(dpctl::malloc<T>(count, on, kind), std::move(deleter));
}
template <class T>
shared_usm<T> make_shared_usm(std::size_t count, const queue &on, usm::alloc kind) {
    return make_unique_usm<T>(count, on, kind);
}

/// Puts a standard container's elements in shared or host memory, so that kernels can take
/// `data()`.
template <class T, usm::alloc Kind = usm::alloc::shared> class usm_allocator {
    static_assert(Kind == usm::alloc::shared || Kind == usm::alloc::host,
                  "a container touches its elements on the host");

  public:
    using value_type = T;
    using propagate_on_container_copy_assignment = std::true_type;
    using propagate_on_container_move_assignment = std::true_type;
    using propagate_on_container_swap = std::true_type;
    template <class U> struct rebind {
        using other = usm_allocator<U, Kind>;
    };

    /// Not explicit, so that a container's constructor can be given the queue.
    usm_allocator(const queue &on) : queue_(on) {}
    template <class U>
    usm_allocator(const usm_allocator<U, Kind> &other) : queue_(other.get_queue()) {}
    // A container goes on using an allocator that it has moved from, so a move must be a copy.
    usm_allocator(const usm_allocator &) = default;
    usm_allocator &operator=(const usm_allocator &) = default;

    T *allocate(std::size_t count) const { return dpctl::malloc<T>(count, queue_, Kind); }
    void deallocate(T *memory, std::size_t) const noexcept {
        if (memory) DPCTLfree_with_queue(detail::as_usm(memory), queue_.handle());
    }

    const queue &get_queue() const noexcept { return queue_; }

    /// Each can free what the other has allocated if their queues have one context.
    template <class U> bool operator==(const usm_allocator<U, Kind> &other) const {
        return queue_.get_context() == other.get_queue().get_context();
    }
    template <class U> bool operator!=(const usm_allocator<U, Kind> &other) const {
        return !(*this == other);
    }

  private:
    queue queue_;
};

} // namespace dpctl
