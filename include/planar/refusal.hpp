// SPDX-License-Identifier: GPL-2.0
// An error that starts in our own code says why, with the values that caused it. An error that we
// only pass on was logged where it started.
#pragma once

#include <planar/refusal.h>
#include <planar/result.hpp>

// Has the value `error`. The arguments are evaluated only if this is reached.
//
//     return REFUSE(Error::invalid, "pkey_index %u of %u", index, count);
#define REFUSE(error, ...)                                                                         \
    (planar_log_refusal(__FILE_NAME__, __LINE__, -static_cast<int>(error), __VA_ARGS__), error)

// The same for what keeps an adapter from being taken, which is logged always.
#define NOT_TAKEN(device, error, ...)                                                              \
    (planar_log_not_taken(device, -static_cast<int>(error), __VA_ARGS__), error)

namespace planar {

// Passes on the result of a step that an adapter needs, and logs the step if it failed.
template <typename T> Result<T> needed(const device* adapter, const char* step, Result<T> result) {
    if (!result)
        return NOT_TAKEN(adapter, result.error(), "cannot %s", step);
    return result;
}

} // namespace planar
