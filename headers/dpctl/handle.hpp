// What the value types have in common: each owns one handle of the C interface.

#pragma once

#include "exception.hpp"

#include <cstddef>
#include <utility>
#include <vector>

namespace dpctl::detail {

/// One handle, which is null only after a move. A copy is another handle to the same object.
template <auto Copy, auto Delete> class owner {
  public:
    using pointer = decltype(Copy(nullptr));

    /// Takes over a function's result, or throws the last error if that is null.
    explicit owner(pointer result) : handle_(checked(result)) {}
    owner(const owner &other) : handle_(other.handle_ ? checked(Copy(other.handle_)) : nullptr) {}
    owner(owner &&other) noexcept : handle_(other.release()) {}
    owner &operator=(owner other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~owner() {
        if (handle_) Delete(handle_);
    }

    pointer get() const noexcept { return handle_; }
    pointer release() noexcept { return std::exchange(handle_, nullptr); }

  private:
    pointer handle_;
};

/// Marks a handle that a constructor takes over.
template <class Handle> struct adopted {
    Handle handle;
};

/// The base of `Self`, a value type whose copies refer to one shared object.
template <class Self, auto Copy, auto Delete, auto AreEq, auto Hash> class object {
  public:
    using handle_type = typename owner<Copy, Delete>::pointer;

    explicit object(adopted<handle_type> result) : owner_(result.handle) {}

    /// Takes over a handle. If it is the NULL of a failed call, this throws that call's error.
    static Self adopt(handle_type result) { return Self(adopted<handle_type>{result}); }
    /// Refers to the object behind a handle that stays the caller's.
    static Self share(handle_type borrowed) { return adopt(Copy(borrowed)); }

    /// The C handle, which stays this object's.
    handle_type handle() const noexcept { return owner_.get(); }
    /// Gives the C handle to the caller, and leaves this object as a move would.
    [[nodiscard]] handle_type release() noexcept { return owner_.release(); }

    friend bool operator==(const Self &a, const Self &b) noexcept {
        return a.handle() == b.handle() ||
               (a.handle() && b.handle() && AreEq(a.handle(), b.handle()));
    }
    friend bool operator!=(const Self &a, const Self &b) noexcept { return !(a == b); }

    struct hasher {
        std::size_t operator()(const Self &value) const noexcept { return Hash(value.handle()); }
    };

  protected:
    /// For constructors, which pass the result of the call that makes the object.
    static adopted<handle_type> made(handle_type result) noexcept { return {result}; }

  private:
    owner<Copy, Delete> owner_;
};

/// The elements of a vector of the C interface, which this deletes.
template <class T, auto Size, auto GetAt, auto Delete, class Vector>
std::vector<T> take_elements(Vector *result) {
    auto vector = own<Delete>(checked(result));
    std::vector<T> elements;
    for (std::size_t i = 0, size = Size(result); i < size; ++i)
        elements.push_back(T::adopt(GetAt(result, i)));
    return elements;
}

} // namespace dpctl::detail
