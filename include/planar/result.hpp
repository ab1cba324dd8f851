// SPDX-License-Identifier: GPL-2.0
// Errors are values.
#pragma once

#include <planar/kernel.h>

#include <expected>
#include <utility>

namespace planar {

// Any error number of Linux, positive. Only those that Planar itself uses have names.
enum class Error : int {
    not_permitted = PLANAR_EPERM,
    not_found = PLANAR_ENOENT,
    io = PLANAR_EIO,
    try_again = PLANAR_EAGAIN,
    no_memory = PLANAR_ENOMEM,
    no_access = PLANAR_EACCES,
    bad_address = PLANAR_EFAULT,
    exists = PLANAR_EEXIST,
    no_device = PLANAR_ENODEV,
    invalid = PLANAR_EINVAL,
    table_full = PLANAR_ENFILE,
    unsupported = PLANAR_EOPNOTSUPP,
    timed_out = PLANAR_ETIMEDOUT,
};

template <typename T = void> class [[nodiscard]] Result : public std::expected<T, Error> {
public:
    using std::expected<T, Error>::expected;
    constexpr Result(Error error) : std::expected<T, Error>{std::unexpect, error} {}
};

// It fits a register. g++ takes a std::expected<void> through the stack at each step, which made a
// tenth of the instructions of a post.
template <> class [[nodiscard]] Result<void> {
public:
    constexpr Result() = default;
    constexpr Result(Error error) : status_{-static_cast<int>(error)} {}

    constexpr bool has_value() const { return status_ == 0; }
    constexpr explicit operator bool() const { return has_value(); }
    constexpr Error error() const { return static_cast<Error>(-status_); }
    constexpr void operator*() const {}

private:
    friend int to_errno(Result result);

    int status_ = 0; // It is negative, so that `to_errno` is no work.
};

// To and from the kernel's convention: 0, or a negative error number.
inline Result<> from_errno(int status) {
    return status < 0 ? Result<>{static_cast<Error>(-status)} : Result<>{};
}

template <typename T> int to_errno(const Result<T>& result) {
    return result ? 0 : -static_cast<int>(result.error());
}

inline int to_errno(Result<> result) { return result.status_; }

// For C callers, who take the value through a pointer.
template <typename T> int to_errno(Result<T>&& result, T* value) {
    if (!result)
        return to_errno(result);
    *value = *std::move(result);
    return 0;
}

} // namespace planar

// The value of a Result, or else a return of its error.
#define TRY(...)                                                                                   \
    ({                                                                                             \
        auto&& tried = (__VA_ARGS__);                                                              \
        if (!tried) [[unlikely]]                                                                   \
            return tried.error();                                                                  \
        *std::move(tried);                                                                         \
    })
