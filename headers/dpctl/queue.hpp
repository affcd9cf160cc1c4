// Queues, and the commands that are submitted to them.

#pragma once

#include "arguments.hpp"
#include "strided.hpp"
#include "task.hpp"

namespace dpctl {

namespace property::queue {

/// Each command waits for the one before it. Without this a queue is out of order, as in SYCL.
struct in_order {
    static constexpr int bit = DPCTL_IN_ORDER;
};

/// Events record when their commands ran.
struct enable_profiling {
    static constexpr int bit = DPCTL_ENABLE_PROFILING;
};

} // namespace property::queue

/// One of the properties above, or several in braces.
class property_list {
  public:
    template <class... Properties, class = std::void_t<decltype(Properties::bit)...>>
    constexpr property_list(Properties...) noexcept : bits_((0 | ... | Properties::bit)) {}

    /// The properties as the C interface takes them.
    constexpr int bits() const noexcept { return bits_; }

  private:
    int bits_;
};

namespace detail {

template <class Container>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;

/// Keeps a parameter out of deduction, so that `fill(floats, 0)` converts the 0.
template <class T> using exactly = typename std::enable_if<true, T>::type;

} // namespace detail

/// Runs commands on one device. Destroying it neither waits for them nor cancels them.
///
/// A call that returns an event returns at once, and ordinary memory that it is given must stay
/// valid until the event has ended. `upload` and `download` wait, so any container is safe with
/// them.
class queue : public detail::object<queue, DPCTLQueue_Copy, DPCTLQueue_Delete, DPCTLQueue_AreEq,
                                    DPCTLQueue_Hash> {
    /// An event, a vector of events, or several in braces.
    using dependencies = detail::dependencies;

  public:
    using object::object;

    /// A new queue on the default device: a GPU if there is one.
    queue() : queue(device()) {}
    explicit queue(property_list properties) : queue(device(), properties) {}
    explicit queue(device_selector selector, property_list properties = {})
        : queue(device(selector), properties) {}
    /// In the default context of the device's platform.
    explicit queue(const device &target, property_list properties = {})
        : queue(target, nullptr, properties) {}
    queue(const device &target, async_handler handler, property_list properties = {})
        : object(made(create(nullptr, target, std::move(handler), properties))) {}
    queue(const context &within, const device &target, property_list properties = {})
        : queue(within, target, nullptr, properties) {}
    queue(const context &within, const device &target, async_handler handler,
          property_list properties = {})
        : object(made(create(&within, target, std::move(handler), properties))) {}

    context get_context() const { return context::adopt(DPCTLQueue_GetContext(handle())); }
    device get_device() const { return device::adopt(DPCTLQueue_GetDevice(handle())); }
    bool is_in_order() const { return detail::ask(DPCTLQueue_IsInOrder, handle()); }

    // Waiting

    /// Blocks until everything submitted so far has ended, and throws the first failure that no
    /// wait has thrown yet.
    void wait() const { detail::wait<DPCTLQueue_WaitForResult>(handle(), detail::no_limit); }
    /// The same as `wait`.
    void wait_and_throw() const { wait(); }
    /// Like `wait`, but gives up after a `std::chrono` duration, and says whether the work ended.
    [[nodiscard]] bool wait_for(detail::timeout time) const {
        return detail::wait<DPCTLQueue_WaitForResult>(handle(), detail::to_nanoseconds(time));
    }
    /// Submits a command that ends after all earlier ones, and holds back all later ones.
    event barrier(dependencies after = {}) const {
        return event::adopt(
            DPCTLQueue_SubmitBarrierForEvents(handle(), after.handles(), after.size()));
    }

    // Kernels

    /// Builds OpenCL C for the queue's device.
    kernel_bundle compile(const source &code) const {
        return kernel_bundle::compile(get_context(), get_device(), code);
    }
    /// Builds SPIR-V, given as a container of bytes or words, for the queue's device.
    template <class Container>
    kernel_bundle compile_spirv(const Container &spirv,
                                const std::vector<specialization> &constants = {}) const {
        return kernel_bundle::compile_spirv(get_context(), get_device(), spirv, constants);
    }

    /// Launches `function` with one work-item for each point of `items`.
    ///
    /// An argument is a number, a struct, a buffer, the address of USM or a smart pointer to it, or
    /// a `local_accessor`. One whose type does not fit its parameter is refused. A buffer counts as
    /// written unless its parameter points to `const`.
    template <class... Args>
    event parallel_for(const launch_range &items, const kernel &function,
                       const Args &...args) const {
        return parallel_for(items, dependencies(), function, args...);
    }
    template <class... Args>
    event parallel_for(const launch_range &items, dependencies after, const kernel &function,
                       const Args &...args) const {
        return detail::launch<Args...>(handle(), items, after, function.handle(),
                                       detail::argument<Args>(args)...);
    }
    /// Launches `function` with one work-item.
    template <class... Args> event single_task(const kernel &function, const Args &...args) const {
        return parallel_for(1, function, args...);
    }
    template <class... Args>
    event single_task(dependencies after, const kernel &function, const Args &...args) const {
        return parallel_for(1, after, function, args...);
    }

    // Host tasks

    /// Has one of the library's threads call `function` with a `span` for each buffer. It is
    /// ordered like a kernel that writes those that are not `read_only()`, and is skipped after a
    /// failed dependency. What it throws is thrown again by whoever waits for it or for its
    /// dependents.
    template <class Function, class... Ts>
    event host_task(Function function, const buffer<Ts> &...buffers) const {
        return detail::submit_task(handle(), {}, std::move(function), buffers...);
    }
    template <class Function, class... Ts>
    event host_task(dependencies after, Function function, const buffer<Ts> &...buffers) const {
        return detail::submit_task(handle(), after, std::move(function), buffers...);
    }

    // Copies that wait

    /// A new buffer with a copy of a vector, an array or another contiguous container.
    template <class Container, class T = std::remove_const_t<detail::element_of<Container>>>
    buffer<T> upload(const Container &from, usm::alloc kind = usm::alloc::device) const {
        buffer<T> to(*this, std::size(from), kind);
        upload(from, to);
        return to;
    }
    template <class T>
    buffer<T> upload(std::initializer_list<T> from, usm::alloc kind = usm::alloc::device) const {
        return upload<std::initializer_list<T>, T>(from, kind);
    }
    /// Copies a container into a buffer of the same size.
    template <class Container, class T>
    void upload(const Container &from, const buffer<T> &to) const {
        detail::check_same_size(std::size(from), to.size());
        copy_dense(std::data(from), to, to.size(), {}, detail::no_limit).wait();
    }

    /// The buffer's elements, once the commands that write them have ended. If one of those failed,
    /// this throws, and later commands may then read the buffer again.
    template <class T> std::vector<std::remove_const_t<T>> download(const buffer<T> &from) const {
        std::vector<std::remove_const_t<T>> to(from.size());
        download(from, to);
        return to;
    }
    /// The same, into a container of the same size.
    template <class T, class Container> void download(const buffer<T> &from, Container &&to) const {
        detail::check_same_size(from.size(), std::size(to));
        event copied = copy_dense(from, std::data(to), from.size(), {}, detail::no_limit);
        try {
            copied.wait();
        } catch (...) {
            DPCTLTrackedRange bytes = from.tracked_range();
            DPCTLTrackedMemory_ClearFailure(&bytes, copied.handle());
            throw;
        }
    }

    // Copies and fills that return at once. As in SYCL, only `memcpy` has the destination first.

    /// Each end is USM or ordinary memory, and they must not overlap.
    event memcpy(void *to, const void *from, std::size_t bytes, dependencies after = {}) const {
        return event::adopt(
            DPCTLQueue_MemcpyWithEvents(handle(), to, from, bytes, after.handles(), after.size()));
    }
    template <class From, class To>
    event copy(From *from, To *to, std::size_t count, dependencies after = {}) const {
        detail::check_copy_types<From, To>();
        return memcpy(to, from, detail::bytes_of<To>(count), after);
    }
    template <class From, class To>
    event copy(From *from, const buffer<To> &to, dependencies after = {}) const {
        return copy_dense(from, to, to.size(), after);
    }
    template <class From, class To>
    event copy(const buffer<From> &from, To *to, dependencies after = {}) const {
        return copy_dense(from, to, from.size(), after);
    }
    template <class From, class To>
    event copy(const buffer<From> &from, const buffer<To> &to, dependencies after = {}) const {
        detail::check_same_size(from.size(), to.size());
        return copy_dense(from, to, to.size(), after);
    }
    /// The ends have one shape. If they overlap, the whole source is read first.
    template <class From, class To>
    event copy(const strided<From> &from, const strided<To> &to, dependencies after = {}) const {
        detail::check_copy_types<From, To>();
        const auto &shape = to.shape();
        detail::check_same_shape(from.shape().data(), from.shape().size(), shape.data(),
                                 shape.size());
        return submit_copy(from.operand(), to.operand(), sizeof(To), shape.data(), shape.size(),
                           after, 0);
    }

    event memset(void *to, int byte, std::size_t bytes, dependencies after = {}) const {
        // The address of empty memory may be null, which only a copy takes.
        if (bytes == 0) return memcpy(to, nullptr, 0, after);
        return event::adopt(DPCTLQueue_MemsetWithEvents(handle(), to, static_cast<uint8_t>(byte),
                                                        bytes, after.handles(), after.size()));
    }
    template <class T>
    event fill(T *to, const detail::exactly<T> &value, std::size_t count,
               dependencies after = {}) const {
        return submit_fill<T>(detail::dense(to), value, &count, 1, after);
    }
    template <class T>
    event fill(const buffer<T> &to, const detail::exactly<T> &value,
               dependencies after = {}) const {
        std::size_t count = to.size();
        return submit_fill<T>(detail::dense(to), value, &count, 1, after);
    }
    template <class T>
    event fill(const strided<T> &to, const detail::exactly<T> &value,
               dependencies after = {}) const {
        return submit_fill<T>(to.operand(), value, to.shape().data(), to.shape().size(), after);
    }

    /// Moves shared USM to the queue's device ahead of its use, where the driver can.
    event prefetch(const void *memory, std::size_t bytes) const {
        if (bytes == 0) return memcpy(nullptr, memory, 0);
        return event::adopt(DPCTLQueue_Prefetch(handle(), memory, bytes));
    }

  private:
    static handle_type create(const context *within, const device &target, async_handler handler,
                              property_list properties) {
        int bits = properties.bits();
        if (within && !within->handle())
            throw exception(errc::invalid, "the context has been moved from");
        if (handler)
            return DPCTLQueue_CreateWithHandler(
                within ? within->handle() : nullptr, target.handle(), bits, detail::call_handler,
                new async_handler(std::move(handler)), detail::destroy<async_handler>);
        return within ? DPCTLQueue_Create(within->handle(), target.handle(), nullptr, bits)
                      : DPCTLQueue_CreateForDevice(target.handle(), nullptr, bits);
    }

    /// Each end is a pointer or a buffer.
    template <class From, class To>
    event copy_dense(const From &from, const To &to, std::size_t count, dependencies after,
                     uint64_t patience = 0) const {
        using element = typename detail::argument<To>::element;
        detail::check_copy_types<typename detail::argument<From>::element, element>();
        return submit_copy(detail::dense(from), detail::dense(to), sizeof(element), &count, 1,
                           after, patience);
    }

    event submit_copy(DPCTLStridedOperand from, DPCTLStridedOperand to, std::size_t element_size,
                      const std::size_t *shape, std::size_t rank, dependencies after,
                      uint64_t patience) const {
        return event::adopt(DPCTLQueue_CopyStrided(handle(), &to, &from, element_size, shape, rank,
                                                   after.handles(), after.size(), patience));
    }

    template <class T>
    event submit_fill(DPCTLStridedOperand to, const T &value, const std::size_t *shape,
                      std::size_t rank, dependencies after) const {
        detail::check_copy_types<T, T>();
        return event::adopt(DPCTLQueue_FillStrided(handle(), &to, std::addressof(value), sizeof(T),
                                                   shape, rank, after.handles(), after.size()));
    }
};

template <class T>
buffer<T>::buffer(const queue &on, std::size_t count, usm::alloc kind)
    : memory_(DPCTLTrackedMemory_Create(on.handle(), static_cast<DPCTLSyclUSMType>(kind),
                                        detail::bytes_of<T>(count, errc::memory_allocation),
                                        alignof(T))),
      size_(count) {}

} // namespace dpctl

template <> struct std::hash<dpctl::queue> : dpctl::queue::hasher {};
