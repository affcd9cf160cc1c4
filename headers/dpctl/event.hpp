// Events, lists of them, and events that the program ends.

#pragma once

#include "context.hpp"

#include <initializer_list>

namespace dpctl {

/// A submitted command. Destroying it neither waits nor cancels.
class event : public detail::object<event, DPCTLEvent_Copy, DPCTLEvent_Delete, DPCTLEvent_AreEq,
                                    DPCTLEvent_Hash> {
  public:
    using object::object;

    /// An event that is already complete.
    event() : object(made(DPCTLEvent_Create())) {}

    /// Blocks until the command has ended. If it failed, this throws, every time: what a host task
    /// threw, or else a `dpctl::exception`.
    void wait() const { detail::wait<DPCTLEvent_WaitForResult>(handle(), detail::no_limit); }
    /// The same as `wait`.
    void wait_and_throw() const { wait(); }
    /// Like `wait`, but gives up after a `std::chrono` duration, and says whether the command
    /// ended.
    [[nodiscard]] bool wait_for(detail::timeout time) const {
        return detail::wait<DPCTLEvent_WaitForResult>(handle(), detail::to_nanoseconds(time));
    }

    std::vector<event> get_wait_list() const {
        return detail::take_elements<event, DPCTLEventVector_Size, DPCTLEventVector_GetAt,
                                     DPCTLEventVector_Delete>(DPCTLEvent_GetWaitList(handle()));
    }
    /// `Descriptor` is from `info::event`. This throws if the command has failed.
    template <class Descriptor> auto get_info() const { return Descriptor::get(handle()); }
    /// `Descriptor` is from `info::event_profiling`. This waits for the command.
    template <class Descriptor> auto get_profiling_info() const {
        return Descriptor::get(handle());
    }
};

namespace detail {

/// What a command waits for: an event, a vector of events, or several in braces. It only borrows
/// them, so it is a type for parameters.
class dependencies {
  public:
    dependencies() noexcept = default;
    dependencies(const event &only) noexcept : dependencies(&only, 1) {}
    dependencies(const std::vector<event> &all) noexcept : dependencies(all.data(), all.size()) {}
    dependencies(std::initializer_list<event> all) noexcept
        : dependencies(all.begin(), all.size()) {}

    /// The events as the C interface takes them.
    const DPCTLSyclEventRef *handles() const {
        static_assert(std::is_standard_layout_v<event> && sizeof(event) == sizeof(void *));
        for (std::size_t i = 0; i < size_; ++i)
            if (!first_[i].handle()) throw exception(errc::invalid, "an event has been moved from");
        return reinterpret_cast<const DPCTLSyclEventRef *>(first_);
    }
    std::size_t size() const noexcept { return size_; }

  private:
    dependencies(const event *first, std::size_t count) noexcept : first_(first), size_(count) {}

    const event *first_ = nullptr;
    std::size_t size_ = 0;
};

} // namespace detail

/// The power to end an event, so that commands can wait for something outside this library. They
/// may hold back the rest of their queue meanwhile.
///
/// Destroying it first fails the event, so that nothing waits for ever. Kernels and copies behind a
/// failed event may still run, so wait for them before freeing ordinary memory that they use.
class user_event {
  public:
    explicit user_event(const context &within)
        : handle_(detail::checked(DPCTLUserEvent_Create(within.handle()))) {}

    event get_event() const { return event::adopt(DPCTLUserEvent_GetEvent(handle_.get())); }

    /// Ends the event. Only the first of these two calls succeeds.
    void complete() const { detail::checked(DPCTLUserEvent_Complete(handle_.get(), nullptr)); }
    /// Fails the event. Waits for it, and for the commands that depend on it, throw `cause`.
    void fail(const std::exception_ptr &cause) const {
        if (!cause) throw exception(errc::invalid, "the exception to fail an event with is null");
        try {
            std::rethrow_exception(cause);
        } catch (...) {
            auto error = detail::own<DPCTLError_Delete>(detail::current_exception_as_error());
            detail::checked(DPCTLUserEvent_Complete(handle_.get(), error.get()));
        }
    }

  private:
    std::unique_ptr<DPCTLUserEvent, detail::deleter<DPCTLUserEvent_Delete>> handle_;
};

} // namespace dpctl

template <> struct std::hash<dpctl::event> : dpctl::event::hasher {};
